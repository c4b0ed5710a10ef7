// Programs include this by habit. The driver API that it stands for is unsupported, so a call of it is a compile error.
#pragma once
#define __cuda_cuda_h__
#define CUDA_VERSION 12080
#include <stdint.h>
#include <stdlib.h>

// Programs compare the runtime's results with this too.
typedef enum cudaError_enum { CUDA_SUCCESS } CUresult;
typedef struct CUstream_st* CUstream;
typedef struct CUevent_st* CUevent;
