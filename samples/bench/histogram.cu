#define BINS 256

// Counts bytes in shared memory first, so that each block adds to each global bin once.
__global__ void histogram(const unsigned char* __restrict__ in, unsigned* counts, int n)
{
    __shared__ unsigned bins[BINS];
    for (int b = threadIdx.x; b < BINS; b += blockDim.x) bins[b] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&bins[in[i]], 1u);
    __syncthreads();
    for (int b = threadIdx.x; b < BINS; b += blockDim.x) atomicAdd(&counts[b], bins[b]);
}

// Adds each weight to its bin, with a float atomic.
__global__ void weighted_histogram(const unsigned short* __restrict__ bin, const float* __restrict__ weight, float* totals, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&totals[bin[i] % 4096], weight[i]);
}
