// HIP's `__half` and `__half2`.
#pragma once

// Braces set `data`, and so give the number and not its bits.
struct __half_raw { union { _Float16 data; unsigned short x; }; };
struct __half2_raw { __half_raw x, y; };
inline __half_raw hip_raw_half(unsigned short bits) { return emu::bits<__half_raw>(bits); }

struct __half {
    unsigned short __x;

    __half() = default;
    __half(__half_raw raw) : __x(raw.x) {}
    __half(float x) : __x(emu::narrow(x, emu::HALF)) {}  // ROCm's takes a `_Float16`, to which a class may convert.
    template <class T, hip::IfNumbers<T> = 0> __half(T x) : __x(emu::narrow(x, emu::HALF)) {}
    template <class T, hip::IfNumbers<T> = 0> operator T() const { return T(emu::widen(__x, emu::HALF)); }
    operator __half_raw() const { return hip_raw_half(__x); }
    operator __half_raw() const volatile { return hip_raw_half(__x); }
    __half& operator=(const __half_raw& raw) { return __x = raw.x, *this; }
    volatile __half& operator=(const __half_raw& raw) volatile { __x = raw.x; return *this; }
    __half operator+() const { return *this; }
    __half operator-() const { return hip_raw_half(__x ^ 0x8000); }
};

struct alignas(4) __half2 {
    // In unions, as ROCm's are, so that a structured binding cannot take them.
    union { __half x; };
    union { __half y; };

    __half2() = default;
    __half2(const __half& x, const __half& y) : x(x), y(y) {}
    __half2(__half2_raw raw) : x(raw.x), y(raw.y) {}
    operator __half2_raw() const { return {x, y}; }
    __half2 operator+() const { return *this; }
    __half2 operator-() const { return {-x, -y}; }
};

#ifndef HIP_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif

inline float __half2float(__half x) { return x; }
inline __half __float2half(float x) { return x; }
inline __half __ushort_as_half(unsigned short x) { return hip_raw_half(x); }
inline __half __short_as_half(short x) { return __ushort_as_half(x); }
inline unsigned short __half_as_ushort(__half x) { return x.__x; }
inline short __half_as_short(__half x) { return x.__x; }

#define HIP_FLOAT_TO_HALF(suffix, mode, name) \
    inline __half name##_##suffix(float x) { return __ushort_as_half(emu::narrow(x, emu::HALF, emu::mode)); }
HIP_MODES(HIP_FLOAT_TO_HALF, __float2half)
// ROCm ignores the rounding mode of these.
#define HIP_HALF_INTEGERS(suffix, mode, name, Integer) \
    template <int = 0> __half __##name##2half_##suffix(Integer x) { return x; } \
    template <int = 0> Integer __half2##name##_##suffix(__half x) { return x; }
HIP_MODES(HIP_HALF_INTEGERS, short, short) HIP_MODES(HIP_HALF_INTEGERS, ushort, unsigned short)
HIP_MODES(HIP_HALF_INTEGERS, int, int) HIP_MODES(HIP_HALF_INTEGERS, uint, unsigned)
HIP_MODES(HIP_HALF_INTEGERS, ll, long long) HIP_MODES(HIP_HALF_INTEGERS, ull, emu_u64)

inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __halves2half2(__half x, __half y) { return {x, y}; }
inline __half2 __half2half2(__half x) { return {x, x}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline __half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __half22float2(__half2 pair) { return {float(pair.x), float(pair.y)}; }
inline __half2 __lowhigh2highlow(__half2 pair) { return {pair.y, pair.x}; }
#define HIP_HALF_SIDE(side, member) \
    inline __half __##side##2half(__half2 pair) { return pair.member; } \
    inline float __##side##2float(__half2 pair) { return pair.member; } \
    inline __half2 __##side##2half2(__half2 pair) { return {pair.member, pair.member}; } \
    inline __half2 __##side##s2half2(__half2 a, __half2 b) { return {a.member, b.member}; }
HIP_HALF_SIDE(low, x)
HIP_HALF_SIDE(high, y)

#define HIP_HALF_UNARY(name, pair_name, ...) \
    inline __half name(__half h) { const float x = h; return __VA_ARGS__; } \
    inline __half2 pair_name(__half2 a) { return {name(a.x), name(a.y)}; }
#define HIP_HALF_BINARY(Result, name, pair_name, ...) \
    inline Result name(__half a, __half b) { const float x = a, y = b; return __VA_ARGS__; } \
    inline __half2 pair_name(__half2 a, __half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define HIP_HALF_MATH(name) HIP_HALF_UNARY(h##name, h2##name, name##f(x))
HIP_HALF_MATH(ceil) HIP_HALF_MATH(floor) HIP_HALF_MATH(trunc) HIP_HALF_MATH(rint) HIP_HALF_MATH(sqrt) HIP_HALF_MATH(rsqrt)
HIP_HALF_MATH(exp) HIP_HALF_MATH(exp2) HIP_HALF_MATH(exp10) HIP_HALF_MATH(log) HIP_HALF_MATH(log2) HIP_HALF_MATH(log10)
HIP_HALF_MATH(sin) HIP_HALF_MATH(cos)
HIP_HALF_UNARY(hrcp, h2rcp, 1 / x)
HIP_HALF_UNARY(__hneg, __hneg2, -x)
HIP_HALF_UNARY(__habs, __habs2, fabsf(x))
inline __half __hmin(__half a, __half b) { return fminf(a, b); }
inline __half __hmax(__half a, __half b) { return fmaxf(a, b); }
inline bool __hisnan(__half x) { return __isnanf(x); }
inline bool __hisinf(__half x) { return __isinff(x); }
inline __half __hfma(__half a, __half b, __half c) { return emu::sum_to_odd(double(a) * double(b), c); }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

#define HIP_HALF_ARITHMETIC(name, pair_name, op) \
    HIP_HALF_BINARY(__half, name, pair_name, x op y) \
    inline __half operator op(const __half& a, const __half& b) { return name(a, b); } \
    inline __half2 operator op(const __half2& a, const __half2& b) { return pair_name(a, b); } \
    inline __half& operator op##=(__half& a, const __half& b) { return a = a op b; } \
    inline __half2& operator op##=(__half2& a, const __half2& b) { return a = a op b; }
HIP_HALF_ARITHMETIC(__hadd, __hadd2, +) HIP_HALF_ARITHMETIC(__hsub, __hsub2, -)
HIP_HALF_ARITHMETIC(__hmul, __hmul2, *) HIP_HALF_ARITHMETIC(__hdiv, __h2div, /)
#define HIP_HALF_STEP(op) \
    inline __half& operator op##op(__half& a) { return a op##= 1; } \
    inline __half2& operator op##op(__half2& a) { return op##op a.x, op##op a.y, a; } \
    inline __half operator op##op(__half& a, int) { __half old = a; return op##op a, old; } \
    inline __half2 operator op##op(__half2& a, int) { __half2 old = a; return op##op a, old; }
HIP_HALF_STEP(+) HIP_HALF_STEP(-)

#define HIP_HALF_TEST(name, ordered, unordered) \
    HIP_HALF_BINARY(bool, __h##name, __h##name##2, ordered) \
    HIP_HALF_BINARY(bool, __h##name##u, __h##name##u2, unordered) \
    inline bool __hb##name##2(__half2 a, __half2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    inline bool __hb##name##u2(__half2 a, __half2 b) { return __hb##name##2(a, b); }
HIP_HALF_TEST(eq, x == y, !(x < y) && !(x > y)) HIP_HALF_TEST(ne, x != y, x != y)
HIP_HALF_TEST(lt, x < y, !(x >= y)) HIP_HALF_TEST(gt, x > y, !(x <= y))
HIP_HALF_TEST(le, x <= y, !(x > y)) HIP_HALF_TEST(ge, x >= y, !(x < y))

// Three of each six are the negations of the others, and so true for NaN. As templates they yield to a port's own,
// whichever compiler builds this.
#define HIP_HALF_COMPARISONS(T, equal, less) \
    inline bool operator==(const T& a, const T& b) { return equal(a, b); } \
    inline bool operator<(const T& a, const T& b) { return less(a, b); } \
    inline bool operator>(const T& a, const T& b) { return less(b, a); } \
    template <int = 0> bool operator!=(const T& a, const T& b) { return !equal(a, b); } \
    template <int = 0> bool operator<=(const T& a, const T& b) { return !less(b, a); } \
    template <int = 0> bool operator>=(const T& a, const T& b) { return !less(a, b); }
HIP_HALF_COMPARISONS(__half, __heq, __hlt)
HIP_HALF_COMPARISONS(__half2, __hbeq2, __hblt2)
