// Samples any texture, one channel at a time, as NVIDIA's texture units do. sampling.h has quicker ways for the usual ones.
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
    const float origin = sum.has_origin ? sum.origin : value, share = weight * 0x1p-8f;
    return {origin, fmaf(share, value - origin, sum.offsets), fmaf(share, value, sum.plain), true};
}

// In units of 2^-24. It first loses its bits below the top 15 of the largest half that it is blended with.
__device__ inline long long cut_half(float value, float largest) {
    const int exponent = max((int)(__float_as_uint(fminf(largest, 65504.0f)) >> 23) - 141, -24);
    const int kept = fabsf(value) <= 65504 ? (int)(value * __uint_as_float((127 - exponent) << 23)) : 0;
    return (long long)kept * (1 << (exponent + 24));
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
    return of_32767(steps);
}

__device__ inline texel_pair filter_pair(cudaTextureObject_t texture, texture_axis axis) {
    if (texture->is_filtered) return texture->is_seamless ? unaddressed_pair(axis) : neighbours(axis);
    return {nearest_texel(axis), 0, 0};
}

// A texel that a filter takes, and its weight.
struct filter_tap {
    int column, row, weight;
};

// `corner` counts in reading order. A volume's further plane follows, and then the same for the next level.
template <texture_shape Shape>
__device__ filter_tap tap_of(cudaTextureObject_t texture, float x, float y, float z, int plane, int level_weight, int corner) {
    int whole = corner & 8 ? level_weight : 256 - level_weight;
    if constexpr (Shape == SHAPE_VOLUME) {
        const texel_pair planes = filter_pair(texture, z_axis(texture, z));
        const int farther = share_of(whole, planes.weight);
        whole = corner & 4 ? farther : whole - farther;
        plane = corner & 4 ? planes.second : planes.first;
    }
    const texel_pair columns = filter_pair(texture, x_axis(texture, x)), rows = filter_pair(texture, y_axis(texture, y));
    const int column = corner & 1 ? columns.second : columns.first, row = corner & 2 ? rows.second : rows.first;
    int weight = corner_weight(whole, columns.weight, rows.weight, corner);
    if (Shape != SHAPE_CUBE || !texture->is_seamless) return {column, row_of(texture, row, plane), weight};

    // Three faces meet at a corner of the cube, and share the weight of the fourth texel.
    const int last = texture->width - 1;
    if ((unsigned)columns.first >= (unsigned)last && (unsigned)rows.first >= (unsigned)last && texture->is_filtered) {
        const int absent = (columns.first == last) + 2 * (rows.first == last), apart = (corner ^ absent) & 3;
        const int spare = corner_weight(whole, columns.weight, rows.weight, absent), third = share_of(spare, 85);
        weight = apart == 0 ? 0 : weight + (apart == 3 ? spare - 2 * third : third);
    }
    const int2 at = across_seam(column, row, plane, texture->width);
    return {at.x, at.y, weight};
}

// `level` is in 256ths. A cube's `plane` is a face, with `x` and `y` on it.
template <texture_shape Shape>
__device__ float filter_channel(cudaTextureObject_t mipmap, float x, float y, float z, int plane, int level, int channel) {
    if (channel >= mipmap->channels) return 0;
    const int format = channel_format(mipmap, channel);
    const bool is_integer = format != TEXEL_WORD && format != TEXEL_HALF && format != TEXEL_SRGB8;
    float_blend floats = {};
    long long fixed = 0;
    float largest = 0;
    // Each four halves are passed twice: for the largest, and then for their sum.
#pragma unroll 1
    for (int step = 0; step < (level & 255 ? 32 : 16); ++step) {
        const int corner = (step >> 1 & 12) | (step & 3);
        const bool measures = !(step & 4);
        if ((Shape != SHAPE_VOLUME && corner & 4) || (measures && format != TEXEL_HALF)) {
            step |= 3;
            continue;
        }
        if (!(step & 7)) largest = 0;
        const cudaTextureObject_t texture = mipmap + ((level + 32 * (corner & 8)) >> 8);
        const filter_tap tap = tap_of<Shape>(texture, x, y, z, plane, level & 255, corner);
        if (!tap.weight) continue;
        const char* place = texel_place(texture, tap.column, tap.row);
        if (is_integer) {
            fixed += tap.weight * load_narrow(place, channel, format);
            continue;
        }
        const float value = __uint_as_float(decode_channel(place, channel, format));
        if (measures) largest = fmaxf(largest, fabsf(value));
        else floats = blended(floats, value, tap.weight), fixed += tap.weight * cut_half(value, largest);
    }
    if (is_integer) return scaled_sum((int)fixed, format);
    if (!isfinite(floats.offsets)) return floats.plain;
    return format == TEXEL_HALF ? rounded_to_half(fixed) : floats.origin + floats.offsets;
}

// No loop here is unrolled, since the registers that it takes count against every kernel that might call it.
template <int Count, texture_shape Shape, bool Filters>
__device__ __noinline__ texel<Count> sample_by_channel(cudaTextureObject_t mipmap, float x, float y, float z, int plane, int level) {
    const cudaTextureObject_t texture = mipmap + (level >> 8);
    texel<Count> bits = {};
#pragma unroll 1
    for (int channel = 0; channel < Count; ++channel) {
#pragma unroll
        for (int c = 1; c < Count; ++c) bits.channel[c - 1] = bits.channel[c];
        if constexpr (Filters) {
            if (texture->is_filtered || level & 255) {
                bits.channel[Count - 1] = __float_as_uint(filter_channel<Shape>(mipmap, x, y, z, plane, level, channel));
                continue;
            }
        }
        const int row = row_of(texture, nearest_texel(y_axis(texture, y)), Shape == SHAPE_VOLUME ? nearest_texel(z_axis(texture, z)) : plane);
        bits.channel[Count - 1] = load_channel(texture, nearest_texel(x_axis(texture, x)), row, channel);
    }
    return bits;
}

}
