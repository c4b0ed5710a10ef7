// A half-precision matrix product on the tensor cores. A block stages tiles in shared memory, and each of its eight
// warps computes 64 x 32 of the result.
#include <mma.h>

using namespace nvcuda;

constexpr int BLOCK = 128, DEPTH = 32, PADDING = 8;

__global__ void matmul_wmma(const half* __restrict__ A, const half* __restrict__ B, float* __restrict__ C, int n)
{
    __shared__ __align__(32) half left[BLOCK][DEPTH + PADDING];
    __shared__ __align__(32) half right[DEPTH][BLOCK + PADDING];
    const int warp_row = threadIdx.x / 128 * 64, warp_column = threadIdx.x / 32 % 4 * 32;

    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4][2];
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
        for (int j = 0; j < 2; ++j) wmma::fill_fragment(sums[i][j], 0.0f);

    for (int k = 0; k < n; k += DEPTH) {
#pragma unroll
        for (int part = 0; part < 2; ++part) {
            const int at = part * 256 + threadIdx.x;
            *(uint4*)&left[at / 4][at % 4 * 8] = *(const uint4*)&A[(blockIdx.y * BLOCK + at / 4) * n + k + at % 4 * 8];
            *(uint4*)&right[at / 16][at % 16 * 8] = *(const uint4*)&B[(k + at / 16) * n + blockIdx.x * BLOCK + at % 16 * 8];
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < DEPTH; step += 16) {
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b[2];
#pragma unroll
            for (int j = 0; j < 2; ++j) wmma::load_matrix_sync(b[j], &right[step][warp_column + 16 * j], BLOCK + PADDING);
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
                wmma::load_matrix_sync(a, &left[warp_row + 16 * i][step], DEPTH + PADDING);
#pragma unroll
                for (int j = 0; j < 2; ++j) wmma::mma_sync(sums[i][j], a, b[j], sums[i][j]);
            }
        }
        __syncthreads();
    }

    float* corner = C + (blockIdx.y * BLOCK + warp_row) * n + blockIdx.x * BLOCK + warp_column;
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
        for (int j = 0; j < 2; ++j) wmma::store_matrix_sync(corner + 16 * i * n + 16 * j, sums[i][j], n, wmma::mem_row_major);
}

// The plain form: a warp for each tile of the result, which reads its factors from global memory.
__global__ void matmul_wmma_plain(const half* A, const half* B, float* C, int n)
{
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * 16;
    const int column = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(a, A + row * n + k, n);
        wmma::load_matrix_sync(b, B + column * n + k, n);
        wmma::mma_sync(sums, a, b, sums);
    }
    wmma::store_matrix_sync(C + row * n + column, sums, n, wmma::mem_row_major);
}
