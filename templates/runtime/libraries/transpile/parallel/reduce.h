// Reductions, whose operations must be commutative.
#pragma once
#include <cub/block/block_reduce.cuh>
#include <transpile/parallel/launching.h>

namespace transpile::parallel {

constexpr int most_ranges = 2048;

// A range for each block, of whole tiles.
struct even_ranges {
    ptrdiff_t length, count;

    even_ranges(ptrdiff_t count, ptrdiff_t tile, ptrdiff_t most = most_ranges)
        : length(count > 0 ? blocks_for(blocks_for(count, tile), most) * tile : tile), count(count) {}
    ptrdiff_t blocks() const { return blocks_for(count, length); }
    __device__ ptrdiff_t begin(ptrdiff_t block) const { return block * length; }
    __device__ ptrdiff_t end(ptrdiff_t block) const { return (block + 1) * length < count ? (block + 1) * length : count; }
};

template <class Begins, class Ends> struct given_ranges {
    Begins begins;
    Ends ends;

    __device__ ptrdiff_t begin(ptrdiff_t block) const { return begins[block]; }
    __device__ ptrdiff_t end(ptrdiff_t block) const { return ends[block]; }
};

// An empty range gives `initial`. Any other starts from it only if `has_initial`.
template <class Type, class In, class Ranges, class Operation, class Store>
__global__ void __launch_bounds__(block_threads)
    reduce_ranges(In in, Ranges ranges, Operation operation, Type initial, bool has_initial, Store store) {
    using Reduce = cub::BlockReduce<Type, block_threads>;
    __shared__ typename Reduce::TempStorage storage;
    ptrdiff_t begin = ranges.begin(blockIdx.x), end = ranges.end(blockIdx.x), index = begin + threadIdx.x;
    Type total = initial;
    if (index < end) total = (Type)in[index];
    // Four loads are in flight at once.
    for (index += block_threads; index + 3 * block_threads < end; index += 4 * block_threads) {
        Type first = (Type)in[index], second = (Type)in[index + block_threads];
        Type third = (Type)in[index + 2 * block_threads], fourth = (Type)in[index + 3 * block_threads];
        total = operation(total, first);
        total = operation(total, second);
        total = operation(total, third);
        total = operation(total, fourth);
    }
    for (; index < end; index += block_threads) total = operation(total, (Type)in[index]);
    total = Reduce(storage).Reduce(total, operation, end - begin < block_threads ? (int)(end - begin) : block_threads);
    if (threadIdx.x == 0) {
        if (has_initial && begin < end) total = operation(initial, total);
        store(blockIdx.x, total);
    }
}

template <class Type, class In, class Ranges, class Operation, class Store>
void reduce_each(workspace& work, In in, Ranges ranges, ptrdiff_t count, Operation operation, const Type& initial,
                 bool has_initial, Store store) {
    work.launch(reduce_ranges<Type, In, Ranges, Operation, Store>, count, in, ranges, operation, initial, has_initial, store);
}

template <class Type, class In, class Operation, class Store>
void reduce(workspace& work, In in, ptrdiff_t count, Operation operation, const Type& initial, bool has_initial, Store store) {
    even_ranges ranges(count, 16 * block_threads, most_ranges / 2);
    Type* totals = work.take<Type>(most_ranges / 2);
    reduce_each(work, in, ranges, ranges.blocks(), operation, initial, false, writing<Type*>{totals});
    reduce_each(work, totals, even_ranges(ranges.blocks(), most_ranges), 1, operation, initial, has_initial, store);
}

template <class Index, class Type, class In> struct indexed {
    In in;
    __device__ cub::KeyValuePair<Index, Type> operator[](ptrdiff_t index) const { return {(Index)index, (Type)in[index]}; }
};

// Of indexed values, the least, and of equal ones the first.
template <class Less> struct first_least {
    Less less;

    template <class Pair> __device__ Pair operator()(Pair a, Pair b) {
        return less(b.value, a.value) || (!less(a.value, b.value) && b.key < a.key) ? b : a;
    }
};

}
