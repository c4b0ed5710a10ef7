__device__ unsigned warp_scan(unsigned value, int lane)
{
#pragma unroll
    for (int offset = 1; offset < 32; offset *= 2) {
        const unsigned below = __shfl_up_sync(0xffffffff, value, offset);
        if (lane >= offset) value += below;
    }
    return value;
}

// Inclusive prefix sums within each block. The block size is a multiple of 32.
__global__ void scan(const unsigned* __restrict__ in, unsigned* __restrict__ out, int n)
{
    __shared__ unsigned totals[32];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    const unsigned sum = warp_scan(i < n ? in[i] : 0, lane);
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    if (warp == 0) totals[lane] = warp_scan(lane < blockDim.x / 32 ? totals[lane] : 0, lane);
    __syncthreads();
    if (i < n) out[i] = warp > 0 ? sum + totals[warp - 1] : sum;
}
