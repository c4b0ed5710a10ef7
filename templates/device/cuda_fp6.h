// The 6-bit floats E2M3 and E3M2, alone and in vectors. Each takes a byte.
#pragma once
#include <cuda_fp8.h>

typedef unsigned char __nv_fp6_storage_t;
typedef unsigned short __nv_fp6x2_storage_t;
typedef unsigned __nv_fp6x4_storage_t;
typedef enum __nv_fp6_interpretation_t { __NV_E2M3, __NV_E3M2 } __nv_fp6_interpretation_t;

namespace transpile {

typedef microscaled<2, 3> e2m3_format;
typedef microscaled<3, 2> e3m2_format;

}

struct __nv_fp6_e2m3 : transpile::narrow_float<transpile::e2m3_format> { using narrow_float::narrow_float; };
struct __nv_fp6x2_e2m3 : transpile::narrow_pair<transpile::e2m3_format> { using narrow_pair::narrow_pair; };
struct __nv_fp6x4_e2m3 : transpile::narrow_four<transpile::e2m3_format> { using narrow_four::narrow_four; };
struct __nv_fp6_e3m2 : transpile::narrow_float<transpile::e3m2_format> { using narrow_float::narrow_float; };
struct __nv_fp6x2_e3m2 : transpile::narrow_pair<transpile::e3m2_format> { using narrow_pair::narrow_pair; };
struct __nv_fp6x4_e3m2 : transpile::narrow_four<transpile::e3m2_format> { using narrow_four::narrow_four; };

__host__ __device__ inline __nv_fp6x2_storage_t __nv_cvt_float2_to_fp6x2(float2 pair, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    const bool truncates = rounding == cudaRoundZero;
    return format == __NV_E2M3 ? transpile::e2m3_format::pack(pair.y, pair.x, truncates) : transpile::e3m2_format::pack(pair.y, pair.x, truncates);
}

__host__ __device__ inline __half2_raw __nv_cvt_fp6x2_to_halfraw2(__nv_fp6x2_storage_t pair, __nv_fp6_interpretation_t format) {
    return format == __NV_E2M3 ? transpile::e2m3_format::halves(pair) : transpile::e3m2_format::halves(pair);
}

__host__ __device__ inline __half_raw __nv_cvt_fp6_to_halfraw(__nv_fp6_storage_t x, __nv_fp6_interpretation_t format) {
    return __half_raw{__nv_cvt_fp6x2_to_halfraw2(x, format).x};
}

__host__ __device__ inline __nv_fp6_storage_t __nv_cvt_float_to_fp6(float x, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp6_storage_t __nv_cvt_double_to_fp6(double x, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp6_storage_t __nv_cvt_halfraw_to_fp6(__half_raw x, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp6_storage_t __nv_cvt_bfloat16raw_to_fp6(__nv_bfloat16_raw x, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(x), format, rounding);
}

__host__ __device__ inline __nv_fp6x2_storage_t __nv_cvt_double2_to_fp6x2(double2 pair, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(pair), format, rounding);
}

__host__ __device__ inline __nv_fp6x2_storage_t __nv_cvt_halfraw2_to_fp6x2(__half2_raw pair, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(pair), format, rounding);
}

__host__ __device__ inline __nv_fp6x2_storage_t __nv_cvt_bfloat16raw2_to_fp6x2(__nv_bfloat162_raw pair, __nv_fp6_interpretation_t format, cudaRoundMode rounding) {
    return __nv_cvt_float2_to_fp6x2(transpile::as_floats(pair), format, rounding);
}
