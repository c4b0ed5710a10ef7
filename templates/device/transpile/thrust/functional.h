// Thrust's function objects. `<>` takes operands of any types.
#pragma once
#include <transpile/libcu.h>

#include <type_traits>

namespace thrust {

template <class Argument, class Result> struct unary_function {
    typedef Argument argument_type;
    typedef Result result_type;
};

template <class First, class Second, class Result> struct binary_function {
    typedef First first_argument_type;
    typedef Second second_argument_type;
    typedef Result result_type;
};

template <class Type = void> struct plus {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a + b; }
};
template <> struct plus<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a + b; }
};

template <class Type = void> struct minus {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a - b; }
};
template <> struct minus<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a - b; }
};

template <class Type = void> struct multiplies {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a * b; }
};
template <> struct multiplies<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a * b; }
};

template <class Type = void> struct divides {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a / b; }
};
template <> struct divides<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a / b; }
};

template <class Type = void> struct modulus {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a % b; }
};
template <> struct modulus<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a % b; }
};

template <class Type = void> struct bit_and {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a & b; }
};
template <> struct bit_and<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a & b; }
};

template <class Type = void> struct bit_or {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a | b; }
};
template <> struct bit_or<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a | b; }
};

template <class Type = void> struct bit_xor {
    __host__ __device__ constexpr Type operator()(const Type& a, const Type& b) const { return a ^ b; }
};
template <> struct bit_xor<void> {
    template <class Left, class Right> __host__ __device__ constexpr auto operator()(Left a, Right b) const { return a ^ b; }
};

using ::cuda::maximum;
using ::cuda::minimum;

template <class Type = void> struct equal_to {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a == b; }
};
template <> struct equal_to<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a == b; }
};

template <class Type = void> struct not_equal_to {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a != b; }
};
template <> struct not_equal_to<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a != b; }
};

template <class Type = void> struct less {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a < b; }
};
template <> struct less<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a < b; }
};

template <class Type = void> struct less_equal {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a <= b; }
};
template <> struct less_equal<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a <= b; }
};

template <class Type = void> struct greater {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a > b; }
};
template <> struct greater<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a > b; }
};

template <class Type = void> struct greater_equal {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a >= b; }
};
template <> struct greater_equal<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a >= b; }
};

template <class Type = void> struct logical_and {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a && b; }
};
template <> struct logical_and<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a && b; }
};

template <class Type = void> struct logical_or {
    __host__ __device__ constexpr bool operator()(const Type& a, const Type& b) const { return a || b; }
};
template <> struct logical_or<void> {
    template <class Left, class Right> __host__ __device__ constexpr bool operator()(Left a, Right b) const { return a || b; }
};

template <class Type = void> struct negate {
    __host__ __device__ constexpr Type operator()(const Type& a) const { return -a; }
};
template <> struct negate<void> {
    template <class Type> __host__ __device__ constexpr Type operator()(Type a) const { return -a; }
};

template <class Type = void> struct square {
    __host__ __device__ constexpr Type operator()(const Type& a) const { return a * a; }
};
template <> struct square<void> {
    template <class Type> __host__ __device__ constexpr Type operator()(Type a) const { return a * a; }
};

template <class Type = void> struct identity {
    __host__ __device__ constexpr Type operator()(const Type& a) const { return a; }
};
template <> struct identity<void> {
    template <class Type> __host__ __device__ constexpr Type operator()(Type a) const { return a; }
};

template <class Type = void> struct logical_not {
    __host__ __device__ constexpr bool operator()(const Type& a) const { return !a; }
};
template <> struct logical_not<void> {
    template <class Type> __host__ __device__ constexpr bool operator()(Type a) const { return !a; }
};

template <class First = void, class Second = void> struct project1st {
    template <class Left, class Right> __host__ __device__ constexpr Left operator()(Left a, Right) const { return a; }
};

template <class First = void, class Second = void> struct project2nd {
    template <class Left, class Right> __host__ __device__ constexpr Right operator()(Left, Right b) const { return b; }
};

namespace detail {

template <class Test> struct negated {
    Test test;
    template <class... Values> __host__ __device__ bool operator()(const Values&... values) { return !test(values...); }
};

template <class Type> struct is_equal_to {
    Type wanted;
    template <class Value> __host__ __device__ bool operator()(const Value& value) const { return value == wanted; }
};

}

template <class Test> __host__ __device__ detail::negated<Test> not_fn(Test test) { return {test}; }

template <class Type> __host__ __device__ Type min(const Type& a, const Type& b) { return b < a ? b : a; }
template <class Type> __host__ __device__ Type max(const Type& a, const Type& b) { return a < b ? b : a; }
template <class Type, class Less> __host__ __device__ Type min(const Type& a, const Type& b, Less less) { return less(b, a) ? b : a; }
template <class Type, class Less> __host__ __device__ Type max(const Type& a, const Type& b, Less less) { return less(a, b) ? b : a; }

template <class Type> __host__ __device__ Type* addressof(Type& place) { return __builtin_addressof(place); }

// The two types keep it behind `std::swap` where a call finds both.
template <class Left, class Right> __host__ __device__ void swap(Left& a, Right& b) {
    Left first = a;
    a = b;
    b = first;
}

}
