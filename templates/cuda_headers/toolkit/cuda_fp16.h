#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__
#include <half_types.h>

#pragma clang force_cuda_host_device begin
#if __has_include(<builtins/cuda_fp16.h>)  // The emulator defines its own.
#include <builtins/cuda_fp16.h>
#endif
#pragma clang force_cuda_host_device end

TRANSPILE_HALF_TYPES(__half, half, __nv_bfloat16)
typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half((unsigned short)0x0000)
#define CUDART_ONE_FP16 __ushort_as_half((unsigned short)0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half((unsigned short)0x7bff)
#define CUDART_INF_FP16 __ushort_as_half((unsigned short)0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half((unsigned short)0x7fff)

__host__ __device__ inline __half2 make_half2(__half x, __half y) { return __half2(x, y); }
