// PyCUDA's `pycuda::complex<T>`, which is CuPy's in a namespace.
#pragma once

namespace pycuda {
// The overloads for complex numbers would hide these from their own bodies.
using ::exp, ::log, ::sin, ::cos, ::sinh, ::cosh, ::sqrt, ::rint, ::isnan, ::isinf, ::isfinite;
#include "cupy/complex_arithmetic.cuh"

template <typename T> __device__ complex<T> pow(complex<T> base, int exponent) {
    complex<T> power(1);
    for (unsigned bits = exponent < 0 ? -unsigned(exponent) : exponent; bits; bits /= 2, base *= base)
        if (bits % 2) power *= base;
    return exponent < 0 ? T(1) / power : power;
}
}
