#pragma once
#include <stddef.h>

#define EOF (-1)
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
typedef struct _IO_FILE FILE;

#ifndef __CUDACC_RTC__
extern "C" {
__host__ __device__ int printf(const char *format, ...);

extern FILE *stdin, *stdout, *stderr;
FILE *fopen(const char *, const char *);
int fclose(FILE *), fflush(FILE *), feof(FILE *), fgetc(FILE *), fseek(FILE *, long, int);
int fprintf(FILE *, const char *, ...), sprintf(char *, const char *, ...), snprintf(char *, size_t, const char *, ...);
int scanf(const char *, ...), fscanf(FILE *, const char *, ...), sscanf(const char *, const char *, ...);
int puts(const char *), fputs(const char *, FILE *), putchar(int), getchar();
char *fgets(char *, int, FILE *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *);
long ftell(FILE *);
void perror(const char *);
}
namespace std {
using ::fflush, ::FILE, ::fprintf, ::puts, ::snprintf, ::sprintf;
}
#endif

namespace std {
using ::printf;
}
