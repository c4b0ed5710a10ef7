// Thrust's pointers to device memory and its iterators. Each has `[]`, `advance` and `position`; the operators follow.
#pragma once
#include <transpile/thrust/tuple.h>

#include <float.h>
#include <type_traits>
#include <utility>
#ifndef __CUDA_ARCH__
#include <iterator>
#endif

#define THRUST_VERSION 300001
#define THRUST_MAJOR_VERSION 3
#define THRUST_MINOR_VERSION 0
#define THRUST_SUBMINOR_VERSION 1
#define THRUST_PATCH_NUMBER 0

namespace thrust {

struct use_default {};

// A class that derives from `iterator_facade` may keep what it defines private, and befriend this.
class iterator_core_access {
public:
    template <class Iterator> __host__ __device__ static void advance(Iterator& iterator, ptrdiff_t count) { iterator.advance(count); }
    template <class Iterator> __host__ __device__ static typename Iterator::reference dereference(const Iterator& iterator) { return iterator.dereference(); }
    template <class Iterator> __host__ __device__ static ptrdiff_t distance(const Iterator& from, const Iterator& to) { return from.distance_to(to); }
    template <class Iterator> static auto steps(int) -> decltype(std::declval<Iterator&>().increment(), std::true_type());
    template <class Iterator> static std::false_type steps(...);
};

namespace detail {

// Where an iterator's elements are. One that computes them is at home on either side.
enum sides { either_side, host_side, device_side };

template <class Iterator, class = void> constexpr int side_of = host_side;
template <class Iterator> constexpr int side_of<Iterator, std::void_t<typename Iterator::is_fancy>> = Iterator::side;

template <class Iterator> struct value_of {
    typedef typename Iterator::value_type type;
};

template <class Type> struct value_of<Type*> {
    typedef std::remove_cv_t<Type> type;
};

template <class Iterator> using value_t = typename value_of<Iterator>::type;
template <class Iterator> using reference_t = decltype(std::declval<const Iterator&>()[0]);
template <class Iterator> using if_fancy = typename std::remove_reference_t<Iterator>::is_fancy;

// What a function is given for an element. On the host, `[]` of device memory gives an object that stands for it.
template <class Iterator> __host__ __device__ value_t<Iterator> value_at(const Iterator& iterator, ptrdiff_t index) {
    return iterator[index];
}

}

// Deriving from it brings the operators into view. `Self` keeps the bases of nested iterators distinct, so that the host
// and the device lay them out alike.
template <class Self, class Value, class Reference, int Side> struct fancy {
    typedef void is_fancy;
    typedef Value value_type;
    typedef Reference reference;
    typedef Value* pointer;
    typedef ptrdiff_t difference_type;
#ifndef __CUDA_ARCH__
    typedef std::random_access_iterator_tag iterator_category;
#endif
    static constexpr int side = Side;
};

template <class Iterator> struct iterator_traits {
    typedef detail::value_t<Iterator> value_type;
    typedef detail::reference_t<Iterator> reference;
    typedef value_type* pointer;
    typedef ptrdiff_t difference_type;
};

template <class Iterator> struct iterator_value {
    typedef detail::value_t<Iterator> type;
};

template <class Iterator> struct iterator_difference {
    typedef ptrdiff_t type;
};

template <class Iterator> struct iterator_reference {
    typedef detail::reference_t<Iterator> type;
};

template <class Iterator> using iterator_value_t = detail::value_t<Iterator>;
template <class Iterator> using iterator_reference_t = detail::reference_t<Iterator>;
template <class Iterator> using iterator_difference_t = ptrdiff_t;

template <class Iterator> __host__ __device__ ptrdiff_t distance(Iterator first, Iterator last) { return last - first; }
template <class Iterator, class Count> __host__ __device__ void advance(Iterator& iterator, Count count) { iterator += count; }
template <class Iterator> __host__ __device__ Iterator next(Iterator iterator, ptrdiff_t count = 1) { return iterator + count; }
template <class Iterator> __host__ __device__ Iterator prev(Iterator iterator, ptrdiff_t count = 1) { return iterator - count; }

#ifdef __CUDA_ARCH__
template <class Type> using device_reference = Type&;
#else
template <class Type> class device_reference;
#endif

template <class Type> struct device_ptr : fancy<device_ptr<Type>, std::remove_cv_t<Type>, device_reference<Type>, detail::device_side> {
    typedef Type element_type;
    Type* address;

    __host__ __device__ device_ptr(decltype(nullptr) = nullptr) : address(nullptr) {}
    template <class Other> __host__ __device__ explicit device_ptr(Other* address) : address(static_cast<Type*>(address)) {}
    template <class Other> __host__ __device__ device_ptr(const device_ptr<Other>& other) : address(static_cast<Type*>(other.address)) {}

    __host__ __device__ Type* get() const { return address; }
    __host__ __device__ device_ptr base() const { return *this; }
    __host__ __device__ explicit operator bool() const { return address != nullptr; }
    __host__ __device__ Type* operator->() const { return address; }
    __host__ __device__ device_reference<Type> operator[](ptrdiff_t index) const { return static_cast<device_reference<Type>>(address[index]); }
    __host__ __device__ void advance(ptrdiff_t count) { address += count; }
    __host__ __device__ const Type* position() const { return address; }
};

template <> struct device_ptr<void> {
    void* address;

    __host__ __device__ explicit device_ptr(void* address = nullptr) : address(address) {}
    template <class Other> __host__ __device__ device_ptr(const device_ptr<Other>& other) : address((void*)other.address) {}
    __host__ __device__ void* get() const { return address; }
};

// Algorithms take it to the device, and the host reaches its elements directly.
template <class Type> struct universal_ptr : fancy<universal_ptr<Type>, std::remove_cv_t<Type>, Type&, detail::device_side> {
    Type* address;

    __host__ __device__ explicit universal_ptr(Type* address = nullptr) : address(address) {}
    template <class Other> __host__ __device__ universal_ptr(const universal_ptr<Other>& other) : address(other.address) {}

    __host__ __device__ Type* get() const { return address; }
    __host__ __device__ Type* operator->() const { return address; }
    __host__ __device__ Type& operator[](ptrdiff_t index) const { return address[index]; }
    __host__ __device__ void advance(ptrdiff_t count) { address += count; }
    __host__ __device__ const Type* position() const { return address; }
};

template <class Type> __host__ __device__ bool operator==(const device_ptr<Type>& pointer, decltype(nullptr)) { return !pointer.address; }
template <class Type> __host__ __device__ bool operator!=(const device_ptr<Type>& pointer, decltype(nullptr)) { return pointer.address; }

template <class Type> __host__ __device__ device_ptr<Type> device_pointer_cast(Type* address) { return device_ptr<Type>(address); }
template <class Type> __host__ __device__ device_ptr<Type> device_pointer_cast(device_ptr<Type> pointer) { return pointer; }
template <class Type> __host__ __device__ Type* raw_pointer_cast(Type* address) { return address; }
template <class Type> __host__ __device__ Type* raw_pointer_cast(device_ptr<Type> pointer) { return pointer.address; }
template <class Type> __host__ __device__ Type* raw_pointer_cast(universal_ptr<Type> pointer) { return pointer.address; }

template <class Type> __host__ __device__ Type& raw_reference_cast(Type& element) { return element; }

template <class Type, class... Unused> struct counting_iterator : fancy<counting_iterator<Type>, Type, Type, detail::either_side> {
    Type value;

    __host__ __device__ explicit counting_iterator(Type value = Type()) : value(value) {}
    __host__ __device__ Type base() const { return value; }
    __host__ __device__ Type operator[](ptrdiff_t index) const { return value + (Type)index; }
    __host__ __device__ void advance(ptrdiff_t count) { value += (Type)count; }
    __host__ __device__ ptrdiff_t position() const { return (ptrdiff_t)value; }
};

template <class Type> __host__ __device__ counting_iterator<Type> make_counting_iterator(Type value) { return counting_iterator<Type>(value); }

template <class Type, class... Unused> struct constant_iterator : fancy<constant_iterator<Type>, Type, Type, detail::either_side> {
    Type value;
    ptrdiff_t index;

    __host__ __device__ constant_iterator(Type value = Type(), ptrdiff_t index = 0) : value(value), index(index) {}
    __host__ __device__ Type operator[](ptrdiff_t) const { return value; }
    __host__ __device__ void advance(ptrdiff_t count) { index += count; }
    __host__ __device__ ptrdiff_t position() const { return index; }
};

template <class Type> __host__ __device__ constant_iterator<Type> make_constant_iterator(Type value, ptrdiff_t index = 0) {
    return constant_iterator<Type>(value, index);
}

namespace detail {

struct discarded {
    template <class Type> __host__ __device__ void operator=(const Type&) const {}
};

}

template <class System = use_default> struct discard_iterator : fancy<discard_iterator<System>, detail::discarded, detail::discarded, detail::either_side> {
    ptrdiff_t index;

    __host__ __device__ discard_iterator(ptrdiff_t index = 0) : index(index) {}
    __host__ __device__ detail::discarded operator[](ptrdiff_t) const { return {}; }
    __host__ __device__ void advance(ptrdiff_t count) { index += count; }
    __host__ __device__ ptrdiff_t position() const { return index; }
};

__host__ __device__ inline discard_iterator<> make_discard_iterator(ptrdiff_t index = 0) { return index; }

namespace detail {

// The host does not know what a device function returns.
template <class Wanted, class Otherwise>
using known_or = std::conditional_t<std::is_void_v<Wanted> || std::is_same_v<Wanted, discarded>, Otherwise, std::decay_t<Wanted>>;

template <class Operation, class Initial, class Value>
using accumulator = known_or<decltype(std::declval<Operation&>()(std::declval<Initial&>(), std::declval<Value&>())), Initial>;

template <class Function, class Iterator, class Named> struct result_of {
    typedef std::decay_t<Named> type;
};

template <class Function, class Iterator> struct result_of<Function, Iterator, use_default> {
    typedef std::decay_t<decltype(std::declval<Function&>()(std::declval<value_t<Iterator>&>()))> type;
};

}

template <class Function, class Iterator, class Reference = use_default, class Value = use_default>
struct transform_iterator
    : fancy<transform_iterator<Function, Iterator, Reference>, typename detail::result_of<Function, Iterator, Reference>::type,
                    typename detail::result_of<Function, Iterator, Reference>::type, detail::side_of<Iterator>> {
    Iterator inner;
    mutable Function function;

    __host__ __device__ transform_iterator(Iterator inner = Iterator(), Function function = Function()) : inner(inner), function(function) {}
    __host__ __device__ Iterator base() const { return inner; }
    __host__ __device__ Function functor() const { return function; }
    __host__ __device__ typename transform_iterator::value_type operator[](ptrdiff_t index) const {
        detail::value_t<Iterator> value = inner[index];
        return function(value);
    }
    __host__ __device__ void advance(ptrdiff_t count) { inner += count; }
    __host__ __device__ Iterator position() const { return inner; }
};

template <class Iterator, class Function>
__host__ __device__ transform_iterator<Function, Iterator> make_transform_iterator(Iterator inner, Function function) {
    return {inner, function};
}

namespace detail {

template <class Function, class Iterator> struct transformed_place {
    Iterator place;
    Function function;

    template <class Type> __host__ __device__ void operator=(const Type& value) { *place = function(value); }
};

}

template <class Function, class Iterator>
struct transform_output_iterator
    : fancy<transform_output_iterator<Function, Iterator>, detail::value_t<Iterator>, detail::transformed_place<Function, Iterator>, detail::side_of<Iterator>> {
    Iterator inner;
    Function function;

    __host__ __device__ transform_output_iterator(Iterator inner, Function function) : inner(inner), function(function) {}
    __host__ __device__ detail::transformed_place<Function, Iterator> operator[](ptrdiff_t index) const { return {inner + index, function}; }
    __host__ __device__ void advance(ptrdiff_t count) { inner += count; }
    __host__ __device__ Iterator position() const { return inner; }
};

template <class Iterator, class Function>
__host__ __device__ transform_output_iterator<Function, Iterator> make_transform_output_iterator(Iterator inner, Function function) {
    return {inner, function};
}

namespace detail {

template <class Read, class Write, class Iterator> struct converted_place {
    typedef typename result_of<Read, Iterator, use_default>::type Value;
    Iterator place;
    mutable Read read;
    mutable Write write;

    __host__ __device__ operator Value() const { return read(value_at(place, 0)); }
    __host__ __device__ void operator=(const Value& value) { *place = write(value); }
    __host__ __device__ void operator=(const converted_place& other) { *this = (Value)other; }
};

}

template <class Read, class Write, class Iterator>
struct transform_input_output_iterator
    : fancy<transform_input_output_iterator<Read, Write, Iterator>, typename detail::converted_place<Read, Write, Iterator>::Value,
                    detail::converted_place<Read, Write, Iterator>, detail::side_of<Iterator>> {
    Iterator inner;
    Read read;
    Write write;

    __host__ __device__ transform_input_output_iterator(Iterator inner, Read read, Write write) : inner(inner), read(read), write(write) {}
    __host__ __device__ detail::converted_place<Read, Write, Iterator> operator[](ptrdiff_t index) const { return {inner + index, read, write}; }
    __host__ __device__ void advance(ptrdiff_t count) { inner += count; }
    __host__ __device__ Iterator position() const { return inner; }
};

template <class Iterator, class Read, class Write>
__host__ __device__ transform_input_output_iterator<Read, Write, Iterator> make_transform_input_output_iterator(Iterator inner, Read read, Write write) {
    return {inner, read, write};
}

namespace detail {

template <class Function> struct tabulated_place {
    Function function;
    ptrdiff_t index;

    template <class Type> __host__ __device__ void operator=(const Type& value) { function(index, value); }
};

}

template <class Function, class... Unused>
struct tabulate_output_iterator : fancy<tabulate_output_iterator<Function>, detail::discarded, detail::tabulated_place<Function>, detail::either_side> {
    Function function;
    ptrdiff_t index = 0;

    __host__ __device__ explicit tabulate_output_iterator(Function function = Function()) : function(function) {}
    __host__ __device__ detail::tabulated_place<Function> operator[](ptrdiff_t offset) const { return {function, index + offset}; }
    __host__ __device__ void advance(ptrdiff_t count) { index += count; }
    __host__ __device__ ptrdiff_t position() const { return index; }
};

template <class Function> __host__ __device__ tabulate_output_iterator<Function> make_tabulate_output_iterator(Function function) {
    return tabulate_output_iterator<Function>(function);
}

template <class Elements, class Indices>
struct permutation_iterator
    : fancy<permutation_iterator<Elements, Indices>, detail::value_t<Elements>, detail::reference_t<Elements>, detail::side_of<Elements> | detail::side_of<Indices>> {
    Elements elements;
    Indices indices;

    __host__ __device__ permutation_iterator(Elements elements = Elements(), Indices indices = Indices()) : elements(elements), indices(indices) {}
    __host__ __device__ Indices base() const { return indices; }
    __host__ __device__ detail::reference_t<Elements> operator[](ptrdiff_t index) const { return elements[detail::value_at(indices, index)]; }
    __host__ __device__ void advance(ptrdiff_t count) { indices += count; }
    __host__ __device__ Indices position() const { return indices; }
};

template <class Elements, class Indices>
__host__ __device__ permutation_iterator<Elements, Indices> make_permutation_iterator(Elements elements, Indices indices) {
    return {elements, indices};
}

template <class Iterator>
struct reverse_iterator : fancy<reverse_iterator<Iterator>, detail::value_t<Iterator>, detail::reference_t<Iterator>, detail::side_of<Iterator>> {
    Iterator inner;

    __host__ __device__ explicit reverse_iterator(Iterator inner = Iterator()) : inner(inner) {}
    __host__ __device__ Iterator base() const { return inner; }
    __host__ __device__ detail::reference_t<Iterator> operator[](ptrdiff_t index) const { return inner[-1 - index]; }
    __host__ __device__ void advance(ptrdiff_t count) { inner -= count; }
    __host__ __device__ ptrdiff_t operator-(const reverse_iterator& other) const { return other.inner - inner; }
};

template <class Iterator> __host__ __device__ reverse_iterator<Iterator> make_reverse_iterator(Iterator inner) {
    return reverse_iterator<Iterator>(inner);
}

template <class Tuple> struct zip_iterator;

template <class... Iterators>
struct zip_iterator<tuple<Iterators...>>
    : fancy<zip_iterator<tuple<Iterators...>>, tuple<detail::value_t<Iterators>...>, tuple<detail::reference_t<Iterators>...>, (detail::side_of<Iterators> | ...)> {
    tuple<Iterators...> inner;

    __host__ __device__ zip_iterator() {}
    __host__ __device__ zip_iterator(tuple<Iterators...> inner) : inner(inner) {}
    __host__ __device__ tuple<Iterators...> get_iterator_tuple() const { return inner; }
    __host__ __device__ tuple<detail::reference_t<Iterators>...> operator[](ptrdiff_t index) const {
        return at(index, std::index_sequence_for<Iterators...>());
    }
    __host__ __device__ void advance(ptrdiff_t count) { advance(count, std::index_sequence_for<Iterators...>()); }
    __host__ __device__ auto position() const { return thrust::get<0>(inner); }

private:
    template <size_t... Parts> __host__ __device__ auto at(ptrdiff_t index, std::index_sequence<Parts...>) const {
        return tuple<detail::reference_t<Iterators>...>(thrust::get<Parts>(inner)[index]...);
    }
    template <size_t... Parts> __host__ __device__ void advance(ptrdiff_t count, std::index_sequence<Parts...>) {
        ((thrust::get<Parts>(inner) += count), ...);
    }
};

template <class... Iterators> __host__ __device__ zip_iterator<tuple<Iterators...>> make_zip_iterator(tuple<Iterators...> inner) { return inner; }

template <class... Iterators> __host__ __device__ zip_iterator<tuple<Iterators...>> make_zip_iterator(Iterators... inner) {
    return tuple<Iterators...>(inner...);
}

template <class Iterator, class = detail::if_fancy<Iterator>>
__host__ __device__ typename Iterator::reference operator*(const Iterator& iterator) {
    return iterator[0];
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator+=(Iterator&& iterator, ptrdiff_t count) {
    iterator_core_access::advance(iterator, count);
    return iterator;
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator-=(Iterator&& iterator, ptrdiff_t count) {
    return iterator += -count;
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator++(Iterator&& iterator) { return iterator += 1; }
template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator--(Iterator&& iterator) { return iterator -= 1; }

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator+(Iterator iterator, ptrdiff_t count) {
    iterator_core_access::advance(iterator, count);
    return iterator;
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator+(ptrdiff_t count, Iterator iterator) {
    return iterator + count;
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator-(Iterator iterator, ptrdiff_t count) {
    return iterator + -count;
}

template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator++(Iterator& iterator, int) { return ++iterator - 1; }
template <class Iterator, class = detail::if_fancy<Iterator>> __host__ __device__ Iterator operator--(Iterator& iterator, int) { return --iterator + 1; }

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ ptrdiff_t operator-(const Left& a, const Right& b) {
    return a.position() - b.position();
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator==(const Left& a, const Right& b) {
    return a - b == 0;
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator!=(const Left& a, const Right& b) {
    return a - b != 0;
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator<(const Left& a, const Right& b) {
    return a - b < 0;
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator>(const Left& a, const Right& b) {
    return a - b > 0;
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator<=(const Left& a, const Right& b) {
    return a - b <= 0;
}

template <class Left, class Right, class = detail::if_fancy<Left>, class = detail::if_fancy<Right>>
__host__ __device__ bool operator>=(const Left& a, const Right& b) {
    return a - b >= 0;
}

}
