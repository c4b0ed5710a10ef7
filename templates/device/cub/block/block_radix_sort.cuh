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

}
