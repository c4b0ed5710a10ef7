// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0).

// C = A * B for row-major matrices (m x k times k x n), in 16 x 16 tiles.

#include <metal_stdlib>
using metal::mem_flags;
using metal::threadgroup_barrier;

#pragma METAL fp math_mode(safe)  // IEEE arithmetic, as in CUDA. Metal's default is fast math.

#define TILE 16

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

kernel void matmul(
    device const float* A [[buffer(0)]],
    device const float* B [[buffer(1)]],
    device float* C [[buffer(2)]],
    constant int& m [[buffer(3)]],
    constant int& n [[buffer(4)]],
    constant int& k [[buffer(5)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    A = tp_may_overlap(A);
    B = tp_may_overlap(B);
    C = tp_may_overlap(C);

    threadgroup float a_tile[TILE][TILE] __attribute__((aligned(16)));
    threadgroup float b_tile[TILE][TILE];

    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * TILE + ty;
    const int col = blockIdx.x * TILE + tx;
    float sum = 0.0f;

    for (int base = 0; base < k; base += TILE) {
        a_tile[ty][tx] = (row < m && base + tx < k) ? A[row * k + base + tx] : 0.0f;
        b_tile[ty][tx] = (base + ty < k && col < n) ? B[(base + ty) * n + col] : 0.0f;
        threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

        #pragma unroll
        for (int j = 0; j < TILE; ++j) {
            sum += a_tile[ty][j] * b_tile[j][tx];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
    }

    if (row < m && col < n) C[row * n + col] = sum;
}
