#pragma once
#include <stdint.h>

#ifdef _TRANSPILE_HOSTED
#define abs __host_abs
#define labs __host_labs
#define llabs __host_llabs
#define malloc __host_malloc
#define free __host_free
#include_next <stdlib.h>
#undef abs
#undef labs
#undef llabs
#undef malloc
#undef free
#else
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

// The GNU C library brings these with every CUDA file, and kernels rely on them.
typedef unsigned char u_char, u_int8_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned int uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long, u_int64_t;
typedef long ssize_t, off_t;
#endif

#ifndef __CUDACC_RTC__
__host__ __device__ void *malloc(size_t bytes);
__host__ __device__ void free(void *memory);

namespace std {
using ::free, ::malloc;
}
#endif
