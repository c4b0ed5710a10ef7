// CUB's less usual overloads, and the helpers that kernels built on it borrow.
#include <cub/cub.cuh>

#include "probe.h"

struct Greater {
    template <class Type> __device__ bool operator()(const Type& a, const Type& b) const { return a > b; }
};

// launch: block 64
extern "C" __global__ void brought_along(const float* in, float* out) {
    Rows<float> rows(out);
    auto block = cooperative_groups::this_thread_block();
    rows.put(block.thread_rank(), __half2float(__float2half(in[threadIdx.x])), __bfloat162float(__float2bfloat16(in[threadIdx.x])));
    rows.put((float)__nv_fp8_e4m3(in[threadIdx.x]), cuda::atomic_ref<float>(out[4000 + threadIdx.x]).fetch_add(2));
}

// launch: block 64
extern "C" __global__ void vector_moves(const float* in, const short* narrow, float* out, short* stored) {
    Rows<float> rows(out);
    float items[8];
    short shorts[4];
    for (int skip : {0, 1}) {
        cub::BlockLoad<float, 64, 8, cub::BLOCK_LOAD_VECTORIZE>().Load(in + skip, items);
        rows.put_all(items);
        cub::BlockStore<float, 64, 8, cub::BLOCK_STORE_VECTORIZE>().Store(out + 4096 + 1024 * skip, items);
        cub::BlockLoad<short, 64, 4, cub::BLOCK_LOAD_VECTORIZE>().Load(narrow + skip, shorts);
        cub::BlockStore<short, 64, 4, cub::BLOCK_STORE_VECTORIZE>().Store(stored + 1024 * skip, shorts);
    }
    cub::BlockLoad<float, 64, 8, cub::BLOCK_LOAD_VECTORIZE>().Load(narrow, items);
    rows.put_all(items);
    cub::BlockLoad<float, 64, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>().Load(in, items, 301, -1.0f);
    rows.put_all(items);
    cub::BlockStore<float, 64, 8, cub::BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED>().Store(out + 8192, items, 400);
}

// launch: block 64
extern "C" __global__ void structs(const float* in, float* out) {
    Rows<float> rows(out);
    const int t = threadIdx.x;
    using Load = cub::BlockLoad<float2, 64, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<float2, 64, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ __align__(16) char bytes[sizeof(Load::TempStorage) + sizeof(Scan::TempStorage)];
    float2 items[2];
    Load(reinterpret_cast<Load::TempStorage&>(bytes)).Load((const float2*)in, items, 100, make_float2(1, 0));
    auto extremes = [](const float2& a, const float2& b) { return make_float2(fmaxf(a.x, b.x), fminf(a.y, b.y)); };
    Scan(*reinterpret_cast<Scan::TempStorage*>(bytes + sizeof(Load::TempStorage))).InclusiveScan(items, items, extremes);
    rows.put(items[0].x, items[1].y);
    const float2 all = cub::BlockReduce<float2, 64>().Reduce(items[0], extremes, 40);
    rows.put_if(t == 0, all.x - all.y);
    using Pair = cub::KeyValuePair<int, float>;
    Pair pair(t % 5 == 0, floorf(in[t])), scanned;
    cub::BlockScan<Pair, 64>().InclusiveScan(pair, scanned, cub::ReduceBySegmentOp<cuda::std::plus<>>());
    rows.put(scanned.key, scanned.value);
    bool any = cub::BlockReduce<bool, 64>().Reduce(in[t] > 3.5f, cuda::std::logical_or<>());
    rows.put_if(t == 0, any);
    unsigned char count;
    cub::BlockScan<unsigned char, 64>().ExclusiveSum(t, count);
    rows.put(count);
}

// launch: block 64
extern "C" __global__ void thread_scans(const int* in, int* out) {
    Rows<int> rows(out);
    int items[4], results[4];
    cub::LoadDirectBlocked(threadIdx.x, in, items);
    rows.put(cub::internal::ThreadScanInclusive(items, results, cuda::maximum<>()));
    rows.put_all(results);
    rows.put(cub::internal::ThreadScanInclusive(items, results, cuda::std::bit_xor<>(), 5, threadIdx.x % 2));
    rows.put_all(results);
    rows.put(cub::internal::ThreadScanExclusive(items, results, cuda::std::bit_xor<>(), 5));
    rows.put_all(results);
    rows.put(cub::MidPoint(3, 11), sizeof(cub::UnitWord<float4>::DeviceWord), sizeof(cub::UnitWord<short3>::ShuffleWord));
    rows.put(sizeof(cub::UnitWord<double>::VolatileWord));
}

// launch: block 64
extern "C" __global__ void merges(const int* in, int* out) {
    Rows<int> rows(out);
    __shared__ int sorted[128];
    int keys[2] = {in[threadIdx.x] % 99, in[64 + threadIdx.x] % 99}, merged[2], places[2];
    __shared__ cub::WarpMergeSort<int, 2>::TempStorage storage[2];
    cub::WarpMergeSort<int, 2> sort(storage[threadIdx.x / 32]);
    sort.StableSort(keys, Greater());
    cub::StoreDirectBlocked(threadIdx.x, sorted, keys);
    __syncthreads();
    const int diagonal = 2 * (threadIdx.x % 60), taken = cub::MergePath(sorted, sorted + 64, 64, 60, diagonal, Greater());
    cub::SerialMerge(sorted, taken, 64 + diagonal - taken, 64 - taken, 60 - (diagonal - taken), merged, places, Greater());
    rows.put(taken, merged[0], merged[1], places[0], places[1], sort.get_linear_tid(), sort.get_member_mask());
}

// launch: grid 3, block 32
extern "C" __global__ void shares(int* out) {
    cub::GridEvenShare<int> share;
    share.DispatchInit(1000, 3, 64);
    share.BlockInit<64, cub::GRID_MAPPING_RAKE>();
    int* own = out + 8 * blockIdx.x;
    own[0] = share.block_offset, own[1] = share.block_end, own[2] = share.block_stride, own[3] = share.grid_size;
    share.BlockInit<64, cub::GRID_MAPPING_STRIP_MINE>();
    own[4] = share.block_offset, own[5] = share.block_end, own[6] = share.block_stride;
}

// launch: block 64
extern "C" __global__ void wide_keys(const double* in, const long long* whole, double* out) {
    Rows<double> rows(out);
    const int t = threadIdx.x;
    double keys[2] = {t % 7 ? in[t] : -0.0, t % 5 ? in[64 + t] : 0.0};
    int places[2] = {t, 64 + t};
    cub::BlockRadixSort<double, 64, 2, int, 5, false, cub::BLOCK_SCAN_RAKING, cudaSharedMemBankSizeEightByte>().Sort(keys, places);
    rows.put(keys[0], places[0], places[1]);
    long long signed_keys[1] = {whole[t] >> 20};
    cub::BlockRadixSort<long long, 64, 1>().SortDescending(signed_keys, 8, 50);
    rows.put(signed_keys[0]);
    __shared__ cub::WarpReduce<int>::TempStorage storage[2];
    rows.put(cub::WarpReduce<int, 1>(*(cub::WarpReduce<int, 1>::TempStorage*)storage).Sum(t));
}

// launch: block 128
extern "C" __global__ void raking_and_words(const int* in, int* out) {
    Rows<int> rows(out);
    using Layout = cub::BlockRakingLayout<int, 128>;
    __shared__ Layout::TempStorage storage;
    const int t = threadIdx.x, value = in[t];
    *Layout::PlacementPtr(storage, t) = value;
    __syncthreads();
    rows.put(Layout::RakingPtr(storage, t % 32)[t / 32], Layout::UNGUARDED, Layout::RAKING_THREADS, Layout::SEGMENT_LENGTH);
    rows.put_if(t == 0, cub::BlockReduce<unsigned, 128>().Sum(value));
    rows.put_if(t == 0, cub::BlockReduce<int, 128, cub::BLOCK_REDUCE_RAKING>().Reduce(value, cuda::minimum<>()));
    __shared__ cub::WarpReduce<int>::TempStorage warps[4];
    rows.put_if(t % 32 == 0, cub::WarpReduce<int>(warps[t / 32]).Reduce(value, cuda::maximum<int>()));
}
