#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/atomic>
#include <cuda/std/bit>
#include <cuda/std/span>
#include <cuda_pipeline.h>
#include <nv/target>
#include "probe.h"
namespace cg = cooperative_groups;

template <class Atomic, class Type> __device__ void put_updates(Rows<Type>& rows, Atomic& a, Type v) {
    a.store(v, cuda::memory_order_release);
    rows.put(a.load(cuda::memory_order_acquire));
    rows.put(a.exchange(v / 2));
    rows.put(a.fetch_add(3, cuda::std::memory_order_relaxed));
    rows.put(a.fetch_sub(1));
    Type expected = 1;
    rows.put(a.compare_exchange_strong(expected, 2));
    rows.put(expected);
    rows.put(a.compare_exchange_strong(expected, 5, cuda::memory_order_acq_rel, cuda::memory_order_relaxed));
    while (!a.compare_exchange_weak(expected, expected + 1)) {}
    rows.put(a += 2);
    rows.put(a -= 1);
    a = v;
    rows.put((Type)a);
}

// Each thread has a word of its own, so the order of threads does not matter.
extern "C" __global__ void atomics(const int* n, const float* x, int* words, float* reals, int* out, float* floats) {
    Rows<int> rows(out);
    Rows<float> real_rows(floats);
    int t = threadIdx.x, v = n[t] / 4;
    cuda::atomic_ref<int, cuda::thread_scope_device> a(words[t]);
    put_updates(rows, a, v);
    rows.put(a.fetch_and(0x7ffff0f));
    rows.put(a.fetch_or(3));
    rows.put(a.fetch_xor(v));
    rows.put(a.fetch_min(-5));
    rows.put(a.fetch_max(-9));
    rows.put(++a), rows.put(a++), rows.put(--a), rows.put(a--), rows.put(a &= 0xfff), rows.put(a |= 64), rows.put(a ^= 5);
    cuda::atomic_ref<float, cuda::thread_scope_system> real(reals[t]);
    put_updates(real_rows, real, x[t]);
    real_rows.put(real.fetch_max(1.0f));
    real_rows.put(real.fetch_min(2.0f));
    __shared__ cuda::atomic<int, cuda::thread_scope_block> own[32];
    __shared__ cuda::std::atomic<unsigned> count;
    put_updates(rows, own[t], v);
    if (t == 0) count.store(0);
    cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_block);
    cuda::std::atomic_thread_fence(cuda::std::memory_order_seq_cst);
    __syncthreads();
    count += t;
    cuda::std::atomic_ref<int>(words[40]).fetch_add(t);
    __syncthreads();
    rows.put(count.load(), sizeof(count));
}

extern "C" __global__ void builtin_atomics(const unsigned* n, unsigned* words, unsigned* out) {
    Rows<unsigned> rows(out);
    unsigned *word = words + threadIdx.x, v = n[threadIdx.x], got, next = v / 3;
#define HOW __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE
    __nv_atomic_store_n(word, v, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);
    rows.put(__nv_atomic_load_n(word, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_SYSTEM));
    rows.put(__nv_atomic_fetch_add(word, 5u, HOW)), rows.put(__nv_atomic_fetch_sub(word, 9u, HOW));
    rows.put(__nv_atomic_fetch_and(word, ~6u, HOW)), rows.put(__nv_atomic_fetch_or(word, 256u, HOW));
    rows.put(__nv_atomic_fetch_xor(word, 77u, HOW)), rows.put(__nv_atomic_fetch_min(word, 1u << 31, HOW));
    rows.put(__nv_atomic_fetch_max(word, 1u << 30, HOW)), rows.put(__nv_atomic_exchange_n(word, v, HOW));
    __nv_atomic_add(word, 5u, HOW), __nv_atomic_sub(word, 2u, HOW), __nv_atomic_and(word, ~16u, HOW), __nv_atomic_or(word, 32u, HOW);
    __nv_atomic_xor(word, 3u, HOW), __nv_atomic_min(word, 3u << 30, HOW), __nv_atomic_max(word, 1u << 29, HOW);
    __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
    __nv_atomic_load(word, &got, HOW), rows.put(got);
    __nv_atomic_exchange(word, &next, &got, HOW), rows.put(got);
    rows.put(__nv_atomic_compare_exchange_n(word, &got, 1u, false, __NV_ATOMIC_RELAXED, HOW)), rows.put(got);
    rows.put(__nv_atomic_compare_exchange(word, &got, &v, false, __NV_ATOMIC_RELAXED, HOW));
    __nv_atomic_store(word + 32, &next, HOW);
}

// launch: block 64
extern "C" __global__ void staging(const int* n, int* out) {
    Rows<int> rows(out);
    cg::thread_block block = cg::this_thread_block();
    int t = threadIdx.x;
    __shared__ alignas(16) int tile[2][256];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (t == 0) init(&barrier, block.size());
    block.sync();
    cuda::memcpy_async(block, tile[0], n, cuda::aligned_size_t<16>(sizeof(tile[0])), barrier);
    cuda::memcpy_async(&tile[1][t], n + 500 + t, sizeof(int), barrier);
    auto token = barrier.arrive();
    barrier.wait(cuda::std::move(token));
    rows.put(tile[0][255 - t], tile[1][63 - t]);
    barrier.arrive_and_wait();

    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int step = 0, fetched = 0; step < 3; ++step) {
        for (; fetched < 3 && fetched < step + 2; ++fetched) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tile[fetched % 2], n + 1000 + 256 * fetched, sizeof(tile[0]), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        rows.put(tile[step % 2][250 - 3 * t]);
        pipeline.consumer_release();
    }
    block.sync();

    cuda::pipeline<cuda::thread_scope_thread> own = cuda::make_pipeline();
    own.producer_acquire();
    cuda::memcpy_async(&tile[0][2 * t], n + 2000 + 2 * t, cuda::aligned_size_t<8>(8), own);
    own.producer_commit();
    cuda::pipeline_consumer_wait_prior<0>(own);
    rows.put(tile[0][2 * t + 1]);
    own.consumer_release();

    __pipeline_memcpy_async(&tile[1][4 * t], n + 3000 + 4 * t, 16, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    rows.put(tile[1][4 * t], tile[1][4 * t + 2], tile[1][4 * t + 3]);
}

__host__ __device__ int where() {
    int answer = 0;
    NV_IF_TARGET(NV_IS_DEVICE, (answer += 1;))
    NV_IF_TARGET(NV_IS_HOST, (answer += 2;), (answer += 4;))
    NV_IF_ELSE_TARGET(NV_PROVIDES_SM_70, (answer += 8;), (answer += 16;))
    NV_DISPATCH_TARGET(NV_PROVIDES_SM_100, (answer += 32;), NV_IS_EXACTLY_SM_60, (answer += 64;), NV_ANY_TARGET, (answer += 128;))
    return answer;
}

extern "C" __global__ void utilities(const unsigned* n, unsigned long long* out) {
    Rows<unsigned long long> rows(out);
    unsigned t = threadIdx.x, v = n[t] >> t << t / 2, three[3] = {v, 2, 3};
    cuda::std::span<const unsigned> all(n, 100), part = all.subspan(t, 9), range(n + 3, n + 8), of_array = three;
    cuda::std::array<unsigned, 2> two = {v, 7};
    cuda::std::span<unsigned, 2> fixed(two);
    unsigned sum = 0;
    for (unsigned each : part.first(5).last(3)) sum += each;
    rows.put(sum, part.size(), part.size_bytes(), part.front(), part.back(), part[2], *part.data(), part.empty(), range.size());
    rows.put(of_array.size(), fixed[1], fixed.size(), all.subspan(97).size(), all.first<4>().extent, all.last<2>()[0], all.subspan<1, 2>()[1]);
    rows.put(sizeof(all), sizeof(fixed), where(), cuda::ceil_div(t, 5u), cuda::round_up(t, 5u), cuda::round_down(t, 5u));
    rows.put(cuda::maximum<>()(v, 99u), cuda::minimum<unsigned>()(v, 99u));
    unsigned long long wide = (unsigned long long)v << t;
    rows.put(cuda::std::popcount(v), cuda::std::countl_zero(v), cuda::std::countr_zero(v), cuda::std::countl_one(~v), cuda::std::countr_one(~v));
    rows.put(cuda::std::popcount(wide), cuda::std::countl_zero(wide), cuda::std::countr_zero(wide), cuda::std::countl_zero((unsigned char)v));
    rows.put(cuda::std::bit_width(v), cuda::std::bit_floor(v), cuda::std::bit_ceil(v / 2), cuda::std::has_single_bit(t));
    rows.put(cuda::std::rotl(v, t), cuda::std::rotr(wide, 3 * t), cuda::std::bit_cast<unsigned>(t * 0.5f));
    double4_32a a = make_double4_32a(1, 2, 3, t);
    ulonglong4_16a b = make_ulonglong4_16a(1, 2, v, 4);
    rows.put(a.w, b.z, alignof(double4_32a), alignof(long4_16a), sizeof(longlong4_32a));
}
