// CUB with narrow floats, keys that are structs and iterators of Thrust's; its searches and its other ranks.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/iterator/arg_index_input_iterator.cuh>
#include <cub/iterator/cache_modified_output_iterator.cuh>
#include <cub/thread/thread_search.cuh>
#include <cub/thread/thread_sort.cuh>
#include <cuda/std/functional>
#include <cuda/std/tuple>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "probe.h"

struct Entry {
    float score;
    short group;
};

struct ByGroupAndScore {
    __host__ __device__ cuda::std::tuple<short&, float&> operator()(Entry& entry) const { return {entry.group, entry.score}; }
};

// launch: block 64
extern "C" __global__ void keys(const float* in, float* out) {
    Rows<float> rows(out);
    const int t = threadIdx.x;
    __half halves[2] = {in[2 * t], in[2 * t + 1]};
    int places[2] = {2 * t, 2 * t + 1};
    cub::BlockRadixSort<__half, 64, 2, int>().SortDescending(halves, places);
    rows.put(__half2float(halves[0]), places[0], places[1]);
    Entry entries[2] = {{in[t], (short)in[64 + t]}, {in[128 + t], (short)in[192 + t]}};
    cub::BlockRadixSort<Entry, 64, 2>().Sort(entries, ByGroupAndScore());
    rows.put(entries[0].score, entries[0].group, entries[1].score);
    cub::BlockRadixSort<Entry, 64, 2, int>().SortDescendingBlockedToStriped(entries, places, ByGroupAndScore(), 28, 34);
    rows.put(entries[0].score, places[0], places[1]);
    __nv_bfloat16 largest = cub::BlockReduce<__nv_bfloat16, 64>().Reduce(__nv_bfloat16(in[t]), cuda::maximum<>());
    __half sum = cub::BlockReduce<__half, 64>().Sum(__half(in[t]));
    rows.put_if(t == 0, __bfloat162float(largest));
    rows.put_if(t == 0, __half2float(sum));
}

struct Square {
    __host__ __device__ int operator()(int x) const { return x * x; }
};

// launch: block 64
extern "C" __global__ void iterators(const int* in, int* out, int* stored) {
    Rows<int> rows(out);
    int items[3];
    cub::BlockLoad<int, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>().Load(thrust::make_transform_iterator(thrust::make_counting_iterator(5), Square()), items);
    rows.put_all(items);
    cub::BlockScan<int, 64>().ExclusiveScan(items, items, 7, cuda::std::bit_xor<>());
    cub::BlockStore<int, 64, 3>().Store(cub::CacheModifiedOutputIterator<cub::STORE_CG, int>(stored) + 2, items, 150);
    cub::CacheModifiedInputIterator<cub::LOAD_LDG, int> cached(in);
    cached += 3, ++cached;
    rows.put(*cached, cached[threadIdx.x], (cached + 9) - cached, *(cached - 2), cached == cached);
    cub::ArgIndexInputIterator<const int*, int> indexed(in);
    rows.put(indexed[threadIdx.x].key, (*(indexed + 4)).value);
}

// launch: block 64
extern "C" __global__ void helpers(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned t = threadIdx.x;
    unsigned keys[5], values[5];
    for (int i = 0; i < 5; ++i) keys[i] = in[5 * t + i] % 8, values[i] = i;
    cub::StableOddEvenSort(keys, values, cuda::std::less<>());
    rows.put_all(keys), rows.put_all(values);
    rows.put(cub::LowerBound(keys, 5, 4u), cub::UpperBound(keys, 5, 4u), cub::WarpMask<8>(t % 4), cub::WarpMask<32>(0), cub::WarpMask<7>(0));
    rows.put(cub::Traits<float>::TwiddleIn(in[t]), cub::Traits<float>::TwiddleOut(in[t]), cub::Traits<int>::TwiddleIn(in[t]), cub::Traits<short>::TwiddleOut(in[t]));
    rows.put(cub::Traits<float>::MAX_KEY, cub::Traits<int>::LOWEST_KEY, cub::Traits<unsigned>::MAX_KEY);
    unsigned digits[2] = {in[t], in[64 + t]};
    int ranks[2];
    using Rank = cub::BlockRadixRankMatch<64, 4, false>;
    __shared__ Rank::TempStorage storage;
    Rank(storage).RankKeys(digits, ranks, cub::BFEDigitExtractor<unsigned>(3, 4));
    rows.put_all(ranks);
}
