// Vectors and packed vectors. METAL_SWIZZLES lists the swizzles that the text names, as uses of METAL_SWIZZLE.
#pragma once

#ifndef METAL_SWIZZLES
#define METAL_SWIZZLES
#endif

namespace metal {
// Apple's vectors are built into the compiler, so passing one never makes a call look in `metal` for its function.
// Ours and their bases are therefore in a namespace that has no functions.
namespace built_in {
template <class T, int N> struct vec;
template <class Vector> struct packed;
}  // namespace built_in
using built_in::packed, built_in::vec;

namespace stand_in {

// `lanes` is 0 for a scalar.
template <class T> struct Traits { static constexpr int lanes = 0; typedef T Element, Plain; };
template <class T, int N> struct Traits<vec<T, N>> { static constexpr int lanes = N; typedef T Element; typedef vec<T, N> Plain; };
template <class Vector> struct Traits<packed<Vector>> : Traits<Vector> {};
template <class T> constexpr int lanes = Traits<T>::lanes;
template <class T, int N> struct Selection { typedef vec<T, N> Type; };
template <class T> struct Selection<T, 1> { typedef T Type; };

template <class T> constexpr auto lane(T x, int i) {
    if constexpr (lanes<T> > 0) return x.get(i);
    else return x;
}

// The ith of all the components of the parts.
template <class T, class First, class... Rest> constexpr T component(int i, First first, Rest... rest) {
    constexpr int count = lanes<First> ? lanes<First> : 1;
    if (i < count) return T(lane(first, i));
    if constexpr (sizeof...(Rest) > 0) return component<T>(i - count, rest...);
    else return T();
}

}  // namespace stand_in

namespace built_in {
using stand_in::lanes, stand_in::Selection;

// A property has no address and binds to no reference, as Metal's components have none. Running needs only members.
#define METAL_SWIZZLE(name, count, ...) \
    template <int = 0> constexpr typename Selection<T, count>::Type get_##name() const { return pick<__VA_ARGS__>(); } \
    template <int = 0> typename Selection<T, count>::Type set_##name(typename Selection<T, count>::Type value) { \
        int from = 0; \
        const int places[] = {__VA_ARGS__}; \
        for (int place : places) (*this)[place] = stand_in::lane(value, from++); \
        return value; \
    } \
    template <int = 0> typename Selection<T, count>::Type get_##name() const volatile \
        METAL_BODY(return const_cast<const Components*>(this)->get_##name();) \
    template <int = 0> typename Selection<T, count>::Type set_##name(typename Selection<T, count>::Type value) volatile \
        METAL_BODY(return const_cast<Components*>(this)->set_##name(value);) \
    __declspec(property(get = get_##name, put = set_##name)) typename Selection<T, count>::Type name;

#ifdef METAL_CHECK
template <class T, int N> struct Members {
    T all_[N];
    constexpr T get(int i) const { return all_[i]; }
    constexpr void set(int i, T value) { all_[i] = value; }
};
#define METAL_COMPONENTS METAL_SWIZZLE(x, 1, 0) METAL_SWIZZLE(y, 1, 1) METAL_SWIZZLE(z, 1, 2) METAL_SWIZZLE(w, 1, 3)
#else
template <class T, int N> struct Members;
template <class T> struct Members<T, 2> {
    T x, y;
    constexpr T get(int i) const { return i ? y : x; }
    constexpr void set(int i, T value) { (i ? y : x) = value; }
};
template <class T> struct Members<T, 3> {
    T x, y, z;
    constexpr T get(int i) const { return i == 2 ? z : i ? y : x; }
    constexpr void set(int i, T value) { (i == 2 ? z : i ? y : x) = value; }
};
template <class T> struct Members<T, 4> {
    T x, y, z, w;
    constexpr T get(int i) const { return i == 3 ? w : i == 2 ? z : i ? y : x; }
    constexpr void set(int i, T value) { (i == 3 ? w : i == 2 ? z : i ? y : x) = value; }
};
#define METAL_COMPONENTS
#endif

template <class T, int N> struct Components : Members<T, N> {
    Components() = default;
    constexpr Components(T all) : Members<T, N>{} {
        for (int i = 0; i < N; i++) this->set(i, all);
    }
    template <class... Parts, enable_if_t<(sizeof...(Parts) > 1 && ((lanes<Parts> ? lanes<Parts> : 1) + ...) == N), int> = 0>
    constexpr Components(Parts... parts) : Members<T, N>{} {
        for (int i = 0; i < N; i++) this->set(i, stand_in::component<T>(i, parts...));
    }
    template <class Other, enable_if_t<lanes<Other> == N, int> = 0> constexpr explicit Components(Other other) : Members<T, N>{} {
        for (int i = 0; i < N; i++) this->set(i, T(other.get(i)));
    }

    T& operator[](int i) METAL_BODY(return ((T*)this)[i];)
    constexpr T operator[](int i) const { return this->get(i); }

    template <int... I> constexpr typename Selection<T, sizeof...(I)>::Type pick() const {
        static_assert(((I < N) && ...), "the vector has no such component");
        return {this->get(I)...};
    }
    METAL_COMPONENTS
#ifdef __clang__
    METAL_SWIZZLES
#endif
};

#define METAL_VECTOR_OPERATOR(Result, op) \
    friend constexpr vec<Result, N> operator op(vec a, vec b) { \
        vec<Result, N> result{}; \
        for (int i = 0; i < N; i++) result.set(i, Result(a.get(i) op b.get(i))); \
        return result; \
    }
#define METAL_ARITHMETIC(X) X(+) X(-) X(*) X(/) X(%) X(&) X(|) X(^) X(<<) X(>>)
#define METAL_BINARY(op) METAL_VECTOR_OPERATOR(T, op)
#define METAL_ASSIGNING(op) template <int = 0> Self& operator op##=(vec<T, N> other) { return *this = *this op other; }
#define METAL_UNARY(Result, op) \
    friend constexpr vec<Result, N> operator op(vec a) { \
        vec<Result, N> result{}; \
        for (int i = 0; i < N; i++) result.set(i, Result(op a.get(i))); \
        return result; \
    }
// Unlike a struct, a vector can be copied to and from volatile memory.
#define METAL_VECTOR_MEMBERS(name) \
    typedef name Self; \
    using Components<T, N>::Components; \
    name() = default; \
    template <int = 0> name(const volatile name& other) METAL_BODY(for (int i = 0; i < N; i++) this->set(i, ((const volatile T*)&other)[i]);) \
    template <int = 0> void operator=(const name& other) volatile METAL_BODY(for (int i = 0; i < N; i++) ((volatile T*)this)[i] = other.get(i);) \
    template <int = 0> void operator=(const volatile name& other) METAL_BODY(*this = name(other);) \
    METAL_ARITHMETIC(METAL_ASSIGNING)

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : Components<T, N> {
    METAL_VECTOR_MEMBERS(vec)
    constexpr vec(packed<vec> other) : Components<T, N>(other) {}

    METAL_ARITHMETIC(METAL_BINARY)
    METAL_VECTOR_OPERATOR(bool, ==) METAL_VECTOR_OPERATOR(bool, !=) METAL_VECTOR_OPERATOR(bool, <)
    METAL_VECTOR_OPERATOR(bool, >) METAL_VECTOR_OPERATOR(bool, <=) METAL_VECTOR_OPERATOR(bool, >=)
    METAL_VECTOR_OPERATOR(bool, &&) METAL_VECTOR_OPERATOR(bool, ||)
    METAL_UNARY(T, +) METAL_UNARY(T, -) METAL_UNARY(T, ~) METAL_UNARY(bool, !)
    vec& operator++() { return *this += T(1); }
    vec& operator--() { return *this -= T(1); }
    vec operator++(int) { return ++*this - T(1); }
    vec operator--(int) { return --*this + T(1); }
};

// Its template argument brings it the operators of `vec`.
template <class T, int N> struct packed<vec<T, N>> : Components<T, N> {
    METAL_VECTOR_MEMBERS(packed)
    constexpr packed(vec<T, N> other) : Components<T, N>(other) {}
};
}  // namespace built_in

template <class T, int N> using packed_vec = packed<vec<T, N>>;
}  // namespace metal

#define METAL_VECTORS(T) \
    typedef metal::vec<T, 2> T##2; \
    typedef metal::vec<T, 3> T##3; \
    typedef metal::vec<T, 4> T##4; \
    namespace metal { using ::T##2, ::T##3, ::T##4; }
#define METAL_PACKED_VECTORS(T) \
    METAL_VECTORS(T) \
    typedef metal::packed<T##2> packed_##T##2; \
    typedef metal::packed<T##3> packed_##T##3; \
    typedef metal::packed<T##4> packed_##T##4; \
    namespace metal { using ::packed_##T##2, ::packed_##T##3, ::packed_##T##4; }
METAL_VECTORS(bool)
METAL_VECTORS(ulong)
METAL_PACKED_VECTORS(char)
METAL_PACKED_VECTORS(uchar)
METAL_PACKED_VECTORS(short)
METAL_PACKED_VECTORS(ushort)
METAL_PACKED_VECTORS(int)
METAL_PACKED_VECTORS(uint)
METAL_PACKED_VECTORS(long)
METAL_PACKED_VECTORS(half)
METAL_PACKED_VECTORS(bfloat)
METAL_PACKED_VECTORS(float)
