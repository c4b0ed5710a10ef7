// Every algorithm adds as NVIDIA's default does: within each warp, and then the warps in order.
#pragma once
#include <cub/warp/warp_reduce.cuh>

namespace cub {

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

template <class Type, int Width, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Height = 1,
          int Depth = 1, int Architecture = 0>
class BlockReduce {
    using Block = detail::block_group<Width, Height, Depth>;
    static constexpr int warps = (Block::threads + 31) / 32;

    // The first thread gets the total of what the first lanes of `count` warps have.
    template <class Operation> __device__ Type combine_warps(Type value, Operation operation, int count) {
        const int rank = Block::rank();
        if (rank % 32 == 0) storage.partials[rank / 32] = value;
        __syncthreads();
        if (rank == 0) {
#pragma unroll
            for (int warp = 1; warp < warps; ++warp) {
                Type partial = storage.partials[warp];
                if (warp < count) value = operation(value, partial);
            }
        }
        return value;
    }

public:
    struct TempStorage {
        detail::stored<Type> partials[warps];
    };

    __device__ BlockReduce() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockReduce(TempStorage& storage) : storage(storage) {}

    template <class Operation> __device__ Type Reduce(Type value, Operation operation, int valid) {
        const int rank = Block::rank(), lane = rank % 32, in_warp = min(valid, (int)Block::threads) - (rank - lane);
        value = detail::warp_reduce<32, true>(value, operation, lane, min(in_warp, 32));
        return combine_warps(value, operation, DivideAndRoundUp(valid, 32));
    }
    template <class Operation> __device__ Type Reduce(Type value, Operation operation) {
        if constexpr (Block::threads % 32 != 0) return Reduce(value, operation, Block::threads);
        value = detail::whole_warp_reduce<32>(value, operation, Block::rank() % 32);
        return combine_warps(value, operation, warps);
    }
    template <int Items, class Operation> __device__ Type Reduce(const Type (&items)[Items], Operation operation) {
        return Reduce(ThreadReduce(items, operation), operation);
    }
    __device__ Type Sum(Type value) { return Reduce(value, cub::Sum()); }
    __device__ Type Sum(Type value, int valid) { return Reduce(value, cub::Sum(), valid); }
    template <int Items> __device__ Type Sum(const Type (&items)[Items]) { return Reduce(items, cub::Sum()); }

private:
    TempStorage& storage;
};

}
