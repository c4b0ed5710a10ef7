#include <cub/cub.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cuda/std/functional>
#include "probe.h"

#define THEN(items) __syncthreads(), rows.put_all(items)

template <cub::BlockLoadAlgorithm Load, cub::BlockStoreAlgorithm Store>
__device__ void put_moves(Rows<int>& rows, const int* n, int* stored) {
    using Loader = cub::BlockLoad<int, 64, 2, Load>;
    using Storer = cub::BlockStore<int, 64, 2, Store>;
    __shared__ union { typename Loader::TempStorage load; typename Storer::TempStorage store; } storage;
    int items[2];
    Loader(storage.load).Load(n, items), THEN(items);
    Storer(storage.store).Store(stored, items), __syncthreads();
    Loader(storage.load).Load(n + 4, items, 77, -1), THEN(items);
    Storer(storage.store).Store(stored + 128, items, 101), __syncthreads();
}

// launch: block 64
extern "C" __global__ void moves(const int* n, int* out, int* stored) {
    Rows<int> rows(out);
    put_moves<cub::BLOCK_LOAD_DIRECT, cub::BLOCK_STORE_STRIPED>(rows, n, stored);
    put_moves<cub::BLOCK_LOAD_STRIPED, cub::BLOCK_STORE_VECTORIZE>(rows, n, stored + 256);
    put_moves<cub::BLOCK_LOAD_TRANSPOSE, cub::BLOCK_STORE_WARP_TRANSPOSE>(rows, n, stored + 512);
    put_moves<cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::BLOCK_STORE_TRANSPOSE>(rows, n, stored + 768);
    int t = threadIdx.x, items[3];
    cub::LoadDirectBlocked(t, n, items), THEN(items), cub::StoreDirectStriped<64>(t, stored + 1024, items);
    cub::LoadDirectStriped<64>(t, n, items, 150, 0), THEN(items), cub::StoreDirectWarpStriped(t, stored + 1280, items, 170);
    cub::LoadDirectWarpStriped(t, n, items, 150), THEN(items), cub::StoreDirectBlocked(t, stored + 1536, items, 100);
    using Loader = cub::WarpLoad<int, 3, cub::WARP_LOAD_TRANSPOSE, 16>;
    using Storer = cub::WarpStore<int, 3, cub::WARP_STORE_STRIPED, 16>;
    __shared__ Loader::TempStorage load[4];
    __shared__ Storer::TempStorage store[4];
    Loader(load[t / 16]).Load(n + t / 16 * 48, items, 40, 9), THEN(items);
    Storer(store[t / 16]).Store(stored + 2048 + t / 16 * 48, items, 44);
    rows.put(cub::ThreadLoad<cub::LOAD_LDG>(n + t));
    cub::ThreadStore<cub::STORE_CG>(stored + 3000 + t, t);
}

// launch: block 64
extern "C" __global__ void exchanges(const int* n, int* out) {
    Rows<int> rows(out);
    using Exchange = cub::BlockExchange<int, 64, 3>;
    __shared__ Exchange::TempStorage storage;
    Exchange exchange(storage);
    int t = threadIdx.x, items[3], moved[3], ranks[3], valid[3];
    for (int i = 0; i < 3; ++i) items[i] = n[3 * t + i], ranks[i] = (3 * t + i) * 5 % 192, valid[i] = 1;
    exchange.StripedToBlocked(items, moved), THEN(moved);
    exchange.BlockedToStriped(items, moved), THEN(moved);
    exchange.WarpStripedToBlocked(items, moved), THEN(moved);
    exchange.BlockedToWarpStriped(items, moved), THEN(moved);
    exchange.ScatterToBlocked(items, moved, ranks), THEN(moved);
    exchange.ScatterToStriped(items, moved, ranks), THEN(moved);
    exchange.ScatterToStripedGuarded(items, moved, ranks), THEN(moved);
    exchange.ScatterToStripedFlagged(items, moved, ranks, valid), THEN(moved);
    exchange.BlockedToStriped(items), THEN(items);
    exchange.ScatterToBlocked(items, ranks), THEN(items);
    using InWarp = cub::WarpExchange<int, 3, 16>;
    __shared__ InWarp::TempStorage parts[4];
    InWarp(parts[t / 16]).BlockedToStriped(items, moved), THEN(moved);
    InWarp(parts[t / 16]).StripedToBlocked(items, moved), THEN(moved);
    for (int i = 0; i < 3; ++i) ranks[i] = (3 * t + i) * 5 % 48;
    InWarp(parts[t / 16]).ScatterToStriped(items, moved, ranks), THEN(moved);
}

struct Rises { __device__ bool operator()(int a, int b) const { return a < b; } };
struct RisesAt { __device__ bool operator()(int a, int b, int index) const { return a < b && index % 3; } };
struct Minus { __device__ int operator()(int a, int b) const { return a - 2 * b; } };

// launch: block 64
extern "C" __global__ void neighbours(const unsigned* n, int* out) {
    Rows<int> rows(out);
    int t = threadIdx.x, items[2] = {int(n[2 * t] % 4), int(n[2 * t + 1] % 4)}, heads[2], tails[2];
    using Flags = cub::BlockDiscontinuity<int, 64>;
    __shared__ Flags::TempStorage flag_storage;
    Flags flags(flag_storage);
    flags.FlagHeads(heads, items, Rises()), THEN(heads);
    flags.FlagHeads(heads, items, RisesAt(), 9), THEN(heads);
    flags.FlagTails(tails, items, RisesAt()), THEN(tails);
    flags.FlagTails(tails, items, Rises(), -1), THEN(tails);
    flags.FlagHeadsAndTails(heads, tails, items, Rises()), THEN(heads), THEN(tails);
    flags.FlagHeadsAndTails(heads, 9, tails, -1, items, Rises()), THEN(heads), THEN(tails);
    using Differences = cub::BlockAdjacentDifference<int, 64>;
    __shared__ Differences::TempStorage difference_storage;
    Differences differences(difference_storage);
    differences.SubtractLeft(items, heads, Minus()), THEN(heads);
    differences.SubtractLeft(items, heads, Minus(), 5), THEN(heads);
    differences.SubtractLeftPartialTile(items, heads, Minus(), 77), THEN(heads);
    differences.SubtractRight(items, heads, Minus()), THEN(heads);
    differences.SubtractRight(items, heads, Minus(), 5), THEN(heads);
    differences.SubtractRightPartialTile(items, heads, Minus(), 77), THEN(heads);
    differences.SubtractLeft(items, items, Minus()), THEN(items);
    using Shuffle = cub::BlockShuffle<int, 64>;
    __shared__ Shuffle::TempStorage shuffle_storage;
    int one = -1;
    Shuffle(shuffle_storage).Offset(t * t, one, -3), __syncthreads(), rows.put(one);
    Shuffle(shuffle_storage).Rotate(t * t, one, 5), __syncthreads(), rows.put(one);
    Shuffle(shuffle_storage).Up(items, heads), THEN(heads);
    Shuffle(shuffle_storage).Down(items, tails), THEN(tails);

    using Histogram = cub::BlockHistogram<unsigned char, 64, 2, 20>;
    __shared__ Histogram::TempStorage histogram_storage;
    __shared__ unsigned counts[20];
    unsigned char samples[2] = {(unsigned char)(n[t] % 20), (unsigned char)(n[t + 64] % 7)};
    Histogram(histogram_storage).Histogram(samples, counts), __syncthreads();
    Histogram(histogram_storage).Composite(samples, counts), __syncthreads();
    rows.put(counts[t % 20]);
}

struct ByLastDigit { __device__ bool operator()(int a, int b) const { return (a & 15) < (b & 15); } };

// launch: block 64
extern "C" __global__ void sorts(const int* n, const float* x, int* out, float* reals) {
    Rows<int> rows(out);
    Rows<float> floats(reals);
    int t = threadIdx.x, keys[3], values[3];
    auto reset = [&] { for (int i = 0; i < 3; ++i) keys[i] = n[3 * t + i], values[i] = 3 * t + i; };
    using Sort = cub::BlockRadixSort<int, 64, 3, int>;
    __shared__ Sort::TempStorage storage;
    reset(), Sort(storage).Sort(keys, values), THEN(keys), THEN(values);
    reset(), Sort(storage).SortDescending(keys, values, 3, 8), THEN(keys), THEN(values);
    reset(), Sort(storage).SortBlockedToStriped(keys, values, 29), THEN(keys), THEN(values);
    float real[2] = {t % 9 ? x[2 * t] : t % 2 ? 0.0f : -0.0f, x[2 * t + 1]};
    cub::BlockRadixSort<float, 64, 2>().SortDescendingBlockedToStriped(real), __syncthreads();
    floats.put(real[0], real[1], 1 / real[0], 1 / real[1]);
    using Merge = cub::BlockMergeSort<int, 64, 3, int>;
    __shared__ Merge::TempStorage merge_storage;
    reset(), Merge(merge_storage).StableSort(keys, values, ByLastDigit()), THEN(keys), THEN(values);
    reset(), Merge(merge_storage).Sort(keys, values, Rises(), 100, 0x7fffffff), __syncthreads();
    for (int i = 0; i < 3; ++i) rows.put_if(3 * t + i < 100, keys[i]);
    using InWarp = cub::WarpMergeSort<int, 3, 16>;
    __shared__ InWarp::TempStorage parts[4];
    reset(), InWarp(parts[t / 16]).Sort(keys, Rises()), THEN(keys);
}
