// The libraries as a kernel mixes them: each one's types in another's calls, and names that come with another header.
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/utility>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <curand_kernel.h>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sort.h>

#include "probe.h"

extern "C" __global__ void versions(int* out) {
    Rows<int> rows(out);
    rows.put(CCCL_VERSION >= 2008002, CCCL_MAJOR_VERSION);
    NV_IF_ELSE_TARGET(NV_IS_DEVICE, (rows.put(1);), (rows.put(2);));
}

template <class Type> __device__ void put_limits(Rows<int>& rows) {
    using Limits = cuda::std::numeric_limits<Type>;
    for (Type limit : {Limits::max(), Limits::lowest(), Limits::min(), Limits::epsilon()}) rows.put(__float_as_int((float)limit));
}

extern "C" __global__ void limits(int* out) {
    Rows<int> rows(out);
    put_limits<__nv_fp8_e4m3>(rows);
    put_limits<__nv_fp8_e5m2>(rows);
    rows.put(__half_as_ushort(cuda::std::numeric_limits<__half>::denorm_min()));
}

extern "C" __global__ void tuples(const int* in, int* out) {
    Rows<int> rows(out);
    int keys[4] = {in[threadIdx.x] & 7, 2, 9, 4}, values[4] = {1, 2, 3, 4};
    auto zipped = thrust::make_zip_iterator(keys, values);
    thrust::sort(thrust::seq, zipped, zipped + 4);
    cuda::std::pair<int*, int*> twos = thrust::equal_range(thrust::seq, keys, keys + 4, 2);
    auto [key, value, count] = thrust::make_tuple(keys[0], values[0], twos.second - twos.first);
    auto [left, right] = thrust::tie(keys[1], values[1]);
    left += right;
    rows.put(key, value, count, keys[1], cuda::std::get<1>(zipped[2]));
}

extern "C" __global__ void staged(const int* in, int* out) {
    Rows<int> rows(out);
    __shared__ __align__(16) int tile[64];
    auto block = cooperative_groups::this_thread_block();
    cooperative_groups::memcpy_async(block, tile, in, cuda::aligned_size_t<16>(sizeof(tile)));
    cooperative_groups::wait(block);
    auto grid = cooperative_groups::this_grid();
    rows.put(tile[63 - threadIdx.x % 64], grid.dim_threads().x, grid.thread_index().x);
}

extern "C" __global__ void unread(unsigned long long* out) {
    cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>(out[0]).fetch_add(0xc0000000u + threadIdx.x);
    cuda::atomic_ref<unsigned long long>(out[1]).fetch_or(1ull << threadIdx.x % 50, cuda::memory_order_relaxed);
}

// launch: grid 1, block 32, rtol 1e-6, atol 0
extern "C" __global__ void distributions(const float* in, float* out) {
    Rows<float> rows(out);
    const uint4 bits = curand_Philox4x32_10(make_uint4(threadIdx.x, 0, 0, 0), make_uint2(1, 2));
    rows.put(_curand_uniform4(bits).y, _curand_uniform_double(bits.x), _curand_uniform_double_hq(bits.x, bits.y), bits.x * CURAND_2POW32_INV);
    rows.put(8 + _curand_box_muller(bits.z, bits.w).x, cuda::std::norm(cuda::std::complex<float>(in[threadIdx.x], 2)), cuda::std::pow(1.5f, 3));
}
