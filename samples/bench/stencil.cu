// One explicit step of heat diffusion inside a 3-D box. Each thread walks up one column.
__global__ void stencil(const float* __restrict__ in, float* __restrict__ out, float rate, int nx, int ny, int nz)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1) return;

    const int plane = nx * ny;
    for (int z = 1; z < nz - 1; ++z) {
        const int i = z * plane + y * nx + x;
        const float around = in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] + in[i + plane];
        out[i] = in[i] + rate * (around - 6.0f * in[i]);
    }
}
