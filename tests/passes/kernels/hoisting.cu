// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads with 256 bytes of dynamic memory.
#include <cstdint>

struct Scale { short by; float3 shift; bool on; };

__constant__ Scale scale = {-3, {0.5f, 1.5f}, true};
__device__ int grid[2][3] = {{1, 2, 3}, {4, 5}};
__device__ int c0 = 1;
__constant__ int k0 = 1, k1 = 2, k2 = 3, k3 = 4, k4 = 5, k5 = 6, k6 = 7, k7 = 8, k8 = 9, k9 = 10;
extern __shared__ int words[];

__device__ int* scratch()
{
    __shared__ int cells[32];
    return cells;
}

__device__ int lookup(int i)
{
    static const int table[] = {10, 20, 30};
    return table[i % 3] + grid[i & 1][i % 3] + sizeof grid;
}

__device__ int deep(int i) { return lookup(i) + scratch()[i] + words[i]; }

__global__ void variables_reach_helpers(const int* in, int* out)
{
    int t = threadIdx.x, cells = 2, grid = 3;
    scratch()[t] = in[t] * cells;
    words[t] = grid;
    __syncthreads();
    int (*whole)[2][3] = &::grid;
    out[t] = deep(31 - t) * scale.by + int(scale.shift.y * 2) + scale.on + (*whole)[1][1] + *&c0;
}

__global__ void more_constants_than_arguments(const int* in, int* out)
{
    out[threadIdx.x] = in[threadIdx.x] * k0 + k1 * k2 + k3 * k4 + k5 * k6 + k7 * k8 + k9;
}

__global__ void shared_in_inner_scopes(const int* in, int* out)
{
    int t = threadIdx.x;
    for (int round = 0; round < 2; ++round) {
        constexpr unsigned SIZE = 32;
        __shared__ int tile[SIZE];
        tile[t] = in[t + round];
        __syncthreads();
        out[t] += tile[SIZE - 1 - t];
        __syncthreads();
    }
    {
        __shared__ short tile[32];
        extern __shared__ uint8_t raw[];
        tile[t] = t;
        words[t] = in[t];
        __syncthreads();
        out[t + 32] = tile[t ^ 1] + raw[4 * (t ^ 1) + 1];
    }
}

template <unsigned N>
__device__ int corner(const int (*rows)[N])
{
    __shared__ int staged[2][N / 2];
    staged[threadIdx.x / 16][threadIdx.x % 16] = rows[1][threadIdx.x];
    __syncthreads();
    switch (threadIdx.x) {
    case N - 1: return 0;
    default: return staged[1][N / 2 - 1];
    }
}

__global__ void constants_in_lengths(const int* in, int* out)
{
    constexpr unsigned N = 32;
    constexpr long long HALF = N / 2;
    int own[HALF] = {1};
    out[threadIdx.x] = corner<N>(reinterpret_cast<const int(*)[N]>(in)) + own[in[0] & 1] + (N - 33 > 0);
}
