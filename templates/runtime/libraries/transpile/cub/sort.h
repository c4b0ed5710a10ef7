#pragma once
#include <transpile/cub/calling.h>
#include <transpile/parallel/merge.h>
#include <transpile/parallel/radix_sort.h>

namespace cub {

namespace detail {

// Either of the two ways to give a sort its input and output. The output of a double buffer is its other half.
template <class Type> struct buffers {
    const Type* in;
    Type* out;
    int* selector;

    buffers(const Type* in = nullptr, Type* out = nullptr) : in(in), out(out), selector(nullptr) {}
    buffers(DoubleBuffer<Type>& both) : in(both.Current()), out(both.Alternate()), selector(&both.selector) {}
    void flip() const {
        if (selector) *selector ^= 1;
    }
};

template <class Key, class Value, class Algorithm>
cudaError_t sort_buffers(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, cudaStream_t stream, Algorithm algorithm) {
    cudaError_t status = call(storage, bytes, stream, algorithm);
    if (storage) keys.flip(), values.flip();
    return status;
}

template <class Key, class Value>
cudaError_t radix_sort(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, bool descending, ptrdiff_t count,
                       int first_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) {
    if (count > parallel::most_radix_keys) return cudaErrorInvalidValue;
    return sort_buffers(storage, bytes, keys, values, stream, [&](auto& work) {
        parallel::radix_sort(work, keys.in, values.in, count, keys.out, values.out, descending, first_bit, end_bit);
    });
}

template <class Decomposer> using if_decomposer = std::enable_if_t<!std::is_convertible_v<Decomposer, int>, int>;

template <class Key, class Value, class Decomposer, if_decomposer<Decomposer> = 0>
cudaError_t radix_sort(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, bool descending, ptrdiff_t count,
                       Decomposer decompose, int first_bit, int end_bit, cudaStream_t stream = 0) {
    return sort_buffers(storage, bytes, keys, values, stream, [&](auto& work) {
        decomposed_order<Key, Decomposer> less{decompose, descending, first_bit, end_bit};
        if constexpr (std::is_same_v<Value, NullType>) parallel::merge_sort(work, keys.in, count, keys.out, less);
        else parallel::merge_sort_by_key(work, keys.in, values.in, count, keys.out, values.out, less);
    });
}

template <class Key, class Value, class Decomposer, if_decomposer<Decomposer> = 0>
cudaError_t radix_sort(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, bool descending, ptrdiff_t count,
                       Decomposer decompose, cudaStream_t stream = 0) {
    return radix_sort(storage, bytes, keys, values, descending, count, decompose, 0, 8 * sizeof(Key), stream);
}

// An element's place in the input, and the start of its segment. One that is in none is a segment of its own.
struct segment_member {
    ptrdiff_t index, start;
    bool is_in_segment;
};

struct alone {
    segment_member* members;
    __device__ void operator()(ptrdiff_t index) { members[index] = {index, index, false}; }
};

template <class Ranges> __global__ void __launch_bounds__(parallel::block_threads) join_segments(Ranges ranges, segment_member* members) {
    ptrdiff_t start = ranges.begin(blockIdx.x), end = ranges.end(blockIdx.x);
    for (ptrdiff_t index = start + threadIdx.x; index < end; index += parallel::block_threads) members[index] = {index, start, true};
}

template <class Key> struct by_segment_and_key {
    const Key* keys;
    bool descending;
    int first_bit, end_bit;

    __device__ bool operator()(const segment_member& a, const segment_member& b) {
        if (a.start != b.start) return a.start < b.start;
        return radix_order<Key, false>(first_bit, end_bit)(keys[descending ? b.index : a.index], keys[descending ? a.index : b.index]);
    }
};

template <class Type> struct gathering_segments {
    const segment_member* members;
    const Type* in;
    Type* out;

    __device__ void operator()(ptrdiff_t index) {
        if (members[index].is_in_segment) out[index] = in[members[index].index];
    }
};

template <class Key, class Value, class Begins, class Ends>
cudaError_t segmented_radix_sort(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, bool descending, ptrdiff_t count,
                                 ptrdiff_t segments, Begins begins, Ends ends, int first_bit = 0, int end_bit = 8 * sizeof(Key),
                                 cudaStream_t stream = 0) {
    return sort_buffers(storage, bytes, keys, values, stream, [&](auto& work) {
        segment_member* members = work.template take<segment_member>(count);
        parallel::given_ranges<Begins, Ends> ranges{begins, ends};
        parallel::for_each_index(work, count, alone{members});
        work.launch(join_segments<decltype(ranges)>, segments, ranges, members);
        const segment_member* sorted = parallel::merge_sorted(work, members, count, by_segment_and_key<Key>{keys.in, descending, first_bit, end_bit});
        parallel::for_each_index(work, count, gathering_segments<Key>{sorted, parallel::apart_from(work, keys.in, count, keys.out), keys.out});
        if constexpr (!std::is_same_v<Value, NullType>)
            parallel::for_each_index(work, count, gathering_segments<Value>{sorted, parallel::apart_from(work, values.in, count, values.out), values.out});
    });
}

template <class Key, class Value, class Begins, class Ends>
cudaError_t segmented_sort(void* storage, size_t& bytes, buffers<Key> keys, buffers<Value> values, bool descending, ptrdiff_t count,
                           ptrdiff_t segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
    return segmented_radix_sort(storage, bytes, keys, values, descending, count, segments, begins, ends, 0, 8 * sizeof(Key), stream);
}

// A stream may be written as 0 or NULL, which would no longer convert once it had been passed on.
struct number_or_stream {
    long long number;
    template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0> operator Number() const { return number; }
    operator cudaStream_t() const { return 0; }
};

template <class Argument> auto passed_on(Argument argument) {
    if constexpr (std::is_integral_v<Argument>) return number_or_stream{(long long)argument};
    else return argument;
}

}

// The four forms of a sort: of keys or pairs, from one array to another or in a double buffer.
#define TRANSPILE_SORT_FORMS(Keys, Pairs, sort, descending)                                                                          \
    template <class Key, class... Rest> static cudaError_t Keys(void* storage, size_t& bytes, const Key* in, Key* out, Rest... rest) { \
        return detail::sort<Key, NullType>(storage, bytes, {in, out}, {}, descending, detail::passed_on(rest)...);                   \
    }                                                                                                                                \
    template <class Key, class... Rest> static cudaError_t Keys(void* storage, size_t& bytes, DoubleBuffer<Key>& keys, Rest... rest) { \
        return detail::sort<Key, NullType>(storage, bytes, keys, {}, descending, detail::passed_on(rest)...);                        \
    }                                                                                                                                \
    template <class Key, class Value, class... Rest>                                                                                 \
    static cudaError_t Pairs(void* storage, size_t& bytes, const Key* in, Key* out, const Value* values, Value* values_out, Rest... rest) { \
        return detail::sort<Key, Value>(storage, bytes, {in, out}, {values, values_out}, descending, detail::passed_on(rest)...);    \
    }                                                                                                                                \
    template <class Key, class Value, class... Rest>                                                                                 \
    static cudaError_t Pairs(void* storage, size_t& bytes, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values, Rest... rest) {     \
        return detail::sort<Key, Value>(storage, bytes, keys, values, descending, detail::passed_on(rest)...);                       \
    }

struct DeviceRadixSort {
    TRANSPILE_SORT_FORMS(SortKeys, SortPairs, radix_sort, false)
    TRANSPILE_SORT_FORMS(SortKeysDescending, SortPairsDescending, radix_sort, true)
};

struct DeviceSegmentedRadixSort {
    TRANSPILE_SORT_FORMS(SortKeys, SortPairs, segmented_radix_sort, false)
    TRANSPILE_SORT_FORMS(SortKeysDescending, SortPairsDescending, segmented_radix_sort, true)
};

struct DeviceSegmentedSort {
    TRANSPILE_SORT_FORMS(SortKeys, SortPairs, segmented_sort, false)
    TRANSPILE_SORT_FORMS(SortKeysDescending, SortPairsDescending, segmented_sort, true)
    TRANSPILE_SORT_FORMS(StableSortKeys, StableSortPairs, segmented_sort, false)
    TRANSPILE_SORT_FORMS(StableSortKeysDescending, StableSortPairsDescending, segmented_sort, true)
};

#undef TRANSPILE_SORT_FORMS

struct DeviceMergeSort {
    template <class In, class Out, class Less>
    static cudaError_t SortKeysCopy(void* storage, size_t& bytes, In in, Out out, long long count, Less less, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) { detail::parallel::merge_sort(work, in, count, out, less); });
    }
    template <class Keys, class Values, class KeysOut, class ValuesOut, class Less>
    static cudaError_t SortPairsCopy(void* storage, size_t& bytes, Keys keys, Values values, KeysOut keys_out, ValuesOut values_out, long long count,
                                     Less less, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::merge_sort_by_key(work, keys, values, count, keys_out, values_out, less);
        });
    }
    template <class Keys, class Less>
    static cudaError_t SortKeys(void* storage, size_t& bytes, Keys keys, long long count, Less less, cudaStream_t stream = 0) {
        return SortKeysCopy(storage, bytes, keys, keys, count, less, stream);
    }
    template <class Keys, class Values, class Less>
    static cudaError_t SortPairs(void* storage, size_t& bytes, Keys keys, Values values, long long count, Less less, cudaStream_t stream = 0) {
        return SortPairsCopy(storage, bytes, keys, values, keys, values, count, less, stream);
    }
    template <class... Rest> static cudaError_t StableSortKeys(void* storage, size_t& bytes, Rest... rest) {
        return SortKeys(storage, bytes, detail::passed_on(rest)...);
    }
    template <class... Rest> static cudaError_t StableSortKeysCopy(void* storage, size_t& bytes, Rest... rest) {
        return SortKeysCopy(storage, bytes, detail::passed_on(rest)...);
    }
    template <class... Rest> static cudaError_t StableSortPairs(void* storage, size_t& bytes, Rest... rest) {
        return SortPairs(storage, bytes, detail::passed_on(rest)...);
    }
};

struct DeviceMerge {
    template <class Left, class Right, class Out, class Less = thrust::less<>>
    static cudaError_t MergeKeys(void* storage, size_t& bytes, Left left, long long left_count, Right right, long long right_count, Out out,
                                 Less less = {}, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) { detail::parallel::merge(work, left, left_count, right, right_count, out, less); });
    }
    template <class Left, class LeftValues, class Right, class RightValues, class Out, class ValuesOut, class Less = thrust::less<>>
    static cudaError_t MergePairs(void* storage, size_t& bytes, Left left, LeftValues left_values, long long left_count, Right right,
                                  RightValues right_values, long long right_count, Out out, ValuesOut values_out, Less less = {}, cudaStream_t stream = 0) {
        return MergeKeys(storage, bytes, thrust::make_zip_iterator(left, left_values), left_count, thrust::make_zip_iterator(right, right_values),
                         right_count, thrust::make_zip_iterator(out, values_out), thrust::detail::by_key<Less>{less}, stream);
    }
};

}
