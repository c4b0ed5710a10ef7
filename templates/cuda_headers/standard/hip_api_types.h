// The types of HIP's host API and of hipFFT that kernels take, for compilers without their headers: hiprtc and the emulator's.
#pragma once

typedef enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorMemoryAllocation, hipErrorNotReady = 600 } hipError_t;
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;
enum hipSharedMemConfig { hipSharedMemBankSizeDefault, hipSharedMemBankSizeFourByte, hipSharedMemBankSizeEightByte };
struct hipExtent { size_t width, height, depth; };
struct hipPos { size_t x, y, z; };
struct hipPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };

typedef float hipfftReal;
typedef double hipfftDoubleReal;
typedef float2 hipfftComplex;
typedef double2 hipfftDoubleComplex;
