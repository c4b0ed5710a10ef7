// Blends one channel of any texture, as NVIDIA's texture units do. sampling.h has quicker ways for the usual ones.
#pragma once
#include <transpile/textures/coordinates.h>
#include <transpile/textures/texels.h>

namespace transpile {

// A weighted sum of floats, whose weights come to 256. Equal floats give just that float.
struct float_blend {
    float origin, offsets, plain;
    bool has_origin;
};

__device__ inline float_blend blended(float_blend sum, float value, int weight) {
    if (!weight) return sum;
    const float origin = sum.has_origin ? sum.origin : value, share = weight * 0x1p-8f;
    return {origin, fmaf(share, value - origin, sum.offsets), fmaf(share, value, sum.plain), true};
}

// Of four halves, in units of 2^-32. Each first loses its bits below the top 15 of the largest.
__device__ inline long long weighted_halves(const float* values, const int* weights) {
    float largest = 0x1p-14f;
    for (int i = 0; i < 4; ++i) largest = weights[i] ? fmaxf(largest, fabsf(values[i])) : largest;
    const int exponent = min(max((int)(__float_as_uint(largest) >> 23) - 141, -24), 1);
    int sum = 0;
    for (int i = 0; i < 4; ++i) sum += weights[i] * __float2int_rz(fabsf(values[i]) < 65536 && weights[i] ? values[i] * __uint_as_float((127 - exponent) << 23) : 0.0f);
    return sum * (1ll << (exponent + 24));
}

// To a half, with ties away from zero.
__device__ inline float rounded_to_half(long long sum) {
    const long long magnitude = sum < 0 ? -sum : sum;
    const int dropped = max(53 - __clzll(magnitude), 8);
    return (float)((magnitude + (1ll << (dropped - 1))) >> dropped << dropped) * (sum < 0 ? -0x1p-32f : 0x1p-32f);
}

// A weighted sum of integers becomes a fraction of 16 bits.
__device__ inline float scaled_sum(int sum, int format) {
    if (format == TEXEL_UNORM8 || format == TEXEL_UNORM16) return of_65535(share_of(sum, format == TEXEL_UNORM8 ? 257 : 1));
    const int steps = format == TEXEL_SNORM16 ? share_of(sum, 1) : sum + (((sum & ~15) * 257 + 0x4000) >> 15);
    return __fdiv_rn((float)max(steps, -32767), 32767.0f);
}

__device__ inline texel_pair filter_pair(cudaTextureObject_t texture, texture_axis axis) {
    if (texture->is_filtered) return texture->is_seamless ? unaddressed_pair(axis) : neighbours(axis);
    return {nearest_texel(axis), 0, 0};
}

// `level` is in 256ths. A cube's `plane` is a face, with `x` and `y` on it.
template <texture_shape Shape>
__device__ __noinline__ float filter_channel(cudaTextureObject_t mipmap, float x, float y, float z, int plane, int level, int channel) {
    if (channel >= mipmap->channels) return 0;
    const int format = channel_format(mipmap, channel);
    const bool is_integer = format != TEXEL_WORD && format != TEXEL_HALF && format != TEXEL_SRGB8;
    float_blend floats = {};
    long long fixed = 0;
    for (int quad = 0; quad < 4; ++quad) {
        const cudaTextureObject_t texture = mipmap + (level >> 8) + quad / 2;
        int whole = quad / 2 ? level & 255 : 256 - (level & 255);
        if (!whole || (Shape != SHAPE_VOLUME && quad % 2)) continue;
        if constexpr (Shape == SHAPE_VOLUME) {
            const texel_pair planes = filter_pair(texture, z_axis(texture, z));
            const int farther = share_of(whole, planes.weight);
            whole = quad % 2 ? farther : whole - farther;
            plane = quad % 2 ? planes.second : planes.first;
        }
        const texel_pair columns = filter_pair(texture, x_axis(texture, x)), rows = filter_pair(texture, y_axis(texture, y));
        const int4 shares = quad_weights(whole, columns.weight, rows.weight);
        int weights[4] = {shares.x, shares.y, shares.z, shares.w};
        if (Shape == SHAPE_CUBE && texture->is_seamless) {
            // Three faces meet at a corner, and share the weight of the fourth texel.
            const int last = texture->width - 1;
            if ((unsigned)columns.first >= (unsigned)last && (unsigned)rows.first >= (unsigned)last && texture->is_filtered) {
                const int corner = (columns.first == last) + 2 * (rows.first == last), third = share_of(weights[corner], 85);
                weights[corner ^ 1] += third, weights[corner ^ 2] += third, weights[corner ^ 3] += weights[corner] - 2 * third;
                weights[corner] = 0;
            }
        }
        float values[4] = {};
        for (int i = 0; i < 4; ++i) {
            if (!weights[i]) continue;
            const int column = i % 2 ? columns.second : columns.first, line = i / 2 ? rows.second : rows.first;
            int2 at = make_int2(column, row_of(texture, line, plane));
            if (Shape == SHAPE_CUBE && texture->is_seamless) at = across_seam(column, line, plane, texture->width);
            if (is_integer) fixed += weights[i] * load_narrow(texel_place(texture, at.x, at.y, texel_bytes(texture)), channel, format);
            else floats = blended(floats, values[i] = __uint_as_float(load_channel(texture, at.x, at.y, channel)), weights[i]);
        }
        if (format == TEXEL_HALF) fixed += weighted_halves(values, weights);
    }
    if (is_integer) return scaled_sum((int)fixed, format);
    if (!isfinite(floats.offsets)) return floats.plain;
    return format == TEXEL_HALF ? rounded_to_half(fixed) : floats.origin + floats.offsets;
}

}
