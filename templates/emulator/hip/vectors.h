// HIP's vectors: classes whose one-argument constructor fills every component, and which have operators.
#pragma once

// The constructors set `data`, so a constant expression cannot read `x`. Nor can a structured binding take a union apart.
template <class T, unsigned N> struct HIP_vector_base;
template <class T> struct HIP_vector_base<T, 1> { union { T data[1]; struct { T x; }; }; };
template <class T> struct alignas(2 * sizeof(T)) HIP_vector_base<T, 2> { union { T data[2]; struct { T x, y; }; }; };
template <class T> struct HIP_vector_base<T, 3> { union { T data[3]; struct { T x, y, z; }; }; };
template <class T> struct alignas(4 * sizeof(T)) HIP_vector_base<T, 4> { union { T data[4]; struct { T x, y, z, w; }; }; };

template <class T, unsigned N> struct HIP_vector_type : HIP_vector_base<T, N> {
    HIP_vector_type() = default;
    template <class U, std::enable_if_t<std::is_convertible<U, T>::value, int> = 0>
    explicit constexpr HIP_vector_type(U all) : HIP_vector_type(T(all), emu::Count<N>()) {}
    template <class... U, std::enable_if_t<(N > 1 && sizeof...(U) == N && (std::is_convertible<U, T>::value && ...)), int> = 0>
    constexpr HIP_vector_type(U... each) : HIP_vector_base<T, N>{T(each)...} {}

private:
    template <unsigned... I> constexpr HIP_vector_type(T all, emu::Indices<I...>) : HIP_vector_base<T, N>{((void)I, all)...} {}
};

#define HIP_VECTOR_OPERATOR(op) \
    template <class T, unsigned N> HIP_vector_type<T, N> operator op(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) { \
        HIP_vector_type<T, N> result; \
        for (unsigned i = 0; i < N; i++) (&result.x)[i] = (&a.x)[i] op(&b.x)[i]; \
        return result; \
    } \
    template <class T, unsigned N, class U> HIP_vector_type<T, N> operator op(const HIP_vector_type<T, N>& a, U b) { \
        return operator op<T, N>(a, HIP_vector_type<T, N>(b)); \
    } \
    template <class T, unsigned N, class U> HIP_vector_type<T, N> operator op(U a, const HIP_vector_type<T, N>& b) { \
        return operator op<T, N>(HIP_vector_type<T, N>(a), b); \
    } \
    template <class T, unsigned N, class U> HIP_vector_type<T, N>& operator op##=(HIP_vector_type<T, N>& a, U b) { \
        return a = operator op<T, N>(a, HIP_vector_type<T, N>(b)); \
    }
HIP_VECTOR_OPERATOR(+) HIP_VECTOR_OPERATOR(-) HIP_VECTOR_OPERATOR(*) HIP_VECTOR_OPERATOR(/) HIP_VECTOR_OPERATOR(%)
HIP_VECTOR_OPERATOR(&) HIP_VECTOR_OPERATOR(|) HIP_VECTOR_OPERATOR(^) HIP_VECTOR_OPERATOR(<<) HIP_VECTOR_OPERATOR(>>)

template <class T, unsigned N> HIP_vector_type<T, N> operator-(const HIP_vector_type<T, N>& a) { return operator*<T, N, int>(a, -1); }
template <class T, unsigned N> bool operator==(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
    for (unsigned i = 0; i < N; i++)
        if ((&a.x)[i] != (&b.x)[i]) return false;
    return true;
}
template <class T, unsigned N> bool operator!=(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
    return !operator==<T, N>(a, b);
}

#define HIP_VECTORS(name, T) \
    typedef HIP_vector_type<T, 1> name##1; \
    typedef HIP_vector_type<T, 2> name##2; \
    typedef HIP_vector_type<T, 3> name##3; \
    typedef HIP_vector_type<T, 4> name##4; \
    template <int = 0> name##1 make_##name##1(T x) { return name##1(x); } \
    template <int = 0> name##2 make_##name##2(T x, T y) { return {x, y}; } \
    template <int = 0> name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    template <int = 0> name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIP_VECTORS(char, char) HIP_VECTORS(uchar, unsigned char) HIP_VECTORS(short, short) HIP_VECTORS(ushort, unsigned short)
HIP_VECTORS(int, int) HIP_VECTORS(uint, unsigned) HIP_VECTORS(long, long) HIP_VECTORS(ulong, unsigned long)
HIP_VECTORS(longlong, long long) HIP_VECTORS(ulonglong, unsigned long long) HIP_VECTORS(float, float)
HIP_VECTORS(double, double)

#define HIP_COMPLEX(C, T, f) \
    typedef T##2 C; \
    inline C make_##C(T x, T y) { return {x, y}; } \
    inline T hipCreal##f(C z) { return z.x; } \
    inline T hipCimag##f(C z) { return z.y; } \
    inline T hipCsqabs##f(C z) { return z.x * z.x + z.y * z.y; } \
    inline T hipCabs##f(C z) { return __builtin_sqrt##f(hipCsqabs##f(z)); } \
    inline C hipConj##f(C z) { return {z.x, -z.y}; } \
    inline C hipCadd##f(C p, C q) { return {p.x + q.x, p.y + q.y}; } \
    inline C hipCsub##f(C p, C q) { return {p.x - q.x, p.y - q.y}; } \
    inline C hipCmul##f(C p, C q) { return {p.x * q.x - p.y * q.y, p.y * q.x + p.x * q.y}; } \
    inline C hipCfma##f(C p, C q, C r) { return {p.x * q.x + r.x - p.y * q.y, q.x * p.y + r.y + p.x * q.y}; } \
    inline C hipCdiv##f(C p, C q) { return {(p.x * q.x + p.y * q.y) / hipCsqabs##f(q), (p.y * q.x - p.x * q.y) / hipCsqabs##f(q)}; }
HIP_COMPLEX(hipFloatComplex, float, f)
HIP_COMPLEX(hipDoubleComplex, double, )
typedef hipFloatComplex hipComplex;
inline hipComplex make_hipComplex(float x, float y) { return {x, y}; }
inline hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) { return {z.x, z.y}; }
inline hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) { return {z.x, z.y}; }

// ROCm's dot products. Without `saturate`, which no port asks for, the sum wraps.
#define HIP_DOT(Sum, Vector, ...) \
    inline Sum amd_mixed_dot(Vector a, Vector b, Sum c, bool saturate) { \
        if (saturate) emu_unsupported("the emulator has no saturating dot product"); \
        return Sum(c + __VA_ARGS__); \
    }
HIP_DOT(int, char4, 1ll * a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
HIP_DOT(unsigned, uchar4, 1ll * a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
HIP_DOT(int, short2, 1ll * a.x * b.x + 1ll * a.y * b.y)
HIP_DOT(unsigned, ushort2, 1ll * a.x * b.x + 1ll * a.y * b.y)
