// The math library and the fast intrinsics. A float function works in double and rounds once, so it is at least as
// accurate as CUDA's.
#pragma once
#include "../mathematics.h"

namespace emu {

// CUDA's functions are off by an ulp or two, and its fast ones by more. A jittered run imitates that.
template <class T> inline T inexact(double value, double absolute_error = 0) {
    if (!emu_jitter) return value;
    const double ulp = sizeof(T) == 4 ? 0x1p-23 : 0x1p-52;
    return value == __builtin_trunc(value) && __builtin_fabs(value) < 1e6
               ? value
               : value * (1 + 2 * ulp * emu_noise()) + absolute_error * emu_noise();
}

// What <cmath>'s templates take. NVRTC has none, so there an integer beside a float chooses the float overload.
template <class... T>
using if_numbers = typename std::enable_if<(std::is_arithmetic<T>::value && ...)
#ifdef __TRANSPILE_NVRTC__
                                               && (!(std::is_same<T, float>::value || ...) || (std::is_same<T, double>::value || ...))
#endif
                                               , int>::type;

#ifdef __TRANSPILE_NVRTC__
typedef int Predicate;
#else
typedef bool Predicate;
#endif

inline double norm(double a, double b, double c, double d) {
    return __builtin_hypot(__builtin_hypot(a, b), __builtin_hypot(c, d));
}

}  // namespace emu

// `name` for double and float, and `name##f`. In `result`, `T` is the type.
#define EMU_FUNCTION(Result, name, parameters, result)                          \
    inline Result(double) name(parameters(double)) { typedef double T; return result; } \
    inline Result(float) name(parameters(float)) { typedef float T; return result; }    \
    inline Result(float) name##f(parameters(float)) { typedef float T; return result; }
#define EMU_SAME(T) T
#define EMU_X(T) T x
#define EMU_XY(T) T x, T y
#define EMU_XYZ(T) T x, T y, T z
#define EMU_XYZW(T) T x, T y, T z, T w

// <cmath> also takes integers and mixed types, as doubles.
#define EMU_PROMOTE_1(name) \
    template <class X, emu::if_numbers<X> = 0> inline auto name(X x) { return name((double)x); }
#define EMU_PROMOTE_2(name)                                \
    template <class X, class Y, emu::if_numbers<X, Y> = 0> \
    inline double name(X x, Y y) {                         \
        return name((double)x, (double)y);                 \
    }

#define EMU_EXACT_1(name, result) EMU_FUNCTION(EMU_SAME, name, EMU_X, result) EMU_PROMOTE_1(name)
#define EMU_EXACT_2(name, result) EMU_FUNCTION(EMU_SAME, name, EMU_XY, result) EMU_PROMOTE_2(name)
#define EMU_C_1(name) EMU_EXACT_1(name, emu::inexact<T>(__builtin_##name(x)))
// These only approach 1, so a library may stop an ulp short of it.
#define EMU_SIGMOID(name) EMU_EXACT_1(name, emu::inexact<T>(__builtin_##name(x) * (emu_jitter ? 1 - 0x1p-53 : 1)))
#define EMU_C_2(name) EMU_EXACT_2(name, emu::inexact<T>(__builtin_##name(x, y)))
#define EMU_EXTRA(name, parameters, result) EMU_FUNCTION(EMU_SAME, name, parameters, emu::inexact<T>(result))
// These have no overload for float.
#define EMU_LENGTH(name, parameters, result)                                        \
    inline double name(parameters(double)) { return emu::inexact<double>(result); } \
    inline float name##f(parameters(float)) { return emu::inexact<float>(result); }

EMU_EXACT_1(fabs, __builtin_fabs(x))
EMU_EXACT_1(sqrt, __builtin_sqrt(x))
EMU_EXACT_1(floor, __builtin_floor(x))
EMU_EXACT_1(ceil, __builtin_ceil(x))
EMU_EXACT_1(trunc, __builtin_trunc(x))
EMU_EXACT_1(round, __builtin_round(x))
EMU_EXACT_1(rint, emu::round_even(x))
EMU_EXACT_1(nearbyint, emu::round_even(x))
EMU_EXACT_1(logb, __builtin_logb(x))
EMU_EXACT_2(copysign, __builtin_copysign(x, y))
EMU_EXACT_2(fmin, emu::minimum(x, y))
EMU_EXACT_2(fmax, emu::maximum(x, y))
EMU_EXACT_2(fdim, x <= y ? 0 : x - y)
EMU_EXACT_2(fmod, __builtin_fmod(x, y))
EMU_EXACT_2(remainder, __builtin_remainder(x, y))
EMU_EXACT_2(nextafter, sizeof(T) == 4 ? __builtin_nextafterf(x, y) : __builtin_nextafter(x, y))
EMU_FUNCTION(EMU_SAME, fma, EMU_XYZ, sizeof(T) == 4 ? __builtin_fmaf(x, y, z) : __builtin_fma(x, y, z))
template <class X, class Y, class Z, emu::if_numbers<X, Y, Z> = 0> inline double fma(X x, Y y, Z z) {
    return fma((double)x, (double)y, (double)z);
}

EMU_C_1(exp) EMU_C_1(exp2) EMU_C_1(expm1) EMU_C_1(log) EMU_C_1(log2) EMU_C_1(log10) EMU_C_1(log1p) EMU_C_1(cbrt)
EMU_C_1(sin) EMU_C_1(cos) EMU_C_1(tan) EMU_C_1(asin) EMU_C_1(acos) EMU_C_1(atan)
EMU_C_1(sinh) EMU_C_1(cosh) EMU_SIGMOID(tanh) EMU_C_1(asinh) EMU_C_1(acosh) EMU_C_1(atanh)
EMU_SIGMOID(erf) EMU_C_1(erfc) EMU_C_1(tgamma) EMU_C_1(lgamma)
EMU_C_2(pow) EMU_C_2(atan2) EMU_C_2(hypot)

EMU_EXTRA(exp10, EMU_X, emu::exp10(x))
EMU_EXTRA(rsqrt, EMU_X, 1 / __builtin_sqrt(x))
EMU_EXTRA(rcbrt, EMU_X, emu::rcbrt(x))
EMU_EXTRA(sinpi, EMU_X, emu::sinpi(x))
EMU_EXTRA(cospi, EMU_X, emu::cospi(x))
EMU_EXTRA(erfcx, EMU_X, emu::erfcx(x))
EMU_EXTRA(erfinv, EMU_X, emu::erfinv(x))
EMU_EXTRA(erfcinv, EMU_X, emu::erfcinv(x))
EMU_EXTRA(normcdf, EMU_X, emu::normcdf(x))
EMU_EXTRA(normcdfinv, EMU_X, emu::normcdfinv(x))
EMU_EXTRA(cyl_bessel_i0, EMU_X, emu::bessel_i(0, x))
EMU_EXTRA(cyl_bessel_i1, EMU_X, emu::bessel_i(1, x))
EMU_LENGTH(rhypot, EMU_XY, 1 / __builtin_hypot(x, y))
EMU_LENGTH(norm3d, EMU_XYZ, emu::norm(x, y, z, 0))
EMU_LENGTH(rnorm3d, EMU_XYZ, 1 / emu::norm(x, y, z, 0))
EMU_LENGTH(norm4d, EMU_XYZW, emu::norm(x, y, z, w))
EMU_LENGTH(rnorm4d, EMU_XYZW, 1 / emu::norm(x, y, z, w))

#define EMU_LENGTH_IN_MEMORY(T, f)                                           \
    inline T norm##f(int count, const T* values) {                           \
        double length = 0;                                                   \
        for (int i = 0; i < count; i++) length = __builtin_hypot(length, values[i]); \
        return emu::inexact<T>(length);                                      \
    }                                                                        \
    inline T rnorm##f(int count, const T* values) { return 1 / norm##f(count, values); }
EMU_LENGTH_IN_MEMORY(double, )
EMU_LENGTH_IN_MEMORY(float, f)

namespace emu::c_library {
extern "C" double jn(int, double), yn(int, double);
}
#define EMU_BESSEL(kind)                                                                               \
    inline double kind##n(int n, double x) { return n < 0 ? __builtin_nan("") : emu::c_library::kind##n(n, x); } \
    inline float kind##nf(int n, float x) { return kind##n(n, (double)x); }                            \
    inline float kind##n(int n, float x) { return kind##nf(n, x); }                                    \
    EMU_EXTRA(kind##0, EMU_X, kind##n(0, (double)x))                                                   \
    EMU_EXTRA(kind##1, EMU_X, kind##n(1, (double)x))
EMU_BESSEL(j)
EMU_BESSEL(y)

#define EMU_INT(T) int
#define EMU_LONG(T) long
#define EMU_LONG_LONG(T) long long
EMU_FUNCTION(EMU_LONG, lrint, EMU_X, emu::to_integer<long>(x, emu::NEAREST)) EMU_PROMOTE_1(lrint)
EMU_FUNCTION(EMU_LONG_LONG, llrint, EMU_X, lrint(x)) EMU_PROMOTE_1(llrint)
EMU_FUNCTION(EMU_LONG, lround, EMU_X, lrint(round(x))) EMU_PROMOTE_1(lround)
EMU_FUNCTION(EMU_LONG_LONG, llround, EMU_X, lround(x)) EMU_PROMOTE_1(llround)
EMU_FUNCTION(EMU_INT, ilogb, EMU_X, x == 0 || x != x ? -0x7FFFFFFF - 1 : __builtin_ilogb(x)) EMU_PROMOTE_1(ilogb)

#define EMU_X_INT(T) T x, int n
#define EMU_X_LONG(T) T x, long n
EMU_FUNCTION(EMU_SAME, ldexp, EMU_X_INT, __builtin_ldexp(x, n))
EMU_FUNCTION(EMU_SAME, scalbn, EMU_X_INT, __builtin_ldexp(x, n))
EMU_FUNCTION(EMU_SAME, scalbln, EMU_X_LONG, __builtin_ldexp(x, min(max(n, -9999l), 9999l)))
template <class X, emu::if_numbers<X> = 0> inline double ldexp(X x, int n) { return ldexp((double)x, n); }
template <class X, emu::if_numbers<X> = 0> inline double scalbn(X x, int n) { return scalbn((double)x, n); }
template <class X, emu::if_numbers<X> = 0> inline double scalbln(X x, long n) { return scalbln((double)x, n); }

inline float __pow_int(float x, int n) { return emu::inexact<float>(__builtin_pow(x, n)); }
inline double copysign(float x, double y) { return __builtin_copysign(x, y); }
inline double copysign(double x, float y) { return __builtin_copysign(x, y); }

// The C library is given locals to fill, because it cannot follow a watched pointer.
#define EMU_WITH_OUTPUTS(T, f)                                                                             \
    inline T frexp##f(T x, int* exponent) {                                                                \
        int found = 0;                                                                                     \
        const T fraction = __builtin_frexp(x, &found);                                                     \
        return *exponent = found, fraction;                                                                \
    }                                                                                                      \
    inline T remquo##f(T x, T y, int* quotient) {                                                          \
        int found = 0;                                                                                     \
        const T rest = __builtin_remquo(x, y, &found);                                                     \
        return *quotient = found % 8, rest;                                                                    \
    }                                                                                                      \
    inline T modf##f(T x, T* whole) { return *whole = trunc(x), copysign(__builtin_isinf(x) ? 0 : x - trunc(x), x); } \
    inline void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }                   \
    inline void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
EMU_WITH_OUTPUTS(double, )
EMU_WITH_OUTPUTS(float, )
EMU_WITH_OUTPUTS(float, f)
template <class X, emu::if_numbers<X> = 0> inline double frexp(X x, int* exponent) { return frexp((double)x, exponent); }
template <class X, class Y, emu::if_numbers<X, Y> = 0> inline double remquo(X x, Y y, int* quotient) {
    return remquo((double)x, (double)y, quotient);
}

#define EMU_FLOAT_MIN_MAX(T, A, B)                       \
    inline T min(A a, B b) { return fmin((T)a, (T)b); } \
    inline T max(A a, B b) { return fmax((T)a, (T)b); }
EMU_FLOAT_MIN_MAX(float, float, float)
EMU_FLOAT_MIN_MAX(double, double, double)
EMU_FLOAT_MIN_MAX(double, float, double)
EMU_FLOAT_MIN_MAX(double, double, float)
inline float abs(float x) { return fabs(x); }
inline double abs(double x) { return fabs(x); }

#define EMU_CLASS(name, old_name)                                        \
    inline emu::Predicate name(float x) { return !!__builtin_##name(x); }  \
    inline emu::Predicate name(double x) { return !!__builtin_##name(x); } \
    inline int __##old_name##f(float x) { return name(x); }              \
    inline int __##old_name(double x) { return name(x); }                \
    EMU_PROMOTE_1(name)
EMU_CLASS(isnan, isnan)
EMU_CLASS(isinf, isinf)
EMU_CLASS(isfinite, finite)
EMU_CLASS(signbit, signbit)
inline float nanf(const char*) { return __builtin_nanf(""); }
inline double nan(const char*) { return __builtin_nan(""); }

#define EMU_FAST(name, absolute_error) \
    inline float __##name##f(float x) { return emu::inexact<float>(name((double)x), absolute_error); }
EMU_FAST(exp, 0) EMU_FAST(exp10, 0) EMU_FAST(tanh, 4e-6)
EMU_FAST(log, 4e-7) EMU_FAST(log2, 4e-7) EMU_FAST(log10, 4e-7) EMU_FAST(sin, 4e-7) EMU_FAST(cos, 4e-7)
inline float __tanf(float x) { return __sinf(x) / __cosf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
inline float __powf(float x, float y) { return exp2f(y * __log2f(x)); }
inline double fdivide(double x, double y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
// It multiplies by a reciprocal, which underflows for the largest divisors.
inline float __fdividef(float x, float y) {
    return fabs(y) > 0x1p126f ? x * copysign(0.f, y) : emu::inexact<float>((double)x / y);
}
inline float __saturatef(float x) { return x > 0 ? fmin(x, 1.f) : 0; }
