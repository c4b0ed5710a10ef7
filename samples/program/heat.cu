// Heat spreading from the middle of a plate. Run it with: transpile run heat.cu --to metal
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

constexpr int SIDE = 64, TILE = 16;

__constant__ float rate;

__global__ void step(const float* before, float* after)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const auto at = [&](int column, int row) { return before[min(max(row, 0), SIDE - 1) * SIDE + min(max(column, 0), SIDE - 1)]; };
    after[y * SIDE + x] = at(x, y) + rate * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4 * at(x, y));
}

__global__ void add_up(const float* plate, float* total)
{
    float sum = plate[blockIdx.x * blockDim.x + threadIdx.x];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

int main(int argc, char** argv)
{
    const int steps = argc > 1 ? atoi(argv[1]) : 100, middle = SIDE / 2 * SIDE + SIDE / 2;
    const size_t bytes = SIDE * SIDE * sizeof(float);
    const float diffusion = 0.2f;
    std::vector<float> plate(SIDE * SIDE);
    plate[middle] = 1000;

    float *before, *after, *total;
    cudaMalloc(&before, bytes);
    cudaMalloc(&after, bytes);
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    cudaMemcpy(before, plate.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(rate, &diffusion, sizeof diffusion);

    for (int i = 0; i < steps; ++i) {
        step<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(before, after);
        std::swap(before, after);
    }
    add_up<<<SIDE * SIDE / 256, 256>>>(before, total);
    cudaMemcpy(plate.data(), before, bytes, cudaMemcpyDeviceToHost);

    if (const cudaError_t error = cudaDeviceSynchronize()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    printf("after %d steps the middle is at %.2f, and the heat adds up to %.0f\n", steps, plate[middle], *total);
}
