#include <cub/cub.cuh>
#include <cuda/std/functional>
#include <curand_kernel.h>
#include "probe.h"

// launch: block 64
extern "C" __global__ void ranks_and_runs(const unsigned* n, unsigned* out) {
    using Rank = cub::BlockRadixRank<64, 4, false>;
    using RankDown = cub::BlockRadixRank<64, 3, true>;
    using Decode = cub::BlockRunLengthDecode<unsigned, 64, 3, 2>;
    __shared__ Rank::TempStorage ranking;
    __shared__ RankDown::TempStorage ranking_down;
    __shared__ cub::Uninitialized<Decode::TempStorage> decoding;
    Rows<unsigned> rows(out);
    unsigned keys[3], lengths[3], total, items[2], places[2];
    int ranks[3], starts[1] = {};
    cub::LoadDirectBlocked(threadIdx.x, cub::CacheModifiedInputIterator<cub::LOAD_CG, unsigned>(n) + 7, keys);
    Rank(ranking).RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(5, 4), starts);
    rows.put_all(ranks);
    rows.put_if(threadIdx.x < 16, starts[0]);
    RankDown(ranking_down).RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(0, 3));
    rows.put_all(ranks);
    for (int i = 0; i < 3; ++i) lengths[i] = keys[i] % 4 + 1;
    Decode decode(decoding.Alias(), keys, lengths, total);
    decode.RunLengthDecode(items, places, 37);
    rows.put(total, items[0], items[1], places[0], places[1], cub::MatchAny<3>(keys[0]));
    rows.put(cub::Traits<int>::Lowest(), cub::Traits<float>::Max() == FLT_MAX, sizeof(cub::Traits<double>::UnsignedBits));
}

// launch: block 64
extern "C" __global__ void operators(const unsigned* n, unsigned* out) {
    using Pair = cub::KeyValuePair<int, unsigned>;
    using Plus = cuda::std::plus<>;
    __shared__ cub::BlockScan<Pair, 64>::TempStorage storage;
    Rows<unsigned> rows(out);
    unsigned v = n[threadIdx.x];
    Pair by_key(threadIdx.x / 7, v), by_head(v % 5 == 0, v);
    cub::BlockScan<Pair, 64>(storage).InclusiveScan(by_key, by_key, cub::ReduceByKeyOp<Plus>(Plus()));
    __syncthreads();
    cub::BlockScan<Pair, 64>(storage).InclusiveScan(by_head, by_head, cub::ReduceBySegmentOp<Plus>(Plus()));
    rows.put(by_key.value, by_head.key, by_head.value, cub::CastOp<unsigned char>()(v));
    rows.put(cub::SwizzleScanOp<cuda::std::minus<>>({})(v, 9u), cub::InequalityWrapper<cuda::std::equal_to<>>({})(v % 2, 1u));
}

// launch: block 64
extern "C" __global__ void rounding(const float* x, float* out) {
    __shared__ cub::BlockReduce<float, 64>::TempStorage storage;
    Rows<float> rows(out);
    float items[7];
    cub::LoadDirectStriped<64>(threadIdx.x, x, items);
    rows.put(cub::ThreadReduce(items, cuda::std::plus<>()), cub::ThreadReduce(items, [](float a, float b) { return a + b; }));
    float sum = cub::BlockReduce<float, 64>(storage).Sum(items);
    rows.put_if(threadIdx.x == 0, sum);
}

extern "C" __global__ void four_counts(unsigned* out) {
    Rows<unsigned> rows(out);
    curandStatePhilox4_32_10_t state;
    curand_init(5, threadIdx.x, 0, &state);
    for (double mean = 9; mean < 1e5; mean *= 30) {
        uint4 counts = curand_poisson4(&state, mean);
        rows.put(counts.x, counts.y, counts.z, counts.w);
    }
}
