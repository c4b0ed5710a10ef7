// Most of libcu++'s `cuda::std` is the standard library. The rest differs from that, or is there only from C++20.
#pragma once
#include <nv/target>

#include <limits>
#include <type_traits>

#define CCCL_VERSION 3000001
#define CCCL_MAJOR_VERSION 3
#define CCCL_MINOR_VERSION 0
#define CCCL_PATCH_VERSION 1

namespace cuda::detail {

// Of `__half` and `__nv_bfloat16`, which it tells apart by their precision, so that it needs neither's header.
template <class Type, size_t = sizeof(Type)> struct narrow_limits {
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false, has_infinity = true, has_quiet_NaN = true;

    __host__ __device__ static Type either(float of_half, float of_bfloat16) {
        return Type((float)Type(1025.0f) == 1025.0f ? of_half : of_bfloat16);
    }
    __host__ __device__ static Type(max)() { return either(65504.0f, 0x1.fep127f); }
    __host__ __device__ static Type lowest() { return either(-65504.0f, -0x1.fep127f); }
    __host__ __device__ static Type(min)() { return either(0x1p-14f, 0x1p-126f); }
    __host__ __device__ static Type epsilon() { return either(0x1p-10f, 0x1p-7f); }
    __host__ __device__ static Type denorm_min() { return either(0x1p-24f, 0x1p-133f); }
    __host__ __device__ static Type infinity() { return Type(::std::numeric_limits<float>::infinity()); }
    __host__ __device__ static Type quiet_NaN() { return Type(::std::numeric_limits<float>::quiet_NaN()); }
};

template <class Type> struct narrow_limits<Type, 1> {
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false;

    __host__ __device__ static Type(max)() { return Type(Type::format::greatest); }
    __host__ __device__ static Type lowest() { return Type(-Type::format::greatest); }
    __host__ __device__ static Type(min)() { return Type(Type::format::least_normal); }
    __host__ __device__ static Type epsilon() { return Type(Type::format::epsilon); }
};

}

namespace cuda {

template <class Type = void> struct maximum {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a < b ? b : a; }
};

template <> struct maximum<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a < b ? b : a; }
};

template <class Type = void> struct minimum {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a < b ? a : b; }
};

template <> struct minimum<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a < b ? a : b; }
};

}

namespace cuda::std {

using namespace ::std;

template <class Type>
struct numeric_limits : conditional_t<is_class_v<Type> && sizeof(Type) <= 2 && is_constructible_v<Type, float>,
                                      cuda::detail::narrow_limits<Type>, ::std::numeric_limits<Type>> {};

struct identity {
    template <class Type> __host__ __device__ constexpr Type&& operator()(Type&& value) const { return static_cast<Type&&>(value); }
};

template <class Type> struct type_identity {
    typedef Type type;
};

template <class Type> using type_identity_t = typename type_identity<Type>::type;
template <class Type> using remove_cvref_t = ::std::remove_cv_t<::std::remove_reference_t<Type>>;

template <class Range> __host__ __device__ constexpr auto ssize(const Range& range) -> decltype((ptrdiff_t)range.size()) { return range.size(); }
template <class Type, ptrdiff_t Count> __host__ __device__ constexpr ptrdiff_t ssize(const Type (&)[Count]) { return Count; }

template <class Enum> __host__ __device__ constexpr auto to_underlying(Enum value) { return (::std::underlying_type_t<Enum>)value; }

// These compare integers by value, whatever their signs.
template <class Left, class Right> __host__ __device__ constexpr bool cmp_less(Left a, Right b) {
    return (a < 0) != (b < 0) ? a < 0 : (unsigned long long)a < (unsigned long long)b;
}

template <class Left, class Right> __host__ __device__ constexpr bool cmp_greater(Left a, Right b) { return cuda::std::cmp_less(b, a); }
template <class Left, class Right> __host__ __device__ constexpr bool cmp_less_equal(Left a, Right b) { return !cuda::std::cmp_less(b, a); }
template <class Left, class Right> __host__ __device__ constexpr bool cmp_greater_equal(Left a, Right b) { return !cuda::std::cmp_less(a, b); }

template <class Left, class Right> __host__ __device__ constexpr bool cmp_equal(Left a, Right b) {
    return (a < 0) == (b < 0) && (unsigned long long)a == (unsigned long long)b;
}

template <class Left, class Right> __host__ __device__ constexpr bool cmp_not_equal(Left a, Right b) { return !cuda::std::cmp_equal(a, b); }
template <class To, class From> __host__ __device__ constexpr bool in_range(From value) { return cuda::std::cmp_equal((To)value, value); }
template <size_t Alignment, class Type> __host__ __device__ constexpr Type* assume_aligned(Type* pointer) { return pointer; }

// An integer's is rounded towards `a`.
template <class Number> __host__ __device__ constexpr Number midpoint(Number a, Number b) {
    if constexpr (is_integral_v<Number>) {
        typedef make_unsigned_t<Number> Distance;
        return a <= b ? a + (Distance)((Distance)b - a) / 2 : a - (Distance)((Distance)a - b) / 2;
    } else {
        Number sum = a + b;
        return sum - sum == 0 ? sum / 2 : a / 2 + b / 2;
    }
}

// It is exact at both ends, and never turns back.
template <class Real> __host__ __device__ constexpr Real lerp(Real a, Real b, Real part) {
    if ((a <= 0 && b >= 0) || (a >= 0 && b <= 0)) return part * b + (1 - part) * a;
    Real value = a + part * (b - a);
    return part == 1 || ((part > 1) == (b > a) ? value <= b : value >= b) ? b : value;
}

}
