// C = A * B for row-major n x n matrices.
#define TILE 32

// One element of C for each thread, through tiles of shared memory.
__global__ void matmul_tiled(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C, int n)
{
    __shared__ float a[TILE][TILE];
    __shared__ float b[TILE][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;

    float sum = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        a[ty][tx] = row < n && base + tx < n ? A[row * n + base + tx] : 0.0f;
        b[ty][tx] = base + ty < n && col < n ? B[(base + ty) * n + col] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; ++k) sum += a[ty][k] * b[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}

constexpr int SIDE = 64, DEPTH = 16, PATCH = 4;

// A 4 x 4 patch of C for each thread, held in registers. The matrices are `tiles` * 64 on a side.
__global__ void __launch_bounds__(256)
matmul_blocked(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C, int tiles)
{
    __shared__ __align__(16) float a[DEPTH][SIDE];  // transposed, so that a patch's rows are neighbours
    __shared__ __align__(16) float b[DEPTH][SIDE];
    if (blockIdx.x >= tiles || blockIdx.y >= tiles) return;
    const int n = tiles * SIDE, t = threadIdx.x;
    const int row = t / 16 * PATCH, col = t % 16 * PATCH;
    A += blockIdx.y * SIDE * n;
    B += blockIdx.x * SIDE;

    float sum[PATCH][PATCH] = {};
    for (int base = 0; base < n; base += DEPTH) {
        const float4 along = *reinterpret_cast<const float4*>(&A[t / 4 * n + base + t % 4 * 4]);
        a[t % 4 * 4 + 0][t / 4] = along.x;
        a[t % 4 * 4 + 1][t / 4] = along.y;
        a[t % 4 * 4 + 2][t / 4] = along.z;
        a[t % 4 * 4 + 3][t / 4] = along.w;
        *reinterpret_cast<float4*>(&b[t / 16][col]) = *reinterpret_cast<const float4*>(&B[(base + t / 16) * n + col]);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k)
#pragma unroll
            for (int i = 0; i < PATCH; ++i)
#pragma unroll
                for (int j = 0; j < PATCH; ++j) sum[i][j] += a[k][row + i] * b[k][col + j];
        __syncthreads();
    }

    C += (blockIdx.y * SIDE + row) * n + blockIdx.x * SIDE + col;
#pragma unroll
    for (int i = 0; i < PATCH; ++i)
        *reinterpret_cast<float4*>(&C[i * n]) = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
}
