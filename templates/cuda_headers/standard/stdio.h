#pragma once
#include <stddef.h>

#ifdef _TRANSPILE_HOSTED
#pragma push_macro("printf")
#undef printf
#define printf __host_printf
#include_next <stdio.h>
#pragma pop_macro("printf")
#else
#define EOF (-1)
typedef struct _IO_FILE FILE;
#endif

#if !defined(__CUDACC_RTC__) && !defined(printf)  // NVRTC and the emulator have their own.
extern "C" __host__ __device__ int printf(const char *format, ...);
#endif

namespace std {
using ::printf;
}
