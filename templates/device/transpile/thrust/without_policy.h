// An algorithm that is given no policy runs where its iterators point. This follows every overload that has a policy.
#pragma once
#include <transpile/thrust/adaptors.h>
#include <transpile/thrust/algorithms.h>

namespace thrust {

namespace detail {

template <class First> using unless_policy = std::enable_if_t<!std::is_base_of_v<sequential_policy, First>, int>;

// An argument that is no iterator has no say.
template <class Argument, class = void> constexpr int side_of_argument = std::is_pointer_v<Argument> && !std::is_function_v<std::remove_pointer_t<Argument>> ? host_side : either_side;
template <class Argument> constexpr int side_of_argument<Argument, std::void_t<typename Argument::iterator_category>> = side_of<Argument>;

template <class... Arguments> using policy_for = std::conditional_t<(side_of_argument<Arguments> | ...) == host_side, host_policy, device_policy>;

}

#define TRANSPILE_DISPATCH(name)                                                                      \
    template <class First, class... Rest, detail::unless_policy<First> = 0>                           \
    __host__ __device__ auto name(First first, Rest... rest) {                                        \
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
TRANSPILE_DISPATCH(set_difference_by_key) TRANSPILE_DISPATCH(set_intersection_by_key)
TRANSPILE_DISPATCH(set_symmetric_difference_by_key) TRANSPILE_DISPATCH(set_union_by_key)
#undef TRANSPILE_DISPATCH

template <class... Arguments> void uninitialized_fill(Arguments... arguments) { thrust::fill(arguments...); }
template <class... Arguments> auto uninitialized_fill_n(Arguments... arguments) { return thrust::fill_n(arguments...); }

}
