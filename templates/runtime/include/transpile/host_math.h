// The math functions that CUDA gives host code beyond those of C and C++.
#pragma once
#include <math.h>

#include <cmath>
#include <type_traits>

// A C++ file may have its own.
#ifdef __CUDACC__
#define TRANSPILE_MIN_MAX(Result, First, Second) \
    static inline Result min(First a, Second b) { return (Result)a < (Result)b ? (Result)a : (Result)b; } \
    static inline Result max(First a, Second b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
#define TRANSPILE_INTEGER_MIN_MAX(Signed) \
    TRANSPILE_MIN_MAX(Signed, Signed, Signed) \
    TRANSPILE_MIN_MAX(unsigned Signed, unsigned Signed, unsigned Signed) \
    TRANSPILE_MIN_MAX(unsigned Signed, Signed, unsigned Signed) \
    TRANSPILE_MIN_MAX(unsigned Signed, unsigned Signed, Signed)
#define TRANSPILE_FLOAT_MIN_MAX(Result, First, Second) \
    static inline Result min(First a, Second b) { return std::fmin((Result)a, (Result)b); } \
    static inline Result max(First a, Second b) { return std::fmax((Result)a, (Result)b); }

TRANSPILE_INTEGER_MIN_MAX(int)
TRANSPILE_INTEGER_MIN_MAX(long)
TRANSPILE_INTEGER_MIN_MAX(long long)
TRANSPILE_FLOAT_MIN_MAX(float, float, float)
TRANSPILE_FLOAT_MIN_MAX(double, double, double)
TRANSPILE_FLOAT_MIN_MAX(double, float, double)
TRANSPILE_FLOAT_MIN_MAX(double, double, float)

static inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
static inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
static inline long long llmin(long long a, long long b) { return min(a, b); }
static inline long long llmax(long long a, long long b) { return max(a, b); }
static inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
static inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

#undef TRANSPILE_MIN_MAX
#undef TRANSPILE_INTEGER_MIN_MAX
#undef TRANSPILE_FLOAT_MIN_MAX
#endif

namespace transpile {
namespace math {

double sinpi(double x), cospi(double x), erfinv(double x), erfcinv(double x), erfcx(double x);
inline double rsqrt(double x) { return 1 / std::sqrt(x); }
inline double rcbrt(double x) { return 1 / std::cbrt(x); }
inline double normcdf(double x) { return std::erfc(-x * M_SQRT1_2) / 2; }
inline double normcdfinv(double x) { return -M_SQRT2 * erfcinv(2 * x); }

}  // namespace math
}  // namespace transpile

// These are templates so that the C library's own, where it has them, are preferred and do not clash.
#define TRANSPILE_MATH(name) \
    template <class = void> double name(double x) { return transpile::math::name(x); } \
    template <class = void> float name##f(float x) { return (float)transpile::math::name(x); } \
    template <class Real, class = typename std::enable_if<std::is_same<Real, float>::value>::type> \
    Real name(Real x) { return name##f(x); }

TRANSPILE_MATH(rsqrt)
TRANSPILE_MATH(rcbrt)
TRANSPILE_MATH(sinpi)
TRANSPILE_MATH(cospi)
TRANSPILE_MATH(erfinv)
TRANSPILE_MATH(erfcinv)
TRANSPILE_MATH(erfcx)
TRANSPILE_MATH(normcdf)
TRANSPILE_MATH(normcdfinv)

template <class = void> double exp10(double x) { return std::pow(10.0, x); }
template <class = void> float exp10f(float x) { return (float)std::pow(10.0, x); }
template <class = void> void sincos(double x, double* sine, double* cosine) { *sine = std::sin(x), *cosine = std::cos(x); }
template <class = void> void sincos(float x, float* sine, float* cosine) { *sine = std::sin(x), *cosine = std::cos(x); }
template <class = void> void sincosf(float x, float* sine, float* cosine) { sincos<>(x, sine, cosine); }
template <class = void> void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
template <class = void> void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }

#undef TRANSPILE_MATH
