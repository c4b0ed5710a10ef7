#pragma once
#include <stdint.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#ifndef __BYTE_ORDER
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
#endif

// The GNU C library brings these with every CUDA file, and kernels rely on them.
typedef unsigned char u_char, u_int8_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned int uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long, u_int64_t;
typedef long ssize_t, off_t;

#ifndef __CUDACC_RTC__
__host__ __device__ void *malloc(size_t bytes);
__host__ __device__ void free(void *memory);

extern "C" {
void *calloc(size_t, size_t), *realloc(void *, size_t);
[[noreturn]] void exit(int);
[[noreturn]] void abort();
int atoi(const char *), rand();
long atol(const char *), strtol(const char *, char **, int), random();
double atof(const char *), strtod(const char *, char **), drand48();
char *getenv(const char *);
void srand(unsigned), srand48(long);
}
namespace std {
using ::abort, ::atof, ::atoi, ::exit, ::free, ::malloc, ::rand, ::srand;
}
#endif
