// What hiprtc needs besides the standard headers.
// ROCm aborts the process on a trap. So the wavefront ends instead, and leaves a mark for the launch to report.
extern "C" { __device__ unsigned __transpile_trapped; }
#define __builtin_trap() (__transpile_trapped = 1, __builtin_amdgcn_endpgm())
__host__ __device__ inline void __transpile_assert(bool condition, const char*) {
    if (!condition) __builtin_trap();
}
#include <assert.h>

// What hipcc gives device code, and hiprtc does not.
#include <hip_api_types.h>
#ifndef __managed__
#define __managed__ __device__
#endif
__device__ inline void* operator new(__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new[](__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new(__SIZE_TYPE__ bytes) { return malloc(bytes ? bytes : 1); }
__device__ inline void* operator new[](__SIZE_TYPE__ bytes) { return operator new(bytes); }
__device__ inline void operator delete(void* memory) noexcept { if (memory) free(memory); }
__device__ inline void operator delete[](void* memory) noexcept { operator delete(memory); }
__device__ inline void operator delete(void* memory, __SIZE_TYPE__) noexcept { operator delete(memory); }
__device__ inline void operator delete[](void* memory, __SIZE_TYPE__) noexcept { operator delete(memory); }
