// Thrust's algorithms as one thread runs them, which is what every policy means inside a kernel.
#pragma once
#include <transpile/thrust/functional.h>
#include <transpile/thrust/iterators.h>

namespace thrust {

struct sequential_policy {};
struct host_policy : sequential_policy {};

struct device_policy : sequential_policy {
    // The streams of a program share one queue.
    template <class Stream> __host__ __device__ device_policy on(Stream) const { return {}; }
    template <class Allocator> __host__ __device__ device_policy operator()(const Allocator&) const { return {}; }
};

typedef host_policy host_system_tag;
typedef device_policy device_system_tag;

constexpr sequential_policy seq{};
constexpr host_policy host{};
constexpr device_policy device{};

namespace cuda {

constexpr device_policy par{};
constexpr device_policy par_nosync{};

}

template <class In, class Function> __host__ __device__ In for_each(sequential_policy, In first, In last, Function function) {
    for (; first != last; ++first) function(*first);
    return first;
}

template <class In, class Out, class Function>
__host__ __device__ Out transform(sequential_policy, In first, In last, Out out, Function function) {
    for (; first != last; ++first, ++out) *out = function(*first);
    return out;
}

template <class In, class Other, class Out, class Function>
__host__ __device__ Out transform(sequential_policy, In first, In last, Other other, Out out, Function function) {
    for (; first != last; ++first, ++other, ++out) *out = function(*first, *other);
    return out;
}

template <class In, class Stencil, class Out, class Function, class Test>
__host__ __device__ Out transform_if(sequential_policy, In first, In last, Stencil stencil, Out out, Function function, Test test) {
    for (; first != last; ++first, ++stencil, ++out)
        if (test(*stencil)) *out = function(*first);
    return out;
}

template <class In, class Out> __host__ __device__ Out copy(sequential_policy, In first, In last, Out out) {
    for (; first != last; ++first, ++out) *out = *first;
    return out;
}

template <class In, class Other> __host__ __device__ Other swap_ranges(sequential_policy, In first, In last, Other other) {
    for (; first != last; ++first, ++other) {
        detail::value_t<In> value = *first;
        *first = *other;
        *other = value;
    }
    return other;
}

template <class In, class Stencil, class Out, class Test>
__host__ __device__ Out copy_if(sequential_policy, In first, In last, Stencil stencil, Out out, Test test) {
    for (; first != last; ++first, ++stencil) {
        if (test(*stencil)) {
            *out = *first;
            ++out;
        }
    }
    return out;
}

template <class In, class Stencil, class Test>
__host__ __device__ In remove_if(sequential_policy, In first, In last, Stencil stencil, Test test) {
    return thrust::copy_if(seq, first, last, stencil, first, detail::negated<Test>{test});
}

template <class In, class Out, class Same = equal_to<>>
__host__ __device__ Out unique_copy(sequential_policy, In first, In last, Out out, Same same = {}) {
    while (first != last) {
        detail::value_t<In> head = *first;
        for (++first; first != last && same(head, *first);) ++first;
        *out = head;
        ++out;
    }
    return out;
}

template <class In, class Same = equal_to<>> __host__ __device__ In unique(sequential_policy, In first, In last, Same same = {}) {
    return thrust::unique_copy(seq, first, last, first, same);
}

template <class In, class Type = detail::value_t<In>, class Operation = plus<Type>>
__host__ __device__ Type reduce(sequential_policy, In first, In last, Type total = Type(), Operation operation = {}) {
    for (; first != last; ++first) total = operation(total, *first);
    return total;
}

template <class In, class Test> __host__ __device__ In find_if(sequential_policy, In first, In last, Test test) {
    while (first != last && !test(*first)) ++first;
    return first;
}

template <class In, class Less = less<>> __host__ __device__ In min_element(sequential_policy, In first, In last, Less less = {}) {
    In least = first;
    for (; first != last; ++first)
        if (less(*first, *least)) least = first;
    return least;
}

template <class In, class Out, class Operation = plus<>>
__host__ __device__ Out inclusive_scan(sequential_policy, In first, In last, Out out, Operation operation = {}) {
    if (first == last) return out;
    detail::value_t<In> total = *first;
    *out = total;
    for (++first, ++out; first != last; ++first, ++out) {
        total = operation(total, *first);
        *out = total;
    }
    return out;
}

template <class In, class Out, class Type, class Operation>
__host__ __device__ Out inclusive_scan(sequential_policy, In first, In last, Out out, Type total, Operation operation) {
    for (; first != last; ++first, ++out) {
        total = operation(total, *first);
        *out = total;
    }
    return out;
}

template <class In, class Out, class Type = detail::value_t<In>, class Operation = plus<>>
__host__ __device__ Out exclusive_scan(sequential_policy, In first, In last, Out out, Type total = Type(), Operation operation = {}) {
    for (; first != last; ++first, ++out) {
        Type value = detail::value_at(first, 0);
        *out = total;
        total = operation(total, value);
    }
    return out;
}

template <class Keys, class In, class Out, class Same = equal_to<>, class Operation = plus<>>
__host__ __device__ Out inclusive_scan_by_key(sequential_policy, Keys keys, Keys last, In in, Out out, Same same = {},
                                              Operation operation = {}) {
    if (keys == last) return out;
    detail::value_t<Keys> previous = *keys;
    detail::value_t<In> total = *in;
    *out = total;
    for (++keys, ++in, ++out; keys != last; ++keys, ++in, ++out) {
        if (same(previous, *keys)) total = operation(total, *in);
        else total = *in;
        previous = *keys;
        *out = total;
    }
    return out;
}

template <class Keys, class In, class Out, class Type = detail::value_t<In>, class Same = equal_to<>, class Operation = plus<>>
__host__ __device__ Out exclusive_scan_by_key(sequential_policy, Keys keys, Keys last, In in, Out out, Type initial = Type(),
                                              Same same = {}, Operation operation = {}) {
    for (Type total = initial; keys != last; ++keys, ++in, ++out) {
        bool continues = keys + 1 != last && same(keys[0], keys[1]);
        Type next = continues ? (Type)operation(total, *in) : initial;
        *out = total;
        total = next;
    }
    return out;
}

template <class Keys, class In, class KeysOut, class Out, class Same = equal_to<>, class Operation = plus<>>
__host__ __device__ pair<KeysOut, Out> reduce_by_key(sequential_policy, Keys keys, Keys last, In in, KeysOut keys_out, Out out,
                                                     Same same = {}, Operation operation = {}) {
    for (; keys != last; ++keys_out, ++out) {
        detail::value_t<Keys> key = *keys;
        detail::value_t<In> total = *in;
        for (++keys, ++in; keys != last && same(key, *keys); ++keys, ++in) total = operation(total, *in);
        *keys_out = key;
        *out = total;
    }
    return {keys_out, out};
}

template <class In, class Out, class Operation = minus<>>
__host__ __device__ Out adjacent_difference(sequential_policy, In first, In last, Out out, Operation operation = {}) {
    for (ptrdiff_t i = last - first - 1; i > 0; --i) out[i] = operation(first[i], first[i - 1]);
    if (first != last) *out = *first;
    return out + (last - first);
}

template <class In, class Type, class Less = less<>>
__host__ __device__ In lower_bound(sequential_policy, In first, In last, const Type& value, Less less = {}) {
    for (ptrdiff_t count = last - first; count > 0; count /= 2) {
        if (less(detail::value_at(first, count / 2), value)) {
            first += count / 2 + 1;
            --count;
        }
    }
    return first;
}

template <class In, class Type, class Less = less<>>
__host__ __device__ In upper_bound(sequential_policy, In first, In last, const Type& value, Less less = {}) {
    for (ptrdiff_t count = last - first; count > 0; count /= 2) {
        if (!less(value, detail::value_at(first, count / 2))) {
            first += count / 2 + 1;
            --count;
        }
    }
    return first;
}

template <class In, class Other, class Out, class Less = less<>>
__host__ __device__ Out merge(sequential_policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    for (; first != last && other != other_last; ++out) {
        if (less(*other, *first)) *out = *other++;
        else *out = *first++;
    }
    return thrust::copy(seq, other, other_last, thrust::copy(seq, first, last, out));
}

namespace detail {

// Whether to keep the elements that are in the first of two sorted ranges alone, in both, or in the second alone.
template <bool OnlyFirst, bool Both, bool OnlySecond> struct kept {};

template <bool OnlyFirst, bool Both, bool OnlySecond, class In, class Other, class Out, class Less>
__host__ __device__ Out combine_sets(sequential_policy, kept<OnlyFirst, Both, OnlySecond>, In first, In last, Other other, Other other_last, Out out, Less less) {
    while (first != last && other != other_last) {
        bool is_first = less(*first, *other), is_second = less(*other, *first);
        if (is_second && OnlySecond) *out++ = *other;
        if (!is_second && (is_first ? OnlyFirst : Both)) *out++ = *first;
        if (!is_second) ++first;
        if (!is_first) ++other;
    }
    if constexpr (OnlyFirst) out = thrust::copy(seq, first, last, out);
    if constexpr (OnlySecond) out = thrust::copy(seq, other, other_last, out);
    return out;
}

template <class In> __host__ __device__ void reverse_in_place(In first, In last) {
    thrust::swap_ranges(seq, first, first + (last - first) / 2, reverse_iterator<In>(last));
}

// Merges two neighbouring runs with no memory: a rotation leaves two smaller merges, of which the larger waits its turn.
template <class In, class Less> __host__ __device__ void merge_in_place(In data, int first, int middle, int last, Less less) {
    int waiting[32][3], count = 0;
    while (true) {
        if (first < middle && middle < last && less(value_at(data, middle), value_at(data, middle - 1))) {
            int left = first + (middle - first) / 2, right = middle + (last - middle) / 2;
            if (middle - first >= last - middle) right = thrust::lower_bound(seq, data + middle, data + last, value_at(data, left), less) - data;
            else left = thrust::upper_bound(seq, data + first, data + middle, value_at(data, right), less) - data;
            reverse_in_place(data + left, data + middle);
            reverse_in_place(data + middle, data + right);
            reverse_in_place(data + left, data + right);
            int split = left + (right - middle);
            bool is_left_larger = split - first > last - split;
            waiting[count][0] = is_left_larger ? first : split;
            waiting[count][1] = is_left_larger ? left : right;
            waiting[count][2] = is_left_larger ? split : last;
            ++count;
            first = is_left_larger ? split : first;
            middle = is_left_larger ? right : left;
            last = is_left_larger ? last : split;
        } else if (count > 0) {
            --count;
            first = waiting[count][0];
            middle = waiting[count][1];
            last = waiting[count][2];
        } else {
            return;
        }
    }
}

template <class Less> struct by_key {
    Less less;
    template <class Left, class Right> __host__ __device__ bool operator()(const Left& a, const Right& b) {
        return less(thrust::get<0>(a), thrust::get<0>(b));
    }
};

template <class Test> struct passing_first {
    Test test;
    template <class Type> __host__ __device__ bool operator()(const Type& a, const Type& b) { return test(a) && !test(b); }
};

}

// A kernel has no memory to sort in. Runs of 32 are sorted by insertion, and then merged where they lie.
template <class In, class Less = less<>> __host__ __device__ void stable_sort(sequential_policy, In first, In last, Less less = {}) {
    int count = last - first;
    for (int i = 1; i < count; ++i) {
        detail::value_t<In> value = first[i];
        int place = i;
        for (; place % 32 != 0 && less(value, detail::value_at(first, place - 1)); --place) first[place] = first[place - 1];
        first[place] = value;
    }
    for (ptrdiff_t run = 32; run < count; run *= 2) {
        for (ptrdiff_t start = 0; start + run < count; start += 2 * run)
            detail::merge_in_place(first, start, start + run, start + 2 * run < count ? start + 2 * run : count, less);
    }
}

template <class Keys, class Values, class Less = less<>>
__host__ __device__ void stable_sort_by_key(sequential_policy, Keys keys, Keys last, Values values, Less less = {}) {
    auto pairs = thrust::make_zip_iterator(keys, values);
    thrust::stable_sort(seq, pairs, pairs + (last - keys), detail::by_key<Less>{less});
}

// The elements that pass keep their order.
template <class In, class Test> __host__ __device__ In partition(sequential_policy, In first, In last, Test test) {
    for (In next = first; next != last; ++next) {
        if (test(*next)) {
            thrust::swap_ranges(seq, next, next + 1, first);
            ++first;
        }
    }
    return first;
}

template <class In, class Test> __host__ __device__ In stable_partition(sequential_policy, In first, In last, Test test) {
    thrust::stable_sort(seq, first, last, detail::passing_first<Test>{test});
    return thrust::find_if(seq, first, last, detail::negated<Test>{test});
}

}
