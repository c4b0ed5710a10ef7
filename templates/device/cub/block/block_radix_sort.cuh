// A radix sort is a stable sort by some of the keys' bits, so merging gives the same order.
#pragma once
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>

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

}

template <class Key, int Width, int Items, class Value = NullType, int RadixBits = 4, bool Memoize = true,
          BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS, int BankSize = 0, int Height = 1, int Depth = 1,
          int Architecture = 0>
class BlockRadixSort {
    using Merger = BlockMergeSort<Key, Width, Items, Value, Height, Depth>;
    static constexpr int bits = 8 * sizeof(Key);
    Merger merger;

    template <bool Descending, bool ToStriped>
    __device__ void sort_bits(Key (&keys)[Items], Value (&values)[Items], int first_bit = 0, int end_bit = bits) {
        merger.sort_tile(keys, values, detail::radix_order<Key, Descending>(first_bit, end_bit), Width * Height * Depth * Items);
        if constexpr (ToStriped) merger.to_striped(keys, values);
    }
    template <bool Descending, bool ToStriped> __device__ void sort_bits(Key (&keys)[Items], int first_bit = 0, int end_bit = bits) {
        Value none[Items];
        sort_bits<Descending, ToStriped>(keys, none, first_bit, end_bit);
    }

public:
    using TempStorage = typename Merger::TempStorage;

    __device__ BlockRadixSort() {}
    __device__ BlockRadixSort(TempStorage& storage) : merger(storage) {}

    template <class... Bits> __device__ void Sort(Key (&keys)[Items], Value (&values)[Items], Bits... range) {
        sort_bits<false, false>(keys, values, range...);
    }
    __device__ void Sort(Key (&keys)[Items], int first_bit = 0, int end_bit = bits) {
        sort_bits<false, false>(keys, first_bit, end_bit);
    }
    template <class... Bits> __device__ void SortDescending(Key (&keys)[Items], Value (&values)[Items], Bits... range) {
        sort_bits<true, false>(keys, values, range...);
    }
    __device__ void SortDescending(Key (&keys)[Items], int first_bit = 0, int end_bit = bits) {
        sort_bits<true, false>(keys, first_bit, end_bit);
    }
    template <class... Bits> __device__ void SortBlockedToStriped(Key (&keys)[Items], Value (&values)[Items], Bits... range) {
        sort_bits<false, true>(keys, values, range...);
    }
    __device__ void SortBlockedToStriped(Key (&keys)[Items], int first_bit = 0, int end_bit = bits) {
        sort_bits<false, true>(keys, first_bit, end_bit);
    }
    template <class... Bits>
    __device__ void SortDescendingBlockedToStriped(Key (&keys)[Items], Value (&values)[Items], Bits... range) {
        sort_bits<true, true>(keys, values, range...);
    }
    __device__ void SortDescendingBlockedToStriped(Key (&keys)[Items], int first_bit = 0, int end_bit = bits) {
        sort_bits<true, true>(keys, first_bit, end_bit);
    }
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
        int thread = Block::rank(), slots[Items], total = 0;
        for (int digit = 0; digit < digits; ++digit) storage.counts[digit * Block::threads + thread] = 0;
        for (int i = 0; i < Items; ++i) {
            slots[i] = (extractor.Digit(keys[i]) ^ (Descending ? digits - 1 : 0)) * Block::threads + thread;
            ranks[i] = storage.counts[slots[i]]++;
        }
        __syncthreads();
        for (int i = 0; i < digits; ++i) total += storage.counts[thread * digits + i];
        Scan(storage.scan).ExclusiveSum(total, total);
        for (int i = 0; i < digits; ++i) {
            int count = storage.counts[thread * digits + i];
            storage.counts[thread * digits + i] = total;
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

}
