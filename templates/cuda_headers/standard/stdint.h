#pragma once
#include <stddef.h>

// The macros below replace those of the C library, since a port names only constants that are plain numbers.
#ifdef _TRANSPILE_HOSTED
#include_next <stdint.h>
#endif

#define TRANSPILE_INTEGERS(bits, T, Least, Fast) \
    typedef signed T int##bits##_t; \
    typedef unsigned T uint##bits##_t; \
    typedef signed Least int_least##bits##_t; \
    typedef unsigned Least uint_least##bits##_t; \
    typedef signed Fast int_fast##bits##_t; \
    typedef unsigned Fast uint_fast##bits##_t; \
    namespace std { \
    using ::int##bits##_t, ::int_least##bits##_t, ::int_fast##bits##_t; \
    using ::uint##bits##_t, ::uint_least##bits##_t, ::uint_fast##bits##_t; \
    }
TRANSPILE_INTEGERS(8, char, char, char)
TRANSPILE_INTEGERS(16, short, short, long)
TRANSPILE_INTEGERS(32, int, int, long)
#ifdef _TRANSPILE_LONG_LONG_INT64  // As in the host code of a program for macOS, which names the instances of kernels.
TRANSPILE_INTEGERS(64, long long, long, long)
#else
TRANSPILE_INTEGERS(64, long, long, long)
#endif
#undef TRANSPILE_INTEGERS

typedef long intptr_t, intmax_t;
typedef unsigned long uintptr_t, uintmax_t;
namespace std {
using ::intmax_t, ::intptr_t, ::uintmax_t, ::uintptr_t;
}

#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807L - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX

#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL

#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "ld"
#define PRIu64 "lu"
#define PRIx64 "lx"
