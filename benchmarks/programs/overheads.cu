// What the runtime's calls cost. Each row is the best of a few tries, in microseconds.
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

__global__ void touch(int *a, const int *b, int n) {
    if (n < 0) a[0] = b[0];
}

template <class Work> void row(const std::string &name, int tries, Work work) {
    double best = 1e30;
    while (tries--) {
        const auto start = std::chrono::steady_clock::now();
        work();
        if (cudaDeviceSynchronize()) exit(1);
        best = std::min(best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    printf("%s: %.1f\n", name.c_str(), best);
}

int main() {
    const size_t most = 128 << 20;
    std::vector<char> plain(most, 1);
    int *a, *b, *pinned, *managed;
    cudaEvent_t event;
    row("the first launch", 1, [&] { cudaMalloc(&a, most), cudaMalloc(&b, most), touch<<<1, 32>>>(a, b, 0); });
    cudaMallocHost(&pinned, most), cudaMallocManaged(&managed, 1 << 20), cudaEventCreate(&event);
    row("10,000 launches", 3, [&] { for (int i = 0; i < 10000; ++i) touch<<<1, 32>>>(a, b, i); });
    row("a launch and a wait", 50, [&] { touch<<<1, 32>>>(a, b, 0); });
    row("200 launches and events", 3, [&] { for (int i = 0; i < 200; ++i) touch<<<1, 32>>>(a, b, i), cudaEventRecord(event); });
    row("200 launches and small sets", 3, [&] { for (int i = 0; i < 200; ++i) cudaMemset(a, 0, 64), touch<<<1, 32>>>(a, b, i); });
    row("200 launches and small copies", 3, [&] {
        for (int i = 0; i < 200; ++i) cudaMemcpy(a, plain.data(), 64, cudaMemcpyHostToDevice), touch<<<1, 32>>>(a, b, i);
    });
    row("200 launches on 1 MiB of managed memory", 3, [&] { for (int i = 0; i < 200; ++i) touch<<<1, 32>>>(managed, b, i); });
    row("20 allocations of 1 MiB", 3, [&] {
        for (int i = 0, *p; i < 20; ++i) cudaMalloc(&p, 1 << 20), cudaMemset(p, 0, 64), cudaFree(p);
    });
    for (const size_t size : {size_t(4), size_t(4 << 20), most}) {
        const std::string bytes = std::to_string(size) + " bytes ";
        row(bytes + "to the device", 4, [&] { cudaMemcpy(a, plain.data(), size, cudaMemcpyHostToDevice); });
        row(bytes + "from the device", 4, [&] { cudaMemcpy(plain.data(), a, size, cudaMemcpyDeviceToHost); });
        row(bytes + "to the device, pinned", 4, [&] { cudaMemcpy(a, pinned, size, cudaMemcpyHostToDevice); });
        row(bytes + "from the device, pinned", 4, [&] { cudaMemcpy(pinned, a, size, cudaMemcpyDeviceToHost); });
        row(bytes + "within the device", 4, [&] { cudaMemcpy(a, b, size, cudaMemcpyDeviceToDevice); });
        row(bytes + "set", 4, [&] { cudaMemset(a, 0, size); });
    }
}
