// What CuPy's header of this name gives kernels, other than the classes of its own generated code.
#pragma once
#include <stddef.h>
#include <math.h>
#include <cupy/float16.cuh>

#define CUPY_FOR(i, n) \
    for (ptrdiff_t i = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += (ptrdiff_t)gridDim.x * blockDim.x)

// Python's `//`, which is 0 for an integer divisor of 0.
#define FLOOR_DIVIDE(T) \
    __device__ inline T _floor_divide(T x, T y) { return y ? x / y - (x % y != 0 && (x < 0) != (y < 0)) : 0; }
FLOOR_DIVIDE(int)
FLOOR_DIVIDE(long long)
#undef FLOOR_DIVIDE
__device__ inline unsigned _floor_divide(unsigned x, unsigned y) { return y ? x / y : 0; }
__device__ inline unsigned long long _floor_divide(unsigned long long x, unsigned long long y) { return y ? x / y : 0; }
__device__ inline float _floor_divide(float x, float y) { return floorf(x / y); }
__device__ inline double _floor_divide(double x, double y) { return floor(x / y); }
