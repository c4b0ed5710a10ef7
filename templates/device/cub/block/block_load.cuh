// Reading a tile. Items from `valid` on are left as they are, or get `fallback`.
#pragma once
#include <cub/block/block_exchange.cuh>

namespace cub {

namespace detail {

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void load(int thread, Iterator from, Type (&items)[Items]) {
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = from[place<Arrangement, Threads, Items>(thread, i)];
}

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void load(int thread, Iterator from, Type (&items)[Items], int valid) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        int index = place<Arrangement, Threads, Items>(thread, i);
        if (index < valid) items[i] = from[index];
    }
}

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items, class Fallback>
__device__ void load(int thread, Iterator from, Type (&items)[Items], int valid, Fallback fallback) {
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = fallback;
    load<Arrangement, Threads>(thread, from, items, valid);
}

template <class Type, class Group, int Items, arrangement Arrangement> struct direct_loader {
    struct TempStorage {};

    __device__ direct_loader() {}
    __device__ direct_loader(TempStorage&) {}

    template <class Iterator, class... Limits> __device__ void Load(Iterator from, Type (&items)[Items], Limits... limits) {
        load<Arrangement, Group::threads>(Group::rank(), from, items, limits...);
    }
};

// Neighbouring threads read neighbouring items, and then exchange them.
template <class Type, class Group, int Items> struct transposing_loader {
    using TempStorage = typename exchange<Type, Group, Items>::TempStorage;
    exchange<Type, Group, Items> transposer;

    __device__ transposing_loader() {}
    __device__ transposing_loader(TempStorage& storage) : transposer(storage) {}

    template <class Iterator, class... Limits> __device__ void Load(Iterator from, Type (&items)[Items], Limits... limits) {
        load<striped, Group::threads>(Group::rank(), from, items, limits...);
        transposer.StripedToBlocked(items, items);
    }
};

template <class Type, class Group, int Items, bool IsStriped, bool Transposes>
using loader = std::conditional_t<Transposes, transposing_loader<Type, Group, Items>,
                                  direct_loader<Type, Group, Items, (IsStriped ? striped : blocked)>>;

}

template <class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectBlocked(int thread, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load<detail::blocked, 0>(thread, from, items, limits...);
}

template <class Type, int Items> __device__ void LoadDirectBlockedVectorized(int thread, const Type* from, Type (&items)[Items]) {
    detail::load<detail::blocked, 0>(thread, from, items);
}

template <int Threads, class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectStriped(int thread, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load<detail::striped, Threads>(thread, from, items, limits...);
}

template <class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectWarpStriped(int thread, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load<detail::warp_striped, 32>(thread, from, items, limits...);
}

enum BlockLoadAlgorithm {
    BLOCK_LOAD_DIRECT,
    BLOCK_LOAD_STRIPED,
    BLOCK_LOAD_VECTORIZE,
    BLOCK_LOAD_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};

enum WarpLoadAlgorithm { WARP_LOAD_DIRECT, WARP_LOAD_STRIPED, WARP_LOAD_VECTORIZE, WARP_LOAD_TRANSPOSE };

template <class Type, int Width, int Items, BlockLoadAlgorithm Algorithm = BLOCK_LOAD_DIRECT, int Height = 1, int Depth = 1,
          int Architecture = 0>
using BlockLoad = detail::loader<Type, detail::block_group<Width, Height, Depth>, Items, Algorithm == BLOCK_LOAD_STRIPED,
                                 (Algorithm >= BLOCK_LOAD_TRANSPOSE)>;

template <class Type, int Items, WarpLoadAlgorithm Algorithm = WARP_LOAD_DIRECT, int Threads = 32, int Architecture = 0>
using WarpLoad = detail::loader<Type, detail::warp_group<Threads>, Items, Algorithm == WARP_LOAD_STRIPED,
                                Algorithm == WARP_LOAD_TRANSPOSE>;

}
