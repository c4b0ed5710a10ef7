// Both algorithms count with atomics.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <class Type, int Width, int Items, int Bins, BlockHistogramAlgorithm Algorithm = BLOCK_HISTO_SORT, int Height = 1,
          int Depth = 1, int Architecture = 0>
class BlockHistogram {
    using Block = detail::block_group<Width, Height, Depth>;

public:
    struct TempStorage {};

    __device__ BlockHistogram() {}
    __device__ BlockHistogram(TempStorage&) {}

    template <class Counter> __device__ void InitHistogram(Counter* counts) {
        for (int bin = Block::rank(); bin < Bins; bin += Block::threads) counts[bin] = 0;
    }
    template <class Counter> __device__ void Composite(Type (&items)[Items], Counter* counts) {
        if constexpr (Algorithm == BLOCK_HISTO_SORT) __syncthreads();
#pragma unroll
        for (int i = 0; i < Items; ++i) atomicAdd(counts + items[i], (Counter)1);
    }
    template <class Counter> __device__ void Histogram(Type (&items)[Items], Counter* counts) {
        InitHistogram(counts);
        if constexpr (Algorithm == BLOCK_HISTO_ATOMIC) __syncthreads();
        Composite(items, counts);
    }
};

}
