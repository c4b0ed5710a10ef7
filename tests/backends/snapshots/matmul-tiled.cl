// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// matmul
//   arguments 0 to 5: A, B, C, m, n, k, as in the original

// C = A * B for row-major matrices (m x k times k x n), in 16 x 16 tiles.

// AMD's compiler allows a work-group only 256 work-items unless it is told of more.
#ifdef __AMDGCN__
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// PoCL's optimizer miscompiles barriers inside branches, and local memory that is passed to a static function.
// PoCL 5 and 6 also crash on a branch that ends in a barrier, so each is followed by a store.
#ifdef POCL_DEVICE_ADDRESS_BITS
#pragma clang optimize off
#define always_inline noinline
#define inline
#define static
#define bool volatile bool
void tp_barrier(uint flags) { barrier(flags); bool passed = true; }
#undef barrier
#define barrier tp_barrier
#endif

#define TILE 16

TP_MAX_THREADS(1024)
__kernel void matmul(__global const float* A, __global const float* B, __global float* C, int m, int n, int k)
{
    __local float a_tile[TILE][TILE] __attribute__((aligned(16)));
    __local float b_tile[TILE][TILE] __attribute__((aligned(16)));

    const int tx = get_local_id(0);
    const int ty = get_local_id(1);
    const int row = (uint)get_group_id(1) * TILE + ty;
    const int col = (uint)get_group_id(0) * TILE + tx;
    float sum = 0.0f;

    for (int base = 0; base < k; base += TILE) {
        a_tile[ty][tx] = row < m && base + tx < k ? A[row * k + base + tx] : 0.0f;
        b_tile[ty][tx] = base + ty < k && col < n ? B[(base + ty) * n + col] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        #pragma unroll
        for (int j = 0; j < TILE; ++j) {
            sum += a_tile[ty][j] * b_tile[j][tx];
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    if (row < m && col < n) C[row * n + col] = sum;
}
