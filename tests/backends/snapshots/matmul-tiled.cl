// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order.

// C = A * B for row-major matrices (m x k times k x n), in 16 x 16 tiles.

#ifdef __AMDGCN__  // AMD's default limit is 256 work-items in a group, and CUDA's is 1024.
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// PoCL 7 wrongly repeats loads after a barrier. This loop never runs, but selects its other way to compile barriers.
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(get_sub_group_size)
void tp_barrier_7(uint flags) { barrier(flags); volatile int never = 0; if (never) for (;;) barrier(0); }
#undef barrier
#define barrier tp_barrier_7
#endif

#define TILE 16

TP_MAX_THREADS(1024)
__kernel void matmul(__global const float* A, __global const float* B, __global float* C, int m, int n, int k)
{
    __local float a_tile[TILE][TILE] __attribute__((aligned(16)));
    __local float b_tile[TILE][TILE];

    const int tx = get_local_id(0), ty = get_local_id(1);
    const int row = (uint)get_group_id(1) * TILE + ty;
    const int col = (uint)get_group_id(0) * TILE + tx;
    float sum = 0.0f;

    for (int base = 0; base < k; base += TILE) {
        a_tile[ty][tx] = (row < m && base + tx < k) ? A[row * k + base + tx] : 0.0f;
        b_tile[ty][tx] = (base + ty < k && col < n) ? B[(base + ty) * n + col] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        #pragma unroll
        for (int j = 0; j < TILE; ++j) {
            sum += a_tile[ty][j] * b_tile[j][tx];
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    if (row < m && col < n) C[row * n + col] = sum;
}
