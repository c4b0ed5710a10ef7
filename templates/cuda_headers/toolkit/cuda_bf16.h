#pragma once
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__
#include <cuda_fp16.h>

#pragma clang force_cuda_host_device begin
#if __has_include(<builtins/cuda_bf16.h>)  // The emulator defines its own.
#include <builtins/cuda_bf16.h>
#endif
#pragma clang force_cuda_host_device end

TRANSPILE_HALF_TYPES(__nv_bfloat16, bfloat16, __half)
TRANSPILE_INLINE __half::__half(__nv_bfloat16 value) : __half(__bfloat162float(value)) {}
TRANSPILE_INLINE __nv_bfloat16::__nv_bfloat16(__half value) : __nv_bfloat16(__half2float(value)) {}
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16((unsigned short)0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16((unsigned short)0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16((unsigned short)0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16((unsigned short)0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16((unsigned short)0x7fff)

__host__ __device__ inline __nv_bfloat162 make_bfloat162(__nv_bfloat16 x, __nv_bfloat16 y) { return __nv_bfloat162(x, y); }
