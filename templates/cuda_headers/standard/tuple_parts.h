// What structured bindings and generic code ask about a pair, an array or a tuple.
#pragma once
#include <utility>

namespace std {
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
template <class Whole> constexpr size_t tuple_size_v = tuple_size<Whole>::value;
template <size_t Index, class Whole> using tuple_element_t = typename tuple_element<Index, Whole>::type;

template <class Whole, class = void> struct __size_if_any {};
template <class Whole>
struct __size_if_any<Whole, void_t<decltype(tuple_size<Whole>::value)>> : integral_constant<size_t, tuple_size<Whole>::value> {};
template <class Whole> struct tuple_size<const Whole> : __size_if_any<Whole> {};
template <size_t Index, class Whole> struct tuple_element<Index, const Whole> { using type = const tuple_element_t<Index, Whole>; };

template <class First, class Second> struct tuple_size<pair<First, Second>> : integral_constant<size_t, 2> {};
template <class First, class Second> struct tuple_element<0, pair<First, Second>> { using type = First; };
template <class First, class Second> struct tuple_element<1, pair<First, Second>> { using type = Second; };
}

// Under hiprtc `std` is a macro, and the compiler asks only the real namespace.
#ifdef std
#pragma push_macro("std")
#undef std
namespace std {
template <class Whole> struct tuple_size : transpile_std::__size_if_any<Whole> {};
template <size_t Index, class Whole> struct tuple_element : transpile_std::tuple_element<Index, Whole> {};
}
#pragma pop_macro("std")
#endif
