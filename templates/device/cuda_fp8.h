// The 8-bit floats E4M3 and E5M2, and the scales E8M0, alone and in vectors.
#pragma once
#include <transpile/narrow_floats.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

namespace transpile {

template <int Fraction> struct fp8_format {
    typedef unsigned short Pair;
    static constexpr float greatest = Fraction == 3 ? 448.0f : 57344.0f, least_normal = Fraction == 3 ? 0x1p-6f : 0x1p-14f;
    static constexpr float epsilon = 1.0f / (1 << Fraction);

    __host__ __device__ static Pair pack(float high, float low) {
        if constexpr (Fraction == 3) return ptx::cvt_rn_satfinite_e4m3x2_f32(high, low);
        else return ptx::cvt_rn_satfinite_e5m2x2_f32(high, low);
    }
    __host__ __device__ static __half2_raw halves(Pair pair) {
        unsigned both;
        if constexpr (Fraction == 3) both = ptx::cvt_rn_f16x2_e4m3x2(pair);
        else both = ptx::cvt_rn_f16x2_e5m2x2(pair);
        return __half2_raw{(unsigned short)both, (unsigned short)(both >> 16)};
    }
    __host__ __device__ static float2 unpack(Pair pair) { return __half22float2(__half2(halves(pair))); }
};

typedef fp8_format<3> e4m3_format;
typedef fp8_format<2> e5m2_format;

// A power of two, with no sign, zero or infinity. It scales a block of narrower floats.
struct e8m0_format {
    typedef unsigned short Pair;

    __host__ __device__ static unsigned encode(float x, bool saturates, bool rounds_up) {
        const unsigned magnitude = ptx::bits_of_float(x) & 0x7fffffff;
        if (magnitude > 0x7f800000) return 0xff;
        const unsigned code = (magnitude >> 23) + (rounds_up && magnitude > 0x400000 && (magnitude & 0x7fffff));
        return saturates && code == 0xff ? 0xfe : code;
    }
    __host__ __device__ static __nv_bfloat16_raw decode(unsigned char code) {
        return __nv_bfloat16_raw{(unsigned short)(code == 0xff ? 0x7fff : code ? code << 7 : 0x40)};
    }
    __host__ __device__ static Pair pack(float high, float low) { return encode(high, true, true) << 8 | encode(low, true, true); }
    __host__ __device__ static float2 unpack(Pair pair) { return make_float2(widened(decode(pair)), widened(decode(pair >> 8))); }
    __host__ __device__ static __half2_raw halves(Pair pair) { return __half2_raw(__float22half2_rn(unpack(pair))); }
};

}

struct __nv_fp8_e4m3 : transpile::narrow_float<transpile::e4m3_format> { using narrow_float::narrow_float; };
struct __nv_fp8x2_e4m3 : transpile::narrow_pair<transpile::e4m3_format> { using narrow_pair::narrow_pair; };
struct __nv_fp8x4_e4m3 : transpile::narrow_four<transpile::e4m3_format> { using narrow_four::narrow_four; };
struct __nv_fp8_e5m2 : transpile::narrow_float<transpile::e5m2_format> { using narrow_float::narrow_float; };
struct __nv_fp8x2_e5m2 : transpile::narrow_pair<transpile::e5m2_format> { using narrow_pair::narrow_pair; };
struct __nv_fp8x4_e5m2 : transpile::narrow_four<transpile::e5m2_format> { using narrow_four::narrow_four; };
struct __nv_fp8_e8m0 : transpile::narrow_float<transpile::e8m0_format> { using narrow_float::narrow_float; };
struct __nv_fp8x2_e8m0 : transpile::narrow_pair<transpile::e8m0_format> { using narrow_pair::narrow_pair; };
struct __nv_fp8x4_e8m0 : transpile::narrow_four<transpile::e8m0_format> { using narrow_four::narrow_four; };

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    if (saturation == __NV_SATFINITE) return format == __NV_E4M3 ? transpile::e4m3_format::pack(0.0f, x) : transpile::e5m2_format::pack(0.0f, x);
    return format == __NV_E4M3 ? transpile::ptx::to_fp8<3>(x, false) : transpile::ptx::to_fp8<2>(x, false);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(transpile::narrowable(x), saturation, format);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(transpile::widened(x), saturation, format);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(transpile::widened(x), saturation, format);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_float2_to_fp8x2(float2 pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(pair.y, saturation, format) << 8 | __nv_cvt_float_to_fp8(pair.x, saturation, format);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_double2_to_fp8x2(double2 pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_double_to_fp8(pair.y, saturation, format) << 8 | __nv_cvt_double_to_fp8(pair.x, saturation, format);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_halfraw2_to_fp8x2(__half2_raw pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_halfraw_to_fp8(__half_raw{pair.y}, saturation, format) << 8 | __nv_cvt_halfraw_to_fp8(__half_raw{pair.x}, saturation, format);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_bfloat16raw2_to_fp8x2(__nv_bfloat162_raw pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw{pair.y}, saturation, format) << 8 | __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw{pair.x}, saturation, format);
}

__host__ __device__ inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t pair, __nv_fp8_interpretation_t format) {
    return format == __NV_E4M3 ? transpile::e4m3_format::halves(pair) : transpile::e5m2_format::halves(pair);
}

__host__ __device__ inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
    return __half_raw{__nv_cvt_fp8x2_to_halfraw2(x, format).x};
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_float_to_e8m0(float x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return transpile::e8m0_format::encode(x, saturation == __NV_SATFINITE, rounding == cudaRoundPosInf);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_e8m0(__nv_bfloat16_raw x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_float_to_e8m0(transpile::widened(x), saturation, rounding);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_float2_to_e8m0x2(float2 pair, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_float_to_e8m0(pair.y, saturation, rounding) << 8 | __nv_cvt_float_to_e8m0(pair.x, saturation, rounding);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_double_to_e8m0(double x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_float_to_e8m0(transpile::narrowable(x), saturation, rounding);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_double2_to_e8m0x2(double2 pair, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_double_to_e8m0(pair.y, saturation, rounding) << 8 | __nv_cvt_double_to_e8m0(pair.x, saturation, rounding);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_bfloat162raw_to_e8m0x2(__nv_bfloat162_raw pair, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_bfloat16raw_to_e8m0(__nv_bfloat16_raw{pair.y}, saturation, rounding) << 8 | __nv_cvt_bfloat16raw_to_e8m0(__nv_bfloat16_raw{pair.x}, saturation, rounding);
}

__host__ __device__ inline __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t x) {
    return transpile::e8m0_format::decode(x);
}

__host__ __device__ inline __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(__nv_fp8x2_storage_t pair) {
    return __nv_bfloat162_raw{__nv_cvt_e8m0_to_bf16raw(pair).x, __nv_cvt_e8m0_to_bf16raw(pair >> 8).x};
}
