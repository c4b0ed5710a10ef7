// A copy that is given no policy may cross between the host and the device.
#pragma once
#include <transpile/thrust/host_sort.h>
#include <transpile/thrust/memory.h>
// A C++ file has no kernels. Its algorithms reach device memory one element at a time.
#ifdef __CUDACC__
#include <transpile/thrust/parallel.h>
#endif
#include <transpile/thrust/without_policy.h>

#include <vector>

namespace thrust {

namespace detail {

template <class Iterator> constexpr bool is_device_array = false;
template <class Type> constexpr bool is_device_array<device_ptr<Type>> = true;
template <class Type> constexpr bool is_device_array<universal_ptr<Type>> = true;

template <class Iterator, class Value = value_t<Iterator>>
constexpr bool is_array = std::is_pointer_v<Iterator> || is_device_array<Iterator> ||
    (!std::is_same_v<Value, bool> &&
     (std::is_same_v<Iterator, typename std::vector<Value>::iterator> || std::is_same_v<Iterator, typename std::vector<Value>::const_iterator>));

template <class Iterator> auto* address_of(Iterator iterator) { return &*iterator; }
template <class Type> Type* address_of(device_ptr<Type> pointer) { return pointer.get(); }

#ifndef __CUDA_ARCH__
template <class In, class Out> Out copy_to_device(In first, In last, Out out) {
    using Value = value_t<In>;
    ptrdiff_t count = std::distance(first, last);
    if constexpr (is_array<Out> && !(is_array<In> && std::is_same_v<Value, value_t<Out>>)) {
        std::unique_ptr<void, void (*)(void*)> staged(malloc(count * sizeof(value_t<Out>)), free);
        auto* values = (value_t<Out>*)staged.get();
        return copy_to_device(values, std::uninitialized_copy(first, last, values), out);
    } else if constexpr (is_array<Out>) {
        if (count > 0) copy_bytes(address_of(out), address_of(first), count * sizeof(Value));
        return out + count;
    } else {
        temporary memory(allocated(count * sizeof(Value)), cudaFree);
        device_ptr<Value> values(memory.get());
        return thrust::copy(device, values, copy_to_device(first, last, values), out);
    }
}

template <class Out, class Value, class = void> constexpr bool is_array_of = false;
template <class Out, class Value> constexpr bool is_array_of<Out, Value, std::enable_if_t<std::is_same_v<value_t<Out>, Value>>> = is_array<Out>;

template <class In, class Out> constexpr bool are_device_arrays = is_device_array<In> && is_device_array<Out> && is_array_of<Out, value_t<In>>;

template <class In, class Out> Out copy_to_host(In first, In last, Out out) {
    using Value = value_t<In>;
    ptrdiff_t count = last - first;
    if constexpr (!is_array<In>) {
        temporary memory(allocated(count * sizeof(Value)), cudaFree);
        device_ptr<Value> values(memory.get());
        return copy_to_host(values, thrust::copy(device, first, last, values), out);
    } else if constexpr (is_array_of<Out, Value>) {
        if (count > 0) copy_bytes(address_of(out), address_of(first), count * sizeof(Value));
        return out + count;
    } else {
        std::unique_ptr<void, void (*)(void*)> staged(malloc(count * sizeof(Value)), free);
        auto* values = (Value*)staged.get();
        return thrust::copy(seq, values, copy_to_host(first, last, values), out);
    }
}
#endif

}

template <class In, class Out> __host__ __device__ Out copy(In first, In last, Out out) {
#ifndef __CUDA_ARCH__
    constexpr int from = detail::side_of<In>, to = detail::side_of<Out>;
    if constexpr (from == detail::host_side && to == detail::device_side) return detail::copy_to_device(first, last, out);
    else if constexpr (detail::are_device_arrays<In, Out>) return detail::copy_to_device(first, last, out);
    else if constexpr (from == detail::device_side && to == detail::host_side) return detail::copy_to_host(first, last, out);
    else
#endif
        return thrust::copy(detail::policy_for<In, Out>(), first, last, out);
}

template <class In, class Count, class Out> Out copy_n(In first, Count count, Out out) { return thrust::copy(first, first + count, out); }

template <class... Arguments> auto uninitialized_copy(Arguments... arguments) { return thrust::copy(arguments...); }
template <class... Arguments> auto uninitialized_copy_n(Arguments... arguments) { return thrust::copy_n(arguments...); }

}
