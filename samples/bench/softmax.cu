#include <cfloat>

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Gives every lane the result.
template <typename Op>
__device__ float warp_reduce(float value, Op op)
{
#pragma unroll
    for (int offset = 16; offset > 0; offset /= 2) value = op(value, __shfl_xor_sync(0xffffffff, value, offset));
    return value;
}

// The softmax of each row, with a warp for each.
__global__ void softmax(const float* __restrict__ in, float* __restrict__ out, int rows, int columns)
{
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    in += row * columns;
    out += row * columns;

    float largest = -FLT_MAX;
    for (int c = lane; c < columns; c += 32) largest = fmaxf(largest, in[c]);
    largest = warp_reduce(largest, Max());

    float total = 0.0f;
    for (int c = lane; c < columns; c += 32) total += expf(in[c] - largest);
    total = warp_reduce(total, Sum());

    for (int c = lane; c < columns; c += 32) out[c] = expf(in[c] - largest) / total;
}
