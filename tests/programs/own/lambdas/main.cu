// Device lambdas in host code, and what they capture.
#include <cstdio>
#include <vector>

#include "each.h"

#define CHECKED(...) do { __VA_ARGS__; if (cudaDeviceSynchronize()) printf("failed\n"); } while (0)

int scale = -1;  // The local of this name is the one that is captured.

struct Grid {
    int *cells, size;
    void square() {
        int *data = cells;
        each(size, [data, one = size / 40] __device__ (int i) { data[i] *= data[i] * one; });
    }
};

int main() {
    const int n = 40;
    int *x;
    float *y;
    cudaMallocManaged(&x, n * sizeof *x);
    cudaMallocManaged(&y, n * sizeof *y);
    const auto show = [&](const char *what) { printf("%s %d %d %.1f\n", what, x[1], x[n - 1], y[n - 1]); };

    CHECKED(ops::ramp<int, 2>(x, n), ops::ramp<float, 3>(y, n));
    show("templates");

    char small = 3;
    double wide = 0.5;
    int scale = 7, table[3] = {1, 2, 3};
    constexpr int WIDTH = 3;
    constexpr float half = 0.5f;
    CHECKED(each(n, [=] __device__ (auto i) {
        int local[WIDTH];
        for (int k = 0; k < WIDTH; ++k) local[k] = table[k];
        y[i] = wide * small + half + n;
        x[i] = local[i % WIDTH] * scale;
    }));
    show("captures");

    int offset = scale + 1;
    auto both = [offset] __host__ __device__ (int v) -> int { return v + offset; };
    CHECKED(each(n, [=] __device__ (int i) mutable { scale += i; x[i] = both(scale); }));
    printf("host %d\n", both(1));
    show("nested");

    CHECKED(each(1, [=] __device__ (int) { x[1] = 5; }); each(1, [=] __device__ (int) { x[1] += [&] { return n; }(); }));
    show("one line");

    Grid grid{x, n};
    CHECKED(grid.square());
    show("member");
    CHECKED(each(1, [] __device__ (int i) { printf("empty %d\n", i); }));
}
