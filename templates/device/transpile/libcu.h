// Most of libcu++'s `cuda::std` is the standard library. The rest is what that has only from C++20.
#pragma once
#include <type_traits>

namespace cuda::std {

using namespace ::std;

struct identity {
    template <class Type> __host__ __device__ constexpr Type&& operator()(Type&& value) const { return static_cast<Type&&>(value); }
};

template <class Type> struct type_identity {
    typedef Type type;
};

template <class Type> using type_identity_t = typename type_identity<Type>::type;
template <class Type> using remove_cvref_t = ::std::remove_cv_t<::std::remove_reference_t<Type>>;

template <class Enum> __host__ __device__ constexpr auto to_underlying(Enum value) { return (::std::underlying_type_t<Enum>)value; }

}
