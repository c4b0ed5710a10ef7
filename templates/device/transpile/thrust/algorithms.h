// The algorithms that are written in terms of others, under any policy. Those others are called unqualified, so that
// the policy's type finds a whole program's parallel ones, which are declared later.
#pragma once
#include <transpile/thrust/sequential.h>

#include <type_traits>

namespace thrust {

namespace detail {

template <class Policy> using if_policy = std::enable_if_t<std::is_base_of_v<sequential_policy, Policy>, int>;

template <class Type> struct stepping {
    Type start, step;
    __host__ __device__ Type operator()(ptrdiff_t index) const { return (Type)(start + step * (Type)index); }
};

template <class Function> struct generating {
    Function function;
    __host__ __device__ auto operator()(ptrdiff_t) { return function(); }
};

template <class Type> struct always {
    Type value;
    template <class Any> __host__ __device__ Type operator()(const Any&) const { return value; }
};

template <class Test> struct counted {
    Test test;
    template <class Type> __host__ __device__ ptrdiff_t operator()(const Type& value) { return test(value) ? 1 : 0; }
};

template <class Test, class Type> struct replacing {
    Test test;
    Type value;
    template <class Old, class Flag> __host__ __device__ Type operator()(const Old& old, const Flag& flag) { return test(flag) ? value : (Type)old; }
};

template <class Less> struct flipped {
    Less less;
    template <class Left, class Right> __host__ __device__ bool operator()(const Left& a, const Right& b) { return less(b, a); }
};

// Searches a sorted range for one value: 0 finds the lower bound, 1 the upper, and 2 whether it is there.
template <int Wanted, class In, class Less> struct searching {
    In first, last;
    Less less;

    template <class Type> __host__ __device__ ptrdiff_t operator()(const Type& value) {
        if constexpr (Wanted == 1) return thrust::upper_bound(seq, first, last, value, less) - first;
        In found = thrust::lower_bound(seq, first, last, value, less);
        return Wanted == 0 ? found - first : found != last && !less(value, value_at(found, 0));
    }
};

}

template <class Policy, class In, class Count, class Function, detail::if_policy<Policy> = 0>
__host__ __device__ In for_each_n(Policy policy, In first, Count count, Function function) {
    return for_each(policy, first, first + count, function);
}

template <class Policy, class In, class Count, class Out, detail::if_policy<Policy> = 0>
__host__ __device__ Out copy_n(Policy policy, In first, Count count, Out out) {
    return copy(policy, first, first + count, out);
}

template <class Policy, class Out, class Function, detail::if_policy<Policy> = 0>
__host__ __device__ void tabulate(Policy policy, Out first, Out last, Function function) {
    transform(policy, counting_iterator<ptrdiff_t>(0), counting_iterator<ptrdiff_t>(last - first), first, function);
}

template <class Policy, class Out, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ void fill(Policy policy, Out first, Out last, const Type& value) {
    tabulate(policy, first, last, detail::always<Type>{value});
}

template <class Policy, class Out, class Count, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ Out fill_n(Policy policy, Out first, Count count, const Type& value) {
    thrust::fill(policy, first, first + count, value);
    return first + count;
}

template <class Policy, class Out, class Type = detail::value_t<Out>, detail::if_policy<Policy> = 0>
__host__ __device__ void sequence(Policy policy, Out first, Out last, Type start = 0, Type step = 1) {
    tabulate(policy, first, last, detail::stepping<Type>{start, step});
}

template <class Policy, class Out, class Function, detail::if_policy<Policy> = 0>
__host__ __device__ void generate(Policy policy, Out first, Out last, Function function) {
    tabulate(policy, first, last, detail::generating<Function>{function});
}

template <class Policy, class Out, class Count, class Function, detail::if_policy<Policy> = 0>
__host__ __device__ Out generate_n(Policy policy, Out first, Count count, Function function) {
    thrust::generate(policy, first, first + count, function);
    return first + count;
}

template <class Policy, class In, class Out, class Function, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ Out transform_if(Policy policy, In first, In last, Out out, Function function, Test test) {
    return transform_if(policy, first, last, first, out, function, test);
}

template <class Policy, class In, class Other, class Stencil, class Out, class Function, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ Out transform_if(Policy policy, In first, In last, Other other, Stencil stencil, Out out, Function function, Test test) {
    auto pairs = thrust::make_zip_iterator(first, other);
    return transform_if(policy, pairs, pairs + (last - first), stencil, out, zip_function<Function>(function), test);
}

template <class Policy, class In, class Stencil, class Test, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ void replace_if(Policy policy, In first, In last, Stencil stencil, Test test, const Type& value) {
    transform_if(policy, first, last, stencil, first, detail::always<Type>{value}, test);
}

template <class Policy, class In, class Test, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ void replace_if(Policy policy, In first, In last, Test test, const Type& value) {
    thrust::replace_if(policy, first, last, first, test, value);
}

template <class Policy, class In, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ void replace(Policy policy, In first, In last, const Type& old, const Type& value) {
    thrust::replace_if(policy, first, last, detail::is_equal_to<Type>{old}, value);
}

template <class Policy, class In, class Stencil, class Out, class Test, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ Out replace_copy_if(Policy policy, In first, In last, Stencil stencil, Out out, Test test, const Type& value) {
    return transform(policy, first, last, stencil, out, detail::replacing<Test, detail::value_t<Out>>{test, (detail::value_t<Out>)value});
}

template <class Policy, class In, class Out, class Test, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ Out replace_copy_if(Policy policy, In first, In last, Out out, Test test, const Type& value) {
    return thrust::replace_copy_if(policy, first, last, first, out, test, value);
}

template <class Policy, class In, class Out, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ Out replace_copy(Policy policy, In first, In last, Out out, const Type& old, const Type& value) {
    return thrust::replace_copy_if(policy, first, last, out, detail::is_equal_to<Type>{old}, value);
}

template <class Policy, class Map, class Stencil, class In, class Out, class Test = identity<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out gather_if(Policy policy, Map first, Map last, Stencil stencil, In in, Out out, Test test = {}) {
    auto gathered = thrust::make_permutation_iterator(in, first);
    return transform_if(policy, gathered, gathered + (last - first), stencil, out, identity<>(), test);
}

template <class Policy, class Map, class In, class Out, detail::if_policy<Policy> = 0>
__host__ __device__ Out gather(Policy policy, Map first, Map last, In in, Out out) {
    return copy(policy, thrust::make_permutation_iterator(in, first), thrust::make_permutation_iterator(in, last), out);
}

template <class Policy, class In, class Map, class Out, detail::if_policy<Policy> = 0>
__host__ __device__ void scatter(Policy policy, In first, In last, Map map, Out out) {
    copy(policy, first, last, thrust::make_permutation_iterator(out, map));
}

template <class Policy, class In, class Map, class Stencil, class Out, class Test = identity<>, detail::if_policy<Policy> = 0>
__host__ __device__ void scatter_if(Policy policy, In first, In last, Map map, Stencil stencil, Out out, Test test = {}) {
    transform_if(policy, first, last, stencil, thrust::make_permutation_iterator(out, map), identity<>(), test);
}

template <class Policy, class In, detail::if_policy<Policy> = 0>
__host__ __device__ void reverse(Policy policy, In first, In last) {
    swap_ranges(policy, first, first + (last - first) / 2, reverse_iterator<In>(last));
}

template <class Policy, class In, class Out, detail::if_policy<Policy> = 0>
__host__ __device__ Out reverse_copy(Policy policy, In first, In last, Out out) {
    return copy(policy, reverse_iterator<In>(last), reverse_iterator<In>(first), out);
}

template <class Policy, class In, class Out, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ Out copy_if(Policy policy, In first, In last, Out out, Test test) {
    return copy_if(policy, first, last, first, out, test);
}

template <class Policy, class In, class Out, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ Out remove_copy_if(Policy policy, In first, In last, Out out, Test test) {
    return copy_if(policy, first, last, first, out, detail::negated<Test>{test});
}

template <class Policy, class In, class Stencil, class Out, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ Out remove_copy_if(Policy policy, In first, In last, Stencil stencil, Out out, Test test) {
    return copy_if(policy, first, last, stencil, out, detail::negated<Test>{test});
}

template <class Policy, class In, class Stencil, class Out, class Rest, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ pair<Out, Rest> stable_partition_copy(Policy policy, In first, In last, Stencil stencil, Out out, Rest rest, Test test) {
    return {copy_if(policy, first, last, stencil, out, test), thrust::remove_copy_if(policy, first, last, stencil, rest, test)};
}

template <class Policy, class In, class Out, class Rest, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ pair<Out, Rest> stable_partition_copy(Policy policy, In first, In last, Out out, Rest rest, Test test) {
    return thrust::stable_partition_copy(policy, first, last, first, out, rest, test);
}

template <class Policy, class... Arguments, detail::if_policy<Policy> = 0>
__host__ __device__ auto partition_copy(Policy policy, Arguments... arguments) {
    return thrust::stable_partition_copy(policy, arguments...);
}

template <class Policy, class In, class Out, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ Out remove_copy(Policy policy, In first, In last, Out out, const Type& value) {
    return thrust::remove_copy_if(policy, first, last, out, detail::is_equal_to<Type>{value});
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ In remove_if(Policy policy, In first, In last, Test test) {
    return remove_if(policy, first, last, first, test);
}

template <class Policy, class In, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ In remove(Policy policy, In first, In last, const Type& value) {
    return remove_if(policy, first, last, first, detail::is_equal_to<Type>{value});
}

template <class Policy, class Keys, class Values, class Same = equal_to<>, detail::if_policy<Policy> = 0>
__host__ __device__ pair<Keys, Values> unique_by_key(Policy policy, Keys keys, Keys last, Values values, Same same = {}) {
    auto pairs = thrust::make_zip_iterator(keys, values);
    ptrdiff_t kept = unique(policy, pairs, pairs + (last - keys), detail::by_key<Same>{same}) - pairs;
    return {keys + kept, values + kept};
}

template <class Policy, class Keys, class Values, class KeysOut, class Out, class Same = equal_to<>, detail::if_policy<Policy> = 0>
__host__ __device__ pair<KeysOut, Out> unique_by_key_copy(Policy policy, Keys keys, Keys last, Values values, KeysOut keys_out, Out out, Same same = {}) {
    auto pairs = thrust::make_zip_iterator(keys, values);
    auto outputs = thrust::make_zip_iterator(keys_out, out);
    ptrdiff_t kept = unique_copy(policy, pairs, pairs + (last - keys), outputs, detail::by_key<Same>{same}) - outputs;
    return {keys_out + kept, out + kept};
}

template <class Policy, class In, class Function, class Type, class Operation, detail::if_policy<Policy> = 0>
__host__ __device__ Type transform_reduce(Policy policy, In first, In last, Function function, Type initial, Operation operation) {
    using Result = detail::known_or<decltype(function(std::declval<detail::value_t<In>&>())), Type>;
    transform_iterator<Function, In, Result> transformed(first, function);
    return reduce(policy, transformed, transformed + (last - first), initial, operation);
}

template <class Policy, class In, class Other, class Type, class Add = plus<Type>, class Multiply = multiplies<Type>, detail::if_policy<Policy> = 0>
__host__ __device__ Type inner_product(Policy policy, In first, In last, Other other, Type initial, Add add = {}, Multiply multiply = {}) {
    auto pairs = thrust::make_zip_iterator(first, other);
    return thrust::transform_reduce(policy, pairs, pairs + (last - first), zip_function<Multiply>(multiply), initial, add);
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ ptrdiff_t count_if(Policy policy, In first, In last, Test test) {
    return thrust::transform_reduce(policy, first, last, detail::counted<Test>{test}, (ptrdiff_t)0, plus<ptrdiff_t>());
}

template <class Policy, class In, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ ptrdiff_t count(Policy policy, In first, In last, const Type& value) {
    return thrust::count_if(policy, first, last, detail::is_equal_to<Type>{value});
}

template <class Policy, class In, class Same = equal_to<>, detail::if_policy<Policy> = 0>
__host__ __device__ ptrdiff_t unique_count(Policy policy, In first, In last, Same same = {}) {
    if (first == last) return 0;
    auto pairs = thrust::make_zip_iterator(first, first + 1);
    return last - first - thrust::count_if(policy, pairs, pairs + (last - first - 1), zip_function<Same>(same));
}

template <class Policy, class In, class Type, detail::if_policy<Policy> = 0>
__host__ __device__ In find(Policy policy, In first, In last, const Type& value) {
    return find_if(policy, first, last, detail::is_equal_to<Type>{value});
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ In find_if_not(Policy policy, In first, In last, Test test) {
    return find_if(policy, first, last, detail::negated<Test>{test});
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ bool any_of(Policy policy, In first, In last, Test test) {
    return find_if(policy, first, last, test) != last;
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ bool none_of(Policy policy, In first, In last, Test test) {
    return find_if(policy, first, last, test) == last;
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ bool all_of(Policy policy, In first, In last, Test test) {
    return thrust::find_if_not(policy, first, last, test) == last;
}

template <class Policy, class In, class Other, class Same = equal_to<>, detail::if_policy<Policy> = 0>
__host__ __device__ pair<In, Other> mismatch(Policy policy, In first, In last, Other other, Same same = {}) {
    auto pairs = thrust::make_zip_iterator(first, other);
    ptrdiff_t alike = thrust::find_if_not(policy, pairs, pairs + (last - first), zip_function<Same>(same)) - pairs;
    return {first + alike, other + alike};
}

template <class Policy, class In, class Other, class Same = equal_to<>, detail::if_policy<Policy> = 0>
__host__ __device__ bool equal(Policy policy, In first, In last, Other other, Same same = {}) {
    return thrust::mismatch(policy, first, last, other, same).first == last;
}

template <class Policy, class In, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ In is_sorted_until(Policy policy, In first, In last, Less less = {}) {
    return first == last ? last : thrust::mismatch(policy, first + 1, last, first, detail::negated<Less>{less}).first;
}

template <class Policy, class In, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ bool is_sorted(Policy policy, In first, In last, Less less = {}) {
    return thrust::is_sorted_until(policy, first, last, less) == last;
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ In partition_point(Policy policy, In first, In last, Test test) {
    return thrust::find_if_not(policy, first, last, test);
}

template <class Policy, class In, class Test, detail::if_policy<Policy> = 0>
__host__ __device__ bool is_partitioned(Policy policy, In first, In last, Test test) {
    return thrust::none_of(policy, thrust::find_if_not(policy, first, last, test), last, test);
}

template <class Policy, class In, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ In max_element(Policy policy, In first, In last, Less less = {}) {
    return min_element(policy, first, last, detail::flipped<Less>{less});
}

template <class Policy, class In, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ pair<In, In> minmax_element(Policy policy, In first, In last, Less less = {}) {
    return {min_element(policy, first, last, less), thrust::max_element(policy, first, last, less)};
}

template <class Policy, class In, class Out, class Function, class Operation, detail::if_policy<Policy> = 0>
__host__ __device__ Out transform_inclusive_scan(Policy policy, In first, In last, Out out, Function function, Operation operation) {
    transform_iterator<Function, In> transformed(first, function);
    return inclusive_scan(policy, transformed, transformed + (last - first), out, operation);
}

template <class Policy, class In, class Out, class Function, class Type, class Operation, detail::if_policy<Policy> = 0>
__host__ __device__ Out transform_exclusive_scan(Policy policy, In first, In last, Out out, Function function, Type initial, Operation operation) {
    transform_iterator<Function, In, Type> transformed(first, function);
    return exclusive_scan(policy, transformed, transformed + (last - first), out, initial, operation);
}

template <class Policy, class In, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ void sort(Policy policy, In first, In last, Less less = {}) {
    stable_sort(policy, first, last, less);
}

template <class Policy, class Keys, class Values, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ void sort_by_key(Policy policy, Keys keys, Keys last, Values values, Less less = {}) {
    stable_sort_by_key(policy, keys, last, values, less);
}

template <class Policy, class In, class Type, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ bool binary_search(Policy policy, In first, In last, const Type& value, Less less = {}) {
    return lower_bound(policy, first, last, value, less) != upper_bound(policy, first, last, value, less);
}

template <class Policy, class In, class Type, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ pair<In, In> equal_range(Policy policy, In first, In last, const Type& value, Less less = {}) {
    return {lower_bound(policy, first, last, value, less), upper_bound(policy, first, last, value, less)};
}

template <class Policy, class In, class Values, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out lower_bound(Policy policy, In first, In last, Values values, Values values_last, Out out, Less less = {}) {
    return transform(policy, values, values_last, out, detail::searching<0, In, Less>{first, last, less});
}

template <class Policy, class In, class Values, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out upper_bound(Policy policy, In first, In last, Values values, Values values_last, Out out, Less less = {}) {
    return transform(policy, values, values_last, out, detail::searching<1, In, Less>{first, last, less});
}

template <class Policy, class In, class Values, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out binary_search(Policy policy, In first, In last, Values values, Values values_last, Out out, Less less = {}) {
    return transform(policy, values, values_last, out, detail::searching<2, In, Less>{first, last, less});
}

template <class Policy, class Keys, class Others, class Values, class OtherValues, class KeysOut, class Out, class Less = less<>,
          detail::if_policy<Policy> = 0>
__host__ __device__ pair<KeysOut, Out> merge_by_key(Policy policy, Keys keys, Keys last, Others others, Others others_last, Values values,
                                                    OtherValues other_values, KeysOut keys_out, Out out, Less less = {}) {
    auto left = thrust::make_zip_iterator(keys, values);
    auto right = thrust::make_zip_iterator(others, other_values);
    auto outputs = thrust::make_zip_iterator(keys_out, out);
    ptrdiff_t count = merge(policy, left, left + (last - keys), right, right + (others_last - others), outputs, detail::by_key<Less>{less}) - outputs;
    return {keys_out + count, out + count};
}

template <class Policy, class In, class Other, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out set_intersection(Policy policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    return combine_sets(policy, detail::kept<false, true, false>(), first, last, other, other_last, out, less);
}

template <class Policy, class In, class Other, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out set_union(Policy policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    return combine_sets(policy, detail::kept<true, true, true>(), first, last, other, other_last, out, less);
}

template <class Policy, class In, class Other, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out set_difference(Policy policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    return combine_sets(policy, detail::kept<true, false, false>(), first, last, other, other_last, out, less);
}

template <class Policy, class In, class Other, class Out, class Less = less<>, detail::if_policy<Policy> = 0>
__host__ __device__ Out set_symmetric_difference(Policy policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    return combine_sets(policy, detail::kept<true, false, true>(), first, last, other, other_last, out, less);
}

namespace detail {

template <class Kept, class Policy, class Keys, class Others, class Values, class OtherValues, class KeysOut, class Out, class Less = less<>>
__host__ __device__ pair<KeysOut, Out> combine_by_key(Policy policy, Keys keys, Keys last, Others others, Others others_last, Values values,
                                                      OtherValues other_values, KeysOut keys_out, Out out, Less less = {}) {
    auto left = thrust::make_zip_iterator(keys, values);
    auto right = thrust::make_zip_iterator(others, other_values);
    auto outputs = thrust::make_zip_iterator(keys_out, out);
    ptrdiff_t count = combine_sets(policy, Kept(), left, left + (last - keys), right, right + (others_last - others), outputs, by_key<Less>{less}) - outputs;
    return {keys_out + count, out + count};
}

}

template <class Policy, class... Arguments, detail::if_policy<Policy> = 0>
__host__ __device__ auto set_union_by_key(Policy policy, Arguments... arguments) {
    return detail::combine_by_key<detail::kept<true, true, true>>(policy, arguments...);
}

template <class Policy, class... Arguments, detail::if_policy<Policy> = 0>
__host__ __device__ auto set_difference_by_key(Policy policy, Arguments... arguments) {
    return detail::combine_by_key<detail::kept<true, false, false>>(policy, arguments...);
}

template <class Policy, class... Arguments, detail::if_policy<Policy> = 0>
__host__ __device__ auto set_symmetric_difference_by_key(Policy policy, Arguments... arguments) {
    return detail::combine_by_key<detail::kept<true, false, true>>(policy, arguments...);
}

template <class Policy, class Keys, class Others, class Values, class... Rest, detail::if_policy<Policy> = 0>
__host__ __device__ auto set_intersection_by_key(Policy policy, Keys keys, Keys last, Others others, Others others_last, Values values, Rest... rest) {
    return detail::combine_by_key<detail::kept<false, true, false>>(policy, keys, last, others, others_last, values, others, rest...);
}

}
