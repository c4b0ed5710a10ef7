// Merging, and a stable sort by any comparison. Each thread finds where its few outputs start in the two inputs.
#pragma once
#include <transpile/parallel/launching.h>

namespace transpile::parallel {

constexpr int merged_per_thread = 8;

// Writes the merged elements from `taken` on, at the same places of `out`. Of equal ones, the left come first.
template <class Left, class Right, class Out, class Less>
__device__ void merge_part(Left left, ptrdiff_t left_count, Right right, ptrdiff_t right_count, ptrdiff_t taken, Out out, Less& less) {
    using thrust::detail::value_at;
    ptrdiff_t low = taken > right_count ? taken - right_count : 0, high = taken < left_count ? taken : left_count;
    while (low < high) {
        ptrdiff_t half = (low + high) / 2;
        if (less(value_at(right, taken - 1 - half), value_at(left, half))) high = half;
        else low = half + 1;
    }
    for (int i = 0; i < merged_per_thread && taken < left_count + right_count; ++i, ++taken) {
        ptrdiff_t other = taken - low;
        if (other < right_count && (low == left_count || less(value_at(right, other), value_at(left, low)))) out[taken] = right[other];
        else out[taken] = left[low++];
    }
}

template <class Left, class Right, class Out, class Less> struct merging {
    Left left;
    Right right;
    ptrdiff_t left_count, right_count;
    Out out;
    Less less;

    __device__ void operator()(ptrdiff_t part) { merge_part(left, left_count, right, right_count, part * merged_per_thread, out, less); }
};

template <class Left, class Right, class Out, class Less>
void merge(workspace& work, Left left, ptrdiff_t left_count, Right right, ptrdiff_t right_count, Out out, Less less) {
    merging<Left, Right, Out, Less> function{left, right, left_count, right_count, out, less};
    for_each_index(work, blocks_for(left_count + right_count, merged_per_thread), function);
}

// Merges neighbouring sorted runs in pairs. `part` is what one thread writes.
template <class Type, class Less> struct merging_runs {
    const Type* in;
    Type* out;
    ptrdiff_t count, run, part;
    Less less;

    __device__ void operator()(ptrdiff_t index) {
        ptrdiff_t first = index * part, start = first & -(2 * run);
        ptrdiff_t middle = start + run < count ? start + run : count, end = middle + run < count ? middle + run : count;
        merge_part(in + start, middle - start, in + middle, end - middle, first - start, out + start, less);
    }
};

// Returns the sorted elements, which are in the workspace.
template <class In, class Less> const value_t<In>* merge_sorted(workspace& work, In in, ptrdiff_t count, Less less) {
    using Type = value_t<In>;
    Type *current = work.take<Type>(count), *spare = work.take<Type>(count);
    parallel::copy(work, in, count, current);
    for (ptrdiff_t run = 1; run < count; run *= 2) {
        ptrdiff_t part = 2 * run < merged_per_thread ? 2 * run : merged_per_thread;
        for_each_index(work, blocks_for(count, part), merging_runs<Type, Less>{current, spare, count, run, part, less});
        std::swap(current, spare);
    }
    return current;
}

template <class In, class Out, class Less> void merge_sort(workspace& work, In in, ptrdiff_t count, Out out, Less less) {
    parallel::copy(work, merge_sorted(work, in, count, less), count, out);
}

template <class Keys, class Values, class KeysOut, class ValuesOut, class Less>
void merge_sort_by_key(workspace& work, Keys keys, Values values, ptrdiff_t count, KeysOut keys_out, ValuesOut values_out, Less less) {
    merge_sort(work, thrust::make_zip_iterator(keys, values), count, thrust::make_zip_iterator(keys_out, values_out),
               thrust::detail::by_key<Less>{less});
}

}
