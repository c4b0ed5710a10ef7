#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>

constexpr int THREADS = 256, ITEMS = 4;

// Writes the sum of each tile of the input.
__global__ void cub_reduce(const float* __restrict__ in, float* __restrict__ sums)
{
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ Reduce::TempStorage storage;

    float items[ITEMS];
    cub::LoadDirectStriped<THREADS>(threadIdx.x, in + blockIdx.x * THREADS * ITEMS, items);
    const float sum = Reduce(storage).Sum(items);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
