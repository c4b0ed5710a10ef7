// A stable sort of a tile: each thread sorts its own items, and then runs are merged in pairs.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

namespace detail {

template <class Type> __device__ void exchange_two(Type& a, Type& b) {
    Type first = a;
    a = b;
    b = first;
}

template <class Key, class Value, int Items, class Less> __device__ void sort_own(Key (&keys)[Items], Value (&values)[Items], Less less, int valid) {
#pragma unroll
    for (int pass = 0; pass < Items; ++pass) {
#pragma unroll
        for (int i = pass % 2 + 1; i < Items; i += 2) {
            if (i < valid && less(keys[i], keys[i - 1])) {
                detail::exchange_two(keys[i], keys[i - 1]);
                if constexpr (!std::is_same_v<Value, NullType>) detail::exchange_two(values[i], values[i - 1]);
            }
        }
    }
}

}

// How many of the first `taken` items of two merged runs come from the left one. Ties go to the left.
template <class Left, class Right, class Index, class Less>
__device__ Index MergePath(Left left, Right right, Index left_count, Index right_count, Index taken, Less less) {
    Index low = taken > right_count ? taken - right_count : 0, high = taken < left_count ? taken : left_count;
    while (low < high) {
        const Index half = MidPoint(low, high);
        const auto from_left = detail::unstored(left[half]);
        const auto from_right = detail::unstored(right[taken - 1 - half]);
        if (less(from_right, from_left)) high = half;
        else low = half + 1;
    }
    return low;
}

// The first items of two merged runs of `keys`, and where they were. Past the runs' ends it leaves both as they are.
template <class Keys, class Key, int Items, class Less>
__device__ void SerialMerge(Keys keys, int left, int right, int left_count, int right_count, Key (&merged)[Items], int (&sources)[Items], Less less) {
    const int left_end = left + left_count, right_end = right + right_count;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        if (left < left_end || right < right_end) {
            const Key from_left = keys[left < left_end ? left : right], from_right = keys[right < right_end ? right : left];
            const bool takes_right = right < right_end && (left >= left_end || less(from_right, from_left));
            merged[i] = takes_right ? from_right : from_left;
            sources[i] = takes_right ? right++ : left++;
        }
    }
}

namespace detail {

template <class Key, class Group, int Items, class Value> class merge_sort {
    static constexpr int count = Group::threads * Items;
    static constexpr bool has_values = !std::is_same_v<Value, NullType>;

    template <class Type, class Slot> __device__ static void publish(const Type (&items)[Items], Slot* tile) {
        Group::sync();
#pragma unroll
        for (int i = 0; i < Items; ++i) tile[Group::rank() * Items + i] = items[i];
        Group::sync();
    }

public:
    union TempStorage {
        stored<Key> keys[count];
        stored<Value> values[has_values ? count : 1];
    };

    __device__ merge_sort() : storage(own_storage<TempStorage>()) {}
    __device__ merge_sort(TempStorage& storage) : storage(storage) {}

    // Items from `valid` on stay where they are.
    template <class Less> __device__ void sort_tile(Key (&keys)[Items], Value (&values)[Items], Less less, int valid) {
        int first = Group::rank() * Items;
        detail::sort_own(keys, values, less, valid - first);
        for (int run = Items; run < count; run *= 2) {
            publish(keys, storage.keys);
            int start = first - first % (2 * run), middle = min(start + run, valid), end = min(start + 2 * run, valid);
            int sources[Items];
#pragma unroll
            for (int i = 0; i < Items; ++i) sources[i] = first + i;
            if (first < valid) {
                const int left = start + MergePath(&storage.keys[start], &storage.keys[0] + middle, middle - start, end - middle, first - start, less);
                const int right = middle + first - left;
                SerialMerge(&storage.keys[0], left, right, middle - left, end - right, keys, sources, less);
            }
            if constexpr (has_values) {
                publish(values, storage.values);
#pragma unroll
                for (int i = 0; i < Items; ++i) values[i] = storage.values[sources[i]];
            }
        }
    }
    __device__ unsigned get_linear_tid() const { return Group::rank(); }
    __device__ unsigned get_member_mask() const { return Group::mask(); }
    __device__ void to_striped(Key (&keys)[Items], Value (&values)[Items]) {
        publish(keys, storage.keys);
#pragma unroll
        for (int i = 0; i < Items; ++i) keys[i] = storage.keys[i * Group::threads + Group::rank()];
        if constexpr (has_values) {
            publish(values, storage.values);
#pragma unroll
            for (int i = 0; i < Items; ++i) values[i] = storage.values[i * Group::threads + Group::rank()];
        }
    }
    template <class Less> __device__ void Sort(Key (&keys)[Items], Value (&values)[Items], Less less) {
        sort_tile(keys, values, less, count);
    }
    template <class Less> __device__ void Sort(Key (&keys)[Items], Value (&values)[Items], Less less, int valid, Key) {
        sort_tile(keys, values, less, min(valid, (int)count));
    }
    template <class Less> __device__ void Sort(Key (&keys)[Items], Less less) {
        Value none[Items];
        sort_tile(keys, none, less, count);
    }
    template <class Less> __device__ void Sort(Key (&keys)[Items], Less less, int valid, Key) {
        Value none[Items];
        sort_tile(keys, none, less, min(valid, (int)count));
    }
    template <class... Arguments> __device__ void StableSort(Arguments&&... arguments) { Sort(arguments...); }

private:
    TempStorage& storage;
};

}

template <class Key, int Width, int Items, class Value = NullType, int Height = 1, int Depth = 1>
using BlockMergeSort = detail::merge_sort<Key, detail::block_group<Width, Height, Depth>, Items, Value>;

template <class Key, int Items, int Threads = 32, class Value = NullType, int Architecture = 0>
using WarpMergeSort = detail::merge_sort<Key, detail::warp_group<Threads>, Items, Value>;

template <class Key, class Value, int Items, class Less> __device__ void StableOddEvenSort(Key (&keys)[Items], Value (&values)[Items], Less less) {
    detail::sort_own(keys, values, less, Items);
}

}
