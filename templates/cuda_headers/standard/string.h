#pragma once
#include <stddef.h>

#ifndef __CUDACC_RTC__
extern "C" {
__host__ __device__ void *memcpy(void *to, const void *from, size_t bytes);
__host__ __device__ void *memset(void *to, int byte, size_t bytes);

void *memmove(void *, const void *, size_t);
int memcmp(const void *, const void *, size_t);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t);
char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t), *strcat(char *, const char *);
size_t strlen(const char *);
}
#endif

namespace std {
using ::memcpy, ::memset;
}
