// Times CUB's device-wide calls on ten million elements. Build it with nvcc and with transpile-nvcc, and compare.
#include <cub/cub.cuh>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

constexpr int COUNT = 10000000, CALLS = 20, ROUNDS = 5;

struct Before {
    __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

template <class Call> void measure(const char* name, const unsigned* result, Call call) {
    void* storage = nullptr;
    size_t bytes = 0;
    call(storage, bytes);
    cudaMalloc(&storage, bytes);
    double best = 1e9;
    for (int round = 0; round <= ROUNDS; ++round) {
        cudaDeviceSynchronize();
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < CALLS; ++i) call(storage, bytes);
        cudaDeviceSynchronize();
        best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / CALLS);
    }
    unsigned sample;
    cudaMemcpy(&sample, result, sizeof sample, cudaMemcpyDeviceToHost);
    printf("%-10s %8.1f us, result %u\n", name, best * 1e6, sample);
    cudaFree(storage);
}

int main() {
    std::vector<unsigned> keys(COUNT);
    unsigned long long state = 1;
    for (unsigned& key : keys) key = (state = state * 6364136223846793005ull + 1442695040888963407ull) >> 32;
    unsigned *in, *out, *values;
    for (unsigned** array : {&in, &out, &values}) cudaMalloc(array, COUNT * sizeof(unsigned));
    cudaMemcpy(in, keys.data(), COUNT * sizeof(unsigned), cudaMemcpyHostToDevice);
    measure("sum", out, [&](void* storage, size_t& bytes) { cub::DeviceReduce::Sum(storage, bytes, in, out, COUNT); });
    measure("scan", out + COUNT - 1, [&](void* storage, size_t& bytes) { cub::DeviceScan::ExclusiveSum(storage, bytes, in, out, COUNT); });
    measure("sort keys", out + COUNT / 3, [&](void* storage, size_t& bytes) { cub::DeviceRadixSort::SortKeys(storage, bytes, in, out, COUNT); });
    measure("sort pairs", values + COUNT / 3, [&](void* storage, size_t& bytes) {
        cub::DeviceRadixSort::SortPairs(storage, bytes, in, out, in, values, COUNT);
    });
    measure("merge sort", out + COUNT / 3, [&](void* storage, size_t& bytes) {
        cub::DeviceMergeSort::SortKeysCopy(storage, bytes, in, out, COUNT, Before());
    });
}
