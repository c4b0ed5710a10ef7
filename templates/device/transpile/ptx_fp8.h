// The two 8-bit floats. E4M3 has no infinity, and one NaN of each sign. E5M2 is a half without its last byte.
#pragma once

namespace transpile::ptx {

__host__ __device__ inline unsigned bits_of_float(float x) {
    unsigned bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

__host__ __device__ inline float float_of_bits(unsigned bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// To the nearest, with `Fraction` bits after the point. What is too large saturates, or else is infinite or NaN.
template <int Fraction> __host__ __device__ unsigned char to_fp8(float x, bool saturates) {
    constexpr unsigned dropped = 23 - Fraction, bias = Fraction == 3 ? 7 : 15, largest = Fraction == 3 ? 0x7e : 0x7b;
    const unsigned sign = bits_of_float(x) >> 24 & 0x80, magnitude = bits_of_float(x) & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0x7f;
    if (magnitude < (128 - bias) << 23) {
        // Adding a number whose last bit weighs one subnormal step does the rounding.
        constexpr unsigned aligner = (128 - bias + dropped) << 23;
        return sign | (bits_of_float(float_of_bits(magnitude) + float_of_bits(aligner)) - aligner);
    }
    const unsigned rounded = magnitude + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    const unsigned code = (rounded - ((127 - bias) << 23)) >> dropped;
    return sign | (code <= largest ? code : saturates ? largest : largest + 1);
}

// The bits of the half that has the same value.
template <int Fraction> __host__ __device__ unsigned short fp8_to_half_bits(unsigned char code) {
    const unsigned sign = (code & 0x80u) << 8, magnitude = code & 0x7fu;
    if (magnitude > (Fraction == 3 ? 0x7e : 0x7c)) return 0x7fff;
    if (Fraction == 2 || magnitude == 0) return code << 8;
    return sign | (magnitude < 8 ? (bits_of_float((float)magnitude) >> 13) - (121 << 10) : (magnitude + 64) << 7);
}

template <int Fraction> __host__ __device__ float fp8_to_float(unsigned char code) {
    constexpr unsigned bias = Fraction == 3 ? 7 : 15;
    constexpr float step = Fraction == 3 ? 0x1p-9f : 0x1p-16f;
    const unsigned sign = (code & 0x80u) << 24, magnitude = code & 0x7fu;
    if (magnitude > (Fraction == 3 ? 0x7e : 0x7c)) return float_of_bits(0x7fffffff);
    if (Fraction == 2 && magnitude == 0x7c) return float_of_bits(sign | 0x7f800000);
    const unsigned normal = (magnitude << (23 - Fraction)) + ((127 - bias) << 23);
    return float_of_bits(sign | (magnitude >> Fraction ? normal : bits_of_float(magnitude * step)));
}

__host__ __device__ inline unsigned short cvt_rn_satfinite_e4m3x2_f32(float high, float low) {
    return to_fp8<3>(high, true) << 8 | to_fp8<3>(low, true);
}

__host__ __device__ inline unsigned short cvt_rn_satfinite_e5m2x2_f32(float high, float low) {
    return to_fp8<2>(high, true) << 8 | to_fp8<2>(low, true);
}

__host__ __device__ inline unsigned cvt_rn_f16x2_e4m3x2(unsigned short pair) {
    return (unsigned)fp8_to_half_bits<3>(pair >> 8) << 16 | fp8_to_half_bits<3>(pair);
}

__host__ __device__ inline unsigned cvt_rn_f16x2_e5m2x2(unsigned short pair) {
    return (unsigned)fp8_to_half_bits<2>(pair >> 8) << 16 | fp8_to_half_bits<2>(pair);
}

}
