// libcu++'s annotated pointers, the rarer atomics, checked arithmetic, and instructions as functions.
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/numeric>
#include <cuda/ptx>
#include <cuda/std/concepts>
#include <cuda/std/inplace_vector>
#include <cuda/std/memory>
#include <cuda/std/utility>

#include "probe.h"

extern "C" __global__ void annotated(const int* in, int* out) {
    Rows<int> rows(out);
    cuda::annotated_ptr<const int, cuda::access_property::streaming> once(in);
    cuda::annotated_ptr<const int, cuda::access_property> chosen(in + 32, cuda::access_property(cuda::access_property::persisting{}, 0.5f));
    cuda::apply_access_property(in, 128, cuda::access_property::persisting{});
    rows.put(once[threadIdx.x], *chosen, chosen.get()[threadIdx.x], chosen - chosen, (bool)once);
    rows.put(cuda::associate_access_property(in, cuda::access_property::normal{})[5], *cuda::std::assume_aligned<16>(in), *cuda::std::addressof(in[3]));
}

extern "C" __global__ void checked(const int* in, int* out) {
    Rows<int> rows(out);
    const int x = in[threadIdx.x] >> threadIdx.x;
    const auto narrowed = cuda::overflow_cast<signed char>(x);
    rows.put(narrowed.value, narrowed.overflow, cuda::std::cmp_less(x, 3u), cuda::std::cmp_equal(x, (unsigned)x), cuda::std::cmp_greater_equal(5ull, x));
    rows.put(cuda::std::in_range<unsigned short>(x), cuda::std::integral<int>, cuda::std::floating_point<int>, cuda::std::same_as<int, int>);
    cuda::std::inplace_vector<int, 6> kept;
    for (int i = 0; i < 6; ++i)
        if (in[6 * threadIdx.x + i] > 0) kept.push_back(i);
    if (kept.size() == 6) kept.pop_back();
    kept.emplace_back(9);
    int sum = 0;
    for (int each : kept) sum = 10 * sum + each;
    rows.put(sum, kept.size(), kept.front(), kept.back(), kept.capacity());
}

extern "C" __global__ void other_atomics(const int* in, int* out, int* slots) {
    Rows<int> rows(out);
    __shared__ cuda::std::atomic<int> cells[32];
    auto& own = cells[threadIdx.x];
    own = 4;
    int expected = threadIdx.x % 2 ? 4 : 5;
    rows.put(cuda::std::atomic_compare_exchange_strong(&own, &expected, 9), expected);
    cuda::std::atomic_signal_fence(cuda::std::memory_order_seq_cst);
    cuda::std::atomic_init(&own, 11);
    rows.put(own.load());
    cuda::atomic_ref<short, cuda::thread_scope_device>(((short*)slots)[threadIdx.x % 5]).fetch_max((short)in[threadIdx.x]);
}

// launch: block 64
extern "C" __global__ void instructions(const unsigned* in, unsigned* out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ unsigned staged[64];
    Rows<unsigned> rows(out);
    const unsigned t = threadIdx.x, x = in[t];
    bool is_in_range;
    rows.put(cuda::ptx::shfl_sync_idx(x, 5, 31, 0xffffffffu), cuda::ptx::shfl_sync_down(x, is_in_range, 3, 31, 0xffffffffu));
    rows.put(is_in_range, cuda::ptx::shfl_sync_up(x, 2, 0, 0xffffffffu), cuda::ptx::shfl_sync_bfly(x, 4, 31, 0xffffffffu));
    if (t == 0) init(&barrier, 64);
    __syncthreads();
    staged[t] = x;
    const auto state = cuda::ptx::mbarrier_arrive(cuda::device::barrier_native_handle(barrier));
    while (!cuda::ptx::mbarrier_test_wait(cuda::device::barrier_native_handle(barrier), state)) {}
    rows.put(staged[63 - t], sizeof barrier);
    barrier.arrive_and_wait();
}
