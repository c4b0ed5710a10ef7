// What structured bindings and generic code ask about a pair, an array or a tuple.
#pragma once
#include <utility>

namespace std {
#if !defined(__CUDACC_RTC__) || defined(__clang__)
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
#else
// As libcu++ declares them under NVRTC, where cooperative groups bring it in.
template <class...> struct tuple_size;
template <size_t, class...> struct tuple_element;
#endif
template <class Whole> constexpr size_t tuple_size_v = tuple_size<Whole>::value;
template <size_t Index, class Whole> using tuple_element_t = typename tuple_element<Index, Whole>::type;

// For any other class the size must stay incomplete, or NVRTC would not bind its fields.
template <class Whole, class = enable_if_t<!is_const_v<Whole>>, size_t = tuple_size<Whole>::value> using __sized = Whole;
template <class Whole> struct tuple_size<const __sized<Whole>> : tuple_size<Whole> {};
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
template <class, class = void> struct tuple_size;
template <class Whole>
struct tuple_size<Whole, decltype(void(transpile_std::tuple_size<Whole>::value))> : transpile_std::tuple_size<Whole> {};
template <size_t Index, class Whole> struct tuple_element : transpile_std::tuple_element<Index, Whole> {};
}
#pragma pop_macro("std")
#endif
