// Uses that CUDA's plain structs allow and HIP's classes do not. Each thread writes one row.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define ROW 32
#define PUT(x) *row++ = (long long)(x)

template <class V> __device__ float difference(V v) {
    auto [first, second] = v;
    return float(first) - float(second);
}

__global__ void bindings(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    float4 v = {1, 2, 3, 4.0f + threadIdx.x};
    auto [x, y, z, w] = v;
    x = 7;
    PUT(x), PUT(y), PUT(z), PUT(w), PUT(v.x);
    auto& [left, up, far, last] = v;
    far = 9;
    PUT(v.z);
    const int2 pairs[] = {{1, 2}, {3, 5}};
    for (const auto& [low, high] : pairs) PUT(low * 10 + high);
    PUT(difference(make_int2(8, 3))), PUT(difference(__floats2half2_rn(9, threadIdx.x)));
    auto [across, down, deep] = threadIdx;
    PUT(across), PUT(down + deep);
}

constexpr int2 TILE = {8, 4};
constexpr dim3 BLOCK(16, 2);
const uint2 SEEDS[] = {{5, 6}, {7, 8}};
namespace world {
constexpr float3 GRAVITY = {0, -9.8f, 0};
}
#define TILE_WIDTH TILE.x
__host__ __device__ constexpr int area(int2 size) { return size.x * size.y; }
__constant__ float pull[] = {world::GRAVITY.y * 100};
enum { HEIGHT = TILE.y };
static_assert(TILE.x == 8, "");
template <int N> struct Count {
    int value = N;
    __device__ Count(int = 0) {}
};

__global__ void constants(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    constexpr int2 size{3, -4};
    const int rows = 1 - size.y;
    int cells[size.x][rows] = {};
    __shared__ char tile[area(TILE)], line[TILE_WIDTH];
    constexpr float weight = world::GRAVITY.y * 1e7f;
    PUT(sizeof cells), PUT(sizeof tile), PUT(sizeof line), PUT(weight), PUT(pull[0]), PUT(HEIGHT), PUT(BLOCK.x);
    PUT(world::GRAVITY.y * threadIdx.x), PUT(Count<TILE.x>().value), PUT(Count<size.y>(1).value), PUT(sizeof SEEDS);
    if constexpr (size.x > 2) PUT(1);
    switch (threadIdx.x) {
    case TILE.y: PUT(2);
    }
}

#define THREAD threadIdx
#define LINEAR linear(threadIdx, blockDim)
__device__ unsigned linear(dim3 place, uint3 size) { return place.y * size.x + place.x; }
__device__ uint3 operator*(uint3 a, dim3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ uint3 operator+(uint3 a, uint3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
struct Launch { dim3 first, others[2], last; };
template <class T> __device__ unsigned doubled(T& value) { return 2 * value; }
template <class T> __device__ int kind(T) { return 0; }
template <> __device__ int kind(uint3) { return 1; }
template <> __device__ int kind(dim3) { return 2; }

__global__ void indices(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    auto& grid = gridDim;
    auto& across = threadIdx.x;
    dim3 place = THREAD, either = across & 1 ? blockDim : dim3(5);
    uint3 same = THREAD, size = either;
    PUT(grid.x), PUT(across), PUT(place.x), PUT(same.x), PUT(size.x), PUT(LINEAR), PUT(((uint3)::blockDim).x);
    PUT((blockIdx * blockDim + threadIdx).x), PUT(kind(threadIdx)), PUT(kind(gridDim)), PUT(sizeof threadIdx);
    Launch launch = {threadIdx, {1, blockIdx}}, named = {.last = threadIdx};
    PUT(launch.first.x), PUT(launch.others[1].x), PUT(named.last.x), PUT(doubled(threadIdx.x));
}

#define SCALED(v, by) ((v) * (by))
struct Point : float2 {};
struct Length {
    float value;
    __device__ Length(int2 v) : value(v.x + v.y) {}
};
__device__ float2 operator*(float2 a, float2 b) { return {a.x * b.y, 1}; }
__device__ float2 operator*(float2 a, float b) { return {a.x * b, 2}; }
__device__ float operator-(Length a, Length b) { return a.value - b.value; }
__device__ int operator+(int2 a, const int* b) { return a.y - *b; }
__device__ int sign_of(char) { return 1; }
__device__ int sign_of(signed char) { return 2; }

__global__ void conversions(long long* out) {
    long long* row = out + threadIdx.x * ROW;
    Point point = {{3, 5}};
    float2 square = point * point, scaled = SCALED(square, 2.0);
    auto shorter = make_int2(9, 8) - make_int2(1, 2);
    PUT(square.x), PUT(square.y), PUT(scaled.x), PUT(scaled.y), PUT(shorter);
    int step = 3;
    PUT(make_int2(1, 7) + &step);
    char4 bytes = {1, -2, 3, 4};
    signed char *first = &bytes.x, &last = bytes.w;
    last = -7;
    PUT(*first), PUT(bytes.w), PUT(sign_of(bytes.y));

    __half_raw one = {0x3c00};
    __half2_raw raw = {0x4000, 0x4200};
    __nv_bfloat162_raw others = {0x4080, 0x40a0};
    __half2 pair = raw;
    PUT(__half2float(one)), PUT(__high2float(pair)), PUT(__high2float(__nv_bfloat162(others)));
    pair = {pair.y, pair.x};
    raw = pair;
    pair = {};
    PUT(raw.x), PUT(__low2float(pair));
    volatile __half kept = {};
    kept = one;
    __half_raw read = kept;
    PUT(read.x);
}
