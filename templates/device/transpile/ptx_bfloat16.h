// A pair of `__nv_bfloat16` in one 32-bit register.
#pragma once
#include <cuda_bf16.h>

namespace transpile::ptx {

__device__ inline __nv_bfloat162 as_bfloat162(unsigned bits) {
    return __halves2bfloat162(__ushort_as_bfloat16((unsigned short)bits), __ushort_as_bfloat16((unsigned short)(bits >> 16)));
}

__device__ inline unsigned bfloat162_bits(__nv_bfloat162 pair) {
    return __bfloat16_as_ushort(__low2bfloat16(pair)) | (unsigned)__bfloat16_as_ushort(__high2bfloat16(pair)) << 16;
}

}
