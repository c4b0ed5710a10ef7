// What nvcc declares before it reads the first line of a file.
// A function declared in these headers with no body is a built-in, which the rules or a pass translate.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
// Clang prints the length of an array evaluated, which is the only way to learn an attribute's value.
#define __launch_bounds__(threads, ...) __attribute__((launch_bounds(sizeof(char[threads]))))

// One block, so that a walk over the file's declarations passes all of ours in one step.
extern "C++" {
#include <stddef.h>
#include <vector_types.h>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;

#pragma clang force_cuda_host_device begin
#include "builtins.h"
#pragma clang force_cuda_host_device end
extern "C" __device__ void __syncthreads();
int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, void *stream = 0);
}
