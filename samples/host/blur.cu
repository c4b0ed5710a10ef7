#define RADIUS 2

__constant__ float taps[2 * RADIUS + 1];

// Filters a signal whose ends are held. It needs blockDim.x + 2 * RADIUS floats of shared memory.
__global__ void blur(const float* in, float* out, int n)
{
    extern __shared__ float window[];
    const int first = blockIdx.x * blockDim.x;
    for (int k = threadIdx.x; k < blockDim.x + 2 * RADIUS; k += blockDim.x)
        window[k] = in[min(max(first + k - RADIUS, 0), n - 1)];
    __syncthreads();

    float sum = 0.0f;
    for (int k = 0; k <= 2 * RADIUS; ++k) sum += taps[k] * window[threadIdx.x + k];
    if (first + threadIdx.x < n) out[first + threadIdx.x] = sum;
}
