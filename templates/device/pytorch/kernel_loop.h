// The grid-stride loop of PyTorch's own kernels.
#pragma once
#include <pytorch/macros.h>

// It counts in 64 bits, so that the last step cannot overflow the index.
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                         \
    int64_t i##_wide = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; \
    for (Index i = i##_wide; i##_wide < (n); i##_wide += blockDim.x * gridDim.x, i = i##_wide)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

namespace at::cuda::detail {
constexpr int CUDA_NUM_THREADS = 1024;
inline int GET_BLOCKS(int64_t count, int64_t threads = CUDA_NUM_THREADS) { return (count - 1) / threads + 1; }
}
