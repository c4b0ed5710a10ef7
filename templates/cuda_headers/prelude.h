// What nvcc declares before it reads the first line of a file.
// A function declared in these headers with no body is a built-in, which the rules or a pass translate.
// Headers that are read later use no name of one capital letter, which users' macros often have.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __inline_hint__
#define __builtin_assume(condition) ((void)0)
#define __assume(condition) ((void)0)
#define __builtin_expect(value, expected) ((long)(value))
#define __maxnreg__(registers)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
// Clang prints the length of an array evaluated, which is the only way to learn an attribute's value.
#define __launch_bounds__(threads, ...) __attribute__((launch_bounds(sizeof(char[threads]))))

// One block, so that a walk over the file's declarations passes all of ours in one step.
extern "C++" {
#include <stddef.h>
#include <vector_types.h>

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

// Host code uses the math functions too.
#pragma clang force_cuda_host_device begin
#include <builtins/common.h>
#pragma clang force_cuda_host_device end

#include "execution.h"
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <cuda_runtime.h>

// Kernels have these with no #include, so the C++ library must not declare them again.
#define _LIBCPP___NEW_PLACEMENT_NEW_DELETE_H
__host__ __device__ inline void *operator new(size_t, void *place) noexcept { return place; }
__host__ __device__ inline void *operator new[](size_t, void *place) noexcept { return place; }
__host__ __device__ inline void operator delete(void *, void *) noexcept {}
__host__ __device__ inline void operator delete[](void *, void *) noexcept {}

__device__ void __trap();
__device__ void __brkpt();
}
