// Kernels for tools/mutate.py, with the starting values and wide types that hand ports get wrong.
#include <cfloat>
#include <climits>

__global__ void extremes(const float* x, float* least, float* most, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float low = FLT_MAX;
    float high = -FLT_MAX;
    for (int c = 0; c < columns; c++) {
        low = fminf(low, x[row * columns + c]);
        high = fmaxf(high, x[row * columns + c]);
    }
    least[row] = low;
    most[row] = high;
}

__global__ void arg_max(const int* x, int* where, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int best = INT_MIN;
    int at = -1;
    for (int c = 0; c < columns; c++)
        if (x[row * columns + c] > best) best = x[row * columns + c], at = c;
    where[row] = at;
}

__global__ void log_sum_exp(const float* x, float* y, int n) {
    __shared__ float tops[64];
    float top = -INFINITY;
    for (int k = threadIdx.x; k < n; k += 64) top = fmaxf(top, x[blockIdx.x * n + k]);
    tops[threadIdx.x] = top;
    __syncthreads();
    if (threadIdx.x) return;
    for (int k = 1; k < 64; k++) top = fmaxf(top, tops[k]);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += expf(x[blockIdx.x * n + k] - top);
    y[blockIdx.x] = top + logf(sum);
}

__global__ void pool(const float* x, float* y, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float top = -INFINITY;
    float product = 1;
    for (int k = 0; k < width; k++) top = fmaxf(top, x[i + k]), product *= x[i + k];
    y[2 * i] = top;
    y[2 * i + 1] = product;
}

__global__ void moments(const int* x, long long* sums, float* means, int columns) {
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    long long squares = 0;
    double total = 0;
    for (int c = 0; c < columns; c++) {
        long long value = x[row * columns + c];
        squares += value * value / 1024;
        total += value * 0.1;
    }
    sums[row] = squares;
    means[row] = total / columns;
}
