// Bit casts, `bfloat`, arrays and the macros for limits.
#pragma once

template <class To, class From> constexpr To as_type(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs two types of one size");
    return __builtin_bit_cast(To, from);
}
template <class To, class From> To as_type(From* from) = delete;

struct bfloat {
    ushort bits_;

    bfloat() = default;
    constexpr explicit bfloat(float x)
        : bits_(x != x ? 0x7fff : (as_type<uint>(x) + 0x7fff + (as_type<uint>(x) >> 16 & 1)) >> 16) {}
    // Unlike a struct, it can be copied to and from volatile memory.
    template <int = 0> bfloat(const volatile bfloat& other) : bits_(other.bits_) {}
    template <int = 0> void operator=(const bfloat& other) volatile { bits_ = other.bits_; }
    template <int = 0> void operator=(const volatile bfloat& other) { bits_ = other.bits_; }
    constexpr operator float() const { return as_type<float>(uint(bits_) << 16); }
    constexpr bfloat operator-() const { return bfloat(-float(*this)); }
    friend constexpr bfloat operator+(bfloat a, bfloat b) { return bfloat(float(a) + float(b)); }
    friend constexpr bfloat operator-(bfloat a, bfloat b) { return bfloat(float(a) - float(b)); }
    friend constexpr bfloat operator*(bfloat a, bfloat b) { return bfloat(float(a) * float(b)); }
    friend constexpr bfloat operator/(bfloat a, bfloat b) { return bfloat(float(a) / float(b)); }
};

namespace metal {
using ::bfloat, ::ptrdiff_t, ::size_t, ::uchar, ::uint, ::ulong, ::ushort;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool Condition, class T = void> using enable_if_t = typename enable_if<Condition, T>::type;

template <class T> struct numeric_limits {
    static constexpr T max() { return T(~0ul >> (64 - 8 * sizeof(T) + (T(-1) < T(0)))); }
    static constexpr T lowest() { return T(~max()); }
    static constexpr T min() { return lowest(); }
};
#define METAL_REAL_LIMITS(T, largest, smallest, step) \
    template <> struct numeric_limits<T> { \
        static constexpr T max() { return T(largest); } \
        static constexpr T lowest() { return T(-largest); } \
        static constexpr T min() { return T(smallest); } \
        static constexpr T epsilon() { return T(step); } \
        static constexpr T infinity() { return T(__builtin_huge_valf()); } \
        static constexpr T quiet_NaN() { return T(__builtin_nanf("")); } \
    };
METAL_REAL_LIMITS(float, __FLT_MAX__, __FLT_MIN__, __FLT_EPSILON__)
METAL_REAL_LIMITS(half, 65504.0f, 0x1p-14f, 0x1p-10f)

template <class T, size_t N> struct array {
    T elements_[N];
    constexpr T& operator[](size_t i) { return elements_[i]; }
    constexpr const T& operator[](size_t i) const { return elements_[i]; }
    constexpr size_t size() const { return N; }
};
}  // namespace metal

#define INFINITY __builtin_huge_valf()
#define HUGE_VALF INFINITY
#define NAN __builtin_nanf("")
#define MAXFLOAT __FLT_MAX__
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define HALF_MAX half(65504.0f)
#define HALF_MIN half(0x1p-14f)
#define HALF_EPSILON half(0x1p-10f)
#define M_E_F 2.718281828f
#define M_LOG2E_F 1.442695041f
#define M_LOG10E_F 0.4342944819f
#define M_LN2_F 0.6931471806f
#define M_LN10_F 2.302585093f
#define M_PI_F 3.141592654f
#define M_PI_2_F 1.570796327f
#define M_PI_4_F 0.7853981634f
#define M_1_PI_F 0.3183098862f
#define M_2_PI_F 0.6366197724f
#define M_2_SQRTPI_F 1.128379167f
#define M_SQRT2_F 1.414213562f
#define M_SQRT1_2_F 0.7071067812f
#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ul
