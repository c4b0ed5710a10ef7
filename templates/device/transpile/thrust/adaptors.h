// The bases of iterators that users write. They must have random access, since every step here is an `advance`.
#pragma once
#include <transpile/thrust/sequential.h>

namespace thrust {

struct any_system_tag {};
struct random_access_traversal_tag {};

template <class Iterator> struct iterator_system {
    static constexpr int side = detail::side_of<Iterator>;
    typedef std::conditional_t<side == detail::either_side, any_system_tag, std::conditional_t<side == detail::host_side, host_policy, device_policy>> type;
};

template <class Iterator> struct iterator_traversal {
    typedef random_access_traversal_tag type;
};

template <class Iterator> using iterator_system_t = typename iterator_system<Iterator>::type;
template <class Iterator> using iterator_traversal_t = random_access_traversal_tag;

namespace detail {

template <class System> constexpr int side_of_system = std::is_same_v<System, any_system_tag> ? either_side : std::is_same_v<System, host_policy> ? host_side : device_side;
template <class Given, class Otherwise> using or_default = std::conditional_t<std::is_same_v<Given, use_default>, Otherwise, Given>;

template <class Iterator> struct position_of {
    Iterator iterator;

    __host__ __device__ ptrdiff_t operator-(const position_of& other) const { return iterator_core_access::distance(other.iterator, iterator); }
};

}

template <class Derived, class Value, class System, class Traversal, class Reference, class Difference = ptrdiff_t>
struct iterator_facade : fancy<Derived, std::remove_cv_t<Value>, Reference, detail::side_of_system<System>> {
    __host__ __device__ Reference operator[](ptrdiff_t index) const { return iterator_core_access::dereference(derived() + index); }
    __host__ __device__ detail::position_of<Derived> position() const { return {derived()}; }
    __host__ __device__ const Derived& derived() const { return *static_cast<const Derived*>(this); }
};

template <class Derived, class Base, class Value = use_default, class System = use_default, class Traversal = use_default,
          class Reference = use_default, class Difference = use_default>
struct iterator_adaptor
    : iterator_facade<Derived, detail::or_default<Value, detail::value_t<Base>>, detail::or_default<System, iterator_system_t<Base>>, Traversal,
                      detail::or_default<Reference, std::conditional_t<std::is_same_v<Value, use_default>, detail::reference_t<Base>, Value&>>> {
    typedef Base base_type;
    Base inner;

    __host__ __device__ explicit iterator_adaptor(const Base& inner = Base()) : inner(inner) {}
    __host__ __device__ const Base& base() const { return inner; }
    __host__ __device__ Base& base_reference() { return inner; }
    __host__ __device__ const Base& base_reference() const { return inner; }
    __host__ __device__ typename iterator_adaptor::reference dereference() const { return *inner; }
    __host__ __device__ ptrdiff_t distance_to(const iterator_adaptor& other) const { return other.inner - inner; }
    __host__ __device__ void advance(ptrdiff_t count) {
        static_assert(!decltype(iterator_core_access::steps<Derived>(0))::value, "an adaptor with its own `increment` needs its own `advance` too");
        inner += count;
    }
};

template <class Iterator, class Offset = ptrdiff_t>
struct offset_iterator : fancy<offset_iterator<Iterator, Offset>, detail::value_t<Iterator>, detail::reference_t<Iterator>, detail::side_of<Iterator>> {
    Iterator inner;
    Offset amount;

    __host__ __device__ offset_iterator(Iterator inner = {}, Offset amount = {}) : inner(inner), amount(amount) {}
    __host__ __device__ Offset& offset() { return amount; }
    __host__ __device__ detail::reference_t<Iterator> operator[](ptrdiff_t index) const { return position()[index]; }
    __host__ __device__ void advance(ptrdiff_t count) { inner += count; }
    __host__ __device__ Iterator position() const {
        if constexpr (std::is_integral_v<Offset>) return inner + amount;
        else return inner + detail::value_at(amount, 0);
    }
};

}
