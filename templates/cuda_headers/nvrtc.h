// What nvcc has built in and NVRTC lacks. It comes before an original that runs on an NVIDIA GPU.
#define __builtin_huge_valf() __builtin_bit_cast(float, 0x7F800000)
#define __builtin_nanf(payload) __builtin_bit_cast(float, 0x7FC00000)
#define __builtin_huge_val() __builtin_bit_cast(double, 0x7FF0000000000000ll)
#define __builtin_nan(payload) __builtin_bit_cast(double, 0x7FF8000000000000ll)
#define __builtin_popcount __popc
#define __builtin_popcountll __popcll
#define __builtin_clz __clz
#define __builtin_clzll __clzll
#define __builtin_ffs __ffs
#define __builtin_ffsll __ffsll
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_trap __trap
#define __builtin_fabs fabs
#define __builtin_fabsf fabsf
#define __builtin_sqrt sqrt
#define __builtin_sqrtf sqrtf
#define __builtin_floor floor
#define __builtin_floorf floorf
#define __builtin_ceil ceil
#define __builtin_ceilf ceilf
#define __builtin_trunc trunc
#define __builtin_truncf truncf
#define __builtin_rint rint
#define __builtin_rintf rintf
#define __builtin_fma fma
#define __builtin_fmaf fmaf
#define __builtin_fmin fmin
#define __builtin_fminf fminf
#define __builtin_fmax fmax
#define __builtin_fmaxf fmaxf
#define __builtin_exp exp
#define __builtin_expf expf
#define __builtin_log log
#define __builtin_logf logf

// As in <cmath>, integer and mixed arguments choose the `double` overload. NVRTC finds them ambiguous, or takes `float`.
#ifndef __TRANSPILE_NVRTC__
template <bool> struct __promotable {};
template <> struct __promotable<true> { typedef int type; };
template <class T> struct __number { enum { is = false }; };
#define TP_NUMBER(T) template <> struct __number<T> { enum { is = true }; };
#define TP_INTEGER(T) TP_NUMBER(signed T) TP_NUMBER(unsigned T)
TP_NUMBER(bool) TP_NUMBER(char) TP_NUMBER(float) TP_NUMBER(double)
TP_INTEGER(char) TP_INTEGER(short) TP_INTEGER(int) TP_INTEGER(long) TP_INTEGER(long long)
#define TP_PROMOTE(name) \
    template <class... T, typename __promotable<(true && ... && __number<T>::is)>::type = 0> \
    inline auto name(T... x) -> decltype(name(double(x)...)) { return name(double(x)...); }
TP_PROMOTE(acos) TP_PROMOTE(acosh) TP_PROMOTE(asin) TP_PROMOTE(asinh) TP_PROMOTE(atan) TP_PROMOTE(atan2)
TP_PROMOTE(atanh) TP_PROMOTE(cbrt) TP_PROMOTE(ceil) TP_PROMOTE(copysign) TP_PROMOTE(cos) TP_PROMOTE(cosh)
TP_PROMOTE(erf) TP_PROMOTE(erfc) TP_PROMOTE(exp) TP_PROMOTE(exp2) TP_PROMOTE(expm1) TP_PROMOTE(fabs) TP_PROMOTE(fdim)
TP_PROMOTE(floor) TP_PROMOTE(fma) TP_PROMOTE(fmax) TP_PROMOTE(fmin) TP_PROMOTE(fmod) TP_PROMOTE(hypot)
TP_PROMOTE(ilogb) TP_PROMOTE(isfinite) TP_PROMOTE(isinf) TP_PROMOTE(isnan) TP_PROMOTE(lgamma) TP_PROMOTE(llrint)
TP_PROMOTE(llround) TP_PROMOTE(log) TP_PROMOTE(log10) TP_PROMOTE(log1p) TP_PROMOTE(log2) TP_PROMOTE(logb)
TP_PROMOTE(lrint) TP_PROMOTE(lround) TP_PROMOTE(nearbyint) TP_PROMOTE(nextafter) TP_PROMOTE(pow) TP_PROMOTE(remainder)
TP_PROMOTE(rint) TP_PROMOTE(round) TP_PROMOTE(signbit) TP_PROMOTE(sin) TP_PROMOTE(sinh) TP_PROMOTE(sqrt)
TP_PROMOTE(tan) TP_PROMOTE(tanh) TP_PROMOTE(tgamma) TP_PROMOTE(trunc)
#define TP_PROMOTE_FIRST(name, Second) \
    template <class T, typename __promotable<__number<T>::is>::type = 0> \
    inline double name(T x, Second y) { return name(double(x), y); }
TP_PROMOTE_FIRST(ldexp, int) TP_PROMOTE_FIRST(scalbn, int) TP_PROMOTE_FIRST(scalbln, long) TP_PROMOTE_FIRST(frexp, int*)
template <class A, class B, typename __promotable<__number<A>::is && __number<B>::is>::type = 0>
inline double remquo(A x, B y, int* quotient) { return remquo(double(x), double(y), quotient); }

// No overload can hide NVRTC's `float pow(float, int)` and `int isnan(float)`, so nvcc's get other names.
inline float __nvcc_pow(float x, float y) { return pow(x, y); }
inline double __nvcc_pow(double x, double y) { return pow(x, y); }
TP_PROMOTE(__nvcc_pow)
#define pow __nvcc_pow
#define TP_PREDICATE(name) \
    inline bool __nvcc_##name(float x) { return name(x); } \
    inline bool __nvcc_##name(double x) { return name(x); } \
    TP_PROMOTE(__nvcc_##name)
TP_PREDICATE(isnan) TP_PREDICATE(isinf) TP_PREDICATE(isfinite) TP_PREDICATE(signbit)
#define isnan __nvcc_isnan
#define isinf __nvcc_isinf
#define isfinite __nvcc_isfinite
#define signbit __nvcc_signbit
#undef TP_PREDICATE
#undef TP_PROMOTE_FIRST
#undef TP_NUMBER
#undef TP_INTEGER
#undef TP_PROMOTE
#endif
