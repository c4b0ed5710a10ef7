// Operators, math and integer functions.
#pragma once

// AMD's GPUs take a shift's count modulo the width.
#define HIP_SHIFTS(name, Signed) \
    EMU_OPERATOR unsigned Signed emu_op_shl_##name(unsigned Signed a, unsigned Signed n) { return a << n % (8 * sizeof a); } \
    EMU_OPERATOR unsigned Signed emu_op_lshr_##name(unsigned Signed a, unsigned Signed n) { return a >> n % (8 * sizeof a); } \
    EMU_OPERATOR Signed emu_op_ashr_##name(Signed a, unsigned Signed n) { return a >> n % (8 * sizeof a); }
HIP_SHIFTS(i32, int)
HIP_SHIFTS(i64, long long)

// Their conversions to 32 bits clamp. One to 64 bits is two of those, for the upper half and for what remains.
namespace hip {
template <class Upper, class Real> inline emu_u64 by_halves(Real x) {
    const double whole = __builtin_trunc(x), upper = __builtin_floor(whole * 0x1p-32);
    const Real lower = whole - upper * 0x1p32;
    return emu_u64(emu::saturate<Upper>(upper)) << 32 | emu::saturate<unsigned>(lower);
}
inline long long to_signed(double x) { return by_halves<int>(x); }
inline long long to_signed(float x) { return __builtin_signbit(x) ? 0 - by_halves<unsigned>(-x) : by_halves<unsigned>(x); }
}  // namespace hip
#define HIP_TO_INTEGERS(Real) \
    EMU_OPERATOR signed char emu_op_fptosi_##Real##_i8(Real x) { return emu::saturate<int>(x); } \
    EMU_OPERATOR unsigned char emu_op_fptoui_##Real##_i8(Real x) { return emu::saturate<int>(x); } \
    EMU_OPERATOR short emu_op_fptosi_##Real##_i16(Real x) { return emu::saturate<int>(x); } \
    EMU_OPERATOR unsigned short emu_op_fptoui_##Real##_i16(Real x) { return emu::saturate<unsigned>(x); } \
    EMU_OPERATOR int emu_op_fptosi_##Real##_i32(Real x) { return emu::saturate<int>(x); } \
    EMU_OPERATOR unsigned emu_op_fptoui_##Real##_i32(Real x) { return emu::saturate<unsigned>(x); } \
    EMU_OPERATOR long long emu_op_fptosi_##Real##_i64(Real x) { return hip::to_signed(x); } \
    EMU_OPERATOR emu_u64 emu_op_fptoui_##Real##_i64(Real x) { return hip::by_halves<unsigned>(x); }
HIP_TO_INTEGERS(float)
HIP_TO_INTEGERS(double)

namespace hip {
template <class... T> using IfNumbers = std::enable_if_t<(std::is_arithmetic<T>::value && ...), int>;
inline double length(double x, double y, double z, double w = 0) { return __builtin_hypot(__builtin_hypot(x, y), __builtin_hypot(z, w)); }
template <class T> T squares(int count, const T* values) {
    T sum = 0;
    for (int i = 0; i < count; i++) sum += values[i] * values[i];
    return sum;
}
}  // namespace hip

// Each is worked out in double. `real` is the type of the overload.
#define HIP_OVERLOAD(T, Result, name, parameters, ...) \
    namespace hip_##T { typedef T real; inline Result name parameters { return __VA_ARGS__; } } \
    using hip_##T::name;
#define HIP_C_FUNCTION(Result, name, ...) HIP_OVERLOAD(float, Result, name##f, __VA_ARGS__) HIP_OVERLOAD(double, Result, name, __VA_ARGS__)
#define HIP_FUNCTION(Result, name, ...) HIP_C_FUNCTION(Result, name, __VA_ARGS__) HIP_OVERLOAD(float, Result, name, __VA_ARGS__)
#define HIP_UNARY(Result, name, ...) \
    HIP_FUNCTION(Result, name, (real x), __VA_ARGS__) \
    template <class T, hip::IfNumbers<T> = 0> auto name(T x) { return name(double(x)); }
#define HIP_BINARY(name, ...) \
    HIP_FUNCTION(real, name, (real x, real y), __VA_ARGS__) \
    template <class A, class B, hip::IfNumbers<A, B> = 0> double name(A x, B y) { return name(double(x), double(y)); }
#define HIP_LIBM_1(name) HIP_UNARY(real, name, __builtin_##name(x))
#define HIP_LIBM_2(name) HIP_BINARY(name, __builtin_##name(x, y))
#define HIP_OWN(name, ...) HIP_C_FUNCTION(real, name, (real x), __VA_ARGS__)
#define HIP_TEST(name, old_name, ...) \
    HIP_C_FUNCTION(bool, old_name, (real x), __VA_ARGS__) \
    template <class T, hip::IfNumbers<T> = 0> bool name(T x) { return old_name(x); }

HIP_LIBM_1(acos) HIP_LIBM_1(acosh) HIP_LIBM_1(asin) HIP_LIBM_1(asinh) HIP_LIBM_1(atan) HIP_LIBM_1(atanh) HIP_LIBM_1(cbrt)
HIP_LIBM_1(ceil) HIP_LIBM_1(cos) HIP_LIBM_1(cosh) HIP_LIBM_1(erf) HIP_LIBM_1(erfc) HIP_LIBM_1(exp) HIP_LIBM_1(exp2)
HIP_LIBM_1(expm1) HIP_LIBM_1(fabs) HIP_LIBM_1(floor) HIP_LIBM_1(lgamma) HIP_LIBM_1(log) HIP_LIBM_1(log10) HIP_LIBM_1(log1p)
HIP_LIBM_1(log2) HIP_LIBM_1(logb) HIP_LIBM_1(nearbyint) HIP_LIBM_1(rint) HIP_LIBM_1(round) HIP_LIBM_1(sin) HIP_LIBM_1(sinh)
HIP_LIBM_1(sqrt) HIP_LIBM_1(tan) HIP_LIBM_1(tanh) HIP_LIBM_1(tgamma) HIP_LIBM_1(trunc)
HIP_LIBM_2(atan2) HIP_LIBM_2(copysign) HIP_LIBM_2(fdim) HIP_LIBM_2(fmod) HIP_LIBM_2(hypot) HIP_LIBM_2(pow) HIP_LIBM_2(remainder)
HIP_BINARY(fmin, emu::minimum(x, y))
HIP_BINARY(fmax, emu::maximum(x, y))
HIP_BINARY(nextafter, sizeof x == 4 ? __builtin_nextafterf(x, y) : __builtin_nextafter(x, y))
HIP_UNARY(int, ilogb, __builtin_ilogb(x))
HIP_UNARY(long, lrint, __builtin_rint(x))
HIP_UNARY(long, lround, __builtin_round(x))
HIP_UNARY(long long, llrint, __builtin_rint(x))
HIP_UNARY(long long, llround, __builtin_round(x))
HIP_FUNCTION(real, fma, (real x, real y, real z), sizeof x == 4 ? __builtin_fmaf(x, y, z) : __builtin_fma(x, y, z))
template <class A, class B, class C, hip::IfNumbers<A, B, C> = 0> double fma(A x, B y, C z) { return __builtin_fma(x, y, z); }
HIP_FUNCTION(real, ldexp, (real x, int n), __builtin_ldexp(x, n))
HIP_FUNCTION(real, scalbn, (real x, int n), __builtin_ldexp(x, n))
HIP_FUNCTION(real, scalbln, (real x, long n), __builtin_ldexp(x, n))
HIP_FUNCTION(real, frexp, (real x, int* exponent), [=](int e) { real rest = __builtin_frexp(x, &e); return *exponent = e, rest; }(0))
HIP_FUNCTION(real, modf, (real x, real* whole), [=](double w) { real rest = __builtin_modf(x, &w); return *whole = w, rest; }(0))
HIP_FUNCTION(real, remquo, (real x, real y, int* quotient), [=](int q) { real rest = __builtin_remquo(x, y, &q); return *quotient = q, rest; }(0))
HIP_OVERLOAD(float, real, pow, (real x, int n), __builtin_pow(x, n))
HIP_OVERLOAD(double, real, pow, (real x, int n), __builtin_pow(x, n))

#define HIP_WITH_INTEGER(name, Integer) \
    template <class T, hip::IfNumbers<T> = 0> double name(T x, Integer n) { return name(double(x), n); }
HIP_WITH_INTEGER(ldexp, int) HIP_WITH_INTEGER(scalbn, int) HIP_WITH_INTEGER(scalbln, long) HIP_WITH_INTEGER(frexp, int*)
template <class A, class B, hip::IfNumbers<A, B> = 0> double remquo(A x, B y, int* quotient) { return remquo(double(x), double(y), quotient); }

extern "C" {
double hip_j0(double) __asm__("j0"), hip_j1(double) __asm__("j1"), hip_y0(double) __asm__("y0"), hip_y1(double) __asm__("y1");
}
HIP_OWN(j0, hip_j0(x)) HIP_OWN(j1, hip_j1(x)) HIP_OWN(y0, hip_y0(x)) HIP_OWN(y1, hip_y1(x))
HIP_OWN(cyl_bessel_i0, emu::bessel_i(0, x)) HIP_OWN(cyl_bessel_i1, emu::bessel_i(1, x))
HIP_OWN(exp10, emu::exp10(x)) HIP_OWN(rsqrt, 1 / __builtin_sqrt(x)) HIP_OWN(rcbrt, emu::rcbrt(x))
HIP_OWN(sinpi, emu::sinpi(x)) HIP_OWN(cospi, emu::cospi(x)) HIP_OWN(erfcx, emu::erfcx(x)) HIP_OWN(erfinv, emu::erfinv(x))
HIP_OWN(erfcinv, emu::erfcinv(x)) HIP_OWN(normcdf, emu::normcdf(x)) HIP_OWN(normcdfinv, emu::normcdfinv(x))
HIP_C_FUNCTION(void, sincos, (real x, real* sine, real* cosine), void((*sine = __builtin_sin(x), *cosine = __builtin_cos(x))))
HIP_C_FUNCTION(void, sincospi, (real x, real* sine, real* cosine), void((*sine = emu::sinpi(x), *cosine = emu::cospi(x))))
HIP_C_FUNCTION(real, rhypot, (real x, real y), 1 / __builtin_hypot(x, y))
HIP_C_FUNCTION(real, norm3d, (real x, real y, real z), hip::length(x, y, z))
HIP_C_FUNCTION(real, rnorm3d, (real x, real y, real z), 1 / hip::length(x, y, z))
HIP_C_FUNCTION(real, norm4d, (real x, real y, real z, real w), hip::length(x, y, z, w))
HIP_C_FUNCTION(real, rnorm4d, (real x, real y, real z, real w), 1 / hip::length(x, y, z, w))
HIP_C_FUNCTION(real, norm, (int count, const real* values), __builtin_sqrt(hip::squares(count, values)))
HIP_C_FUNCTION(real, rnorm, (int count, const real* values), 1 / __builtin_sqrt(hip::squares(count, values)))
HIP_C_FUNCTION(real, nan, (const char*), __builtin_nan(""))
HIP_TEST(isnan, __isnan, x != x)
HIP_TEST(isinf, __isinf, __builtin_isinf(x))
HIP_TEST(isfinite, __finite, __builtin_isfinite(x))
HIP_TEST(signbit, __signbit, __builtin_signbit(x))

inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }
inline int abs(int x) { return x < 0 ? 0u - x : x; }
inline long labs(long x) { return x < 0 ? 0ul - x : x; }
inline long long llabs(long long x) { return labs(x); }
inline long abs(long x) { return labs(x); }
inline long long abs(long long x) { return labs(x); }

// Mixed arguments become doubles.
#define HIP_EXTREME(name, comparison) \
    template <class T> T name(T a, T b) { return a comparison b ? a : b; } \
    inline int name(int a, int b) { return a comparison b ? a : b; } \
    inline float name(float a, float b) { return f##name(a, b); } \
    inline double name(double a, double b) { return f##name(a, b); } \
    template <class A, class B, hip::IfNumbers<A, B> = 0> double name(A a, B b) { return f##name(double(a), double(b)); }
HIP_EXTREME(min, <)
HIP_EXTREME(max, >)

#define HIP_FAST(name) inline float __##name(float x) { return name(x); }
HIP_FAST(expf) HIP_FAST(exp10f) HIP_FAST(logf) HIP_FAST(log2f) HIP_FAST(log10f) HIP_FAST(sinf) HIP_FAST(cosf) HIP_FAST(tanf)
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

#define HIP_ROUNDED(T, t, fma_name) \
    inline T __##t##add_rn(T x, T y) { return x + y; } \
    inline T __##t##sub_rn(T x, T y) { return x - y; } \
    inline T __##t##mul_rn(T x, T y) { return x * y; } \
    inline T __##t##div_rn(T x, T y) { return x / y; } \
    inline T __##t##rcp_rn(T x) { return 1 / x; } \
    inline T __##t##sqrt_rn(T x) { return sqrt(x); } \
    inline T fma_name(T x, T y, T z) { return fma(x, y, z); }
HIP_ROUNDED(float, f, __fmaf_rn)
HIP_ROUNDED(double, d, __fma_rn)

#define HIP_MODES(X, ...) X(rn, NEAREST, __VA_ARGS__) X(rz, TO_ZERO, __VA_ARGS__) X(ru, UP, __VA_ARGS__) X(rd, DOWN, __VA_ARGS__)
#define HIP_TO_REAL(suffix, mode, name, To, From) \
    template <int = 0> To name##_##suffix(From x) { return x == 0 ? To(x) : emu::rounded(emu::mode, [](From y) { return (To)y; }, x); }
#define HIP_TO_INTEGER(suffix, mode, name, To, From) \
    template <int = 0> To name##_##suffix(From x) { return (To)emu::to_integral(x, emu::mode); }
#define HIP_CONVERSIONS(name, Integer) \
    HIP_MODES(HIP_TO_REAL, __##name##2float, float, Integer) HIP_MODES(HIP_TO_REAL, __##name##2double, double, Integer) \
    HIP_MODES(HIP_TO_INTEGER, __float2##name, Integer, float) HIP_MODES(HIP_TO_INTEGER, __double2##name, Integer, double)
HIP_CONVERSIONS(int, int) HIP_CONVERSIONS(uint, unsigned) HIP_CONVERSIONS(ll, long long) HIP_CONVERSIONS(ull, emu_u64)
HIP_MODES(HIP_TO_REAL, __double2float, float, double)

#define HIP_BIT_CASTS(Real, name, Integer) \
    inline Integer __##Real##_as_##name(Real x) { return emu::bits<Integer>(x); } \
    inline Real __##name##_as_##Real(Integer x) { return emu::bits<Real>(x); }
HIP_BIT_CASTS(float, int, int) HIP_BIT_CASTS(float, uint, unsigned) HIP_BIT_CASTS(double, longlong, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return emu::bits<double>(int2(low, high)); }

inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline unsigned __popcll(emu_u64 x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __ffsll(emu_u64 x) { return __builtin_ffsll(x); }
inline emu_u64 __brevll(emu_u64 x) {
    emu_u64 mirrored = 0;
    for (int i = 0; i < 64; i++, x >>= 1) mirrored = mirrored << 1 | (x & 1);
    return mirrored;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    const auto byte = [=](int i) { return (emu_u64(y) << 32 | x) >> 8 * (selector >> 4 * i & 7); };
    return emu::bits<unsigned>(uchar4(byte(0), byte(1), byte(2), byte(3)));
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return (emu_u64(high) << 32 | low) >> min(n, 32u); }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, 32 - min(n, 32u)); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, n % 32); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __funnelshift_lc(low, high, n % 32); }
inline int __mul24(int x, int y) { return (long long)(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline int __umul24(unsigned x, unsigned y) { return x % (1 << 24) * (y % (1 << 24)); }
inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return emu_u64(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128(x) * y >> 64; }
inline emu_u64 __umul64hi(emu_u64 x, emu_u64 y) { return (unsigned __int128)x * y >> 64; }
inline unsigned __sad(int x, int y, unsigned z) { return unsigned(max(x, y)) - min(x, y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return max(x, y) - min(x, y) + z; }
// ROCm's signed averages are truth values, and its unsigned ones lose the carry.
inline unsigned __hadd(int x, int y) { return (unsigned(x) + y & 0x7FFFFFFE) != 0; }
inline unsigned __rhadd(int x, int y) { return __hadd(x, y + 1u); }
inline unsigned __uhadd(unsigned x, unsigned y) { return (x + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (x + y + 1) >> 1; }

template <class T> T __ldg(const T* address) { return *address; }
