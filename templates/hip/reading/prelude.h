// Makes CUDA's parser take the conditionals of a HIP file as hiprtc would, and know most of its types.
#include <cuda_fp16.h>

#undef __CUDACC__
#undef __NVCC__
#undef __CUDA_ARCH__
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
