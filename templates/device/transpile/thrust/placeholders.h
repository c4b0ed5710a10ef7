// Functions that are written as expressions, such as `2 * _1 + _2`.
#pragma once
#include <transpile/thrust/tuple.h>

#include <type_traits>

namespace thrust::detail::expressions {

template <int Index> struct argument {
    typedef void is_expression;

    template <class First, class... Rest> __host__ __device__ First&& operator()(First&& first, Rest&&...) const {
        return static_cast<First&&>(first);
    }
};

template <> struct argument<1> {
    typedef void is_expression;

    template <class First, class Second> __host__ __device__ Second&& operator()(First&&, Second&& second) const {
        return static_cast<Second&&>(second);
    }
};

template <class Type> struct constant {
    Type value;
    template <class... Arguments> __host__ __device__ Type operator()(Arguments&&...) const { return value; }
};

template <class Type, class = void> constexpr bool is_expression = false;
template <class Type> constexpr bool is_expression<Type, typename Type::is_expression> = true;
template <class Type> using operand = std::conditional_t<is_expression<Type>, Type, constant<Type>>;

enum operation {
    sum, difference, product, quotient, modulo, common_bits, joined_bits, differing_bits, shifted_left, shifted_right,
    conjoined, disjoined, is_equal, is_unequal, is_less, is_greater, is_at_most, is_at_least, increased, decreased, scaled,
    divided, negative, denied, inverted
};

template <operation Operation, class Left, class Right> struct binary {
    typedef void is_expression;
    Left left;
    Right right;

    template <class... Arguments> __host__ __device__ auto operator()(Arguments&&... given) const {
        if constexpr (Operation == sum) return left(given...) + right(given...);
        else if constexpr (Operation == difference) return left(given...) - right(given...);
        else if constexpr (Operation == product) return left(given...) * right(given...);
        else if constexpr (Operation == quotient) return left(given...) / right(given...);
        else if constexpr (Operation == modulo) return left(given...) % right(given...);
        else if constexpr (Operation == common_bits) return left(given...) & right(given...);
        else if constexpr (Operation == joined_bits) return left(given...) | right(given...);
        else if constexpr (Operation == differing_bits) return left(given...) ^ right(given...);
        else if constexpr (Operation == shifted_left) return left(given...) << right(given...);
        else if constexpr (Operation == shifted_right) return left(given...) >> right(given...);
        else if constexpr (Operation == conjoined) return left(given...) && right(given...);
        else if constexpr (Operation == disjoined) return left(given...) || right(given...);
        else if constexpr (Operation == is_equal) return left(given...) == right(given...);
        else if constexpr (Operation == is_unequal) return left(given...) != right(given...);
        else if constexpr (Operation == is_less) return left(given...) < right(given...);
        else if constexpr (Operation == is_greater) return left(given...) > right(given...);
        else if constexpr (Operation == is_at_most) return left(given...) <= right(given...);
        else if constexpr (Operation == is_at_least) return left(given...) >= right(given...);
        else if constexpr (Operation == increased) return left(given...) += right(given...);
        else if constexpr (Operation == decreased) return left(given...) -= right(given...);
        else if constexpr (Operation == scaled) return left(given...) *= right(given...);
        else return left(given...) /= right(given...);
    }
};

template <operation Operation, class Inner, class = typename Inner::is_expression> struct unary {
    typedef void is_expression;
    Inner inner;

    template <class... Arguments> __host__ __device__ auto operator()(Arguments&&... given) const {
        if constexpr (Operation == negative) return -inner(given...);
        else if constexpr (Operation == denied) return !inner(given...);
        else return ~inner(given...);
    }
};

template <operation Operation, class Left, class Right>
using joined = std::enable_if_t<is_expression<Left> || is_expression<Right>, binary<Operation, operand<Left>, operand<Right>>>;

template <class Left, class Right> __host__ __device__ joined<sum, Left, Right> operator+(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<difference, Left, Right> operator-(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<product, Left, Right> operator*(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<quotient, Left, Right> operator/(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<modulo, Left, Right> operator%(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<common_bits, Left, Right> operator&(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<joined_bits, Left, Right> operator|(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<differing_bits, Left, Right> operator^(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<shifted_left, Left, Right> operator<<(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<shifted_right, Left, Right> operator>>(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<conjoined, Left, Right> operator&&(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<disjoined, Left, Right> operator||(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_equal, Left, Right> operator==(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_unequal, Left, Right> operator!=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_less, Left, Right> operator<(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_greater, Left, Right> operator>(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_at_most, Left, Right> operator<=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<is_at_least, Left, Right> operator>=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<increased, Left, Right> operator+=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<decreased, Left, Right> operator-=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<scaled, Left, Right> operator*=(Left a, Right b) { return {{a}, {b}}; }
template <class Left, class Right> __host__ __device__ joined<divided, Left, Right> operator/=(Left a, Right b) { return {{a}, {b}}; }
template <class Inner> __host__ __device__ unary<negative, Inner> operator-(Inner inner) { return {inner}; }
template <class Inner> __host__ __device__ unary<denied, Inner> operator!(Inner inner) { return {inner}; }
template <class Inner> __host__ __device__ unary<inverted, Inner> operator~(Inner inner) { return {inner}; }

}

namespace thrust::placeholders {

constexpr detail::expressions::argument<0> _1{};
constexpr detail::expressions::argument<1> _2{};

}
