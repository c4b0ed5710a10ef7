#pragma once
#include <stddef.h>

#ifdef _TRANSPILE_HOSTED
#define memcpy __host_memcpy
#define memset __host_memset
#include_next <string.h>
#undef memcpy
#undef memset
#endif

#ifndef __CUDACC_RTC__
extern "C" {
__host__ __device__ void *memcpy(void *to, const void *from, size_t bytes);
__host__ __device__ void *memset(void *to, int byte, size_t bytes);
}
#endif

namespace std {
using ::memcpy, ::memset;
}
