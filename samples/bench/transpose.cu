// Transposes a matrix through shared memory, so that both the reads and the writes are coalesced.
#define TILE 32

__global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int width, int height)
{
    __shared__ float tile[TILE][TILE + 1];  // the extra column avoids bank conflicts

    int x = blockIdx.x * TILE + threadIdx.x;
    for (int j = threadIdx.y; j < TILE; j += blockDim.y) {
        int y = blockIdx.y * TILE + j;
        if (x < width && y < height) tile[j][threadIdx.x] = in[y * width + x];
    }
    __syncthreads();

    x = blockIdx.y * TILE + threadIdx.x;
    for (int j = threadIdx.y; j < TILE; j += blockDim.y) {
        int y = blockIdx.x * TILE + j;
        if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][j];
    }
}
