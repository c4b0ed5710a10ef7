// Each pixel becomes the largest of its neighbours within a tile of 768 threads.
extern "C" __global__ void dilate(const int* in, int* out)
{
    __shared__ int tile[24][32];
    const int x = threadIdx.x, y = threadIdx.y, at = (blockIdx.y * 24 + y) * gridDim.x * 32 + blockIdx.x * 32 + x;
    tile[y][x] = in[at];
    __syncthreads();
    int largest = tile[y][x];
    for (int row = max(y - 1, 0); row <= min(y + 1, 23); row++)
        for (int column = max(x - 1, 0); column <= min(x + 1, 31); column++) largest = max(largest, tile[row][column]);
    out[at] = largest;
}
