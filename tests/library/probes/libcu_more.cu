#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/bit>
#include <cuda/cmath>
#include <cuda/latch>
#include <cuda/ptx>
#include <cuda/semaphore>
#include <cuda/std/array>
#include <cuda/std/cmath>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/mdspan>
#include <cuda/std/numbers>
#include <cuda/std/numeric>
#include <cuda/warp>
#include <cuda_awbarrier_primitives.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "probe.h"
namespace cg = cooperative_groups;

// launch: block 64
extern "C" __global__ void narrow_atomics(const unsigned* n, unsigned short* shorts, unsigned char* bytes, unsigned* out) {
    __shared__ cuda::std::atomic_flag flag;
    __shared__ cuda::std::atomic_uint winners;
    __shared__ cuda::counting_semaphore<cuda::thread_scope_block> permits;
    unsigned t = threadIdx.x, v = n[t];
    if (t == 0) flag.clear(), cuda::std::atomic_store(&winners, 0u), new (&permits) decltype(permits)(5);
    __syncthreads();
    cuda::atomic_ref<unsigned short, cuda::thread_scope_device>(shorts[t % 5]).fetch_add(v);
    cuda::atomic_ref<unsigned short>(shorts[5 + t % 3]).fetch_max(v, cuda::memory_order_relaxed);
    cuda::atomic_ref<unsigned char>(bytes[t % 7]).fetch_xor(v);
    cuda::atomic_ref<unsigned char> own(bytes[8 + t]);
    unsigned char expected = v & 1;
    out[t] = own.compare_exchange_strong(expected, v) + 2 * own.exchange(t);
    cuda::std::atomic_fetch_add(&winners, 100u * !flag.test_and_set() + permits.try_acquire());
    __syncthreads();
    out[64] = cuda::std::atomic_load(&winners);
}

template <class Type> struct Room {
    unsigned long long words[(sizeof(Type) + 7) / 8];
};

struct Count {
    unsigned* phases;
    __device__ void operator()() const noexcept { ++*phases; }
};

// launch: block 64
extern "C" __global__ void phases(const unsigned* n, unsigned* out) {
    using Counted = cuda::barrier<cuda::thread_scope_block, Count>;
    __shared__ Room<Counted> storage;
    __shared__ cuda::barrier<cuda::thread_scope_block> plain;
    __shared__ Room<cuda::latch<cuda::thread_scope_block>> latch_storage;
    __shared__ __mbarrier_t primitive;
    __shared__ unsigned count, staged[64];
    Rows<unsigned> rows(out);
    unsigned t = threadIdx.x;
    Counted* counted = (Counted*)storage.words;
    auto* latch = (cuda::latch<cuda::thread_scope_block>*)latch_storage.words;
    if (t == 0) {
        count = 0;
        new (counted) Counted(64, Count{out + 1024});
        new (latch) cuda::latch<cuda::thread_scope_block>(128);
        init(&plain, 64);
        __mbarrier_init(&primitive, 64);
    }
    __syncthreads();
    for (int i = 0; i < 3; ++i) counted->arrive_and_wait();
    staged[t] = n[t];
    __mbarrier_token_t token = __mbarrier_arrive(&primitive);
    while (!__mbarrier_test_wait(&primitive, token)) {}
    rows.put(staged[63 - t]);
    atomicAdd(&count, t);
    latch->arrive_and_wait(2);
    rows.put(count);
    (void)plain.arrive();
    plain.wait_parity(false);
    if (t >= 32) return plain.arrive_and_drop();
    for (int i = 0; i < 2; ++i) {
        plain.arrive_and_wait();
        staged[t] += staged[t + 32];
    }
    rows.put(staged[t]);
}

// launch: block 64
extern "C" __global__ void group_updates(const unsigned* n, unsigned* out, unsigned* totals) {
    Rows<unsigned> rows(out);
    unsigned v = n[threadIdx.x];
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    using Shared = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
    Shared sum(totals[0]), most(totals[1]), own(totals[8 + tile.meta_group_rank()]);
    cg::reduce_update_async(tile, sum, v, cg::plus<unsigned>());
    cg::reduce_update_async(tile, most, v, cg::greater<unsigned>());
    cg::reduce_store_async(tile, totals + 2 + tile.meta_group_rank(), v, cg::bit_xor<unsigned>());
    rows.put(cg::inclusive_scan_update(tile, own, v));
    rows.put(cg::exclusive_scan_update(tile, own, v % 9));
}

// launch: rtol 1e-6
extern "C" __global__ void views_and_bits(const unsigned* n, unsigned long long* out, float* reals) {
    namespace cs = cuda::std;
    Rows<unsigned long long> rows(out);
    unsigned t = threadIdx.x, v = n[t];
    cs::mdspan<const unsigned, cs::dextents<int, 3>> cube(n, 4, 8, 5);
    cs::mdspan<const unsigned, cs::extents<unsigned, 3, cs::dynamic_extent>, cs::layout_left> columns(n, 40);
    cs::mdspan<const unsigned, cs::extents<int, 32, 6>> fixed(n);
    using Two = cs::dims<2>;
    cs::mdspan<const unsigned, Two, cs::layout_stride> strided(n, cs::layout_stride::mapping<Two>(Two(32, 2), cs::array<size_t, 2>{3, 700}));
    rows.put(cube(t % 4, t / 4, 3), cube.extent(1), cube.size(), cube.stride(0), cube.rank(), columns(2, t), columns.extent(1), columns.stride(1));
    rows.put(fixed(t, 5), fixed.static_extent(1), fixed.rank_dynamic(), *fixed.data_handle(), strided(t, 1), sizeof cube, sizeof fixed);
    rows.put(cuda::bitmask<unsigned>(t / 2, t / 2), cuda::bitfield_extract(v, t / 2, 9), cuda::bitfield_insert(v, ~t, t / 3, t / 2));
    rows.put(cuda::bit_reverse(v), cuda::bit_reverse((unsigned short)v), cs::byteswap(v), cuda::ilog2(v >> t | 1), cuda::ilog10(v >> t | 1));
    rows.put(cuda::ptx::get_sreg_laneid(), cuda::ptx::get_sreg_lanemask_lt(), cuda::ptx::get_sreg_lanemask_ge(), cuda::ptx::get_sreg_ntid_x());
    auto up = cuda::device::warp_shuffle_up<8>(Affine{v, t}, 3), down = cuda::device::warp_shuffle_down<16>(Affine{v, t}, 5);
    rows.put(up.data.scale, up.pred, down.data.shift, down.pred);
    rows.put(cuda::device::warp_shuffle_idx(v, 7).data, cuda::device::warp_shuffle_xor(v, 5).data);
    reals[t] = cs::numbers::pi_v<float> * t + (float)cs::numbers::sqrt2;
}

template <class Type> __device__ void put_limits(Rows<float>& rows) {
    using Limits = cuda::std::numeric_limits<Type>;
    rows.put(Limits::max(), Limits::lowest(), Limits::min(), Limits::epsilon(), Limits::infinity(), Limits::quiet_NaN());
}

extern "C" __global__ void limits_and_means(const int* n, float* out, int* means) {
    Rows<float> rows(out);
    put_limits<__half>(rows);
    put_limits<__nv_bfloat16>(rows);
    rows.put(cuda::std::lerp(-3.0f, 5.0f, threadIdx.x / 16.0f), cuda::std::lerp(7.0f, 5.0f, threadIdx.x / 16.0f));
    means[threadIdx.x] = cuda::std::midpoint(n[threadIdx.x], cuda::std::identity()(n[threadIdx.x + 32]));
}

// launch: block 128
extern "C" __global__ void part_of_a_block(const unsigned* n, unsigned* out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> upper_half;
    __shared__ unsigned staged[64], turned[64];
    unsigned t = threadIdx.x;
    if (t == 0) init(&upper_half, 64);
    __syncthreads();
    if (t >= 64) {
        staged[t - 64] = n[t];
        upper_half.arrive_and_wait();
        turned[t - 64] = staged[127 - t];
    }
    __syncthreads();
    out[t] = turned[t % 64];
}
