// Which level of a mipmap a call reads.
#pragma once
#include <transpile/textures/tables.h>
#include <transpile/textures/types.h>

namespace transpile {

// In 256ths, within what the texture allows.
__device__ inline int allowed_level(cudaTextureObject_t texture, int level) {
    level = max(min(min(max(level, (int)texture->min_level), (int)texture->max_level), 256 * (texture->levels - 1)), 0);
    return texture->blends_levels ? level : (level + 128) & ~255;
}

// The GPU measures gradients in floats of 10 bits, and takes no square root.
__device__ inline float ten_bits(float x) { return __uint_as_float(__float_as_uint(x) & 0xffffc000); }

__device__ inline float eleven_eighths(float x) {
    const float step = __uint_as_float(__float_as_uint(x) & 0x7f800000) * 0x1p-9f;
    return ten_bits((float)((((__float_as_uint(x) >> 14 & 511) + 512) * 11 + 4) >> 3) * step);
}

__device__ inline float rough_length(float x, float y, float z) {
    const float high = fmaxf(fabsf(x), fabsf(y)), low = fminf(fabsf(x), fabsf(y));
    return fmaxf(high, fabsf(z)) + 0.25f * ten_bits(eleven_eighths(fmaxf(low, fminf(high, fabsf(z)))) + fminf(low, fabsf(z)));
}

// One component of a diagonal, shortened to 11/16.
__device__ inline float rough_diagonal(float a, float b) { return 0.5f * eleven_eighths(a + b); }

// Anisotropic filtering, which only gradients call for, is not reproduced.
__device__ inline float level_of_gradients(cudaTextureObject_t texture, float4 dx, float4 dy) {
    if (texture->is_anisotropic) __trap();
    const float width = texture->width, height = texture->height, depth = texture->depth;
    const float ax = ten_bits(dx.x) * width, ay = ten_bits(dx.y) * height, az = ten_bits(dx.z) * depth;
    const float bx = ten_bits(dy.x) * width, by = ten_bits(dy.y) * height, bz = ten_bits(dy.z) * depth;
    const float rising = rough_length(rough_diagonal(ax, bx), rough_diagonal(ay, by), rough_diagonal(az, bz));
    const float falling = rough_length(rough_diagonal(ax, -bx), rough_diagonal(ay, -by), rough_diagonal(az, -bz));
    const unsigned longest = __float_as_uint(fmaxf(fmaxf(rough_length(ax, ay, az), rough_length(bx, by, bz)), fmaxf(rising, falling)));
    return (int)(longest >> 23) - 127 + level_table[longest >> 15 & 255] * 0x1p-8f;
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float2 dx, float2 dy) {
    return level_of_gradients(texture, make_float4(dx.x, dx.y, 0, 0), make_float4(dy.x, dy.y, 0, 0));
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float dx, float dy) {
    return level_of_gradients(texture, make_float4(dx, 0, 0, 0), make_float4(dy, 0, 0, 0));
}

}
