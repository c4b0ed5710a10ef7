// Scans, and what is made of them: selections and the operations on runs of equal keys.
#pragma once
#include <cub/block/block_scan.cuh>
#include <transpile/parallel/reduce.h>
#include <transpile/parallel/tile.h>

#include <functional>

namespace transpile::parallel {

// The totals are found from the last range to the first, so that the scan begins with what the cache still holds.
struct last_first : even_ranges {
    __device__ ptrdiff_t begin(ptrdiff_t block) const { return even_ranges::begin(gridDim.x - 1 - block); }
    __device__ ptrdiff_t end(ptrdiff_t block) const { return even_ranges::end(gridDim.x - 1 - block); }
};

template <class Type> struct writing_last_first {
    Type* out;
    __device__ void operator()(ptrdiff_t block, const Type& total) { out[gridDim.x - 1 - block] = total; }
};

// The total of each range of whole tiles, for an operation that may not be commutative.
template <class Type, class In, class Operation>
__global__ void __launch_bounds__(block_threads) reduce_in_order(In in, last_first ranges, Operation operation, writing_last_first<Type> store) {
    using Reduce = cub::BlockReduce<Type, block_threads>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ tile<Type> staged;
    ptrdiff_t begin = ranges.begin(blockIdx.x);
    Type own[tile<Type>::items], total;
    for (ptrdiff_t first = begin; first < ranges.end(blockIdx.x); first += tile<Type>::size) {
        staged.load(in, first, tile<Type>::size, own);
        Type part = Reduce(storage).Reduce(own, operation);
        if (threadIdx.x == 0) total = first == begin ? part : (Type)operation(total, part);
        __syncthreads();
    }
    if (threadIdx.x == 0) store(blockIdx.x, total);
}

enum scan_kind { inclusive, inclusive_from_initial, exclusive };

template <class Type, class In, class Operation, class Store>
__global__ void __launch_bounds__(block_threads)
    scan_ranges(In in, even_ranges ranges, Operation operation, const Type* totals, Type initial, scan_kind kind, Store store) {
    using Scan = cub::BlockScan<Type, block_threads>;
    constexpr int items = tile<Type>::items, totals_per_thread = most_ranges / block_threads;
    __shared__ typename Scan::TempStorage storage;
    __shared__ cub::detail::stored<Type> earlier;
    __shared__ tile<Type> staged;
    int thread = threadIdx.x, block = blockIdx.x;
    bool has_carry = kind != inclusive;
    Type own[items], prefix, total, carry = initial;
    if (block > 0) {
        int next = thread * totals_per_thread, end = min(next + totals_per_thread, block);
        total = totals[min(next, block - 1)];
        while (++next < end) total = operation(total, totals[next]);
        Scan(storage).InclusiveScan(total, total, operation);
        if (thread == (block - 1) / totals_per_thread) earlier = total;
        __syncthreads();
        total = earlier;
        carry = has_carry ? (Type)operation(carry, total) : total;
        has_carry = true;
    }
    for (ptrdiff_t first = ranges.begin(block), end = ranges.end(block); first < end; first += tile<Type>::size) {
        int valid = end - first < tile<Type>::size ? (int)(end - first) : tile<Type>::size;
        staged.load(in, first, valid, own);
        Scan(storage).ExclusiveScan(cub::ThreadReduce(own, operation), prefix, operation, total);
        if (has_carry) prefix = thread == 0 ? carry : (Type)operation(carry, prefix);
#pragma unroll
        for (int i = 0; i < items; ++i) {
            Type next = i > 0 || thread > 0 || has_carry ? (Type)operation(prefix, own[i]) : own[i];
            own[i] = kind == exclusive ? prefix : next;
            prefix = next;
        }
        carry = has_carry ? (Type)operation(carry, total) : total;
        has_carry = true;
        staged.store(store, first, valid, own);
        __syncthreads();
    }
}

template <class Type, class Operation>
constexpr bool is_sum = std::is_arithmetic_v<Type> && (std::is_same_v<Operation, cub::Sum> ||
    std::is_same_v<Operation, thrust::plus<>> || std::is_same_v<Operation, thrust::plus<Type>> ||
    std::is_same_v<Operation, std::plus<>> || std::is_same_v<Operation, std::plus<Type>>);

// `store` may write over `in`.
template <class Type, class In, class Operation, class Store>
void scan(workspace& work, In in, ptrdiff_t count, Operation operation, scan_kind kind, const Type& initial, Store store) {
    even_ranges ranges(count, tile<Type>::size);
    Type* totals = work.take<Type>(most_ranges);
    writing_last_first<Type> keep{totals};
    if constexpr (is_sum<Type, Operation>) reduce_each(work, in, last_first{ranges}, ranges.blocks() - 1, operation, initial, false, keep);
    else work.launch(reduce_in_order<Type, In, Operation>, ranges.blocks() - 1, in, last_first{ranges}, operation, keep);
    work.launch(scan_ranges<Type, In, Operation, Store>, ranges.blocks(), in, ranges, operation, totals, initial, kind, store);
}

// Flags, which say whether to select each element.
template <class In, class Test> struct passing {
    In in;
    Test test;
    __device__ bool operator[](ptrdiff_t index) { return (bool)test(in[index]); }
};

template <class Keys, class Same> struct run_heads {
    Keys keys;
    Same same;
    __device__ bool operator[](ptrdiff_t index) { return index == 0 || !same(keys[index - 1], keys[index]); }
};

// Where the elements that are not selected go.
struct nowhere {};

template <class Flags, class In, class Out, class Rejected, class Count> struct compacting {
    Flags flags;
    In in;
    ptrdiff_t count;
    Out out;
    Rejected rejected;
    Count selected;

    __device__ void operator()(ptrdiff_t index, ptrdiff_t earlier) {
        bool is_selected = flags[index];
        if (is_selected) out[earlier] = in[index];
        else if constexpr (!std::is_same_v<Rejected, nowhere>) rejected[index - earlier] = in[index];
        if (index == count - 1) selected[0] = earlier + is_selected;
    }
};

template <class Flags, class In, class Out, class Count, class Rejected = nowhere>
void select(workspace& work, Flags flags, In in, ptrdiff_t count, Out out, Count selected, Rejected rejected = {}) {
    if (count <= 0) clear(work, selected, 1);
    compacting<Flags, In, Out, Rejected, Count> store{flags, in, count, out, rejected, selected};
    scan(work, flags, count, cub::Sum(), exclusive, (ptrdiff_t)0, store);
}

// They are stored, since the keys may be written over.
template <class Flags> bool* stored_flags(workspace& work, Flags flags, ptrdiff_t count) {
    bool* stored = work.take<bool>(count);
    for_each_index(work, count, copying<Flags, bool*>{flags, stored});
    return stored;
}

// The total of the last run of some elements, and how many runs start among them.
template <class Type> struct run_total {
    ptrdiff_t heads;
    Type value;
};

template <class Type, class In> struct in_runs {
    const bool* heads;
    In in;
    __device__ run_total<Type> operator[](ptrdiff_t index) { return {heads[index], (Type)in[index]}; }
};

template <class Type, class Operation> struct within_runs {
    Operation operation;

    __device__ run_total<Type> operator()(run_total<Type> a, run_total<Type> b) {
        if (b.heads == 0) b.value = operation(a.value, b.value);
        b.heads += a.heads;
        return b;
    }
};

template <class Type, class Out> struct writing_runs {
    Out out;
    __device__ void operator()(ptrdiff_t index, const run_total<Type>& total) { out[index] = total.value; }
};

template <class Type, class Out, class Operation> struct writing_runs_from {
    const bool* heads;
    Out out;
    Type initial;
    Operation operation;

    __device__ void operator()(ptrdiff_t index, const run_total<Type>& before) {
        out[index] = heads[index] ? initial : (Type)operation(initial, before.value);
    }
};

template <class Type, class Keys, class KeysOut, class Out, class Count> struct writing_run_totals {
    const bool* heads;
    Keys keys;
    ptrdiff_t count;
    KeysOut keys_out;
    Out out;
    Count runs;

    __device__ void operator()(ptrdiff_t index, const run_total<Type>& total) {
        if (heads[index]) keys_out[total.heads - 1] = keys[index];
        if (index == count - 1 || heads[index + 1]) out[total.heads - 1] = total.value;
        if (index == count - 1) runs[0] = total.heads;
    }
};

template <class Type, class In, class Operation, class Store>
void scan_runs(workspace& work, const bool* heads, In in, ptrdiff_t count, Operation operation, scan_kind kind, Store store) {
    scan(work, in_runs<Type, In>{heads, in}, count, within_runs<Type, Operation>{operation}, kind, run_total<Type>(), store);
}

template <class Type, class Keys, class In, class Out, class Same, class Operation>
void inclusive_scan_by_key(workspace& work, Keys keys, In in, ptrdiff_t count, Out out, Same same, Operation operation) {
    const bool* heads = stored_flags(work, run_heads<Keys, Same>{keys, same}, count);
    scan_runs<Type>(work, heads, in, count, operation, inclusive, writing_runs<Type, Out>{out});
}

template <class Type, class Keys, class In, class Out, class Same, class Operation>
void exclusive_scan_by_key(workspace& work, Keys keys, In in, ptrdiff_t count, Out out, Same same, Operation operation, const Type& initial) {
    const bool* heads = stored_flags(work, run_heads<Keys, Same>{keys, same}, count);
    scan_runs<Type>(work, heads, in, count, operation, exclusive, writing_runs_from<Type, Out, Operation>{heads, out, initial, operation});
}

template <class Type, class Keys, class In, class KeysOut, class Out, class Count, class Same, class Operation>
void reduce_by_key(workspace& work, Keys keys, In in, ptrdiff_t count, KeysOut keys_out, Out out, Count runs, Same same, Operation operation) {
    if (count <= 0) clear(work, runs, 1);
    const bool* heads = stored_flags(work, run_heads<Keys, Same>{keys, same}, count);
    auto own_keys = apart_from(work, keys, count, keys_out);
    writing_run_totals<Type, decltype(own_keys), KeysOut, Out, Count> store{heads, own_keys, count, keys_out, out, runs};
    scan_runs<Type>(work, heads, apart_from(work, in, count, out), count, operation, inclusive, store);
}

}
