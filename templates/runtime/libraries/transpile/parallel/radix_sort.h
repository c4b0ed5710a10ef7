// A stable sort of numbers, eight bits at a time. Each pass counts every tile's digits, scans the counts, and moves the keys.
#pragma once
#include <cub/block/block_radix_sort.cuh>
#include <transpile/parallel/scan.h>

namespace transpile::parallel {

constexpr int digits = 256;
static_assert(digits == block_threads, "each thread looks after one digit");

template <class Key> constexpr int keys_per_thread = sizeof(Key) <= 4 ? 16 : 8;

struct digit_place {
    int shift;
    unsigned mask, flipped;

    template <class Key> __device__ unsigned of(Key key) const {
        return ((unsigned)(cub::detail::ordered_bits(key) >> shift) ^ flipped) & mask;
    }
};

template <class Key>
__global__ void __launch_bounds__(block_threads) count_digits(const Key* keys, unsigned count, digit_place digit, unsigned* counts) {
    constexpr int items = keys_per_thread<Key>;
    __shared__ unsigned seen[digits];
    unsigned first = blockIdx.x * (items * block_threads), valid = count - first;
    Key own[items];
#pragma unroll
    for (int i = 0; i < items; ++i) own[i] = keys[first + min(i * block_threads + threadIdx.x, valid - 1)];
    seen[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; ++i)
        if (i * block_threads + threadIdx.x < valid) atomicAdd(&seen[digit.of(own[i])], 1u);
    __syncthreads();
    counts[threadIdx.x * gridDim.x + blockIdx.x] = seen[threadIdx.x];
}

// A tile is sorted by the digit in shared memory first, so that neighbouring threads write neighbouring keys.
template <class Key, class Value>
__global__ void __launch_bounds__(block_threads) move_by_digit(const Key* keys, const Value* values, unsigned count, digit_place digit,
                                                               const unsigned* starts, Key* keys_out, Value* values_out) {
    constexpr int items = keys_per_thread<Key>, size = items * block_threads, warps = block_threads / 32;
    using Scan = cub::BlockScan<unsigned, block_threads>;
    __shared__ typename Scan::TempStorage storage;
    __shared__ unsigned before[warps][digits], shifts[digits];
    __shared__ union {
        unsigned lanes[warps][digits];
        cub::detail::stored<Key> keys[size];
        unsigned sources[size];
    } staged;
    unsigned thread = threadIdx.x, warp = thread / 32, lane = thread % 32;
    unsigned first = blockIdx.x * size, valid = count - first, source = warp * (32 * items) + lane;
    unsigned start = starts[thread * gridDim.x + blockIdx.x], ranks[items];
    Key own[items];
#pragma unroll
    for (int i = 0; i < items; ++i) own[i] = keys[first + min(source + 32 * i, valid - 1)];
#pragma unroll
    for (int each = 0; each < warps; ++each) before[each][thread] = staged.lanes[each][thread] = 0;
    __syncthreads();

    // A key's rank among those of its warp with the same digit. What fills a short tile sorts last.
#pragma unroll
    for (int i = 0; i < items; ++i) {
        unsigned value = source + 32 * i < valid ? digit.of(own[i]) : digits - 1;
        atomicOr(&staged.lanes[warp][value], 1u << lane);
        __syncwarp();
        unsigned alike = staged.lanes[warp][value], lower = __popc(alike & ((1u << lane) - 1));
        ranks[i] = before[warp][value] + lower;
        __syncwarp();
        if (alike >> lane == 1) {
            before[warp][value] = ranks[i] + 1;
            staged.lanes[warp][value] = 0;
        }
        __syncwarp();
    }
    __syncthreads();

    unsigned in_warps[warps], in_tile = 0, place;
#pragma unroll
    for (int each = 0; each < warps; ++each) in_tile += in_warps[each] = before[each][thread];
    Scan(storage).ExclusiveSum(in_tile, place);
    shifts[thread] = start - place;
#pragma unroll
    for (int each = 0; each < warps; ++each) {
        before[each][thread] = place;
        place += in_warps[each];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; ++i) {
        ranks[i] += before[warp][source + 32 * i < valid ? digit.of(own[i]) : digits - 1];
        staged.keys[ranks[i]] = own[i];
    }
    __syncthreads();

    unsigned targets[items];
#pragma unroll
    for (int i = 0; i < items; ++i) {
        Key key = staged.keys[i * block_threads + thread];
        targets[i] = shifts[digit.of(key)] + i * block_threads + thread;
        if (i * block_threads + thread < valid) keys_out[targets[i]] = key;
    }
    if constexpr (!std::is_same_v<Value, cub::NullType>) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < items; ++i) staged.sources[ranks[i]] = source + 32 * i;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < items; ++i)
            if (i * block_threads + thread < valid) values_out[targets[i]] = values[first + staged.sources[i * block_threads + thread]];
    }
}

constexpr ptrdiff_t most_radix_keys = 0xffffffffll;

// The outputs may be the inputs. Keys alone have values of `NullType`.
template <class Key, class Value>
void radix_sort(workspace& work, const Key* keys, const Value* values, ptrdiff_t count, Key* keys_out, Value* values_out,
                bool descending, int first_bit = 0, int end_bit = 8 * sizeof(Key)) {
    constexpr bool has_values = !std::is_same_v<Value, cub::NullType>;
    ptrdiff_t tiles = blocks_for(count, keys_per_thread<Key> * block_threads);
    unsigned* counts = work.take<unsigned>(tiles * digits);
    Key* spare_keys = work.take<Key>(count);
    Value* spare_values = work.take<Value>(has_values ? count : 0);
    int passes = end_bit > first_bit ? blocks_for(end_bit - first_bit, 8) : 1;
    if (passes % 2 && (keys == keys_out || (has_values && values == values_out))) {
        parallel::copy(work, keys, count, spare_keys);
        parallel::copy(work, values, has_values ? count : 0, spare_values);
        keys = spare_keys;
        values = spare_values;
    }
    size_t taken = work.used;
    for (int shift = first_bit; passes > 0; shift += 8, --passes) {
        digit_place digit{shift < end_bit ? shift : 0, end_bit - shift < 8 ? (1u << (end_bit - shift)) - 1 : 255, descending ? ~0u : 0};
        Key* next_keys = passes % 2 ? keys_out : spare_keys;
        Value* next_values = passes % 2 ? values_out : spare_values;
        work.used = taken;
        work.launch(count_digits<Key>, tiles, keys, count, digit, counts);
        scan(work, counts, tiles * digits, cub::Sum(), exclusive, 0u, writing<unsigned*>{counts});
        work.launch(move_by_digit<Key, Value>, tiles, keys, values, count, digit, counts, next_keys, next_values);
        keys = next_keys;
        values = next_values;
    }
}

}
