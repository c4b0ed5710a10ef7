// Math, integer and geometric functions. Each has one overload for each scalar type, so mixed arguments are ambiguous.
#pragma once

namespace metal {
namespace stand_in {

template <class... T> constexpr int most_lanes() {
    int most = 0;
    ((most = lanes<T> > most ? lanes<T> : most), ...);
    return ((lanes<T> == 0 || lanes<T> == most) && ...) ? most : 0;
}
template <class First, class... Rest> struct FirstVector : Traits<First> {};
template <class First, class Next, class... Rest> struct FirstVector<First, Next, Rest...> {
    template <bool IsVector, class = void> struct Choice : Traits<First> {};
    template <class Void> struct Choice<false, Void> : FirstVector<Next, Rest...> {};
    typedef typename Choice<(lanes<First> > 0)>::Element Element;
};

// One lane of an argument. A scalar among vectors takes their element type.
template <class Element, class T> auto operand(T x, int i) {
    if constexpr (lanes<T> > 0) return x.get(i);
    else return Element(x);
}

#ifndef METAL_CHECK
template <class T> void require_order(T low, T high) {
    if (low > high) emu_fail("Metal leaves `clamp` undefined when its bounds are in the wrong order");
}
#endif

}  // namespace stand_in

#define METAL_ON_VECTORS(name) \
    template <class... A, int N = stand_in::most_lanes<A...>(), enable_if_t<(N > 0), int> = 0> auto name(A... a) { \
        typedef typename stand_in::FirstVector<A...>::Element Element; \
        vec<decltype(name(stand_in::operand<Element>(a, 0)...)), N> result{}; \
        for (int i = 0; i < N; i++) result.set(i, name(stand_in::operand<Element>(a, i)...)); \
        return result; \
    }
#define METAL_FUNCTION(Result, name, parameters, ...) inline Result name parameters METAL_BODY(return Result(__VA_ARGS__);)

// Lists of X(result type, name, parameters, value). The first has the functions that `precise` and `fast` have too.
#define METAL_LIBM_1(X, T, name) X(T, name, (T x), __builtin_##name##f(x))
#define METAL_LIBM_2(X, T, name) X(T, name, (T x, T y), __builtin_##name##f(x, y))
#define METAL_MATH(X, T) \
    METAL_LIBM_1(X, T, acos) METAL_LIBM_1(X, T, acosh) METAL_LIBM_1(X, T, asin) METAL_LIBM_1(X, T, asinh) \
    METAL_LIBM_1(X, T, atan) METAL_LIBM_1(X, T, atanh) METAL_LIBM_1(X, T, ceil) METAL_LIBM_1(X, T, cos) \
    METAL_LIBM_1(X, T, cosh) METAL_LIBM_1(X, T, exp) METAL_LIBM_1(X, T, exp2) METAL_LIBM_1(X, T, fabs) \
    METAL_LIBM_1(X, T, floor) METAL_LIBM_1(X, T, log) METAL_LIBM_1(X, T, log2) METAL_LIBM_1(X, T, log10) \
    METAL_LIBM_1(X, T, rint) METAL_LIBM_1(X, T, round) METAL_LIBM_1(X, T, sin) METAL_LIBM_1(X, T, sinh) \
    METAL_LIBM_1(X, T, sqrt) METAL_LIBM_1(X, T, tan) METAL_LIBM_1(X, T, trunc) METAL_LIBM_2(X, T, atan2) \
    METAL_LIBM_2(X, T, copysign) METAL_LIBM_2(X, T, fdim) METAL_LIBM_2(X, T, fmod) \
    X(T, abs, (T x), __builtin_fabsf(x)) \
    X(T, exp10, (T x), emu::exp10(x)) \
    X(T, rsqrt, (T x), 1 / __builtin_sqrt(x)) \
    X(T, sinpi, (T x), emu::sinpi(x)) \
    X(T, cospi, (T x), emu::cospi(x)) \
    X(T, tanpi, (T x), emu::sinpi(x) / emu::cospi(x)) \
    X(T, fract, (T x), emu::minimum<float>(x - __builtin_floorf(x), 0x1.fffffep-1f)) \
    X(T, divide, (T x, T y), x / y) \
    X(T, powr, (T x, T y), x < 0 ? NAN : __builtin_powf(x, y)) \
    X(T, fmin, (T x, T y), emu::minimum<float>(x, y)) \
    X(T, fmax, (T x, T y), emu::maximum<float>(x, y)) \
    X(T, min, (T x, T y), emu::minimum<float>(x, y)) \
    X(T, max, (T x, T y), emu::maximum<float>(x, y)) \
    X(T, min3, (T x, T y, T z), emu::minimum<float>(emu::minimum<float>(x, y), z)) \
    X(T, max3, (T x, T y, T z), emu::maximum<float>(emu::maximum<float>(x, y), z)) \
    X(T, saturate, (T x), emu::minimum<float>(emu::maximum<float>(x, 0), 1)) \
    X(T, clamp, (T x, T low, T high), (stand_in::require_order(low, high), emu::minimum<float>(emu::maximum<float>(x, low), high)))
#define METAL_ACCURATE(X, T) METAL_LIBM_2(X, T, pow) METAL_LIBM_1(X, T, tanh)
#define METAL_COMMON(X, T) \
    X(T, mix, (T x, T y, T share), x + (y - x) * share) \
    X(T, step, (T edge, T x), x < edge ? 0 : 1) \
    X(T, sign, (T x), x > 0 ? T(1) : x < 0 ? T(-1) : x == x ? x : T(0)) \
    X(T, smoothstep, (T low, T high, T x), (x = saturate((x - low) / (high - low)), x * x * (3 - 2 * x))) \
    X(bool, isnan, (T x), x != x) \
    X(bool, isinf, (T x), __builtin_isinf(float(x))) \
    X(bool, isfinite, (T x), __builtin_isfinite(float(x))) \
    X(bool, isnormal, (T x), __builtin_isfinite(float(x)) && fabs(x) >= (sizeof x == 2 ? 0x1p-14f : FLT_MIN)) \
    X(bool, isordered, (T x, T y), x == x && y == y) \
    X(bool, isunordered, (T x, T y), x != x || y != y) \
    X(bool, signbit, (T x), __builtin_signbit(float(x))) \
    X(int, ilogb, (T x), __builtin_ilogbf(x))
#define METAL_BITS(T) (8 * int(sizeof(T)))
#define METAL_UNSIGNED(x) (ulong(x) << (64 - METAL_BITS(x)) >> (64 - METAL_BITS(x)))
#define METAL_INTEGER(X, T) \
    X(T, abs, (T x), x < 0 ? 0 - ulong(x) : x) \
    X(T, min, (T x, T y), y < x ? y : x) \
    X(T, max, (T x, T y), y > x ? y : x) \
    X(T, min3, (T x, T y, T z), min(min(x, y), z)) \
    X(T, max3, (T x, T y, T z), max(max(x, y), z)) \
    X(T, clamp, (T x, T low, T high), (stand_in::require_order(low, high), min(max(x, low), high)))
#define METAL_INTEGER_ONLY(X, T) \
    X(T, clz, (T x), x ? __builtin_clzl(METAL_UNSIGNED(x)) - (64 - METAL_BITS(T)) : METAL_BITS(T)) \
    X(T, ctz, (T x), x ? __builtin_ctzl(x) : METAL_BITS(T)) \
    X(T, popcount, (T x), __builtin_popcountl(METAL_UNSIGNED(x))) \
    X(T, reverse_bits, (T x), stand_in::reversed(x) >> (64 - METAL_BITS(T))) \
    X(T, rotate, (T x, T by), ulong(x) << (by & (METAL_BITS(T) - 1)) | METAL_UNSIGNED(x) >> (-ulong(by) & (METAL_BITS(T) - 1))) \
    X(T, mulhi, (T x, T y), (unsigned __int128)x * y >> METAL_BITS(T)) \
    X(T, madhi, (T x, T y, T z), ulong(mulhi(x, y)) + z) \
    X(T, hadd, (T x, T y), (__int128(x) + y) >> 1) \
    X(T, rhadd, (T x, T y), (__int128(x) + y + 1) >> 1) \
    X(T, addsat, (T x, T y), stand_in::saturated<T>(__int128(x) + y)) \
    X(T, subsat, (T x, T y), stand_in::saturated<T>(__int128(x) - y)) \
    X(T, extract_bits, (T x, uint offset, uint bits), bits ? T(ulong(x) << (METAL_BITS(T) - offset - bits)) >> (METAL_BITS(T) - bits) : 0) \
    X(T, insert_bits, (T x, T part, uint offset, uint bits), x ^ ((x ^ ulong(part) << offset) & (bits ? ~0ul >> (64 - bits) << offset : 0)))

#ifndef METAL_CHECK
namespace stand_in {
inline ulong reversed(ulong x) {
    ulong result = 0;
    for (int i = 0; i < 64; i++) result |= (x >> i & 1) << (63 - i);
    return result;
}
template <class T> T saturated(__int128 x) {
    const __int128 span = __int128(1) << METAL_BITS(T), lowest = T(-1) < 0 ? -span / 2 : 0;
    return x < lowest ? lowest : x >= lowest + span ? lowest + span - 1 : x;
}
}  // namespace stand_in
#endif

#define METAL_VECTOR_FORM(Result, name, ...) METAL_ON_VECTORS(name)
#define METAL_REAL(T) METAL_MATH(METAL_FUNCTION, T) METAL_ACCURATE(METAL_FUNCTION, T) METAL_COMMON(METAL_FUNCTION, T)
#define METAL_INTEGERS(Signed, Unsigned) \
    METAL_INTEGER(METAL_FUNCTION, Signed) METAL_INTEGER_ONLY(METAL_FUNCTION, Signed) \
    METAL_INTEGER(METAL_FUNCTION, Unsigned) METAL_INTEGER_ONLY(METAL_FUNCTION, Unsigned) \
    METAL_FUNCTION(Unsigned, absdiff, (Signed x, Signed y), ulong(max(x, y)) - ulong(min(x, y))) \
    METAL_FUNCTION(Unsigned, absdiff, (Unsigned x, Unsigned y), max(x, y) - min(x, y))
// These take a float, return a float, and are the same in all three namespaces.
#define METAL_FLOAT_ONLY \
    METAL_FUNCTION(float, fma, (float x, float y, float z), __builtin_fmaf(x, y, z)) \
    METAL_FUNCTION(float, ldexp, (float x, int exponent), __builtin_ldexpf(x, exponent)) \
    inline float sincos(float x, thread float& cosine) METAL_BODY(cosine = __builtin_cosf(x); return __builtin_sinf(x);) \
    inline float frexp(float x, thread int& exponent) METAL_BODY(int e; x = __builtin_frexpf(x, &e); exponent = e; return x;) \
    inline float modf(float x, thread float& whole) METAL_BODY(float w; x = __builtin_modff(x, &w); whole = w; return x;)

METAL_REAL(float) METAL_REAL(half) METAL_FLOAT_ONLY
METAL_INTEGERS(char, uchar) METAL_INTEGERS(short, ushort) METAL_INTEGERS(int, uint) METAL_INTEGERS(long, ulong)
METAL_FUNCTION(half, fma, (half x, half y, half z), emu::sum_to_odd(double(x) * double(y), z))
METAL_FUNCTION(half, ldexp, (half x, int exponent), __builtin_ldexpf(x, exponent))
METAL_FUNCTION(float, nextafter, (float x, float y), __builtin_nextafterf(x, y))
METAL_FUNCTION(int, mul24, (int x, int y), x >> 23 != x >> 31 || y >> 23 != y >> 31 ? (emu_fail("Metal leaves `mul24` undefined past 24 bits"), 0) : uint(x) * y)
METAL_FUNCTION(uint, mul24, (uint x, uint y), (x | y) >> 24 ? (emu_fail("Metal leaves `mul24` undefined past 24 bits"), 0) : x * y)

#define METAL_SELECT(T) METAL_FUNCTION(T, select, (T unless, T when, bool condition), condition ? when : unless)
METAL_SELECT(bool) METAL_SELECT(char) METAL_SELECT(uchar) METAL_SELECT(short) METAL_SELECT(ushort) METAL_SELECT(int)
METAL_SELECT(uint) METAL_SELECT(long) METAL_SELECT(ulong) METAL_SELECT(half) METAL_SELECT(float)

METAL_MATH(METAL_VECTOR_FORM, _) METAL_ACCURATE(METAL_VECTOR_FORM, _) METAL_COMMON(METAL_VECTOR_FORM, _)
METAL_INTEGER_ONLY(METAL_VECTOR_FORM, _)
METAL_ON_VECTORS(fma) METAL_ON_VECTORS(ldexp) METAL_ON_VECTORS(nextafter) METAL_ON_VECTORS(absdiff)
METAL_ON_VECTORS(mul24) METAL_ON_VECTORS(select)

#define METAL_WITH_PART(name, Part) \
    template <int N> vec<float, N> name(vec<float, N> x, thread vec<Part, N>& part) \
    METAL_BODY(for (int i = 0; i < N; i++) x[i] = name(x[i], part[i]); return x;)
METAL_WITH_PART(sincos, float) METAL_WITH_PART(frexp, int) METAL_WITH_PART(modf, float)

METAL_FUNCTION(bool, all, (bool x), x)
METAL_FUNCTION(bool, any, (bool x), x)
template <int N> bool any(vec<bool, N> x) METAL_BODY(return x[0] || x[1] || x[N - 2] || x[N - 1];)
template <int N> bool all(vec<bool, N> x) METAL_BODY(return !any(!x);)

#define METAL_GEOMETRY(T, V) \
    inline T dot(V a, V b) METAL_BODY(T sum = 0; for (int i = 0; i < stand_in::lanes<V>; i++) sum += a[i] * b[i]; return sum;) \
    METAL_FUNCTION(T, length_squared, (V a), dot(a, a)) \
    METAL_FUNCTION(T, length, (V a), sqrt(dot(a, a))) \
    METAL_FUNCTION(T, distance, (V a, V b), length(a - b)) \
    METAL_FUNCTION(V, normalize, (V a), a / length(a)) \
    METAL_FUNCTION(V, reflect, (V ray, V normal), ray - T(2) * dot(normal, ray) * normal)
METAL_GEOMETRY(float, float2) METAL_GEOMETRY(float, float3) METAL_GEOMETRY(float, float4)
METAL_GEOMETRY(half, half2) METAL_GEOMETRY(half, half3) METAL_GEOMETRY(half, half4)
METAL_FUNCTION(float3, cross, (float3 a, float3 b), a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)

namespace precise {
METAL_MATH(METAL_FUNCTION, float) METAL_ACCURATE(METAL_FUNCTION, float) METAL_FLOAT_ONLY
METAL_MATH(METAL_VECTOR_FORM, _) METAL_ACCURATE(METAL_VECTOR_FORM, _) METAL_ON_VECTORS(fma)
}  // namespace precise

namespace fast {
METAL_MATH(METAL_FUNCTION, float) METAL_FLOAT_ONLY
// By the formulas that Apple documents, with their failures for negative bases and large arguments.
METAL_FUNCTION(float, pow, (float x, float y), exp2(y * log2(x)))
METAL_FUNCTION(float, tanh, (float x), (exp(2 * x) - 1) / (exp(2 * x) + 1))
METAL_MATH(METAL_VECTOR_FORM, _) METAL_ACCURATE(METAL_VECTOR_FORM, _) METAL_ON_VECTORS(fma)
}  // namespace fast

}  // namespace metal
