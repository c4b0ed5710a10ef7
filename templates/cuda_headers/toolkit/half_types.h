// The shape that the two 16-bit floating types share. `name` is how their built-ins spell the type.
// Every operation is one expression over built-ins, which takes the place of the call in a port.
#pragma once

#define TRANSPILE_INLINE __host__ __device__ inline

#define TRANSPILE_HALF_INTEGER(H, name, T, Wide, wide) \
    TRANSPILE_INLINE H(T value) : H(__##wide##2##name##_rn((Wide)value)) {} \
    TRANSPILE_INLINE operator T() const { return __##name##2##wide##_rz(*this); }

#define TRANSPILE_HALF_ARITHMETIC(H, op, builtin) \
    TRANSPILE_INLINE H operator op(H a, H b) { return builtin(a, b); } \
    TRANSPILE_INLINE H &operator op##=(H &a, H b) { return a = builtin(a, b); }

#define TRANSPILE_HALF_COMPARISON(H, op, builtin) TRANSPILE_INLINE bool operator op(H a, H b) { return builtin(a, b); }

#define TRANSPILE_HALF_OPERATORS(H, two, both) \
    TRANSPILE_HALF_ARITHMETIC(H, +, __hadd##two) \
    TRANSPILE_HALF_ARITHMETIC(H, -, __hsub##two) \
    TRANSPILE_HALF_ARITHMETIC(H, *, __hmul##two) \
    TRANSPILE_HALF_ARITHMETIC(H, /, __h##two##div) \
    TRANSPILE_INLINE H operator+(H a) { return a; } \
    TRANSPILE_INLINE H operator-(H a) { return __hneg##two(a); } \
    TRANSPILE_HALF_COMPARISON(H, ==, __h##both##eq##two) \
    TRANSPILE_HALF_COMPARISON(H, !=, __h##both##neu##two) \
    TRANSPILE_HALF_COMPARISON(H, <, __h##both##lt##two) \
    TRANSPILE_HALF_COMPARISON(H, <=, __h##both##le##two) \
    TRANSPILE_HALF_COMPARISON(H, >, __h##both##gt##two) \
    TRANSPILE_HALF_COMPARISON(H, >=, __h##both##ge##two)

#define TRANSPILE_HALF_STEPS(H, two, one) \
    TRANSPILE_INLINE H &operator++(H &a) { return a = __hadd##two(a, one); } \
    TRANSPILE_INLINE H &operator--(H &a) { return a = __hsub##two(a, one); } \
    TRANSPILE_INLINE H operator++(H &a, int) { H old = a; ++a; return old; } \
    TRANSPILE_INLINE H operator--(H &a, int) { H old = a; --a; return old; }

// The assignments for `volatile` are templates so that the type stays trivially copyable.
#define TRANSPILE_HALF_TYPES(H, name, Other) \
    struct Other; \
    struct __attribute__((aligned(4))) H##2_raw { unsigned short x, y; }; \
    struct __attribute__((aligned(2))) H##_raw { unsigned short x; }; \
    struct __attribute__((aligned(2))) H { \
        unsigned short __x; \
        H() = default; \
        TRANSPILE_INLINE H(H##_raw raw) : H(__ushort_as_##name(raw.x)) {} \
        TRANSPILE_INLINE H(float value) : H(__float2##name(value)) {} \
        TRANSPILE_INLINE H(double value) : H(__double2##name(value)) {} \
        TRANSPILE_INLINE explicit H(Other value); \
        TRANSPILE_INLINE operator H##_raw() const { return {__##name##_as_ushort(*this)}; } \
        TRANSPILE_INLINE operator H##_raw() const volatile { return {__x}; } \
        template <class = void> TRANSPILE_INLINE H &operator=(const volatile H &value) { return *this = H(value); } \
        template <class = void> TRANSPILE_INLINE volatile H &operator=(H value) volatile { \
            __x = __##name##_as_ushort(value); \
            return *this; \
        } \
        TRANSPILE_INLINE operator float() const { return __##name##2float(*this); } \
        TRANSPILE_INLINE operator bool() const { return __##name##2float(*this) != 0.0f; } \
        TRANSPILE_INLINE operator char() const { return __##name##2char_rz(*this); } \
        TRANSPILE_INLINE operator signed char() const { return __##name##2char_rz(*this); } \
        TRANSPILE_INLINE operator unsigned char() const { return __##name##2uchar_rz(*this); } \
        TRANSPILE_HALF_INTEGER(H, name, short, short, short) \
        TRANSPILE_HALF_INTEGER(H, name, unsigned short, unsigned short, ushort) \
        TRANSPILE_HALF_INTEGER(H, name, int, int, int) \
        TRANSPILE_HALF_INTEGER(H, name, unsigned, unsigned, uint) \
        TRANSPILE_HALF_INTEGER(H, name, long, long long, ll) \
        TRANSPILE_HALF_INTEGER(H, name, unsigned long, unsigned long long, ull) \
        TRANSPILE_HALF_INTEGER(H, name, long long, long long, ll) \
        TRANSPILE_HALF_INTEGER(H, name, unsigned long long, unsigned long long, ull) \
    }; \
    struct __attribute__((aligned(4))) H##2 { \
        H x, y; \
        H##2() = default; \
        TRANSPILE_INLINE H##2(H x, H y) : x(x), y(y) {} \
        TRANSPILE_INLINE H##2(H##2_raw raw) : x(__ushort_as_##name(raw.x)), y(__ushort_as_##name(raw.y)) {} \
        TRANSPILE_INLINE operator H##2_raw() const { return {__##name##_as_ushort(x), __##name##_as_ushort(y)}; } \
    }; \
    TRANSPILE_HALF_OPERATORS(H, , ) \
    TRANSPILE_HALF_OPERATORS(H##2, 2, b) \
    TRANSPILE_HALF_STEPS(H, , __float2##name(1.0f)) \
    TRANSPILE_HALF_STEPS(H##2, 2, __float2##name##2_rn(1.0f))
