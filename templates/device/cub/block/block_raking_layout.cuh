// Shared memory in which each thread of a block leaves one value, and the threads of one warp each take a run of them.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

template <class Type, int Threads> struct BlockRakingLayout {
    static constexpr int SHARED_ELEMENTS = Threads;
    static constexpr int SEGMENT_LENGTH = (Threads + 31) / 32;
    static constexpr int RAKING_THREADS = (Threads + SEGMENT_LENGTH - 1) / SEGMENT_LENGTH;
    static constexpr bool UNGUARDED = Threads % RAKING_THREADS == 0;
    static constexpr bool HAS_CONFLICTS = 32 % SEGMENT_LENGTH == 0;
    // An odd distance between runs puts them in different banks.
    static constexpr int STRIDE = SEGMENT_LENGTH | 1, GRID_ELEMENTS = RAKING_THREADS * STRIDE;

    struct TempStorage {
        detail::stored<Type> values[GRID_ELEMENTS];
    };

    static __device__ Type* PlacementPtr(TempStorage& storage, unsigned thread) {
        return RakingPtr(storage, thread / SEGMENT_LENGTH) + thread % SEGMENT_LENGTH;
    }
    static __device__ Type* RakingPtr(TempStorage& storage, unsigned thread) { return (Type*)storage.values + thread * STRIDE; }
};

}
