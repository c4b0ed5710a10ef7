// The floats of 4 and 6 bits, and vectors of their E8M0 scales.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include "../../library/probes/probe.h"

// Quarters of a step, so that there are ties, and then the numbers that no step reaches.
__device__ float number(const float* in) {
    const float odd[8] = {0.0f, -0.0f, 1e30f, -1e30f, 1e-30f, __int_as_float(0x7f800000), __int_as_float(0xff800000), __int_as_float(0x7fc00000)};
    return threadIdx.x < 8 ? odd[threadIdx.x] : threadIdx.x < 192 ? (threadIdx.x - 100.0f) / (threadIdx.x % 3 ? 32 : 4) : 8 * in[threadIdx.x];
}

template <class One, class Two, class Four> __device__ void convert(Rows<float>& rows, float x) {
    const One one(x);
    const Two two(make_float2(x, 1 - x));
    const Four four(make_float4(x / 2, x, -x, 3));
    rows.put(one.__x, (float)one, (int)one, __half2float((__half)one), One((double)x).__x, One(__float2half(x)).__x, One((int)threadIdx.x - 9).__x);
    rows.put(two.__x, ((float2)two).x, ((float2)two).y, __high2float((__half2)two), Two(__floats2half2_rn(x, 2)).__x);
    rows.put(four.__x & 0xffff, four.__x >> 16, ((float4)four).x, ((float4)four).w, sizeof one, sizeof two, sizeof four);
}

// launch: block 256
extern "C" __global__ void narrow(const float* in, float* four_bits, float* six_bits) {
    const float x = number(in);
    Rows<float> rows(four_bits), wider(six_bits);
    convert<__nv_fp4_e2m1, __nv_fp4x2_e2m1, __nv_fp4x4_e2m1>(rows, x);
    rows.put(__nv_cvt_float_to_fp4(x, __NV_E2M1, cudaRoundNearest), __nv_cvt_float_to_fp4(x, __NV_E2M1, cudaRoundZero));
    rows.put(__nv_cvt_float2_to_fp4x2(make_float2(x, 2), __NV_E2M1, cudaRoundNearest), __nv_cvt_fp4_to_halfraw(threadIdx.x % 16, __NV_E2M1).x);
    rows.put(__nv_cvt_fp4x2_to_halfraw2(threadIdx.x, __NV_E2M1).y);
    convert<__nv_fp6_e2m3, __nv_fp6x2_e2m3, __nv_fp6x4_e2m3>(wider, x);
    convert<__nv_fp6_e3m2, __nv_fp6x2_e3m2, __nv_fp6x4_e3m2>(wider, x);
    wider.put(__nv_cvt_float_to_fp6(x, __NV_E2M3, cudaRoundZero), __nv_cvt_double_to_fp6(x, __NV_E3M2, cudaRoundNearest));
    wider.put(__nv_cvt_float2_to_fp6x2(make_float2(x, 2), __NV_E3M2, cudaRoundNearest), __nv_cvt_fp6_to_halfraw(threadIdx.x % 64, __NV_E3M2).x);
}

// launch: block 256
extern "C" __global__ void scales(const float* in, float* out) {
    const float x = number(in);
    Rows<float> rows(out);
    const __nv_fp8x2_e8m0 two(make_float2(x, 3 * x));
    const __nv_fp8x4_e8m0 four(make_float4(x, 1, 5, x / 3));
    rows.put(two.__x, ((float2)two).y, four.__x & 0xffff, four.__x >> 16, ((float4)four).w, __bfloat162float(((__nv_bfloat162)two).x));
    rows.put(__nv_cvt_double_to_e8m0(x, __NV_NOSAT, cudaRoundZero), __nv_cvt_double2_to_e8m0x2(make_double2(x, 0.3), __NV_SATFINITE, cudaRoundPosInf));
    rows.put((int)__nv_fp8_e8m0(x), __half2float((__half)__nv_fp8_e8m0(x)));
}
