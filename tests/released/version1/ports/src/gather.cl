// Ported from gather.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// gather
//   arguments 0 to 4: nodes, from, extra, y, params_argument, as in the original
//   argument 5: gain, a variable (see below)
//   argument 6: calls, a variable (see below)
//   argument 7: params_offsets, the buffer that params points to at byte 8
//   A buffer that it writes must not overlap one of another type, unless it is ported with --overlap.
//
// shift_2 (the original's shift<2>)
//   arguments 0 to 2: x, y, n, as in the original
//   argument 3: dynamic_shared, the launch's dynamic shared memory, rounded up to a multiple of 16 bytes
//
// Make one buffer for each of these variables, and keep it between launches:
//   gain: 4 bytes, at first zero
//   calls: 4 bytes, at first zero

#define BIAS 3

typedef struct {
    int kind;
    float weight;
} Node;
typedef char Node_size_check[sizeof(Node) == 8 ? 1 : -1];

typedef struct {
    int n;
    float scale;
    __global const float* offsets;
} Params;

// The bytes of a Params as the host passes it.
typedef struct {
    int n;
    float scale;
    ulong offsets;
} Params_argument;
typedef char Params_argument_size_check[sizeof(Params_argument) == 16 ? 1 : -1];

__kernel void gather(
    __global const Node* nodes,
    __global const int* from,
    __global const float* extra,
    __global float* y,
    Params_argument params_argument,
    __constant float* gain,
    __global int* calls,
    __global const float* params_offsets)
{
    Params params;
    params.n = params_argument.n;
    params.scale = params_argument.scale;
    params.offsets = params_offsets;

    int i = get_global_id(0);
    if (i == 0) *calls += BIAS;
    if (i >= params.n) return;
    Node node = nodes[from[i]];
    y[i] = *gain * params.scale * node.weight + node.kind + params.offsets[i] + (extra ? extra[i] : 0.0f);
}

__kernel void shift_2(__global const uint* x, __global uint* y, int n, __local uint4* dynamic_shared)
{
    enum { N = 2 };

    __local uint* tile = (__local uint*)dynamic_shared;
    int i = get_global_id(0);
    tile[get_local_id(0)] = i < n ? x[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (i < n) y[i] = tile[(uint)get_local_size(0) - 1 - (uint)get_local_id(0)] << N;
}

// transpile-stamp: source 76427268f536, output c0df57aebef2
