// Lets hiprtc read our stand-ins for the standard headers. It defines a few of their names itself, in other ways.
#define __CUDACC_RTC__ 1
#define std transpile_std
#define int64_t transpile_int64_t
#define uint64_t transpile_uint64_t
#define assert(condition) __hip_assert(condition)
typedef __PTRDIFF_TYPE__ ptrdiff_t;

// What hipcc's runtime header and hipFFT's declare for device code, and hiprtc does not.
__device__ inline void* operator new(__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new[](__SIZE_TYPE__, void* place) noexcept { return place; }
typedef float hipfftReal;
typedef double hipfftDoubleReal;
typedef float2 hipfftComplex;
typedef double2 hipfftDoubleComplex;
