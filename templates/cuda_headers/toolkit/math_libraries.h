// The types that the headers of cuBLAS, cuFFT and their like bring along.
#pragma once
#include <cuComplex.h>
#include <cuda_bf16.h>

typedef struct cublasContext *cublasHandle_t;
typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
