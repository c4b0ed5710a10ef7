#include <cub/cub.cuh>
#include <cuda/functional>
#include <cuda/std/functional>
#include "probe.h"

// launch: block 64
extern "C" __global__ void warps(const unsigned* n, const float* x, unsigned* out, float* sums) {
    Rows<unsigned> rows(out);
    Rows<float> floats(sums);
    unsigned t = threadIdx.x, v = n[t], scanned, other, total;
    Affine a = {v | 1, v >> 3}, composed;
    __shared__ cub::WarpReduce<float>::TempStorage whole[2];
    __shared__ cub::WarpReduce<Affine, 8>::TempStorage eighth[8];
    __shared__ cub::WarpReduce<unsigned>::TempStorage words[2];
    floats.put_if(t % 32 == 0, cub::WarpReduce<float>(whole[t / 32]).Sum(x[t]));
    floats.put_if(t % 32 == 0, cub::WarpReduce<float>(whole[t / 32]).Sum(x[t], 21));
    rows.put_if(t % 8 == 0, cub::WarpReduce<Affine, 8>(eighth[t / 8]).Reduce(a, Compose()).shift);
    rows.put_if(t % 8 == 0, cub::WarpReduce<Affine, 8>(eighth[t / 8]).Reduce(a, Compose(), 5).shift);
    cub::WarpReduce<unsigned> reduce(words[t / 32]);
    rows.put_if(t % 32 == 0, reduce.Reduce(v, cuda::maximum<>()));
    rows.put_if(v % 4 == 0, reduce.HeadSegmentedSum(v, v % 4 == 0));
    rows.put_if(t % 32 == 0 || n[t - (t > 0)] % 4 == 0, reduce.TailSegmentedSum(v, v % 4 == 0));
    rows.put_if(v % 4 == 0, reduce.HeadSegmentedReduce(v, v % 4 == 0, cuda::minimum<>()));
    rows.put_if(t % 32 == 0, reduce.TailSegmentedReduce(v, v % 4 == 0, cuda::minimum<>()));

    __shared__ cub::WarpScan<unsigned, 16>::TempStorage halves[4];
    __shared__ cub::WarpScan<Affine>::TempStorage affine[2];
    __shared__ cub::WarpScan<float>::TempStorage real[2];
    cub::WarpScan<unsigned, 16> scan(halves[t / 16]);
    scan.InclusiveSum(v, scanned), rows.put(scanned);
    scan.InclusiveSum(v, scanned, total), rows.put(scanned, total);
    scan.ExclusiveSum(v, scanned), rows.put(scanned);
    scan.ExclusiveSum(v, scanned, total), rows.put(scanned, total);
    scan.InclusiveScan(v, scanned, 1u << 31, cuda::maximum<>()), rows.put(scanned);
    scan.InclusiveScan(v, scanned, cuda::maximum<>(), total), rows.put(scanned, total);
    scan.ExclusiveScan(v, scanned, 5u, cuda::std::plus<>(), total), rows.put(scanned, total);
    scan.ExclusiveScan(v, scanned, cuda::std::plus<>()), rows.put_if(t % 16, scanned);
    scan.Scan(v, scanned, other, 9u, cuda::std::plus<>()), rows.put(scanned, other, scan.Broadcast(v, 3));
    cub::WarpScan<Affine>(affine[t / 32]).ExclusiveScan(a, composed, Affine{3, 4}, Compose()), rows.put(composed.shift);
    float running;
    cub::WarpScan<float>(real[t / 32]).InclusiveSum(x[t], running), floats.put(running);
    cub::WarpScan<float>(real[t / 32]).ExclusiveSum(x[t], running), floats.put(running);
    rows.put(cub::ShuffleIndex<32>(a, 7, ~0u).shift, cub::ShuffleUp<32>(v, 2, 0, ~0u), cub::ShuffleDown<16>(v, 3, 15, ~0u));
}

// launch: block 20x4
extern "C" __global__ void reductions(const unsigned* n, const float* x, unsigned* out, float* sums) {
    Rows<unsigned> rows(out);
    Rows<float> floats(sums);
    int t = threadIdx.y * 20 + threadIdx.x;
    using Floats = cub::BlockReduce<float, 20, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 4>;
    using Affines = cub::BlockReduce<Affine, 20, cub::BLOCK_REDUCE_RAKING, 4>;
    using Pair = cub::KeyValuePair<int, unsigned>;
    using Pairs = cub::BlockReduce<Pair, 20, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 4>;
    __shared__ Floats::TempStorage first, second, third;
    __shared__ Affines::TempStorage fourth, fifth;
    __shared__ Pairs::TempStorage sixth;
    float items[3] = {x[t], x[100 + t], x[200 + t]};
    floats.put_if(t == 0, Floats(first).Sum(x[t]));
    floats.put_if(t == 0, Floats(second).Sum(items));
    floats.put_if(t == 0, Floats(third).Sum(x[t], 45));
    Affine two[2] = {{n[t] | 1, n[t] >> 3}, {n[t + 99] | 1, 5}};
    rows.put_if(t == 0, Affines(fourth).Reduce(two, Compose()).shift);
    rows.put_if(t == 0, Affines(fifth).Reduce(two[0], Compose(), 33).shift);
    rows.put_if(t == 0, Pairs(sixth).Reduce(Pair(t, n[t] % 7), cub::ArgMax()).key);
    rows.put_if(t == 0, Pairs().Reduce(Pair(t, n[t] % 7), cub::ArgMin()).key);
}

struct Running {
    unsigned total;
    __device__ unsigned operator()(unsigned tile) {
        unsigned before = total;
        total += tile;
        return before;
    }
};

// launch: block 80
extern "C" __global__ void scans(const unsigned* n, unsigned* out) {
    Rows<unsigned> rows(out);
    using Scan = cub::BlockScan<unsigned, 80>;
    using Affines = cub::BlockScan<Affine, 80, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    Scan scan(storage);
    unsigned t = threadIdx.x, v = n[t], items[2] = {n[100 + 2 * t], n[101 + 2 * t]}, one, many[2], total;
    Running running = {7};
    cuda::maximum<> larger;
#define THEN(...) __syncthreads(), rows.put(__VA_ARGS__)
    scan.InclusiveSum(v, one), THEN(one);
    scan.InclusiveSum(v, one, total), THEN(one, total);
    scan.InclusiveSum(v, one, running), THEN(one);
    scan.ExclusiveSum(v, one), THEN(one);
    scan.ExclusiveSum(v, one, total), THEN(one, total);
    scan.ExclusiveSum(v, one, running), THEN(one);
    scan.InclusiveSum(items, many, total), THEN(many[0], many[1], total);
    scan.InclusiveSum(items, many, running), THEN(many[0], many[1]);
    scan.ExclusiveSum(items, many), THEN(many[0], many[1]);
    scan.ExclusiveSum(items, many, running), THEN(many[0], many[1]);
    scan.InclusiveScan(v, one, larger), THEN(one);
    scan.InclusiveScan(items, many, 1u << 31, larger), THEN(many[0], many[1]);
    scan.ExclusiveScan(v, one, 5u, larger, total), THEN(one, total);
    scan.ExclusiveScan(items, many, 5u, cuda::std::plus<>(), total), THEN(many[0], many[1], total);
    scan.ExclusiveScan(items, items, cuda::std::plus<>(), running), THEN(items[0], items[1]);
    Affine two[2] = {{v | 1, v >> 3}, {n[t + 99] | 1, 5}}, composed[2], all;
    Affines().ExclusiveScan(two, composed, Affine{3, 4}, Compose(), all), THEN(composed[0].shift, composed[1].shift, all.shift);
    Affines().InclusiveScan(two, two, Compose()), THEN(two[0].shift, two[1].shift);
}

// Other algorithms add in another order.
// launch: block 128, rtol 1e-5, atol 1e-5
extern "C" __global__ void float_scans(const float* x, float* out) {
    Rows<float> rows(out);
    float scanned, total;
    cub::BlockScan<float, 128>().ExclusiveSum(x[threadIdx.x], scanned, total), THEN(scanned, total);
    rows.put_if(threadIdx.x == 0, cub::BlockReduce<float, 128, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>().Sum(x[threadIdx.x]));
}
