#include <cstdint>
#include "shapes.h"

__constant__ float gain;
__device__ int calls;

__global__ void gather(const Node* nodes, const int* from, const float* extra, float* y, Params params) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0) calls += BIAS;
    if (i >= params.n) return;
    Node node = nodes[from[i]];
    y[i] = gain * params.scale * node.weight + node.kind + params.offsets[i] + (extra ? extra[i] : 0.0f);
}

template <int N>
__global__ void shift(const uint32_t* x, uint32_t* y, int n) {
    extern __shared__ uint32_t tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    if (i < n) y[i] = tile[blockDim.x - 1 - threadIdx.x] << N;
}

void start(const uint32_t* x, uint32_t* y, int n) { shift<2><<<2, 32, 128>>>(x, y, n); }
