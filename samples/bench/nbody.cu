#define BLOCK 256
#define SOFTENING 0.01f

// The acceleration of every body by all the others. A body's w is its mass.
__global__ void __launch_bounds__(BLOCK) nbody(const float4* __restrict__ bodies, float3* __restrict__ acceleration, int n)
{
    __shared__ float4 tile[BLOCK];
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    const float4 massless = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    const float4 own = i < n ? bodies[i] : massless;

    float3 total = make_float3(0.0f, 0.0f, 0.0f);
    for (int base = 0; base < n; base += BLOCK) {
        tile[threadIdx.x] = base + threadIdx.x < n ? bodies[base + threadIdx.x] : massless;
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < BLOCK; ++j) {
            const float4 other = tile[j];
            const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            const float pull = other.w * inverse * inverse * inverse;
            total.x += dx * pull;
            total.y += dy * pull;
            total.z += dz * pull;
        }
        __syncthreads();
    }
    if (i < n) acceleration[i] = total;
}
