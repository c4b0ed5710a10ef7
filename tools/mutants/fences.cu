// Kernels for tools/mutate.py, with the fences that hand ports drop.

__device__ unsigned finished;

__global__ void last_block_sums(const int* x, int* partial, int* total) {
    __shared__ int values[64];
    __shared__ bool is_last;
    values[threadIdx.x] = x[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        int sum = 0;
        for (int k = 0; k < 64; k++) sum += values[k];
        partial[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x == 0) {
        int sum = 0;
        for (unsigned block = 0; block < gridDim.x; block++) sum += ((volatile int*)partial)[block];
        *total = sum;
    }
}

__global__ void smooth_in_place(float* line, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    line[i] = line[i] * line[i];
    __syncthreads();
    out[i] = line[i] + line[blockIdx.x * blockDim.x + (threadIdx.x + 1) % blockDim.x];
}

__global__ void warp_scan(const int* x, int* y) {
    __shared__ int sums[64];
    int i = blockIdx.x * 64 + threadIdx.x;
    int lane = threadIdx.x % 32;
    sums[threadIdx.x] = x[i];
    for (int step = 1; step < 32; step *= 2) {
        __syncwarp();
        int earlier = lane >= step ? sums[threadIdx.x - step] : 0;
        __syncwarp();
        sums[threadIdx.x] += earlier;
    }
    y[i] = sums[threadIdx.x];
}
