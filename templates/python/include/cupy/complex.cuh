// CuPy's `complex<T>` is Thrust's, and kernels use both names.
#pragma once
#include "complex_arithmetic.cuh"

namespace thrust {
using ::complex, ::conj, ::real, ::imag, ::norm, ::abs, ::arg, ::polar;
using ::exp, ::log, ::log10, ::sin, ::cos, ::sinh, ::cosh, ::sqrt, ::pow;
}
