// What the floats of 4, 6 and 8 bits share. They only convert: there is no arithmetic on them.
//
// A `Format` packs two floats into its `Pair` and unpacks them again, to floats or to the bits of two halves.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <transpile/ptx.h>
#include <transpile/ptx_fp8.h>
#include <type_traits>

#ifdef __HIPCC__
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
#endif

namespace transpile {

// A float that rounds to 8 bits or fewer as the value does. A double is cut short, with the last bit set if anything was lost.
template <class Number> __host__ __device__ float narrowable(Number value) {
    if constexpr (std::is_same_v<Number, double>) {
        const float nearest = (float)value;
        if (nearest == value || value != value) return nearest;
        return ptx::float_of_bits((ptx::bits_of_float(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
    } else {
        return (float)value;
    }
}

template <class Number> __host__ __device__ Number widened_to(float value) {
    if constexpr (std::is_same_v<Number, bool> || !std::is_integral_v<Number>) {
        return Number(value);
    } else {
        constexpr Number highest = Number(ptx::unsigned_of<Number>(-1) >> ptx::has_sign<Number>), lowest = Number(~highest);
        if (value != value) return sizeof(Number) == 8 ? Number(0x8000000000000000ull) : Number(0);
        return value >= (float)highest ? highest : value <= (float)lowest ? lowest : Number((int)value);
    }
}

template <class Type> using if_number =
    std::enable_if_t<std::is_arithmetic_v<Type> || std::is_same_v<Type, __half> || std::is_same_v<Type, __nv_bfloat16>, int>;

__host__ __device__ inline float widened(__half_raw x) { return __half2float(__ushort_as_half(x.x)); }
__host__ __device__ inline float widened(__nv_bfloat16_raw x) { return ptx::float_of_bits((unsigned)x.x << 16); }

template <class Format, class Pair> __host__ __device__ typename Format::Pair packed(Pair pair) {
    return Format::pack(narrowable(pair.y), narrowable(pair.x));
}

template <class Format> struct narrow_float {
    typedef Format format;
    unsigned char __x;

    narrow_float() = default;
    template <class Number, if_number<Number> = 0>
    __host__ __device__ explicit narrow_float(Number value) : __x(Format::pack(0.0f, narrowable(value))) {}
    __host__ __device__ explicit operator float() const { return Format::unpack(__x).x; }
    template <class Number, if_number<Number> = 0>
    __host__ __device__ explicit operator Number() const { return widened_to<Number>(operator float()); }
};

template <class Format> struct narrow_pair {
    typename Format::Pair __x;

    narrow_pair() = default;
    __host__ __device__ explicit narrow_pair(__half2 pair) : __x(packed<Format>(pair)) {}
    __host__ __device__ explicit narrow_pair(__nv_bfloat162 pair) : __x(packed<Format>(pair)) {}
    __host__ __device__ explicit narrow_pair(float2 pair) : __x(packed<Format>(pair)) {}
    __host__ __device__ explicit narrow_pair(double2 pair) : __x(packed<Format>(pair)) {}
    __host__ __device__ explicit operator float2() const { return Format::unpack(__x); }
    __host__ __device__ explicit operator __half2() const { return __half2(Format::halves(__x)); }
    __host__ __device__ explicit operator __nv_bfloat162() const { return __float22bfloat162_rn(Format::unpack(__x)); }
};

template <class Format> struct narrow_four {
    static constexpr int pair_bits = 8 * sizeof(typename Format::Pair);
    typename ptx::integers<pair_bits / 4>::without_sign __x;

    narrow_four() = default;
    __host__ __device__ explicit narrow_four(float4 four) : __x(joined(make_float2(four.x, four.y), make_float2(four.z, four.w))) {}
    __host__ __device__ explicit narrow_four(double4 four) : __x(joined(make_double2(four.x, four.y), make_double2(four.z, four.w))) {}
    __host__ __device__ explicit narrow_four(__half2 low, __half2 high) : __x(joined(low, high)) {}
    __host__ __device__ explicit narrow_four(__nv_bfloat162 low, __nv_bfloat162 high) : __x(joined(low, high)) {}
    __host__ __device__ explicit operator float4() const {
        const float2 low = Format::unpack(__x), high = Format::unpack(__x >> pair_bits);
        return make_float4(low.x, low.y, high.x, high.y);
    }
    template <class Pair> __host__ __device__ static unsigned joined(Pair low, Pair high) {
        return packed<Format>(low) | (unsigned)packed<Format>(high) << pair_bits;
    }
};

// A format of 4 or 6 bits. It has no infinity or NaN: the largest number stands for those.
template <int Exponent, int Fraction> struct microscaled {
    typedef std::conditional_t<Fraction == 1, unsigned char, unsigned short> Pair;
    static constexpr unsigned stride = 4 * sizeof(Pair), sign = 1 << (Exponent + Fraction), bias = (1 << (Exponent - 1)) - 1;
    static constexpr float subnormal_step = 2.0f / (1 << (bias + Fraction));

    __host__ __device__ static unsigned encode(float x, bool truncates) {
        constexpr unsigned dropped = 23 - Fraction;
        const unsigned magnitude = ptx::bits_of_float(x) & 0x7fffffff;
        if (magnitude > 0x7f800000) return sign - 1;
        const float steps = ptx::float_of_bits(magnitude) * (1 / subnormal_step);
        const unsigned rounded = magnitude + (truncates ? 0 : (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1));
        const unsigned code = steps < (1 << Fraction) ? (unsigned)(truncates ? steps : rintf(steps)) : (rounded - ((127 - bias) << 23)) >> dropped;
        return (ptx::bits_of_float(x) >> 31) * sign | (code < sign ? code : sign - 1);
    }
    __host__ __device__ static float decode(unsigned code) {
        const unsigned magnitude = code % sign, normal = (magnitude << (23 - Fraction)) + ((127 - bias) << 23);
        return ptx::float_of_bits(code / sign << 31 | (magnitude >> Fraction ? normal : ptx::bits_of_float(magnitude * subnormal_step)));
    }
    __host__ __device__ static Pair pack(float high, float low, bool truncates = false) {
        return encode(high, truncates) << stride | encode(low, truncates);
    }
    __host__ __device__ static float2 unpack(Pair pair) { return make_float2(decode(pair), decode(pair >> stride)); }
    __host__ __device__ static __half2_raw halves(Pair pair) { return __half2_raw(__float22half2_rn(unpack(pair))); }
};

// What a conversion to 4 or 6 bits starts from. One number is the first of a pair.
__host__ __device__ inline float2 as_floats(float2 pair) { return pair; }
__host__ __device__ inline float2 as_floats(double2 pair) { return make_float2(narrowable(pair.x), narrowable(pair.y)); }
__host__ __device__ inline float2 as_floats(__half2_raw pair) { return __half22float2(__half2(pair)); }
__host__ __device__ inline float2 as_floats(__nv_bfloat162_raw pair) { return __bfloat1622float2(__nv_bfloat162(pair)); }
__host__ __device__ inline float2 as_floats(float x) { return make_float2(x, 0.0f); }
__host__ __device__ inline float2 as_floats(double x) { return as_floats(narrowable(x)); }
__host__ __device__ inline float2 as_floats(__half_raw x) { return as_floats(widened(x)); }
__host__ __device__ inline float2 as_floats(__nv_bfloat16_raw x) { return as_floats(widened(x)); }

}
