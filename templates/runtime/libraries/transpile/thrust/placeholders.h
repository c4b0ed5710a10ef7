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

#define TRANSPILE_BINARY(name, op)                                                                                        \
    template <class Left, class Right> struct name {                                                                      \
        typedef void is_expression;                                                                                       \
        Left left;                                                                                                        \
        Right right;                                                                                                      \
        template <class... Arguments> __host__ __device__ auto operator()(Arguments&&... arguments) const {               \
            return left(arguments...) op right(arguments...);                                                             \
        }                                                                                                                 \
    };                                                                                                                    \
    template <class Left, class Right, class = std::enable_if_t<is_expression<Left> || is_expression<Right>>>             \
    __host__ __device__ name<operand<Left>, operand<Right>> operator op(Left left, Right right) { return {{left}, {right}}; }

#define TRANSPILE_UNARY(name, op)                                                                                         \
    template <class Inner> struct name {                                                                                  \
        typedef void is_expression;                                                                                       \
        Inner inner;                                                                                                      \
        template <class... Arguments> __host__ __device__ auto operator()(Arguments&&... arguments) const {               \
            return op inner(arguments...);                                                                                \
        }                                                                                                                 \
    };                                                                                                                    \
    template <class Inner, class = typename Inner::is_expression> __host__ __device__ name<Inner> operator op(Inner inner) { return {inner}; }

TRANSPILE_BINARY(sum, +) TRANSPILE_BINARY(difference, -) TRANSPILE_BINARY(product, *) TRANSPILE_BINARY(quotient, /)
TRANSPILE_BINARY(modulo, %) TRANSPILE_BINARY(common_bits, &) TRANSPILE_BINARY(joined_bits, |) TRANSPILE_BINARY(differing_bits, ^)
TRANSPILE_BINARY(shifted_left, <<) TRANSPILE_BINARY(shifted_right, >>) TRANSPILE_BINARY(conjoined, &&) TRANSPILE_BINARY(disjoined, ||)
TRANSPILE_BINARY(is_equal, ==) TRANSPILE_BINARY(is_unequal, !=) TRANSPILE_BINARY(is_less, <) TRANSPILE_BINARY(is_greater, >)
TRANSPILE_BINARY(is_at_most, <=) TRANSPILE_BINARY(is_at_least, >=)
TRANSPILE_BINARY(increased, +=) TRANSPILE_BINARY(decreased, -=) TRANSPILE_BINARY(scaled, *=) TRANSPILE_BINARY(divided, /=)
TRANSPILE_UNARY(negative, -) TRANSPILE_UNARY(denied, !) TRANSPILE_UNARY(inverted, ~)
#undef TRANSPILE_BINARY
#undef TRANSPILE_UNARY

}

namespace thrust::placeholders {

constexpr detail::expressions::argument<0> _1{};
constexpr detail::expressions::argument<1> _2{};

}
