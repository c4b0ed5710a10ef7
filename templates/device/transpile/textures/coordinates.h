// From a texture's coordinates to texels and their weights, in the fixed-point steps of NVIDIA's texture units.
#pragma once
#include <transpile/textures/types.h>

namespace transpile {

// One coordinate, with all that is needed to place it.
struct texture_axis {
    float at;
    int size, mode;
    bool is_normalized;
};

// Two neighbours along an axis, of which -1 is the border, and the second one's share in 256ths.
struct texel_pair {
    int first, second, weight;
};

// In 512ths of a texel, rounded down. A normalized coordinate first loses all but 21 bits after the point, or up to 23.
// The tiny addends make a subnormal coordinate count as zero.
__device__ inline int fixed_position(texture_axis axis) {
    if (!axis.is_normalized) return max(__float2int_rd(fmaf(axis.at, 512, 0x1p-117f)), -1024);
    const unsigned usual_steps = __float2int_rd(fmaf(axis.at, 0x1p21f, 0x1p-105f));
    if (usual_steps < 0x200000 && axis.size <= 8192) return __umulhi(usual_steps << 11, axis.size << 9);
    const int extra = (axis.size > 8192) + (axis.size > 65536), one = 0x200000 << extra;
    const bool repeats = axis.mode == cudaAddressModeWrap || axis.mode == cudaAddressModeMirror;
    const float near = repeats ? axis.at - 2 * truncf(0.5f * axis.at) : axis.at;
    const int steps = __float2int_rd(fmaf(near, (float)one, 0x1p-105f));
    const int kept = repeats ? steps & ((axis.mode == cudaAddressModeWrap ? one : 2 * one) - 1) : max(min(steps, 2 * one), -2 * one);
    return (int)((long long)kept * axis.size >> (12 + extra));
}

// A position is at most one texel outside the period in which its mode repeats.
__device__ inline int addressed(int index, texture_axis axis) {
    if ((unsigned)index < (unsigned)axis.size) return index;
    if (axis.mode == cudaAddressModeBorder) return -1;
    if (axis.mode == cudaAddressModeWrap) return index < 0 ? axis.size - 1 : 0;
    return index < 0 ? 0 : axis.mode == cudaAddressModeMirror ? max(2 * axis.size - 1 - index, 0) : axis.size - 1;
}

__device__ inline int nearest_texel(texture_axis axis) { return addressed(fixed_position(axis) >> 9, axis); }

__device__ inline texel_pair unaddressed_pair(texture_axis axis) {
    const int past_centre = (fixed_position(axis) - 255) >> 1;
    return {past_centre >> 8, (past_centre >> 8) + 1, past_centre & 255};
}

__device__ inline bool is_inside(texel_pair pair, texture_axis axis) { return (unsigned)pair.first < axis.size - 1u; }

__device__ inline texel_pair addressed(texel_pair pair, texture_axis axis) {
    if (is_inside(pair, axis)) return pair;
    return {addressed(pair.first, axis), addressed(pair.second, axis), axis.mode == cudaAddressModeClamp ? 0 : pair.weight};
}

__device__ inline texel_pair neighbours(texture_axis axis) { return addressed(unaddressed_pair(axis), axis); }

__device__ inline texture_axis x_axis(cudaTextureObject_t texture, float x) { return {x, texture->width, texture->address_x, texture->is_normalized != 0}; }
__device__ inline texture_axis y_axis(cudaTextureObject_t texture, float y) { return {y, texture->height, texture->address_y, texture->is_normalized != 0}; }
__device__ inline texture_axis z_axis(cudaTextureObject_t texture, float z) { return {z, texture->depth, texture->address_z, texture->is_normalized != 0}; }

__device__ inline int row_of(cudaTextureObject_t texture, int y, int plane) { return (y | plane) < 0 ? -1 : plane * texture->height + y; }

__device__ inline int share_of(int whole, int weight) { return (whole * weight + 128) >> 8; }

// The part of `whole` for one of four texels, in reading order. Every weight is a whole number of 256ths.
__device__ inline int corner_weight(int whole, int along_x, int along_y, int corner) {
    const int right = whole == 256 ? along_x : share_of(whole, along_x), left = whole - right;
    const int upper_left = share_of(left, 256 - along_y), lower_right = share_of(right, along_y);
    return corner & 2 ? (corner & 1 ? lower_right : left - upper_left) : corner & 1 ? right - lower_right : upper_left;
}

}
