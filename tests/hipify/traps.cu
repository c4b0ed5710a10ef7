// Code that compiles as HIP once the API is renamed, and then means something else; or that does not compile at all.
// Each thread of two warps writes one row.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cufft.h>
#include <stdint.h>
namespace cg = cooperative_groups;

#define ROW 32
#define HALF 0.5
#define PUT(x) *row++ = (long long)(x)

__device__ float2 operator*(float2 a, float2 b) { return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
__device__ float2 operator+(float2 a, float b) { return make_float2(a.x + b, a.y); }
__device__ void operator+=(float2& a, const float2& b) { a.x -= b.x; }
__device__ float atomicMax(float* address, float value) { return *address = -value; }

__global__ void overloads(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    float2 z = make_float2(threadIdx.x, 2);
    float4 partial = {3}, zeros[2] = {0};
    uint3 index = threadIdx;
    float own = 0;
    PUT((z * z).x);
    float2 one = z + 1, some = z + HALF;
    PUT(one.y), PUT(some.y * 2);
    z += z;
    PUT(z.x), PUT(partial.x), PUT(partial.w), PUT(zeros[1].z), PUT(index.x);
    uint3 extent = blockDim, either = index.x & 1 ? threadIdx : blockIdx;
    PUT(extent.x + either.x);
    PUT(atomicMax(&own, 4.0f));
    PUT(min(-1, threadIdx.x)), PUT(max(1ull << 40, (long long)threadIdx.x)), PUT(max(0.25f, 2.5) * 2);
    PUT(__popc(threadIdx.x) - 9), PUT(__ffsll(uint64_t(threadIdx.x) << 40)), PUT(__hadd(-9, (int)threadIdx.x));
    PUT(__float2ll_rn(1e30f * threadIdx.x)), PUT(std::lround(threadIdx.x)), PUT(__vadd4(0x01ff01ffu, threadIdx.x));
#if __CUDA_ARCH__ >= 700
    PUT(__CUDA_ARCH__);
#endif
}

__global__ void narrow(long long* out, __half* sums, __nv_bfloat16* others) {
    long long* row = out + threadIdx.x * ROW;
    __half x = __float2half(threadIdx.x * 0.75f), nan = __ushort_as_half(0x7e00);
    PUT(x <= nan), PUT(x >= nan), PUT(__hne(x, nan)), PUT(__half2int_rn(x));
    PUT(__halves2half2(x, x) != __halves2half2(x, __float2half(3)));
    __nv_bfloat16 b = threadIdx.x * 1.01f;
    PUT(__bfloat162float(__hfma(b, b, b))), PUT((float)(b * b - b)), PUT(__bfloat16_as_ushort(__hmax(b, __ldg(others + 2))));
    atomicAdd(sums + threadIdx.x % 2, __float2half(1));
    atomicAdd(others + threadIdx.x % 2, __float2bfloat16(1));
}

__global__ void warps(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    int t = threadIdx.x, alike;
    PUT(warpSize), PUT(__activemask()), PUT(__ballot_sync(~0u, t % 3 == 0)), PUT(__all_sync(~0u, t < 40));
    PUT(__shfl_sync(~0u, t, 35)), PUT(__shfl_up_sync(~0u, t * 0x100000001ll, 3)), PUT(__shfl_xor_sync(~0u, t, 8, 8));
    PUT(__shfl_down_sync(~0u, (double)t, 20)), PUT(__match_any_sync(~0u, t % 5));
    PUT(__match_all_sync(~0u, t / 40, &alike)), PUT(alike), PUT(__reduce_add_sync(~0u, t));
    unsigned odd = __ballot_sync(~0u, t % 2 && t < 50);
    if (t % 2 && t < 50) PUT(__reduce_max_sync(odd, -t)), PUT(__any_sync(odd, t == 2));
    else row += 2;

    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    PUT(tile.meta_group_rank()), PUT(tile.ballot(t % 3)), PUT(cg::reduce(tile, t, cg::plus<int>()));
    PUT(cg::exclusive_scan(tile, t));
    if (t % 3 == 1) {
        cg::coalesced_group some = cg::coalesced_threads();
        PUT(some.size()), PUT(some.thread_rank()), PUT(some.shfl(t, 1)), PUT(cg::reduce(some, t, cg::greater<int>()));
    }
}

// An old reduction's last steps, which rely on a warp running in lock step.
__global__ void tail(long long* out) {
    __shared__ int cells[64];
    volatile int* cell = cells + threadIdx.x;
    *cell = threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 32)
        for (int span = 32; span; span /= 2) *cell += cell[span];
    if (threadIdx.x == 0) *out = *cell;
}

#define WIDTH_AT(i) width(halves[i]) + (int)sizeof(halves[i])
#define WIDEST(T) T##4

__device__ int width(float, int more = 0) { return 4 + more; }
__device__ int width(double, int more = 0) { return 8 + more; }
template <class T> __device__ int width_of(T x) { return width(x); }
struct Gauge {
    int bytes;
    __device__ Gauge(float) : bytes(4) {}
    __device__ Gauge(double) : bytes(8) {}
    __device__ int operator+(float) { return 4; }
    __device__ int operator+(double) { return 8; }
};
__device__ int2 operator-(int2 a, int b) { return make_int2(a.x - b, a.y); }
__device__ float1 single(float x) { return {x}; }
struct Tagged { char tag; longlong4 values; };
template <class T> struct Held { int tag; T value; };
enum class Side { left, right };

// Types whose conversions, constructors or layout differ in HIP.
__global__ void types(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    __half h = __float2half(4), halves[2] = {h, h};
    __nv_bfloat16 b = 2.0f;
    PUT(width(h)), PUT(width(h + h, 2)), PUT(WIDTH_AT(1)), PUT(width_of(h)), PUT(width_of(b)), PUT(width_of(2.0));
    Gauge gauge(h);
    int sum = gauge + h;
    int2 less = make_int2(9, 9) - h;
    PUT(gauge.bytes), PUT(sum), PUT(less.y), PUT(sqrt(h)), PUT(sizeof(exp(b))), PUT(sizeof(lround(h)));

    float1 copied = {sum * 1.0f}, direct{2.0f};
    int1 pair[2] = {{1}, {sum}};
    PUT(copied.x + direct.x + pair[1].x + single(3).x);
    PUT(sizeof(Tagged)), PUT(alignof(WIDEST(double))), PUT(sizeof(Held<ulong4>)), PUT(make_double4(1, 2, 3, 4).z);

    PUT(sizeof(__shfl_sync(~0u, 'a', 0))), PUT(sizeof(__shfl_xor_sync(~0u, true, 1))), PUT(sizeof(__shfl_up_sync(~0u, h, 1)));
    PUT(cg::tiled_partition<4>(cg::this_thread_block()).shfl(Side::right, 0));

    __shared__ alignas(32) char bytes[64 * sizeof(int)];
    PUT((size_t)bytes % 32), PUT(*new (bytes + threadIdx.x * sizeof(int)) int(7));
    cufftComplex z = make_cuComplex(1, 2);
    cudaPitchedPtr image = {out, 8};
    PUT(cuCimagf(z)), PUT(image.pitch + sizeof(cudaExtent));
}

// This one is kept, and cannot be launched.
extern __device__ float elsewhere(float);
template <class T> __global__ void flip(T* image) {
    delete new T;
    *image = elsewhere(*image);
}
template __global__ void flip<float>(float*);
