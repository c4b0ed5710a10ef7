// Rotates and scales an image through a texture, with bilinear filtering.
__global__ void warp_image(cudaTextureObject_t image, float* out, int width, int height, float cosine, float sine)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const float u = x - 0.5f * width, v = y - 0.5f * height;
    out[y * width + x] = tex2D<float>(image, u * cosine - v * sine + 0.5f * width, v * cosine + u * sine + 0.5f * height);
}

// The same for 8-bit colour, in normalized coordinates that wrap round.
__global__ void warp_colour(cudaTextureObject_t image, float4* out, int width, int height, float cosine, float sine)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const float u = (float)x / width - 0.5f, v = (float)y / height - 0.5f;
    out[y * width + x] = tex2D<float4>(image, u * cosine - v * sine + 0.5f, v * cosine + u * sine + 0.5f);
}
