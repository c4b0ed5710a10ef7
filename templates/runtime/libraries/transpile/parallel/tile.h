#pragma once
#include <transpile/parallel/launching.h>

namespace transpile::parallel {

// A block's part of the input passes through here, so that memory is read in stripes and each thread gets a run.
// An odd number of items keeps the threads' runs in different banks.
template <class Type, int Items = sizeof(Type) <= 4 ? 15 : sizeof(Type) <= 8 ? 7 : sizeof(Type) <= 16 ? 3 : 1> struct tile {
    static constexpr int items = Items, size = items * block_threads;
    cub::detail::stored<Type> slots[items > 1 ? size : 1];

    // The last value is repeated to fill a short tile.
    template <class In> __device__ void load(In& in, ptrdiff_t first, int valid, Type (&own)[items]) {
        if constexpr (items == 1) {
            own[0] = (Type)in[first + min((int)threadIdx.x, valid - 1)];
        } else {
#pragma unroll
            for (int i = 0; i < items; ++i) own[i] = (Type)in[first + min(i * block_threads + (int)threadIdx.x, valid - 1)];
#pragma unroll
            for (int i = 0; i < items; ++i) slots[i * block_threads + threadIdx.x] = own[i];
            __syncthreads();
#pragma unroll
            for (int i = 0; i < items; ++i) own[i] = slots[threadIdx.x * items + i];
        }
    }
    template <class Store> __device__ void store(Store& store, ptrdiff_t first, int valid, Type (&own)[items]) {
        if constexpr (items == 1) {
            if ((int)threadIdx.x < valid) store(first + threadIdx.x, own[0]);
        } else {
#pragma unroll
            for (int i = 0; i < items; ++i) slots[threadIdx.x * items + i] = own[i];
            __syncthreads();
#pragma unroll 5
            for (int place = threadIdx.x; place < valid; place += block_threads) {
                Type value = slots[place];
                store(first + place, value);
            }
        }
    }
};

}
