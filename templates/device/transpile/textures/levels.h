// Which level of a mipmap a call reads.
#pragma once
#include <transpile/textures/tables.h>
#include <transpile/textures/types.h>

namespace transpile {

// In 256ths, within what the texture allows.
__device__ inline int allowed_level(cudaTextureObject_t texture, int level) {
    level = max(min(max(min(level, (int)texture->max_level), (int)texture->min_level), 256 * (texture->levels - 1)), 0);
    return texture->blends_levels ? level : (level + 128) & ~255;
}

// The GPU measures gradients in floats of 10 bits, which it cuts short, and takes no square root.
__device__ inline float ten_bits(float x) { return __uint_as_float(__float_as_uint(x) & 0xffffc000); }
__device__ inline int significand_of(float x) { return (__float_as_uint(x) >> 14 & 511) + 512; }
__device__ inline float power_below(float x) { return __uint_as_float(__float_as_uint(x) & 0x7f800000); }

// In texels. Each partial product keeps three more bits, and their sum is rounded up. A NaN is no gradient.
__device__ inline float scaled_gradient(float gradient, int size) {
    const float bounded = gradient == gradient ? fminf(fabsf(gradient), 0x1p60f) : 0;
    int product = 7;
    for (int bit = 0; bit < 10; ++bit) product += significand_of(size) >> bit & 1 ? significand_of(bounded) << bit >> 6 : 0;
    return copysignf(ten_bits((product >> 3) * 0x1p-9f * power_below(bounded) * power_below(size)), gradient);
}

// The lesser keeps one more bit than the greater.
__device__ inline float rough_sum(float a, float b) {
    const float step = power_below(fmaxf(fmaxf(fabsf(a), fabsf(b)), 0x1p-60f)) * 0x1p-10f;
    return ten_bits((truncf(a / step) + truncf(b / step)) * step);
}

// `x` times `factor` / 2^`Bits`, to the nearest of its own steps.
template <int Bits> __device__ float rough_product(float x, int factor) {
    return ten_bits(((significand_of(x) * factor + (1 << (Bits - 1))) >> Bits) * 0x1p-9f * power_below(x));
}

// The longest component counts whole, the next for 11/32 and the last for 1/4. A diagonal is 11/16 of that.
__device__ inline float rough_length(float x, float y, float z, bool is_diagonal) {
    const float high = fmaxf(fabsf(x), fabsf(y)), low = fminf(fabsf(x), fabsf(y));
    const float first = fmaxf(high, fabsf(z)), second = fmaxf(low, fminf(high, fabsf(z))), third = fminf(low, fabsf(z));
    if (!is_diagonal) return first + 0.25f * ten_bits(rough_product<3>(second, 11) + third);
    return 0.5f * rough_product<3>(first, 11) + 0.125f * ten_bits(rough_product<6>(second, 121) + rough_product<3>(third, 11));
}

// Anisotropic filtering, which only gradients call for, is not reproduced.
__device__ inline float level_of_gradients(cudaTextureObject_t texture, float3 dx, float3 dy) {
    if (texture->is_anisotropic) __trap();
    const float ax = scaled_gradient(dx.x, texture->width), ay = scaled_gradient(dx.y, texture->height), az = scaled_gradient(dx.z, texture->depth);
    const float bx = scaled_gradient(dy.x, texture->width), by = scaled_gradient(dy.y, texture->height), bz = scaled_gradient(dy.z, texture->depth);
    const float rising = rough_length(rough_sum(ax, bx), rough_sum(ay, by), rough_sum(az, bz), true);
    const float falling = rough_length(rough_sum(ax, -bx), rough_sum(ay, -by), rough_sum(az, -bz), true);
    const float side = fmaxf(rough_length(ax, ay, az, false), rough_length(bx, by, bz, false));
    const unsigned longest = __float_as_uint(fmaxf(side, fmaxf(rising, falling)));
    return (int)(longest >> 23) - 127 + level_table[longest >> 15 & 255] * 0x1p-8f;
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float2 dx, float2 dy) {
    return level_of_gradients(texture, make_float3(dx.x, dx.y, 0), make_float3(dy.x, dy.y, 0));
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float dx, float dy) {
    return level_of_gradients(texture, make_float3(dx, 0, 0), make_float3(dy, 0, 0));
}

// In a volume the GPU reads at neighbouring points, so a gradient is rounded as their coordinates are. Huge ones overflow.
__device__ inline float step_from(float at, float gradient) {
    const float neighbour = at + gradient;
    return fabsf(at) >= 0x1p97f ? at : (neighbour == neighbour ? neighbour : 0) - at;
}

__device__ inline float3 steps_from(float x, float y, float z, float4 gradient) {
    return make_float3(step_from(x, gradient.x), step_from(y, gradient.y), step_from(z, gradient.z));
}

}
