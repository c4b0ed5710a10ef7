// The host and kernels take turns at managed memory, with and without waits. The driver leaves `rand` alone.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

constexpr int COUNT = 1 << 12;

__global__ void step(int *to, const int *from) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] += from[i] + 1;
}
__global__ void from_one(int *values) { values[1] += 1000, assert(values[1]); }

int main() {
    srand(123), srand48(5);
    int *a, *b, *unused;
    cudaMallocManaged(&a, 2 * COUNT * sizeof(int)), cudaMallocManaged(&b, COUNT * sizeof(int)), cudaMallocManaged(&unused, 4);
    for (int i = 0; i < COUNT; ++i) a[i] = i, b[i] = 0, a[COUNT + i] = 0;
    for (int round = 0; round < 3; ++round) step<<<COUNT / 64, 64>>>(b, a), step<<<COUNT / 64, 64>>>(a, b);
    for (int i = COUNT; i < 2 * COUNT; ++i) a[i] = 7;  // No kernel has been given this half.
    step<<<COUNT / 64, 64>>>(b, a + COUNT);
    std::thread filler([&] { for (int i = 0; i < COUNT; ++i) *unused = a[i + COUNT]; });
    filler.join();
    from_one<<<1, 1>>>(b - 1);
    cudaDeviceSynchronize();
    printf("%d %d %d %d\n", a[5], a[COUNT], b[0], b[COUNT - 1]);

    // The system reads it too.
    int **stored = (int **)(a + COUNT + 2);
    stored[0] = a, stored[1] = b;
    void *arguments[] = {&stored[0], &stored[1]};
    cudaLaunchKernel(step, COUNT / 64, 64, arguments);
    cudaStreamSynchronize(0);
    const size_t written = fwrite(a, sizeof(int), 2 * COUNT, tmpfile());
    printf("%zu %d\n", written, a[5] - b[5]);

    // Copies that are staged: many small ones in a row, and one large one of an odd size.
    std::vector<int> large((9 << 20) / 4 + 3), back(large.size());
    int *device;
    cudaMalloc(&device, large.size() * 4);
    for (size_t i = 0; i < large.size(); ++i) large[i] = i;
    cudaMemcpy(device, large.data(), large.size() * 4, cudaMemcpyHostToDevice);
    for (int i = 0; i < 300; ++i) {
        for (int j = 0; j < 1000; ++j) back[j] = large[1000 * i + j] = -i;
        cudaMemcpy(device + 1000 * i, back.data(), 4000, cudaMemcpyHostToDevice);
    }
    cudaMemcpy(back.data(), device, large.size() * 4, cudaMemcpyDeviceToHost);
    printf("%d\n", back == large);

    const int drawn = rand();
    const long wide = lrand48();
    srand(123), srand48(5);
    printf("%d %d\n", drawn == rand(), wide == lrand48());
}
