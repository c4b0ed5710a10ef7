// Moving items between threads, through shared memory.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

namespace detail {

// Where in a tile a thread's items lie: side by side, or a whole group or warp apart.
enum arrangement { blocked, striped, warp_striped };

// CUB lists the algorithms of each load and store in this order: direct, striped, vectorised, transposed, transposed by warps.
constexpr bool takes_vectors(int algorithm) { return algorithm == 2; }
constexpr bool transposes(int algorithm) { return algorithm > 2; }
constexpr arrangement arrangement_of(int algorithm) { return algorithm > 3 ? warp_striped : algorithm % 2 ? striped : blocked; }

// A thread's items, with the alignment that lets them move in vectors.
template <class Type, int Items> struct alignas(Items * sizeof(Type) % 16 == 0 ? 16 : 8) packed_items {
    Type at[Items];
};

template <class Iterator, class Type, int Items>
constexpr bool fits_vectors = std::is_convertible_v<Iterator, const Type*> && std::is_arithmetic_v<Type> && Items * sizeof(Type) % 8 == 0;

template <arrangement Arrangement, int Threads, int Items> __device__ int place(int rank, int item) {
    if constexpr (Arrangement == blocked) return rank * Items + item;
    else if constexpr (Arrangement == striped) return item * Threads + rank;
    else return (rank & ~31) * Items + item * (Threads < 32 ? Threads : 32) + (rank & 31);
}

template <class Type, class Group, int Items> class exchange {
    // A gap after every 32 items keeps blocked accesses in different banks.
    static constexpr bool is_padded = Items > 4 && (Items & (Items - 1)) == 0;
    static constexpr int count = Group::threads * Items;

    __device__ static int padded(int index) { return is_padded ? index + (index >> 5) : index; }
    template <arrangement To, class Result> __device__ void take(Result (&results)[Items]) {
#pragma unroll
        for (int i = 0; i < Items; ++i) results[i] = (Type)storage.tile[padded(place<To, Group::threads, Items>(Group::rank(), i))];
    }
    template <arrangement From, arrangement To, class Result>
    __device__ void rearrange(const Type (&items)[Items], Result (&results)[Items]) {
#pragma unroll
        for (int i = 0; i < Items; ++i) storage.tile[padded(place<From, Group::threads, Items>(Group::rank(), i))] = items[i];
        if constexpr (From == warp_striped || To == warp_striped) __syncwarp();
        else Group::sync();
        take<To>(results);
    }
    template <arrangement To, class Result, class Rank>
    __device__ void scatter(const Type (&items)[Items], Result (&results)[Items], Rank (&ranks)[Items]) {
#pragma unroll
        for (int i = 0; i < Items; ++i)
            if ((int)ranks[i] >= 0) storage.tile[padded(ranks[i])] = items[i];
        Group::sync();
        take<To>(results);
    }

public:
    // Aligned, so that a thread's items can move as one vector.
    struct alignas(Type) alignas(16) TempStorage {
        stored<Type> tile[is_padded ? count + count / 32 : count];
    };

    __device__ exchange() : storage(own_storage<TempStorage>()) {}
    __device__ exchange(TempStorage& storage) : storage(storage) {}

    template <class Result> __device__ void StripedToBlocked(const Type (&items)[Items], Result (&results)[Items]) {
        rearrange<striped, blocked>(items, results);
    }
    __device__ void StripedToBlocked(Type (&items)[Items]) { StripedToBlocked(items, items); }
    template <class Result> __device__ void BlockedToStriped(const Type (&items)[Items], Result (&results)[Items]) {
        rearrange<blocked, striped>(items, results);
    }
    __device__ void BlockedToStriped(Type (&items)[Items]) { BlockedToStriped(items, items); }
    template <class Result> __device__ void WarpStripedToBlocked(const Type (&items)[Items], Result (&results)[Items]) {
        rearrange<warp_striped, blocked>(items, results);
    }
    __device__ void WarpStripedToBlocked(Type (&items)[Items]) { WarpStripedToBlocked(items, items); }
    template <class Result> __device__ void BlockedToWarpStriped(const Type (&items)[Items], Result (&results)[Items]) {
        rearrange<blocked, warp_striped>(items, results);
    }
    __device__ void BlockedToWarpStriped(Type (&items)[Items]) { BlockedToWarpStriped(items, items); }
    template <class Result, class Rank>
    __device__ void ScatterToBlocked(const Type (&items)[Items], Result (&results)[Items], Rank (&ranks)[Items]) {
        scatter<blocked>(items, results, ranks);
    }
    template <class Rank> __device__ void ScatterToBlocked(Type (&items)[Items], Rank (&ranks)[Items]) {
        scatter<blocked>(items, items, ranks);
    }
    template <class Result, class Rank>
    __device__ void ScatterToStriped(const Type (&items)[Items], Result (&results)[Items], Rank (&ranks)[Items]) {
        scatter<striped>(items, results, ranks);
    }
    template <class Rank> __device__ void ScatterToStriped(Type (&items)[Items], Rank (&ranks)[Items]) {
        scatter<striped>(items, items, ranks);
    }
    template <class Result, class Rank>
    __device__ void ScatterToStripedGuarded(const Type (&items)[Items], Result (&results)[Items], Rank (&ranks)[Items]) {
        scatter<striped>(items, results, ranks);
    }
    template <class Rank> __device__ void ScatterToStripedGuarded(Type (&items)[Items], Rank (&ranks)[Items]) {
        scatter<striped>(items, items, ranks);
    }
    template <class Result, class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(const Type (&items)[Items], Result (&results)[Items], Rank (&ranks)[Items],
                                            Flag (&is_valid)[Items]) {
        int chosen[Items];
#pragma unroll
        for (int i = 0; i < Items; ++i) chosen[i] = is_valid[i] ? (int)ranks[i] : -1;
        scatter<striped>(items, results, chosen);
    }
    template <class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(Type (&items)[Items], Rank (&ranks)[Items], Flag (&is_valid)[Items]) {
        ScatterToStripedFlagged(items, items, ranks, is_valid);
    }

private:
    TempStorage& storage;
};

}

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };

template <class Type, int Width, int Items, bool TimeSliced = false, int Height = 1, int Depth = 1, int Architecture = 0>
using BlockExchange = detail::exchange<Type, detail::block_group<Width, Height, Depth>, Items>;

template <class Type, int Items, int Threads = 32, WarpExchangeAlgorithm Algorithm = WARP_EXCHANGE_SMEM>
using WarpExchange = detail::exchange<Type, detail::warp_group<Threads>, Items>;

}
