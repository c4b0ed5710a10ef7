// The 4-bit float E2M1, alone and in vectors.
#pragma once
#include <cuda_fp6.h>

typedef unsigned char __nv_fp4_storage_t, __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp4x4_storage_t;
typedef enum __nv_fp4_interpretation_t { __NV_E2M1 } __nv_fp4_interpretation_t;

namespace transpile {

typedef microscaled<2, 1> e2m1_format;

}

struct __nv_fp4_e2m1 : transpile::narrow_float<transpile::e2m1_format> { using narrow_float::narrow_float; };
struct __nv_fp4x2_e2m1 : transpile::narrow_pair<transpile::e2m1_format> { using narrow_pair::narrow_pair; };
struct __nv_fp4x4_e2m1 : transpile::narrow_four<transpile::e2m1_format> { using narrow_four::narrow_four; };

__host__ __device__ inline __nv_fp4x2_storage_t __nv_cvt_float2_to_fp4x2(float2 pair, __nv_fp4_interpretation_t, cudaRoundMode rounding) {
    const bool truncates = rounding == cudaRoundZero;
    return transpile::e2m1_format::pack(pair.y, pair.x, truncates);
}

__host__ __device__ inline __half2_raw __nv_cvt_fp4x2_to_halfraw2(__nv_fp4x2_storage_t pair, __nv_fp4_interpretation_t) {
    return transpile::e2m1_format::halves(pair);
}

__host__ __device__ inline __half_raw __nv_cvt_fp4_to_halfraw(__nv_fp4_storage_t x, __nv_fp4_interpretation_t format) {
    return __half_raw{__nv_cvt_fp4x2_to_halfraw2(x, format).x};
}

__host__ __device__ inline __nv_fp4_storage_t __nv_cvt_float_to_fp4(float x, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp4_storage_t __nv_cvt_double_to_fp4(double x, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp4_storage_t __nv_cvt_halfraw_to_fp4(__half_raw x, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp4_storage_t __nv_cvt_bfloat16raw_to_fp4(__nv_bfloat16_raw x, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp4x2_storage_t __nv_cvt_double2_to_fp4x2(double2 pair, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(pair), format, rounding);
}

__host__ __device__ inline __nv_fp4x2_storage_t __nv_cvt_halfraw2_to_fp4x2(__half2_raw pair, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(pair), format, rounding);
}

__host__ __device__ inline __nv_fp4x2_storage_t __nv_cvt_bfloat16raw2_to_fp4x2(__nv_bfloat162_raw pair, __nv_fp4_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp4x2(transpile::as_floats(pair), format, rounding);
}
