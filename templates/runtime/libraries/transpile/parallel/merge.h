// Merging, and a stable sort by any comparison. Each thread finds where its few outputs start in the two inputs.
#pragma once
#include <cub/block/block_merge_sort.cuh>
#include <transpile/parallel/tile.h>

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

// The two neighbouring runs whose merge gives an output.
struct run_pair {
    ptrdiff_t start, middle, end;

    __device__ run_pair(ptrdiff_t output, ptrdiff_t run, ptrdiff_t count)
        : start(output - output % (2 * run)), middle(start + run < count ? start + run : count), end(middle + run < count ? middle + run : count) {}
};

// Merges neighbouring sorted runs in pairs. `part` is what one thread writes.
template <class Type, class Less> struct merging_runs {
    const Type* in;
    Type* out;
    ptrdiff_t count, run, part;
    Less less;

    __device__ void operator()(ptrdiff_t index) {
        auto [start, middle, end] = run_pair(index * part, run, count);
        merge_part(in + start, middle - start, in + middle, end - middle, index * part - start, out + start, less);
    }
};

// Small elements are sorted and merged a tile at a time, in shared memory.
template <class Type> constexpr bool fits_tiles = sizeof(Type) <= 32 && std::is_default_constructible_v<Type>;
template <class Type> using merge_tile = tile<Type, sizeof(Type) <= 8 ? 7 : sizeof(Type) <= 16 ? 5 : 3>;

template <class Type, class In, class Less>
__global__ void __launch_bounds__(block_threads) sort_tiles(In in, ptrdiff_t count, Less less, writing<Type*> store) {
    using Tile = merge_tile<Type>;
    using Sort = cub::BlockMergeSort<Type, block_threads, Tile::items>;
    __shared__ union {
        Tile staged;
        typename Sort::TempStorage sorting;
    } storage;
    ptrdiff_t first = (ptrdiff_t)blockIdx.x * Tile::size;
    int valid = count - first < Tile::size ? (int)(count - first) : Tile::size;
    Type own[Tile::items];
    storage.staged.load(in, first, valid, own);
    Sort(storage.sorting).Sort(own, less, valid, own[0]);
    __syncthreads();
    storage.staged.store(store, first, valid, own);
}

// How many of the outputs before each tile come from the left run.
template <class Type, class Less> struct splitting {
    const Type* in;
    ptrdiff_t count, run;
    Less less;
    ptrdiff_t* splits;

    __device__ void operator()(ptrdiff_t index) {
        ptrdiff_t first = index * merge_tile<Type>::size;
        run_pair runs(first, run, count);
        splits[index] = cub::MergePath(in + runs.start, in + runs.middle, runs.middle - runs.start, runs.end - runs.middle, first - runs.start, less);
    }
};

template <class Type, class Less>
__global__ void __launch_bounds__(block_threads)
    merge_tiles(const Type* in, ptrdiff_t count, ptrdiff_t run, const ptrdiff_t* splits, Less less, writing<Type*> store) {
    using Tile = merge_tile<Type>;
    __shared__ Tile staged;
    ptrdiff_t first = (ptrdiff_t)blockIdx.x * Tile::size, split = splits[blockIdx.x];
    run_pair runs(first, run, count);
    bool is_last = runs.end - first <= Tile::size;
    int valid = is_last ? (int)(runs.end - first) : Tile::size, middle = (is_last ? runs.middle - runs.start : splits[blockIdx.x + 1]) - split;
    const Type *lefts = in + runs.start + split, *rights = in + runs.middle + (first - runs.start - split);
#pragma unroll
    for (int i = 0; i < Tile::items; ++i) {
        int place = i * block_threads + threadIdx.x;
        if (place < valid) staged.slots[place] = *(place < middle ? lefts + place : rights + (place - middle));
    }
    __syncthreads();
    int taken = min((int)threadIdx.x * Tile::items, valid);
    int left = cub::MergePath(&staged.slots[0], &staged.slots[0] + middle, middle, valid - middle, taken, less), right = middle + taken - left;
    Type own[Tile::items], from_left = staged.slots[min(left, valid - 1)], from_right = staged.slots[min(right, valid - 1)];
#pragma unroll
    for (int i = 0; i < Tile::items; ++i) {
        bool takes_right = right < valid && (left >= middle || less(from_right, from_left));
        own[i] = takes_right ? from_right : from_left;
        if (takes_right) from_right = staged.slots[min(++right, valid - 1)];
        else from_left = staged.slots[min(++left, valid - 1)];
    }
    __syncthreads();
    staged.store(store, first, valid, own);
}

// Returns the sorted elements, which are in the workspace.
template <class In, class Less> const value_t<In>* merge_sorted(workspace& work, In in, ptrdiff_t count, Less less) {
    using Type = value_t<In>;
    Type *current = work.take<Type>(count), *spare = work.take<Type>(count);
    if constexpr (fits_tiles<Type>) {
        ptrdiff_t tiles = blocks_for(count, merge_tile<Type>::size), *splits = work.take<ptrdiff_t>(tiles);
        work.launch(sort_tiles<Type, In, Less>, tiles, in, count, less, writing<Type*>{current});
        for (ptrdiff_t run = merge_tile<Type>::size; run < count; run *= 2, std::swap(current, spare)) {
            for_each_index(work, tiles, splitting<Type, Less>{current, count, run, less, splits});
            work.launch(merge_tiles<Type, Less>, tiles, current, count, run, splits, less, writing<Type*>{spare});
        }
    } else {
        parallel::copy(work, in, count, current);
        for (ptrdiff_t run = 1; run < count; run *= 2, std::swap(current, spare)) {
            ptrdiff_t part = 2 * run < merged_per_thread ? 2 * run : merged_per_thread;
            for_each_index(work, blocks_for(count, part), merging_runs<Type, Less>{current, spare, count, run, part, less});
        }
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
