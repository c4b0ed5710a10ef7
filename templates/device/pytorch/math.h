// c10::cuda::compat's names for the math functions, and the limits of at::numeric_limits.
#pragma once
#include <pytorch/half.h>

namespace c10::cuda::compat {
#define TRANSPILE_TORCH_UNARY(name, function)                                     \
    inline __host__ __device__ float name(float x) { return ::function##f(x); } \
    inline __host__ __device__ double name(double x) { return ::function(x); }
#define TRANSPILE_TORCH_BINARY(name, function)                                                \
    inline __host__ __device__ float name(float x, float y) { return ::function##f(x, y); } \
    inline __host__ __device__ double name(double x, double y) { return ::function(x, y); }
TRANSPILE_TORCH_UNARY(abs, fabs) TRANSPILE_TORCH_UNARY(ceil, ceil) TRANSPILE_TORCH_UNARY(floor, floor)
TRANSPILE_TORCH_UNARY(exp, exp) TRANSPILE_TORCH_UNARY(log, log) TRANSPILE_TORCH_UNARY(log1p, log1p)
TRANSPILE_TORCH_UNARY(sqrt, sqrt) TRANSPILE_TORCH_UNARY(rsqrt, rsqrt) TRANSPILE_TORCH_UNARY(normcdf, normcdf)
TRANSPILE_TORCH_UNARY(tan, tan) TRANSPILE_TORCH_UNARY(tanh, tanh)
TRANSPILE_TORCH_BINARY(max, fmax) TRANSPILE_TORCH_BINARY(min, fmin)
TRANSPILE_TORCH_BINARY(pow, pow) TRANSPILE_TORCH_BINARY(copysign, copysign)
inline __device__ void sincos(float x, float* sine, float* cosine) { ::sincosf(x, sine, cosine); }
inline __device__ void sincos(double x, double* sine, double* cosine) { ::sincos(x, sine, cosine); }
}  // namespace c10::cuda::compat

namespace at {
template <class Element> struct numeric_limits {
    using Limits = std::numeric_limits<Element>;
    static __host__ __device__ Element lowest() { return Limits::lowest(); }
    static __host__ __device__ Element max() { return Limits::max(); }
    static __host__ __device__ Element upper_bound() { return Limits::has_infinity ? Limits::infinity() : max(); }
    static __host__ __device__ Element lower_bound() { return Limits::has_infinity ? Element(-Limits::infinity()) : lowest(); }
};
}  // namespace at
