// Ported from gather.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: the threadgroups are CUDA's grid, and the threads in each its block.
//
// gather
//   buffer(0) to buffer(4): nodes, from, extra, y, params_argument, as in the original
//   buffer(5): gain, a variable (see below)
//   buffer(6): calls, a variable (see below)
//   buffer(7): params_offsets, the buffer that params points to at byte 8
//   A buffer that it writes must not overlap another, unless it is ported with --overlap.
//
// shift_2 (the original's shift<2>)
//   buffer(0) to buffer(2): x, y, n, as in the original
//   threadgroup(0): tile, the launch's dynamic shared memory, rounded up to a multiple of 16 bytes
//   A buffer that it writes must not overlap another, unless it is ported with --overlap.
//
// Make one buffer for each of these variables, and keep it between launches:
//   gain: 4 bytes, at first zero
//   calls: 4 bytes, at first zero

#include <metal_stdlib>

// Metal's default is fast math, which reorders sums and assumes that no value is infinite or NaN.
#pragma METAL fp math_mode(safe)

#define BIAS 3

struct Node {
    int kind;
    float weight;
};
static_assert(sizeof(Node) == 8, "Node must keep its size in CUDA");

struct Params {
    int n;
    float scale;
    device const float* offsets;
};

// The bytes of a Params as the host passes it.
struct Params_argument {
    int n;
    float scale;
    ulong offsets;
};
static_assert(sizeof(Params_argument) == 16, "Params_argument must keep its size in CUDA");

kernel void gather(
    device const Node* nodes [[buffer(0)]],
    device const int* from [[buffer(1)]],
    device const float* extra [[buffer(2)]],
    device float* y [[buffer(3)]],
    constant Params_argument& params_argument [[buffer(4)]],
    constant float* gain [[buffer(5)]],
    device int* calls [[buffer(6)]],
    device const float* params_offsets [[buffer(7)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    Params params;
    params.n = params_argument.n;
    params.scale = params_argument.scale;
    params.offsets = params_offsets;

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0) *calls += BIAS;
    if (i >= params.n) return;
    Node node = nodes[from[i]];
    y[i] = *gain * params.scale * node.weight + node.kind + params.offsets[i] + (extra ? extra[i] : 0.0f);
}

kernel void shift_2(
    device const uint* x [[buffer(0)]],
    device uint* y [[buffer(1)]],
    constant int& n [[buffer(2)]],
    threadgroup uint* tile [[threadgroup(0)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    constexpr int N = 2;

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup | metal::mem_flags::mem_device);
    if (i < n) y[i] = tile[blockDim.x - 1 - threadIdx.x] << N;
}

// transpile-stamp: source 76427268f536, output 224b0eb90c29
