// The atomic operations that CuPy adds to CUDA's.
#pragma once
#include <cupy/carray.cuh>

__device__ inline long long atomicAdd(long long* address, long long value) {
    return atomicAdd((unsigned long long*)address, (unsigned long long)value);
}

#define EXTREME(name, choose, Real, Bits, to_bits, from_bits) \
    __device__ inline Real name(Real* address, Real value) { \
        Bits seen = *(Bits*)address, expected; \
        do { \
            expected = seen; \
            seen = atomicCAS((Bits*)address, expected, (Bits)to_bits(choose(value, from_bits(expected)))); \
        } while (seen != expected); \
        return from_bits(seen); \
    }
EXTREME(atomicMax, fmaxf, float, int, __float_as_int, __int_as_float)
EXTREME(atomicMin, fminf, float, int, __float_as_int, __int_as_float)
// CuPy compares doubles in single precision.
EXTREME(atomicMax, fmaxf, double, unsigned long long, __double_as_longlong, __longlong_as_double)
EXTREME(atomicMin, fminf, double, unsigned long long, __double_as_longlong, __longlong_as_double)
#undef EXTREME
