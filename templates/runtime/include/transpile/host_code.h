// Opens the host code of a CUDA file, in place of what nvcc defines and includes.
#pragma once
#define __CUDACC__ 1
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0
#include <cuda_runtime.h>
