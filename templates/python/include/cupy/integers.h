// In CuPy's kernels the 64-bit integers are `long long`, where the C library has `long`. Overloads can tell.
#pragma once
#include <cstdint>

typedef long long cupy_int64_t;
typedef unsigned long long cupy_uint64_t;
namespace std {
using ::cupy_int64_t, ::cupy_uint64_t;
}
#define int64_t cupy_int64_t
#define uint64_t cupy_uint64_t
