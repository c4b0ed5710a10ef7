// Every algorithm adds as NVIDIA's default does: within each warp, and then the warps in order.
#pragma once
#include <cub/warp/warp_reduce.cuh>

namespace cub {

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

// Only the first thread gets the result.
template <class Type, int Width, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Height = 1,
          int Depth = 1, int Architecture = 0>
class BlockReduce {
    using Block = detail::block_group<Width, Height, Depth>;
    static constexpr int warps = (Block::threads + 31) / 32;

public:
    struct TempStorage {
        detail::stored<Type> partials[warps];
    };

    __device__ BlockReduce() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockReduce(TempStorage& storage) : storage(storage) {}

    template <class Operation> __device__ Type Reduce(Type value, Operation operation, int valid = Block::threads) {
        int thread = Block::rank(), lane = thread % 32;
        int in_warp = min(valid, (int)Block::threads) - (thread - lane);
        value = detail::warp_reduce<32, Block::threads % 32 != 0>(value, operation, lane, min(in_warp, 32));
        if (lane == 0) storage.partials[thread / 32] = value;
        __syncthreads();
        if (thread == 0) {
#pragma unroll
            for (int warp = 1; warp < warps; ++warp) {
                Type partial = storage.partials[warp];
                if (32 * warp < valid) value = operation(value, partial);
            }
        }
        return value;
    }
    template <int Items, class Operation> __device__ Type Reduce(const Type (&items)[Items], Operation operation) {
        return Reduce(ThreadReduce(items, operation), operation);
    }
    __device__ Type Sum(Type value, int valid = Block::threads) { return Reduce(value, cub::Sum(), valid); }
    template <int Items> __device__ Type Sum(const Type (&items)[Items]) { return Reduce(items, cub::Sum()); }

private:
    TempStorage& storage;
};

}
