// Peak arithmetic rate: independent chains of multiply-adds that touch memory only at their ends.
#include <cuda_fp16.h>

constexpr int CHAINS = 8;

__device__ __half multiply_add(__half a, __half b, __half c) { return __hfma(a, b, c); }
__device__ float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
__device__ double multiply_add(double a, double b, double c) { return fma(a, b, c); }

template <typename T>
__global__ void peak(T* data, int rounds, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    const T scale = T(0.75f), offset = data[i];
    T chain[CHAINS];
#pragma unroll
    for (int c = 0; c < CHAINS; ++c) chain[c] = T(0.125f * c);

#pragma unroll 4
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int c = 0; c < CHAINS; ++c) chain[c] = multiply_add(chain[c], scale, offset);
    }

    T total = offset;
#pragma unroll
    for (int c = 0; c < CHAINS; ++c) total = multiply_add(total, scale, chain[c]);
    data[i] = total;
}

template __global__ void peak<__half>(__half*, int, int);
template __global__ void peak<float>(float*, int, int);
template __global__ void peak<double>(double*, int, int);
