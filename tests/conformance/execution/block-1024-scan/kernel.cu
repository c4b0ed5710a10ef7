// An inclusive scan by the largest block that CUDA allows: each warp scans itself, and the first scans their totals.
__device__ int warp_scan(int value)
{
    for (int distance = 1; distance < 32; distance *= 2) {
        const int below = __shfl_up_sync(0xffffffff, value, distance);
        if (threadIdx.x % 32 >= distance) value += below;
    }
    return value;
}

extern "C" __global__ void scan(const int* in, int* out)
{
    __shared__ int totals[32];
    const int i = blockIdx.x * blockDim.x + threadIdx.x, warp = threadIdx.x / 32;
    const int sum = warp_scan(in[i]);
    if (threadIdx.x % 32 == 31) totals[warp] = sum;
    __syncthreads();
    if (warp == 0) totals[threadIdx.x] = warp_scan(totals[threadIdx.x]);
    __syncthreads();
    out[i] = sum + (warp ? totals[warp - 1] : 0);
}
