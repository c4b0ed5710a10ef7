#include <curand_kernel.h>

// Zeroes each element with probability 1 - keep, and scales the rest. A thread takes four elements at a time.
__global__ void dropout(const float4* __restrict__ in, float4* __restrict__ out, int n, float keep, unsigned long long seed)
{
    const int first = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(seed, first, 0, &state);
    const float scale = 1.0f / keep;
    for (int i = first; i < n; i += gridDim.x * blockDim.x) {
        const float4 drawn = curand_uniform4(&state), x = in[i];
        out[i] = make_float4(drawn.x < keep ? x.x * scale : 0.0f, drawn.y < keep ? x.y * scale : 0.0f,
                             drawn.z < keep ? x.z * scale : 0.0f, drawn.w < keep ? x.w * scale : 0.0f);
    }
}
