// The functions themselves are built-ins, declared before this is read.
#pragma once

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.14159265358979323846
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define M_Ef 2.718281828459045f
#define M_LOG2Ef 1.4426950408889634f
#define M_LOG10Ef 0.4342944819032518f
#define M_LN2f 0.6931471805599453f
#define M_LN10f 2.302585092994046f
#define M_PIf 3.14159265358979323846f
#define M_PI_2f 1.5707963267948966f
#define M_PI_4f 0.7853981633974483f
#define M_1_PIf 0.3183098861837907f
#define M_2_PIf 0.6366197723675814f
#define M_2_SQRTPIf 1.1283791670955126f
#define M_SQRT2f 1.4142135623730951f
#define M_SQRT1_2f 0.7071067811865476f
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define MAXFLOAT 3.40282347e+38f
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())
#define INFINITY (__builtin_huge_valf())
#define NAN (__builtin_nanf(""))

#if defined(__TRANSPILE_NVRTC__) && !defined(__CUDACC_RTC__)
__host__ __device__ inline float pow(float x, int n) { return __pow_int(x, n); }
template <class Real, class Enum, char (*)[__is_same(Real, double) && __is_enum(Enum)] = nullptr>
__host__ __device__ inline double pow(Real x, Enum n) { return pow(x, int(n)); }
#endif

typedef float float_t;
typedef double double_t;

namespace std {
using ::labs, ::llabs, ::nan, ::nanf;
using ::abs, ::acos, ::acosf, ::acosh, ::acoshf, ::asin, ::asinf, ::asinh, ::asinhf, ::atan, ::atan2, ::atan2f;
using ::atanf, ::atanh, ::atanhf, ::cbrt, ::cbrtf, ::ceil, ::ceilf, ::copysign, ::copysignf, ::cos, ::cosf, ::cosh;
using ::coshf, ::erf, ::erfc, ::erfcf, ::erff, ::exp, ::exp2, ::exp2f, ::expf, ::expm1, ::expm1f, ::fabs, ::fabsf;
using ::fdim, ::fdimf, ::floor, ::floorf, ::fma, ::fmaf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::fmodf, ::frexp;
using ::frexpf, ::hypot, ::hypotf, ::ilogb, ::ilogbf, ::isfinite, ::isinf, ::isnan, ::ldexp, ::ldexpf, ::lgamma;
using ::lgammaf, ::llrint, ::llrintf, ::llround, ::llroundf, ::log, ::log10, ::log10f, ::log1p, ::log1pf, ::log2;
using ::log2f, ::logb, ::logbf, ::logf, ::lrint, ::lrintf, ::lround, ::lroundf, ::modf, ::modff, ::nearbyint;
using ::nearbyintf, ::nextafter, ::nextafterf, ::pow, ::powf, ::remainder, ::remainderf, ::remquo, ::remquof;
using ::rint, ::rintf, ::round, ::roundf, ::scalbln, ::scalblnf, ::scalbn, ::scalbnf, ::signbit, ::sin, ::sinf;
using ::sinh, ::sinhf, ::sqrt, ::sqrtf, ::tan, ::tanf, ::tanh, ::tanhf, ::tgamma, ::tgammaf, ::trunc, ::truncf;

#ifndef __CUDACC_RTC__
// nvcc's `std` lacks the overloads that mix `float` and `double`, between which an enumerator could not choose.
template <class Real, class Enum, char (*)[__is_enum(Enum) && (__is_same(Real, float) || __is_same(Real, double))] = nullptr>
__host__ __device__ inline Real copysign(Real x, Enum y) { return copysign(x, Real(y)); }
template <class Enum, class Real, char (*)[__is_enum(Enum) && (__is_same(Real, float) || __is_same(Real, double))] = nullptr, int = 0>
__host__ __device__ inline Real copysign(Enum x, Real y) { return copysign(Real(x), y); }
#endif
}
