// From a texture's coordinates to texels and their weights, in the fixed-point steps of NVIDIA's texture units.
#pragma once
#include <transpile/textures/types.h>

namespace transpile {

enum texture_shape { SHAPE_PLANE, SHAPE_VOLUME, SHAPE_CUBE };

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
    const int right = share_of(whole, along_x), left = whole - right;
    const int upper_left = share_of(left, 256 - along_y), lower_right = share_of(right, along_y);
    return corner & 2 ? (corner & 1 ? lower_right : left - upper_left) : corner & 1 ? right - lower_right : upper_left;
}

struct cube_point {
    float x, y;
    int face;
};

__device__ inline float without_subnormal(float x) { return fabsf(x) < 0x1p-126f ? 0.0f : x; }

// The faces are +x, -x, +y, -y, +z and -z. The direction is scaled first, by a reciprocal that has no subnormals. Between
// equal components the last wins, and a NaN never does.
__device__ inline cube_point on_cube(float x, float y, float z) {
    const float scale = without_subnormal(1 / without_subnormal(fmaxf(fabsf(x), fmaxf(fabsf(y), fabsf(z)))));
    x *= scale, y *= scale, z *= scale;
    const float along_x = fmaxf(fabsf(x), -1), along_y = fmaxf(fabsf(y), -1), along_z = fmaxf(fabsf(z), -1);
    const int axis = along_z >= fmaxf(along_x, along_y) ? 2 : along_y >= along_x ? 1 : 0;
    x = along_x < 0 ? 0 : x, y = along_y < 0 ? 0 : y, z = along_z < 0 ? 0 : z;
    const float major = axis == 2 ? z : axis == 1 ? y : x, sign = major < 0 ? -1.0f : 1.0f;
    const float right = axis == 2 ? sign * x : axis == 1 ? x : -sign * z, down = axis == 1 ? sign * z : -y;
    return {fmaf(right, 0.5f, 0.5f), fmaf(down, 0.5f, 0.5f), 2 * axis + (major < 0)};
}

// The column and row of a texel that may be just past an edge of its face, and so on the next.
__device__ inline int2 across_seam(int x, int y, int plane, int size) {
    const int face = plane % 6;
    const float sign = face % 2 ? -1.0f : 1.0f, right = 2 * x + 1 - size, down = 2 * y + 1 - size, major = sign * size;
    const cube_point point = face < 2 ? on_cube(major, -down, -sign * right) : face < 4 ? on_cube(right, major, sign * down) : on_cube(sign * right, -down, major);
    return make_int2(min((int)(point.x * size), size - 1), (plane - face + point.face) * size + min((int)(point.y * size), size - 1));
}

// In 256ths, within what the texture allows.
__device__ inline int allowed_level(cudaTextureObject_t texture, int level) {
    level = max(min(min(max(level, (int)texture->min_level), (int)texture->max_level), 256 * (texture->levels - 1)), 0);
    return texture->blends_levels ? level : (level + 128) & ~255;
}

// The GPU takes no square root.
__device__ inline float rough_length(float x, float y, float z) {
    const float high = fmaxf(fabsf(x), fabsf(y)), low = fminf(fabsf(x), fabsf(y));
    return fmaxf(high, fabsf(z)) + 0.34375f * fmaxf(low, fminf(high, fabsf(z))) + 0.25f * fminf(low, fabsf(z));
}

// Anisotropic filtering, which only gradients call for, is not reproduced.
__device__ inline float level_of_gradients(cudaTextureObject_t texture, float4 dx, float4 dy) {
    if (texture->is_anisotropic) __trap();
    const float ax = dx.x * texture->width, ay = dx.y * texture->height, az = dx.z * texture->depth;
    const float bx = dy.x * texture->width, by = dy.y * texture->height, bz = dy.z * texture->depth;
    const float diagonal = fmaxf(rough_length(ax + bx, ay + by, az + bz), rough_length(ax - bx, ay - by, az - bz));
    return log2f(fmaxf(fmaxf(rough_length(ax, ay, az), rough_length(bx, by, bz)), 0.6875f * diagonal));
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float2 dx, float2 dy) {
    return level_of_gradients(texture, make_float4(dx.x, dx.y, 0, 0), make_float4(dy.x, dy.y, 0, 0));
}

__device__ inline float level_of_gradients(cudaTextureObject_t texture, float dx, float dy) {
    return level_of_gradients(texture, make_float4(dx, 0, 0, 0), make_float4(dy, 0, 0, 0));
}

}
