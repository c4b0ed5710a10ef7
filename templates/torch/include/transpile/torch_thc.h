// What older extensions use of THC, the CUDA library that PyTorch had until 1.11.
#pragma once
#include <transpile/torch_cuda.h>

#include <ATen/cuda/DeviceUtils.cuh>

struct THCState;

// It gave the state, which nothing here needs.
#define lazyInitCUDA() hasCUDA() ? nullptr : nullptr
#define THCudaCheck C10_CUDA_CHECK
#define THCCeilDiv ::at::ceil_div
#define THCRoundUp ::at::round_up
// The state is often an `extern` variable of PyTorch's that is gone, so these do not evaluate it.
#define THCudaMalloc(state, size) ::c10::cuda::CUDACachingAllocator::raw_alloc(size)
#define THCudaFree(state, memory) ::c10::cuda::CUDACachingAllocator::raw_delete(memory)
#define THCState_getCurrentStream(state) ::c10::cuda::getCurrentCUDAStream().stream()

// PyTorch had these names until 1.13.
#ifndef CHECK_EQ
#define CHECK_EQ(a, b) TORCH_CHECK((a) == (b), "Check failed: " #a " == " #b)
#define CHECK_NE(a, b) TORCH_CHECK((a) != (b), "Check failed: " #a " != " #b)
#define CHECK_LT(a, b) TORCH_CHECK((a) < (b), "Check failed: " #a " < " #b)
#define CHECK_LE(a, b) TORCH_CHECK((a) <= (b), "Check failed: " #a " <= " #b)
#define CHECK_GT(a, b) TORCH_CHECK((a) > (b), "Check failed: " #a " > " #b)
#define CHECK_GE(a, b) TORCH_CHECK((a) >= (b), "Check failed: " #a " >= " #b)
#endif
