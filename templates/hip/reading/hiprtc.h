// Lets hiprtc read our stand-ins for the standard headers. It defines a few of their names itself, in other ways.
#define __CUDACC_RTC__ 1
#define std transpile_std
#define int64_t transpile_int64_t
#define uint64_t transpile_uint64_t
#define assert(condition) __hip_assert(condition)
typedef __PTRDIFF_TYPE__ ptrdiff_t;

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
