#pragma once
#define ON_DEVICE [=] __device__

template <class Body> __global__ void each_kernel(int n, Body body) {
    if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) body(i);
}
template <class Body> void each(int n, Body body) { each_kernel<<<(n + 31) / 32, 32>>>(n, body); }

namespace ops {
__device__ inline int bias() { return 1000; }

template <class T, int STEP> void ramp(T *out, int n) {
    using Wide = decltype(T() + 0L);
    each(n, ON_DEVICE (int i) { out[i] = T(Wide(i) * STEP + bias()); });
}
}
