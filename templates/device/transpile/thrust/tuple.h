// Thrust's pairs and tuples. They are laid out as structs are, by every compiler: the host's and the device's must agree.
#pragma once
#include <type_traits>
#include <utility>

namespace thrust {

template <class First, class Second> struct pair {
    typedef First first_type;
    typedef Second second_type;
    First first;
    Second second;

    __host__ __device__ constexpr pair() : first(), second() {}
    __host__ __device__ constexpr pair(const First& first, const Second& second) : first(first), second(second) {}
    template <class Left, class Right>
    __host__ __device__ constexpr pair(const pair<Left, Right>& other) : first(other.first), second(other.second) {}
    template <class Left, class Right>
    __host__ __device__ constexpr pair(const std::pair<Left, Right>& other) : first(other.first), second(other.second) {}
    template <class Left, class Right> __host__ __device__ constexpr operator std::pair<Left, Right>() const { return {first, second}; }

    __host__ __device__ bool operator==(const pair& other) const { return first == other.first && second == other.second; }
    __host__ __device__ bool operator!=(const pair& other) const { return !(*this == other); }
    __host__ __device__ bool operator<(const pair& other) const {
        return first < other.first || (!(other.first < first) && second < other.second);
    }
    __host__ __device__ bool operator>(const pair& other) const { return other < *this; }
    __host__ __device__ bool operator<=(const pair& other) const { return !(other < *this); }
    __host__ __device__ bool operator>=(const pair& other) const { return !(*this < other); }
};

template <class First, class Second> __host__ __device__ constexpr pair<First, Second> make_pair(First first, Second second) {
    return {first, second};
}

namespace detail {

template <size_t Index, class Type> struct element {
    Type value;
};

// Assigning to a reference writes what it refers to.
template <size_t Index, class Type> struct element<Index, Type&> {
    Type& value;

    __host__ __device__ element(Type& value) : value(value) {}
    element(const element&) = default;
    __host__ __device__ void operator=(const element& other) { value = other.value; }
};

template <size_t Index, class Type> __host__ __device__ Type& element_at(element<Index, Type>& held) { return held.value; }
template <size_t Index, class Type> __host__ __device__ const Type& element_at(const element<Index, Type>& held) { return held.value; }
template <size_t Index, class Type> __host__ __device__ Type type_at(const element<Index, Type>&);

template <class Indices, class... Types> struct elements;

template <size_t... Indices, class... Types> struct elements<std::index_sequence<Indices...>, Types...> : element<Indices, Types>... {
    __host__ __device__ elements() : element<Indices, Types>()... {}
    __host__ __device__ elements(const Types&... values) : element<Indices, Types>{values}... {}
    template <class... Others>
    __host__ __device__ elements(const elements<std::index_sequence<Indices...>, Others...>& other)
        : element<Indices, Types>{static_cast<Types>(element_at<Indices>(other))}... {}

    template <class Other> __host__ __device__ void assign(const Other& other) {
        ((element_at<Indices>(*this) = element_at<Indices>(other)), ...);
    }
    template <class Other> __host__ __device__ bool equals(const Other& other) const {
        return ((element_at<Indices>(*this) == element_at<Indices>(other)) && ...);
    }
    template <size_t Index = 0, class Other> __host__ __device__ bool precedes(const Other& other) const {
        if (element_at<Index>(*this) < element_at<Index>(other)) return true;
        if constexpr (Index + 1 == sizeof...(Types)) return false;
        else return !(element_at<Index>(other) < element_at<Index>(*this)) && precedes<Index + 1>(other);
    }
    template <class Function> __host__ __device__ decltype(auto) passed_to(Function& function) const {
        return function(element_at<Indices>(*this)...);
    }
};

}

template <class... Types> struct tuple : detail::elements<std::index_sequence_for<Types...>, Types...> {
    typedef detail::elements<std::index_sequence_for<Types...>, Types...> parts;

    __host__ __device__ tuple() {}
    __host__ __device__ tuple(const Types&... values) : parts(values...) {}
    template <class... Others, class = std::enable_if_t<sizeof...(Others) == sizeof...(Types)>>
    __host__ __device__ tuple(const tuple<Others...>& other) : parts(other) {}
    template <class First, class Second> __host__ __device__ tuple(const pair<First, Second>& other) : parts(other.first, other.second) {}

    template <class... Others> __host__ __device__ tuple& operator=(const tuple<Others...>& other) {
        this->assign(other);
        return *this;
    }
    template <class First, class Second> __host__ __device__ tuple& operator=(const pair<First, Second>& other) {
        this->assign(tuple<First, Second>(other));
        return *this;
    }
    template <class... Others> __host__ __device__ bool operator==(const tuple<Others...>& other) const { return this->equals(other); }
    template <class... Others> __host__ __device__ bool operator!=(const tuple<Others...>& other) const { return !this->equals(other); }
    template <class... Others> __host__ __device__ bool operator<(const tuple<Others...>& other) const { return this->precedes(other); }
    template <class... Others> __host__ __device__ bool operator>(const tuple<Others...>& other) const { return other.precedes(*this); }
    template <class... Others> __host__ __device__ bool operator<=(const tuple<Others...>& other) const { return !other.precedes(*this); }
    template <class... Others> __host__ __device__ bool operator>=(const tuple<Others...>& other) const { return !this->precedes(other); }
};

template <class... Types> __host__ __device__ tuple<Types...> make_tuple(Types... values) { return tuple<Types...>(values...); }
template <class... Types> __host__ __device__ tuple<Types&...> tie(Types&... places) { return tuple<Types&...>(places...); }

template <size_t Index, class... Types> __host__ __device__ auto& get(tuple<Types...>& whole) { return detail::element_at<Index>(whole); }
template <size_t Index, class... Types> __host__ __device__ auto& get(const tuple<Types...>& whole) { return detail::element_at<Index>(whole); }

template <size_t Index, class... Types> __host__ __device__ auto get(tuple<Types...>&& whole) -> decltype(detail::type_at<Index>(whole)) {
    return detail::element_at<Index>(whole);
}

template <size_t Index, class First, class Second> __host__ __device__ auto& get(pair<First, Second>& whole) {
    if constexpr (Index == 0) return whole.first;
    else return whole.second;
}

template <size_t Index, class First, class Second> __host__ __device__ auto& get(const pair<First, Second>& whole) {
    if constexpr (Index == 0) return whole.first;
    else return whole.second;
}

using std::tuple_element;
using std::tuple_size;

// Calls a function with the parts of a tuple.
template <class Function> struct zip_function {
    mutable Function function;

    __host__ __device__ zip_function(Function function) : function(function) {}
    template <class Tuple> __host__ __device__ decltype(auto) operator()(const Tuple& whole) const { return whole.passed_to(function); }
};

template <class Function> __host__ __device__ zip_function<Function> make_zip_function(Function function) { return function; }

}

namespace std {

// Thrust's tuples and pairs are libcu++'s, so `cuda::std::get` takes them.
using thrust::get;

template <class... Types> struct tuple_size<thrust::tuple<Types...>> : integral_constant<size_t, sizeof...(Types)> {};

template <size_t Index, class... Types> struct tuple_element<Index, thrust::tuple<Types...>> {
    typedef decltype(thrust::detail::type_at<Index>(declval<thrust::tuple<Types...>>())) type;
};

}
