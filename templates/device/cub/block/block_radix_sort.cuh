// A radix sort is a stable sort by some of the keys' bits, so merging gives the same order.
#pragma once
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>

#include <utility>

namespace cub {

namespace detail {

// Bits that are in the keys' order as unsigned numbers. The two zeros of a float are equal.
template <class Key> __device__ auto ordered_bits(Key key) {
    using Wide = std::conditional_t<sizeof(Key) == 8, unsigned long long, unsigned>;
    using Exact = std::conditional_t<sizeof(Key) == 2, unsigned short, Wide>;
    constexpr Wide sign = (Wide)1 << (8 * sizeof(Key) - 1), all = sign | (sign - 1);
    if constexpr (std::is_integral_v<Key>) {
        return std::is_signed_v<Key> ? ((Wide)key ^ sign) & all : (Wide)key;
    } else {
        Exact bits;
        memcpy(&bits, &key, sizeof(Key));
        return (Wide)(bits > sign ? bits ^ all : bits | sign);
    }
}

template <class Key, bool Descending> struct radix_order {
    decltype(ordered_bits(Key())) mask;

    __device__ radix_order(int first_bit, int end_bit) : mask(0) {
        if (first_bit < end_bit) mask = (decltype(mask))(~0ull >> (64 - (end_bit - first_bit)) << first_bit);
    }
    __device__ bool operator()(Key a, Key b) const {
        auto first = ordered_bits(a) & mask, second = ordered_bits(b) & mask;
        return Descending ? second < first : first < second;
    }
};

// A decomposer gives a tuple of a key's numbers, whose last has the lowest bits.
template <class Key, class Decomposer> struct decomposed_order {
    Decomposer decompose;
    bool descending;
    int first_bit, end_bit;

    template <int Count, class Parts> __device__ bool precedes(const Parts& a, const Parts& b, int lowest, bool on_tie) const {
        using std::get;
        using Part = std::decay_t<decltype(get<Count - 1>(a))>;
        constexpr int bits = 8 * sizeof(Part);
        const radix_order<Part, false> less(max(first_bit - lowest, 0), min(end_bit - lowest, bits));
        const bool is_less = less(get<Count - 1>(a), get<Count - 1>(b)) || (on_tie && !less(get<Count - 1>(b), get<Count - 1>(a)));
        if constexpr (Count == 1) return is_less;
        else return precedes<Count - 1>(a, b, lowest + bits, is_less);
    }
    __device__ bool operator()(Key a, Key b) const {
        Decomposer parts_of = decompose;
        return precedes<std::tuple_size<decltype(parts_of(a))>::value>(parts_of(descending ? b : a), parts_of(descending ? a : b), 0, false);
    }
};

template <class Key, bool Descending> __device__ radix_order<Key, Descending> order_of(int first_bit = 0, int end_bit = 8 * sizeof(Key)) {
    return {first_bit, end_bit};
}

template <class Key, bool Descending, class Decomposer, class = std::enable_if_t<std::is_class_v<Decomposer>>>
__device__ decomposed_order<Key, Decomposer> order_of(Decomposer decompose, int first_bit = 0, int end_bit = 8 * sizeof(Key)) {
    return {decompose, Descending, first_bit, end_bit};
}

}

template <class Key, int Width, int Items, class Value = NullType, int RadixBits = 4, bool Memoize = true,
          BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS, int BankSize = 0, int Height = 1, int Depth = 1,
          int Architecture = 0>
class BlockRadixSort {
    using Merger = BlockMergeSort<Key, Width, Items, Value, Height, Depth>;
    Merger merger;

    template <bool Descending, bool ToStriped, class... Bits> __device__ void sort_bits(Key (&keys)[Items], Value (&values)[Items], Bits... bits) {
        merger.sort_tile(keys, values, detail::order_of<Key, Descending>(bits...), Width * Height * Depth * Items);
        if constexpr (ToStriped) merger.to_striped(keys, values);
    }
    template <bool Descending, bool ToStriped, class... Bits, class = std::enable_if_t<!(std::is_pointer_v<Bits> || ...)>>
    __device__ void sort_bits(Key (&keys)[Items], Bits... bits) {
        Value none[Items];
        sort_bits<Descending, ToStriped>(keys, none, bits...);
    }

public:
    using TempStorage = typename Merger::TempStorage;

    __device__ BlockRadixSort() {}
    __device__ BlockRadixSort(TempStorage& storage) : merger(storage) {}

    // After the keys may come values, a decomposer, and the first and end bits.
    template <class... Rest> __device__ void Sort(Key (&keys)[Items], Rest&&... rest) { return sort_bits<false, false>(keys, rest...); }
    template <class... Rest> __device__ void SortDescending(Key (&keys)[Items], Rest&&... rest) { return sort_bits<true, false>(keys, rest...); }
    template <class... Rest> __device__ void SortBlockedToStriped(Key (&keys)[Items], Rest&&... rest) { return sort_bits<false, true>(keys, rest...); }
    template <class... Rest> __device__ void SortDescendingBlockedToStriped(Key (&keys)[Items], Rest&&... rest) { return sort_bits<true, true>(keys, rest...); }
};

template <class Key> struct BFEDigitExtractor {
    unsigned first_bit, bits;

    __device__ explicit BFEDigitExtractor(unsigned first_bit = 0, unsigned bits = 0) : first_bit(first_bit), bits(bits) {}
    template <class Bits> __device__ unsigned Digit(Bits key) const { return (unsigned)(key >> first_bit) & ((1u << bits) - 1); }
};

template <class Key> using ShiftDigitExtractor = BFEDigitExtractor<Key>;

// A key's rank is the number of keys with a lower digit, and of earlier keys with the same one.
template <int Width, int RadixBits, bool Descending, bool Memoize = true, BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS,
          int BankSize = 0, int Height = 1, int Depth = 1>
class BlockRadixRank {
    using Block = detail::block_group<Width, Height, Depth>;
    using Scan = BlockScan<int, Width, Algorithm, Height, Depth>;
    static constexpr int digits = 1 << RadixBits;

public:
    static constexpr int BINS_TRACKED_PER_THREAD = (digits + Block::threads - 1) / Block::threads;
    struct TempStorage {
        typename Scan::TempStorage scan;
        unsigned short counts[digits * Block::threads];
    };

    __device__ BlockRadixRank() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockRadixRank(TempStorage& storage) : storage(storage) {}

    template <class Bits, int Items, class Extractor> __device__ void RankKeys(Bits (&keys)[Items], int (&ranks)[Items], Extractor extractor) {
        int rank = Block::rank(), slots[Items], total = 0;
        for (int digit = 0; digit < digits; ++digit) storage.counts[digit * Block::threads + rank] = 0;
        for (int i = 0; i < Items; ++i) {
            slots[i] = (extractor.Digit(keys[i]) ^ (Descending ? digits - 1 : 0)) * Block::threads + rank;
            ranks[i] = storage.counts[slots[i]]++;
        }
        __syncthreads();
        for (int i = 0; i < digits; ++i) total += storage.counts[rank * digits + i];
        Scan(storage.scan).ExclusiveSum(total, total);
        for (int i = 0; i < digits; ++i) {
            int count = storage.counts[rank * digits + i];
            storage.counts[rank * digits + i] = total;
            total += count;
        }
        __syncthreads();
        for (int i = 0; i < Items; ++i) ranks[i] += storage.counts[slots[i]];
    }
    template <class Bits, int Items, class Extractor>
    __device__ void RankKeys(Bits (&keys)[Items], int (&ranks)[Items], Extractor extractor, int (&starts)[BINS_TRACKED_PER_THREAD]) {
        RankKeys(keys, ranks, extractor);
        for (int i = 0, digit = Block::rank() * BINS_TRACKED_PER_THREAD; i < BINS_TRACKED_PER_THREAD && digit < digits; ++i, ++digit)
            starts[i] = storage.counts[(digit ^ (Descending ? digits - 1 : 0)) * Block::threads];
    }

private:
    TempStorage& storage;
};

// It takes the keys in a warp-striped arrangement.
template <int Width, int RadixBits, bool Descending, BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS, int Height = 1, int Depth = 1>
class BlockRadixRankMatch {
    using Block = detail::block_group<Width, Height, Depth>;
    using Scan = BlockScan<int, Width, Algorithm, Height, Depth>;
    static constexpr int digits = 1 << RadixBits, warps = (Block::threads + 31) / 32, share = (digits * warps + Block::threads - 1) / Block::threads;

public:
    static constexpr int BINS_TRACKED_PER_THREAD = (digits + Block::threads - 1) / Block::threads;
    struct TempStorage {
        typename Scan::TempStorage scan;
        int counts[share * Block::threads];
    };

    __device__ BlockRadixRankMatch(TempStorage& storage) : storage(storage) {}

    template <class Bits, int Items, class Extractor> __device__ void RankKeys(Bits (&keys)[Items], int (&ranks)[Items], Extractor extractor) {
        int rank = Block::rank(), slots[Items], own[share];
        for (int i = 0; i < share; ++i) storage.counts[rank * share + i] = 0;
        __syncthreads();
        for (int i = 0; i < Items; ++i) {
            slots[i] = (extractor.Digit(keys[i]) ^ (Descending ? digits - 1 : 0)) * warps + rank / 32;
            const unsigned alike = __match_any_sync(0xffffffffu, slots[i]);
            ranks[i] = storage.counts[slots[i]] + __popc(alike & LaneMaskLt());
            __syncwarp();
            if (alike >> LaneId() == 1) storage.counts[slots[i]] = ranks[i] + 1;
            __syncwarp();
        }
        __syncthreads();
        for (int i = 0; i < share; ++i) own[i] = storage.counts[rank * share + i];
        Scan(storage.scan).ExclusiveSum(own, own);
        for (int i = 0; i < share; ++i) storage.counts[rank * share + i] = own[i];
        __syncthreads();
        for (int i = 0; i < Items; ++i) ranks[i] += storage.counts[slots[i]];
    }
    template <class Bits, int Items, class Extractor>
    __device__ void RankKeys(Bits (&keys)[Items], int (&ranks)[Items], Extractor extractor, int (&starts)[BINS_TRACKED_PER_THREAD]) {
        RankKeys(keys, ranks, extractor);
        for (int i = 0, digit = Block::rank() * BINS_TRACKED_PER_THREAD; i < BINS_TRACKED_PER_THREAD && digit < digits; ++i, ++digit)
            starts[i] = storage.counts[(digit ^ (Descending ? digits - 1 : 0)) * warps];
    }

private:
    TempStorage& storage;
};

}
