// Four host threads allocate, launch and free. It prints how far the process grew after the first tenth of that.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

__device__ int step = 1;
__global__ void mark(int* x, int value) { *x = value + step; }

std::atomic<int> wrong;

void churn(int rounds) {
    for (int i = 0; i < rounds; ++i) {
        int *x, got = 0;
        const size_t bytes = 4 + i % 5000;
        wrong += (i % 3 == 0 ? cudaMalloc(&x, bytes) : i % 3 == 1 ? cudaMallocManaged(&x, bytes) : cudaMallocHost(&x, bytes)) != 0;
        if (i % 50 == 0) {
            cudaStream_t stream;
            cudaEvent_t event;
            cudaStreamCreate(&stream), cudaEventCreate(&event);
            mark<<<1, 1, 0, stream>>>(x, i);
            cudaEventRecord(event, stream);
            cudaMemcpy(&got, x, sizeof got, cudaMemcpyDefault);
            cudaStreamDestroy(stream), cudaEventDestroy(event);
            wrong += got != i + 1;
        }
        wrong += (i % 3 == 2 ? cudaFreeHost(x) : cudaFree(x)) != 0;
    }
}

long kibibytes_after(int rounds) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) threads.emplace_back(churn, rounds / 4);
    for (std::thread& thread : threads) thread.join();
    long size = 0, resident = 0;
    FILE* file = fopen("/proc/self/statm", "r");
    wrong += fscanf(file, "%ld %ld", &size, &resident) != 2;
    fclose(file);
    return resident * getpagesize() / 1024;
}

int main() {
    const long before = kibibytes_after(10000), after = kibibytes_after(100000);
    printf("%d %ld\n", wrong.load(), after - before);
}
