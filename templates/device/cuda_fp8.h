// The 8-bit floats E4M3 and E5M2, alone and in vectors. They only convert: there is no arithmetic on them.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <transpile/ptx.h>
#include <transpile/ptx_fp8.h>
#include <type_traits>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

namespace transpile {

// A float that rounds to 8 bits as the value does. A double is cut short, with the last bit set if anything was lost.
template <class Number> __host__ __device__ float fp8_source(Number value) {
    if constexpr (std::is_same_v<Number, double>) {
        const float nearest = (float)value;
        if (nearest == value || value != value) return nearest;
        return ptx::float_of_bits((ptx::bits_of_float(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
    } else {
        return (float)value;
    }
}

template <class Number> __host__ __device__ Number fp8_converted(float value) {
    if constexpr (std::is_same_v<Number, bool> || !std::is_integral_v<Number>) {
        return Number(value);
    } else {
        constexpr Number highest = Number(ptx::unsigned_of<Number>(-1) >> ptx::has_sign<Number>), lowest = Number(~highest);
        if (value != value) return sizeof(Number) == 8 ? Number(0x8000000000000000ull) : Number(0);
        return value >= (float)highest ? highest : value <= (float)lowest ? lowest : Number((int)value);
    }
}

template <class Type> using if_fp8_number =
    std::enable_if_t<std::is_arithmetic_v<Type> || std::is_same_v<Type, __half> || std::is_same_v<Type, __nv_bfloat16>, int>;

template <int Fraction, class Pair> __host__ __device__ __nv_fp8x2_storage_t to_fp8_pair(Pair pair) {
    return ptx::to_fp8_pair<Fraction>(fp8_source(pair.y), fp8_source(pair.x));
}

template <int Fraction, class Four> __host__ __device__ __nv_fp8x4_storage_t to_fp8_four(Four four) {
    return to_fp8_pair<Fraction>(four) | (unsigned)ptx::to_fp8_pair<Fraction>(fp8_source(four.w), fp8_source(four.z)) << 16;
}

}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    if (saturation == __NV_SATFINITE) return format == __NV_E4M3 ? transpile::ptx::to_fp8_pair<3>(0.0f, x) : transpile::ptx::to_fp8_pair<2>(0.0f, x);
    return format == __NV_E4M3 ? transpile::ptx::to_fp8<3>(x, false) : transpile::ptx::to_fp8<2>(x, false);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(transpile::fp8_source(x), saturation, format);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(__half2float(__ushort_as_half(x.x)), saturation, format);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    return __nv_cvt_float_to_fp8(transpile::ptx::float_of_bits((unsigned)x.x << 16), saturation, format);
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
    const unsigned halves = format == __NV_E4M3 ? transpile::ptx::fp8_pair_to_halves<3>(pair) : transpile::ptx::fp8_pair_to_halves<2>(pair);
    return __half2_raw{(unsigned short)halves, (unsigned short)(halves >> 16)};
}

__host__ __device__ inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
    return __half_raw{__nv_cvt_fp8x2_to_halfraw2(x, format).x};
}

struct __nv_fp8_e4m3 {
    __nv_fp8_storage_t __x;
    __nv_fp8_e4m3() = default;
    template <class Number, transpile::if_fp8_number<Number> = 0>
    __host__ __device__ explicit __nv_fp8_e4m3(Number value) : __x(transpile::ptx::to_fp8_pair<3>(0.0f, transpile::fp8_source(value))) {}
    __host__ __device__ explicit operator float() const { return __half2float(__ushort_as_half(transpile::ptx::fp8_pair_to_halves<3>(__x))); }
    template <class Number, transpile::if_fp8_number<Number> = 0>
    __host__ __device__ explicit operator Number() const { return transpile::fp8_converted<Number>(operator float()); }
};

struct __nv_fp8x2_e4m3 {
    __nv_fp8x2_storage_t __x;
    __nv_fp8x2_e4m3() = default;
    __host__ __device__ explicit __nv_fp8x2_e4m3(__half2 pair) : __x(transpile::to_fp8_pair<3>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e4m3(__nv_bfloat162 pair) : __x(transpile::to_fp8_pair<3>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e4m3(float2 pair) : __x(transpile::to_fp8_pair<3>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e4m3(double2 pair) : __x(transpile::to_fp8_pair<3>(pair)) {}
    __host__ __device__ explicit operator __half2() const { return __half2(__nv_cvt_fp8x2_to_halfraw2(__x, __NV_E4M3)); }
    __host__ __device__ explicit operator float2() const { return __half22float2(operator __half2()); }
};

struct __nv_fp8x4_e4m3 {
    __nv_fp8x4_storage_t __x;
    __nv_fp8x4_e4m3() = default;
    __host__ __device__ explicit __nv_fp8x4_e4m3(float4 four) : __x(transpile::to_fp8_four<3>(four)) {}
    __host__ __device__ explicit __nv_fp8x4_e4m3(double4 four) : __x(transpile::to_fp8_four<3>(four)) {}
    __host__ __device__ explicit __nv_fp8x4_e4m3(__half2 low, __half2 high)
        : __x(transpile::to_fp8_pair<3>(low) | (unsigned)transpile::to_fp8_pair<3>(high) << 16) {}
    __host__ __device__ explicit __nv_fp8x4_e4m3(__nv_bfloat162 low, __nv_bfloat162 high)
        : __x(transpile::to_fp8_pair<3>(low) | (unsigned)transpile::to_fp8_pair<3>(high) << 16) {}
    __host__ __device__ explicit operator float4() const {
        const float2 low = __half22float2(__half2(__nv_cvt_fp8x2_to_halfraw2(__x, __NV_E4M3)));
        const float2 high = __half22float2(__half2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, __NV_E4M3)));
        return make_float4(low.x, low.y, high.x, high.y);
    }
};

struct __nv_fp8_e5m2 {
    __nv_fp8_storage_t __x;
    __nv_fp8_e5m2() = default;
    template <class Number, transpile::if_fp8_number<Number> = 0>
    __host__ __device__ explicit __nv_fp8_e5m2(Number value) : __x(transpile::ptx::to_fp8_pair<2>(0.0f, transpile::fp8_source(value))) {}
    __host__ __device__ explicit operator float() const { return __half2float(__ushort_as_half(transpile::ptx::fp8_pair_to_halves<2>(__x))); }
    template <class Number, transpile::if_fp8_number<Number> = 0>
    __host__ __device__ explicit operator Number() const { return transpile::fp8_converted<Number>(operator float()); }
};

struct __nv_fp8x2_e5m2 {
    __nv_fp8x2_storage_t __x;
    __nv_fp8x2_e5m2() = default;
    __host__ __device__ explicit __nv_fp8x2_e5m2(__half2 pair) : __x(transpile::to_fp8_pair<2>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e5m2(__nv_bfloat162 pair) : __x(transpile::to_fp8_pair<2>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e5m2(float2 pair) : __x(transpile::to_fp8_pair<2>(pair)) {}
    __host__ __device__ explicit __nv_fp8x2_e5m2(double2 pair) : __x(transpile::to_fp8_pair<2>(pair)) {}
    __host__ __device__ explicit operator __half2() const { return __half2(__nv_cvt_fp8x2_to_halfraw2(__x, __NV_E5M2)); }
    __host__ __device__ explicit operator float2() const { return __half22float2(operator __half2()); }
};

struct __nv_fp8x4_e5m2 {
    __nv_fp8x4_storage_t __x;
    __nv_fp8x4_e5m2() = default;
    __host__ __device__ explicit __nv_fp8x4_e5m2(float4 four) : __x(transpile::to_fp8_four<2>(four)) {}
    __host__ __device__ explicit __nv_fp8x4_e5m2(double4 four) : __x(transpile::to_fp8_four<2>(four)) {}
    __host__ __device__ explicit __nv_fp8x4_e5m2(__half2 low, __half2 high)
        : __x(transpile::to_fp8_pair<2>(low) | (unsigned)transpile::to_fp8_pair<2>(high) << 16) {}
    __host__ __device__ explicit __nv_fp8x4_e5m2(__nv_bfloat162 low, __nv_bfloat162 high)
        : __x(transpile::to_fp8_pair<2>(low) | (unsigned)transpile::to_fp8_pair<2>(high) << 16) {}
    __host__ __device__ explicit operator float4() const {
        const float2 low = __half22float2(__half2(__nv_cvt_fp8x2_to_halfraw2(__x, __NV_E5M2)));
        const float2 high = __half22float2(__half2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, __NV_E5M2)));
        return make_float4(low.x, low.y, high.x, high.y);
    }
};

#ifdef __HIPCC__
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
#endif

// E8M0 is a power of two, with no sign, zero or infinity. It scales a block of narrower floats.
namespace transpile {

__host__ __device__ inline __nv_fp8_storage_t to_e8m0(float x, bool saturates, bool rounds_up) {
    const unsigned magnitude = ptx::bits_of_float(x) & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0xff;
    const unsigned code = (magnitude >> 23) + (rounds_up && magnitude > 0x400000 && (magnitude & 0x7fffff));
    return saturates && code == 0xff ? 0xfe : code;
}

}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_float_to_e8m0(float x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return transpile::to_e8m0(x, saturation == __NV_SATFINITE, rounding == cudaRoundPosInf);
}

__host__ __device__ inline __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_e8m0(__nv_bfloat16_raw x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_float_to_e8m0(transpile::ptx::float_of_bits((unsigned)x.x << 16), saturation, rounding);
}

__host__ __device__ inline __nv_fp8x2_storage_t __nv_cvt_float2_to_e8m0x2(float2 pair, __nv_saturation_t saturation, cudaRoundMode rounding) {
    return __nv_cvt_float_to_e8m0(pair.y, saturation, rounding) << 8 | __nv_cvt_float_to_e8m0(pair.x, saturation, rounding);
}

__host__ __device__ inline __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t x) {
    return __nv_bfloat16_raw{(unsigned short)(x == 0xff ? 0x7fff : x ? x << 7 : 0x40)};
}

__host__ __device__ inline __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(__nv_fp8x2_storage_t pair) {
    return __nv_bfloat162_raw{__nv_cvt_e8m0_to_bf16raw(pair).x, __nv_cvt_e8m0_to_bf16raw(pair >> 8).x};
}

struct __nv_fp8_e8m0 {
    __nv_fp8_storage_t __x;
    __nv_fp8_e8m0() = default;
    template <class Number, transpile::if_fp8_number<Number> = 0>
    __host__ __device__ explicit __nv_fp8_e8m0(Number value) : __x(transpile::to_e8m0(transpile::fp8_source(value), true, true)) {}
    __host__ __device__ explicit operator float() const { return transpile::ptx::float_of_bits((unsigned)__nv_cvt_e8m0_to_bf16raw(__x).x << 16); }
    __host__ __device__ explicit operator double() const { return operator float(); }
    __host__ __device__ explicit operator __nv_bfloat16() const { return __ushort_as_bfloat16(__nv_cvt_e8m0_to_bf16raw(__x).x); }
};
