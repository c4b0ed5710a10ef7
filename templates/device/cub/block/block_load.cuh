// Reading a tile. Items from `valid` on are left as they are, or get `fallback`.
#pragma once
#include <cub/block/block_exchange.cuh>

namespace cub {

namespace detail {

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void load_items(int rank, Iterator from, Type (&items)[Items]) {
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = from[place<Arrangement, Threads, Items>(rank, i)];
}

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void load_items(int rank, Iterator from, Type (&items)[Items], int valid) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        int index = place<Arrangement, Threads, Items>(rank, i);
        if (index < valid) items[i] = from[index];
    }
}

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items, class Fallback>
__device__ void load_items(int rank, Iterator from, Type (&items)[Items], int valid, Fallback fallback) {
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = fallback;
    load_items<Arrangement, Threads>(rank, from, items, valid);
}

template <class Iterator, class Type, int Items> __device__ void load_vectors(int rank, Iterator from, Type (&items)[Items]) {
    if constexpr (fits_vectors<Iterator, Type, Items>) {
        using Packed = packed_items<Type, Items>;
        if ((size_t)from % alignof(Packed) == 0) {
            const Packed packed = ((const Packed*)from)[rank];
#pragma unroll
            for (int i = 0; i < Items; ++i) items[i] = packed.at[i];
            return;
        }
    }
    load_items<blocked, 0>(rank, from, items);
}

template <class Type, class Group, int Items, int Algorithm> struct direct_loader {
    struct TempStorage {};

    __device__ direct_loader() {}
    __device__ direct_loader(TempStorage&) {}

    template <class Iterator, class... Limits> __device__ void Load(Iterator from, Type (&items)[Items], Limits... limits) {
        if constexpr (takes_vectors(Algorithm) && sizeof...(limits) == 0) detail::load_vectors(Group::rank(), from, items);
        else load_items<arrangement_of(Algorithm), Group::threads>(Group::rank(), from, items, limits...);
    }
};

// Neighbouring threads read neighbouring items, and then exchange them.
template <class Type, class Group, int Items, arrangement Arrangement> struct transposing_loader {
    using TempStorage = typename exchange<Type, Group, Items>::TempStorage;
    exchange<Type, Group, Items> transposer;

    __device__ transposing_loader() {}
    __device__ transposing_loader(TempStorage& storage) : transposer(storage) {}

    template <class Iterator, class... Limits> __device__ void Load(Iterator from, Type (&items)[Items], Limits... limits) {
        load_items<Arrangement, Group::threads>(Group::rank(), from, items, limits...);
        if constexpr (Arrangement == striped) transposer.StripedToBlocked(items, items);
        else transposer.WarpStripedToBlocked(items, items);
    }
};

template <class Type, class Group, int Items, int Algorithm>
using loader = std::conditional_t<transposes(Algorithm), transposing_loader<Type, Group, Items, arrangement_of(Algorithm)>,
                                  direct_loader<Type, Group, Items, Algorithm>>;

}

template <class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectBlocked(int rank, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load_items<detail::blocked, 0>(rank, from, items, limits...);
}

template <class Type, int Items> __device__ void LoadDirectBlockedVectorized(int rank, const Type* from, Type (&items)[Items]) {
    detail::load_vectors(rank, from, items);
}

template <int Threads, class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectStriped(int rank, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load_items<detail::striped, Threads>(rank, from, items, limits...);
}

template <class Iterator, class Type, int Items, class... Limits>
__device__ void LoadDirectWarpStriped(int rank, Iterator from, Type (&items)[Items], Limits... limits) {
    detail::load_items<detail::warp_striped, 32>(rank, from, items, limits...);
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
using BlockLoad = detail::loader<Type, detail::block_group<Width, Height, Depth>, Items, Algorithm>;

template <class Type, int Items, WarpLoadAlgorithm Algorithm = WARP_LOAD_DIRECT, int Threads = 32, int Architecture = 0>
using WarpLoad = detail::loader<Type, detail::warp_group<Threads>, Items, Algorithm>;

}
