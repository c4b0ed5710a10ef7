// Complex numbers as pairs of floats or doubles.
#pragma once
#if __has_include(<transpile/cpp_builtins.h>) && !defined(__CUDACC__)
#include <transpile/cpp_builtins.h>
#endif

typedef float2 cuFloatComplex;
typedef cuFloatComplex cuComplex;
typedef double2 cuDoubleComplex;

namespace transpile {

template <class Complex> __host__ __device__ Complex complex_product(Complex a, Complex b) {
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

template <class Complex> __host__ __device__ Complex complex_fma(Complex a, Complex b, Complex c) {
    return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x};
}

// Scaled, so that the squares neither overflow nor vanish.
template <class Complex> __host__ __device__ Complex complex_quotient(Complex a, Complex b) {
    auto scale = 1 / (fabs(b.x) + fabs(b.y));
    Complex dividend = {a.x * scale, a.y * scale}, conjugate = {b.x * scale, -b.y * scale};
    Complex product = complex_product(dividend, conjugate);
    auto inverse = 1 / (conjugate.x * conjugate.x + conjugate.y * conjugate.y);
    return {product.x * inverse, product.y * inverse};
}

}

__host__ __device__ inline cuFloatComplex make_cuFloatComplex(float real, float imaginary) { return make_float2(real, imaginary); }
__host__ __device__ inline cuComplex make_cuComplex(float real, float imaginary) { return make_float2(real, imaginary); }
__host__ __device__ inline float cuCrealf(cuFloatComplex z) { return z.x; }
__host__ __device__ inline float cuCimagf(cuFloatComplex z) { return z.y; }
__host__ __device__ inline float cuCabsf(cuFloatComplex z) { return hypotf(z.x, z.y); }
__host__ __device__ inline cuFloatComplex cuConjf(cuFloatComplex z) { return make_float2(z.x, -z.y); }
__host__ __device__ inline cuFloatComplex cuCaddf(cuFloatComplex a, cuFloatComplex b) { return make_float2(a.x + b.x, a.y + b.y); }
__host__ __device__ inline cuFloatComplex cuCsubf(cuFloatComplex a, cuFloatComplex b) { return make_float2(a.x - b.x, a.y - b.y); }
__host__ __device__ inline cuFloatComplex cuCmulf(cuFloatComplex a, cuFloatComplex b) { return transpile::complex_product(a, b); }
__host__ __device__ inline cuFloatComplex cuCdivf(cuFloatComplex a, cuFloatComplex b) { return transpile::complex_quotient(a, b); }
__host__ __device__ inline cuFloatComplex cuCfmaf(cuFloatComplex a, cuFloatComplex b, cuFloatComplex c) {
    return transpile::complex_fma(a, b, c);
}

__host__ __device__ inline cuDoubleComplex make_cuDoubleComplex(double real, double imaginary) { return make_double2(real, imaginary); }
__host__ __device__ inline double cuCreal(cuDoubleComplex z) { return z.x; }
__host__ __device__ inline double cuCimag(cuDoubleComplex z) { return z.y; }
__host__ __device__ inline double cuCabs(cuDoubleComplex z) { return hypot(z.x, z.y); }
__host__ __device__ inline cuDoubleComplex cuConj(cuDoubleComplex z) { return make_double2(z.x, -z.y); }
__host__ __device__ inline cuDoubleComplex cuCadd(cuDoubleComplex a, cuDoubleComplex b) { return make_double2(a.x + b.x, a.y + b.y); }
__host__ __device__ inline cuDoubleComplex cuCsub(cuDoubleComplex a, cuDoubleComplex b) { return make_double2(a.x - b.x, a.y - b.y); }
__host__ __device__ inline cuDoubleComplex cuCmul(cuDoubleComplex a, cuDoubleComplex b) { return transpile::complex_product(a, b); }
__host__ __device__ inline cuDoubleComplex cuCdiv(cuDoubleComplex a, cuDoubleComplex b) { return transpile::complex_quotient(a, b); }
__host__ __device__ inline cuDoubleComplex cuCfma(cuDoubleComplex a, cuDoubleComplex b, cuDoubleComplex c) {
    return transpile::complex_fma(a, b, c);
}

__host__ __device__ inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return make_double2(z.x, z.y); }
__host__ __device__ inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return make_float2((float)z.x, (float)z.y); }
