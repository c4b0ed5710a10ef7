// Writing a tile, or its items below `valid`.
#pragma once
#include <cub/block/block_exchange.cuh>

namespace cub {

namespace detail {

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void store_items(int rank, Iterator to, Type (&items)[Items]) {
#pragma unroll
    for (int i = 0; i < Items; ++i) to[place<Arrangement, Threads, Items>(rank, i)] = items[i];
}

template <arrangement Arrangement, int Threads, class Iterator, class Type, int Items>
__device__ void store_items(int rank, Iterator to, Type (&items)[Items], int valid) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        int index = place<Arrangement, Threads, Items>(rank, i);
        if (index < valid) to[index] = items[i];
    }
}

template <class Iterator, class Type, int Items> __device__ void store_vectors(int rank, Iterator to, Type (&items)[Items]) {
    if constexpr (fits_vectors<Iterator, Type, Items>) {
        using Packed = packed_items<Type, Items>;
        if ((size_t)to % alignof(Packed) == 0) {
            Packed packed;
#pragma unroll
            for (int i = 0; i < Items; ++i) packed.at[i] = items[i];
            ((Packed*)to)[rank] = packed;
            return;
        }
    }
    store_items<blocked, 0>(rank, to, items);
}

template <class Type, class Group, int Items, int Algorithm> struct direct_storer {
    struct TempStorage {};

    __device__ direct_storer() {}
    __device__ direct_storer(TempStorage&) {}

    template <class Iterator, class... Limit> __device__ void Store(Iterator to, Type (&items)[Items], Limit... valid) {
        if constexpr (takes_vectors(Algorithm) && sizeof...(valid) == 0) detail::store_vectors(Group::rank(), to, items);
        else store_items<arrangement_of(Algorithm), Group::threads>(Group::rank(), to, items, valid...);
    }
};

// The items are exchanged in place, so that neighbouring threads write neighbouring ones.
template <class Type, class Group, int Items, arrangement Arrangement> struct transposing_storer {
    using TempStorage = typename exchange<Type, Group, Items>::TempStorage;
    exchange<Type, Group, Items> transposer;

    __device__ transposing_storer() {}
    __device__ transposing_storer(TempStorage& storage) : transposer(storage) {}

    template <class Iterator, class... Limit> __device__ void Store(Iterator to, Type (&items)[Items], Limit... valid) {
        if constexpr (Arrangement == striped) transposer.BlockedToStriped(items, items);
        else transposer.BlockedToWarpStriped(items, items);
        store_items<Arrangement, Group::threads>(Group::rank(), to, items, valid...);
    }
};

template <class Type, class Group, int Items, int Algorithm>
using storer = std::conditional_t<transposes(Algorithm), transposing_storer<Type, Group, Items, arrangement_of(Algorithm)>,
                                  direct_storer<Type, Group, Items, Algorithm>>;

}

template <class Iterator, class Type, int Items, class... Limit>
__device__ void StoreDirectBlocked(int rank, Iterator to, Type (&items)[Items], Limit... valid) {
    detail::store_items<detail::blocked, 0>(rank, to, items, valid...);
}

template <class Type, int Items> __device__ void StoreDirectBlockedVectorized(int rank, Type* to, Type (&items)[Items]) {
    detail::store_vectors(rank, to, items);
}

template <int Threads, class Iterator, class Type, int Items, class... Limit>
__device__ void StoreDirectStriped(int rank, Iterator to, Type (&items)[Items], Limit... valid) {
    detail::store_items<detail::striped, Threads>(rank, to, items, valid...);
}

template <class Iterator, class Type, int Items, class... Limit>
__device__ void StoreDirectWarpStriped(int rank, Iterator to, Type (&items)[Items], Limit... valid) {
    detail::store_items<detail::warp_striped, 32>(rank, to, items, valid...);
}

enum BlockStoreAlgorithm {
    BLOCK_STORE_DIRECT,
    BLOCK_STORE_STRIPED,
    BLOCK_STORE_VECTORIZE,
    BLOCK_STORE_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};

enum WarpStoreAlgorithm { WARP_STORE_DIRECT, WARP_STORE_STRIPED, WARP_STORE_VECTORIZE, WARP_STORE_TRANSPOSE };

template <class Type, int Width, int Items, BlockStoreAlgorithm Algorithm = BLOCK_STORE_DIRECT, int Height = 1,
          int Depth = 1, int Architecture = 0>
using BlockStore = detail::storer<Type, detail::block_group<Width, Height, Depth>, Items, Algorithm>;

template <class Type, int Items, WarpStoreAlgorithm Algorithm = WARP_STORE_DIRECT, int Threads = 32, int Architecture = 0>
using WarpStore = detail::storer<Type, detail::warp_group<Threads>, Items, Algorithm>;

}
