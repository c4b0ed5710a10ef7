// y = A x for a sparse matrix in CSR form, with a warp for each row.
__global__ void spmv(int rows, const int* __restrict__ row_start, const int* __restrict__ column,
                     const float* __restrict__ value, const float* __restrict__ x, float* __restrict__ y)
{
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;

    float sum = 0.0f;
    for (int k = row_start[row] + lane; k < row_start[row + 1]; k += 32) sum += value[k] * x[column[k]];
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (lane == 0) y[row] = sum;
}
