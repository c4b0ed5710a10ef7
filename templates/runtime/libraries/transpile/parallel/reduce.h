// Reductions, whose operations must be commutative.
#pragma once
#include <cub/block/block_reduce.cuh>
#include <transpile/parallel/launching.h>

namespace transpile::parallel {

constexpr int most_ranges = 2048;

// A range for each block, of whole tiles.
struct even_ranges {
    ptrdiff_t length, count;

    even_ranges(ptrdiff_t count, ptrdiff_t tile) : length(count > 0 ? blocks_for(blocks_for(count, tile), most_ranges) * tile : tile), count(count) {}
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

template <class Type> using block_reduce = cub::BlockReduce<Type, block_threads>;

// A thread has this many loads in flight.
template <class Type> constexpr int reduced_items = sizeof(Type) <= 8 ? 8 : 2;
template <class Type> constexpr int reduced_tile = reduced_items<Type> * block_threads;

// Of the tiles that start `step` apart. The first thread gets the total, which is `initial` for an empty range. Any other
// starts from it only if `has_initial`.
template <class Type, class In, class Operation>
__device__ Type reduce_tiles(typename block_reduce<Type>::TempStorage& storage, In& in, ptrdiff_t begin, ptrdiff_t end, ptrdiff_t step,
                             Operation operation, Type initial, bool has_initial) {
    const ptrdiff_t start = begin + threadIdx.x;
    ptrdiff_t index = start;
    Type total = initial;
    for (; index + (reduced_items<Type> - 1) * block_threads < end; index += step) {
        Type part = (Type)in[index];
#pragma unroll
        for (int i = 1; i < reduced_items<Type>; ++i) part = operation(part, (Type)in[index + i * block_threads]);
        total = index == start ? part : (Type)operation(total, part);
    }
    for (; index < end; index += block_threads) {
        Type item = (Type)in[index];
        total = index == start ? item : (Type)operation(total, item);
    }
    total = block_reduce<Type>(storage).Reduce(total, operation, end - begin < block_threads ? (int)(end - begin) : block_threads);
    if (threadIdx.x == 0 && has_initial && begin < end) total = operation(initial, total);
    return total;
}

template <class Type, class In, class Ranges, class Operation, class Store>
__global__ void __launch_bounds__(block_threads)
    reduce_ranges(In in, Ranges ranges, Operation operation, Type initial, bool has_initial, Store store) {
    __shared__ typename block_reduce<Type>::TempStorage storage;
    Type total = reduce_tiles(storage, in, ranges.begin(blockIdx.x), ranges.end(blockIdx.x), reduced_tile<Type>, operation, initial, has_initial);
    if (threadIdx.x == 0) store(blockIdx.x, total);
}

template <class Type, class In, class Ranges, class Operation, class Store>
void reduce_each(workspace& work, In in, Ranges ranges, ptrdiff_t count, Operation operation, const Type& initial,
                 bool has_initial, Store store) {
    work.launch(reduce_ranges<Type, In, Ranges, Operation, Store>, count, in, ranges, operation, initial, has_initial, store);
}

// The block that finishes last adds up the others' totals, since a second launch would take as long as the first.
template <class Type, class In, class Operation, class Store>
__global__ void __launch_bounds__(block_threads)
    reduce_all(In in, ptrdiff_t count, Operation operation, Type* totals, Type initial, bool has_initial, Store store) {
    __shared__ typename block_reduce<Type>::TempStorage storage;
    __shared__ bool is_last;
    static unsigned finished_blocks;  // It is 0 between launches, of which the runtime's one queue runs one at a time.
    constexpr ptrdiff_t tile = reduced_tile<Type>;
    Type total = reduce_tiles(storage, in, blockIdx.x * tile, count, gridDim.x * tile, operation, initial, false);
    if (threadIdx.x == 0) {
        totals[blockIdx.x] = total;
        __threadfence();
        is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    total = reduce_tiles(storage, totals, 0, count > 0 ? gridDim.x : 0, tile, operation, initial, has_initial);
    if (threadIdx.x == 0) store(0, total);
}

template <class Type, class In, class Operation, class Store>
void reduce(workspace& work, In in, ptrdiff_t count, Operation operation, const Type& initial, bool has_initial, Store store) {
    constexpr ptrdiff_t most_blocks = 1024;
    const ptrdiff_t blocks = count > 0 ? blocks_for(count, 2 * reduced_tile<Type>) : 1;
    Type* totals = work.take<Type>(most_blocks);
    work.launch(reduce_all<Type, In, Operation, Store>, blocks < most_blocks ? blocks : most_blocks, in, count, operation, totals, initial, has_initial, store);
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
