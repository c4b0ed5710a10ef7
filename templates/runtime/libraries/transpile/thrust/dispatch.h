// Algorithms that are given no policy run where their iterators point, and a copy may cross between the two sides.
#pragma once
#include <transpile/thrust/parallel.h>

#include <vector>

namespace thrust {

namespace detail {

template <class First> using unless_policy = std::enable_if_t<!std::is_base_of_v<sequential_policy, First>, int>;

// An argument that is no iterator has no say.
template <class Argument, class = void> constexpr int side_of_argument = std::is_pointer_v<Argument> && !std::is_function_v<std::remove_pointer_t<Argument>> ? host_side : either_side;
template <class Argument> constexpr int side_of_argument<Argument, std::void_t<typename Argument::iterator_category>> = side_of<Argument>;

template <class... Arguments> using policy_for = std::conditional_t<(side_of_argument<Arguments> | ...) == host_side, host_policy, device_policy>;

template <class Iterator, class Value = value_t<Iterator>>
constexpr bool is_array = std::is_pointer_v<Iterator> || std::is_same_v<Iterator, device_ptr<Value>> || std::is_same_v<Iterator, device_ptr<const Value>> ||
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

template <class In, class Out> Out copy(In first, In last, Out out) {
#ifndef __CUDA_ARCH__
    constexpr int from = detail::side_of<In>, to = detail::side_of<Out>;
    if constexpr (from == detail::host_side && to == detail::device_side) return detail::copy_to_device(first, last, out);
    else if constexpr (from == detail::device_side && to == detail::host_side) return detail::copy_to_host(first, last, out);
    else
#endif
        return thrust::copy(detail::policy_for<In, Out>(), first, last, out);
}

template <class In, class Count, class Out> Out copy_n(In first, Count count, Out out) { return thrust::copy(first, first + count, out); }

template <class... Arguments> auto uninitialized_copy(Arguments... arguments) { return thrust::copy(arguments...); }
template <class... Arguments> auto uninitialized_copy_n(Arguments... arguments) { return thrust::copy_n(arguments...); }

#define TRANSPILE_DISPATCH(name)                                                                      \
    template <class First, class... Rest, detail::unless_policy<First> = 0> auto name(First first, Rest... rest) { \
        return thrust::name(detail::policy_for<First, Rest...>(), first, rest...);                    \
    }
TRANSPILE_DISPATCH(adjacent_difference) TRANSPILE_DISPATCH(all_of) TRANSPILE_DISPATCH(any_of) TRANSPILE_DISPATCH(binary_search)
TRANSPILE_DISPATCH(copy_if) TRANSPILE_DISPATCH(count) TRANSPILE_DISPATCH(count_if) TRANSPILE_DISPATCH(equal)
TRANSPILE_DISPATCH(equal_range) TRANSPILE_DISPATCH(exclusive_scan) TRANSPILE_DISPATCH(exclusive_scan_by_key)
TRANSPILE_DISPATCH(fill) TRANSPILE_DISPATCH(fill_n) TRANSPILE_DISPATCH(find) TRANSPILE_DISPATCH(find_if)
TRANSPILE_DISPATCH(find_if_not) TRANSPILE_DISPATCH(for_each) TRANSPILE_DISPATCH(for_each_n) TRANSPILE_DISPATCH(gather)
TRANSPILE_DISPATCH(gather_if) TRANSPILE_DISPATCH(generate) TRANSPILE_DISPATCH(generate_n) TRANSPILE_DISPATCH(inclusive_scan)
TRANSPILE_DISPATCH(inclusive_scan_by_key) TRANSPILE_DISPATCH(inner_product) TRANSPILE_DISPATCH(is_partitioned)
TRANSPILE_DISPATCH(is_sorted) TRANSPILE_DISPATCH(is_sorted_until) TRANSPILE_DISPATCH(lower_bound) TRANSPILE_DISPATCH(max_element)
TRANSPILE_DISPATCH(merge) TRANSPILE_DISPATCH(merge_by_key) TRANSPILE_DISPATCH(min_element) TRANSPILE_DISPATCH(minmax_element)
TRANSPILE_DISPATCH(mismatch) TRANSPILE_DISPATCH(none_of) TRANSPILE_DISPATCH(partition) TRANSPILE_DISPATCH(partition_copy)
TRANSPILE_DISPATCH(partition_point) TRANSPILE_DISPATCH(reduce) TRANSPILE_DISPATCH(reduce_by_key) TRANSPILE_DISPATCH(remove)
TRANSPILE_DISPATCH(remove_copy) TRANSPILE_DISPATCH(remove_copy_if) TRANSPILE_DISPATCH(remove_if) TRANSPILE_DISPATCH(replace)
TRANSPILE_DISPATCH(replace_copy) TRANSPILE_DISPATCH(replace_copy_if) TRANSPILE_DISPATCH(replace_if) TRANSPILE_DISPATCH(reverse)
TRANSPILE_DISPATCH(reverse_copy) TRANSPILE_DISPATCH(scatter) TRANSPILE_DISPATCH(scatter_if) TRANSPILE_DISPATCH(sequence)
TRANSPILE_DISPATCH(set_difference) TRANSPILE_DISPATCH(set_intersection) TRANSPILE_DISPATCH(set_symmetric_difference)
TRANSPILE_DISPATCH(set_union) TRANSPILE_DISPATCH(sort) TRANSPILE_DISPATCH(sort_by_key) TRANSPILE_DISPATCH(stable_partition)
TRANSPILE_DISPATCH(stable_partition_copy) TRANSPILE_DISPATCH(stable_sort) TRANSPILE_DISPATCH(stable_sort_by_key)
TRANSPILE_DISPATCH(swap_ranges) TRANSPILE_DISPATCH(tabulate) TRANSPILE_DISPATCH(transform)
TRANSPILE_DISPATCH(transform_exclusive_scan) TRANSPILE_DISPATCH(transform_if) TRANSPILE_DISPATCH(transform_inclusive_scan)
TRANSPILE_DISPATCH(transform_reduce) TRANSPILE_DISPATCH(unique) TRANSPILE_DISPATCH(unique_by_key)
TRANSPILE_DISPATCH(unique_by_key_copy) TRANSPILE_DISPATCH(unique_copy) TRANSPILE_DISPATCH(unique_count)
TRANSPILE_DISPATCH(upper_bound)
#undef TRANSPILE_DISPATCH

template <class... Arguments> void uninitialized_fill(Arguments... arguments) { thrust::fill(arguments...); }
template <class... Arguments> auto uninitialized_fill_n(Arguments... arguments) { return thrust::fill_n(arguments...); }

}
