// A pair of `__half` in one 32-bit register.
#pragma once
#include <cuda_fp16.h>

namespace transpile::ptx {

__device__ inline __half2 as_half2(unsigned bits) {
    return __halves2half2(__ushort_as_half((unsigned short)bits), __ushort_as_half((unsigned short)(bits >> 16)));
}

__device__ inline unsigned half2_bits(__half2 pair) {
    return __half_as_ushort(__low2half(pair)) | (unsigned)__half_as_ushort(__high2half(pair)) << 16;
}

}
