// libcu++'s vocabulary types, timed waits and less usual atomics.
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/bitset>
#include <cuda/std/chrono>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/cstdint>
#include <cuda/std/functional>
#include <cuda/std/mdspan>
#include <cuda/std/numeric>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/variant>

#include "probe.h"
namespace cs = cuda::std;

__device__ cs::optional<int> halved(int x) { return x % 2 ? cs::nullopt : cs::optional<int>(x / 2); }

extern "C" __global__ void optionals(const int* in, int* out) {
    Rows<int> rows(out);
    auto half = halved(in[threadIdx.x]);
    rows.put(half.has_value(), half.value_or(-1), half ? *half : 0, half == 4, half ? half.value() : 1);
    half.reset(), half.emplace(3);
    rows.put(*half);
}

extern "C" __global__ void variants(const int* in, float* out) {
    Rows<float> rows(out);
    cs::variant<int, float> either = in[threadIdx.x] % 100;
    if (threadIdx.x % 2) either = 0.5f;
    rows.put(either.index(), cs::holds_alternative<int>(either), cs::get_if<float>(&either) ? cs::get<float>(either) : 2);
}

extern "C" __global__ void visits(const int* in, float* out) {
    cs::variant<int, float> either = in[threadIdx.x] % 100;
    if (threadIdx.x % 2) either = 0.5f;
    out[threadIdx.x] = cs::visit([](auto value) { return (float)(value / 2); }, either);
}

extern "C" __global__ void tuples(const int* in, int* out) {
    Rows<int> rows(out);
    auto joined = cs::tuple_cat(cs::make_tuple(in[threadIdx.x] % 50, 2.5f), cs::make_pair(3, 'a'));
    rows.put(cs::apply([](auto... parts) { return (parts + ...); }, joined), cs::get<float>(joined), joined < cs::make_tuple(0, 1.0f, 1, 'b'));
    rows.put(cs::invoke(cs::negate<>(), 4), cs::exchange(cs::get<0>(joined), 1), cs::gcd(in[threadIdx.x] % 999, 360), cs::lcm(4, 6));
    auto three = cs::to_array({1, 2, (int)threadIdx.x});
    rows.put(cs::accumulate(three.begin(), three.end(), 0), cs::size(three), cs::ssize(three));
}

extern "C" __global__ void bitsets(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    cs::bitset<70> bits(in[threadIdx.x]);
    bits <<= 20, bits[3] = true, bits |= cs::bitset<70>(6);
    rows.put(bits.count(), bits[25], bits.any(), bits.test(30), bits.flip(2).set(69).count());
}

extern "C" __global__ void spans(const int* in, int* out) {
    Rows<int> rows(out);
    cs::span<const int> all(in, 64);
    auto four = all.subspan(threadIdx.x).first<4>();
    cs::array<int, 3> own = {1, 2, 3};
    cs::span view(own);
    int sum = 0;
    for (auto at = four.rbegin(); at != four.rend(); ++at) sum = sum / 2 + *at / 2;
    rows.put(sum, four.extent, four.size_bytes(), view.back(), (int)cs::as_bytes(four)[1], all.last(3).front(), all.subspan<2, 3>()[1]);
}

extern "C" __global__ void slices(const int* in, int* out) {
    Rows<int> rows(out);
    cs::mdspan volume(in, 4, 32, 6);
    auto plane = cs::submdspan(volume, 2, cs::full_extent, cs::pair{1, 4});
    auto line = cs::submdspan(volume, cs::tuple{1, 3}, threadIdx.x, 5);
    rows.put(plane(threadIdx.x, 2), plane.extent(1), plane.stride(0), plane.rank(), line(1), line.size());
}

extern "C" __global__ void durations(const short* in, int* out) {
    Rows<int> rows(out);
    const cs::chrono::milliseconds time(in[threadIdx.x]);
    rows.put(cs::chrono::duration_cast<cs::chrono::seconds>(time + cs::chrono::minutes(1)).count(), time < cs::chrono::seconds(2));
}

// launch: block 64
extern "C" __global__ void timed_waits(const int* in, int* out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int staged[64], copied[64];
    const int t = threadIdx.x;
    if (t == 0) init(&barrier, 64);
    __syncthreads();
    staged[t] = in[t];
    auto token = barrier.arrive();
    while (!barrier.try_wait_for(cs::move(token), cs::chrono::nanoseconds(100))) {}
    auto pipeline = cuda::make_pipeline();
    pipeline.producer_acquire();
    cuda::memcpy_async(copied + t, in + 64 + t, sizeof(int), pipeline);
    pipeline.producer_commit();
    while (!pipeline.consumer_wait_for(cs::chrono::microseconds(1))) {}
    out[t] = staged[63 - t] ^ copied[t];
    pipeline.consumer_release();
}

enum class Phase : int { idle, busy };
struct alignas(4) Halves { short low, high; };

// launch: block 64
extern "C" __global__ void other_atomics(const float* in, float* reals, int* out) {
    __shared__ cuda::atomic<Phase, cuda::thread_scope_block> phase;
    __shared__ cuda::atomic<bool, cuda::thread_scope_block> seen;
    __shared__ cuda::atomic<Halves, cuda::thread_scope_block> halves;
    __shared__ cuda::atomic<int, cuda::thread_scope_block> count;
    if (threadIdx.x == 0) phase = Phase::idle, seen = false, halves.store({1, 2}), count = 0;
    __syncthreads();
    Phase expected = Phase::idle;
    count += phase.compare_exchange_strong(expected, Phase::busy, cuda::memory_order_acq_rel, cuda::memory_order_acquire);
    count -= 100 * seen.exchange(true), ++count;
    Halves old = halves.load();
    while (!halves.compare_exchange_weak(old, Halves{short(old.low + 1), short(old.high + 2)})) {}
    cuda::atomic_ref<float, cuda::thread_scope_device>(reals[0]).fetch_max(in[threadIdx.x]);
    cuda::atomic_ref<float, cuda::thread_scope_device>(reals[1]).fetch_min(in[threadIdx.x]);
    cuda::atomic_ref<float, cuda::thread_scope_device>(reals[2]).fetch_sub(floorf(in[threadIdx.x]));
    cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_block);
    __syncthreads();
    out[0] = count, out[1] = halves.load().high, out[2] = phase.load() == Phase::busy, out[3] = count.is_always_lock_free;
}

// launch: rtol 2e-5, atol 1e-6
extern "C" __global__ void functions(const float* in, float* out) {
    Rows<float> rows(out);
    const float x = in[threadIdx.x];
    cs::complex<float> z(x, 0.5f);
    rows.put(cs::sqrt(z).imag(), cs::tanh(z).real(), cs::pow(z, 2).real(), cs::proj(z).real(), cs::asin(z).imag(), (z / 2.0f).real());
    rows.put(cs::hypot(x, 2.0f), cs::fma(x, x, 1.0f), cs::isnan(x), cs::signbit(x), cs::abs(x), cs::erf(x), cs::fmax(x, 0.0f));
    rows.put(cuda::ceil_div(threadIdx.x, 5u), cuda::round_up((int)threadIdx.x, 4), cuda::round_down((int)threadIdx.x, 4));
    rows.put(cuda::proclaim_return_type<float>([](float y) { return 2 * y; })(x), cs::not_fn(cs::less<>())(x, 0), cs::bit_cast<int>(x) >> 23);
}
