// Samples any texture, one channel at a time, as NVIDIA's texture units do. sampling.h has quicker ways for the usual ones.
#pragma once
#include <transpile/textures/coordinates.h>
#include <transpile/textures/cubes.h>
#include <transpile/textures/levels.h>
#include <transpile/textures/texels.h>

namespace transpile {

// Floats are filtered in fixed point. Each four texels are cut to whole steps, whose size the largest of them sets.
struct stepped_sum {
    long long steps;
    int exponent;  // Of one step.
};

__device__ inline int exponent_of(float x) { return (int)(__float_as_uint(x) >> 23 & 255) - 127; }

// Each eight sRGB codes share an exponent.
__device__ inline int step_exponent(const char* place, int channel, int format, float value) {
    if (format == TEXEL_SRGB8) return exponent_of(srgb_to_linear(load_narrow(place, channel, format) | 7)) - 7;
    return format == TEXEL_HALF ? max(exponent_of(value) - 14, -24) : exponent_of(value) - 27;
}

__device__ inline long long in_steps_of(stepped_sum sum, int exponent) {
    return sum.exponent >= exponent ? sum.steps * (1ll << (sum.exponent - exponent)) : sum.steps >> min(exponent - sum.exponent, 63);
}

// The lesser is rounded down to a step whose exponent is a multiple of four, less one for halves and two for the others.
__device__ inline stepped_sum sum_of(stepped_sum a, stepped_sum b, int format) {
    const int less = format == TEXEL_HALF ? 1 : 2, exponent = ((max(a.exponent, b.exponent) + less) & ~3) - less;
    return {in_steps_of(a, exponent) + in_steps_of(b, exponent), exponent};
}

// Twice the steps, with ties away from zero.
__device__ inline float doubled_and_rounded(long long steps) {
    const int high = (int)(steps >> 24);  // Below these bits a float is exact.
    return (float)(2 * steps + max(min(high + (int)((unsigned)high >> 31), 1), -1));
}

__device__ inline float without_subnormal(float x) { return fabsf(x) < 0x1p-126f ? copysignf(0.0f, x) : x; }

// With ties away from zero.
__device__ inline float rounded_to_half(stepped_sum sum) {
    const long long steps = in_steps_of(sum, -33), magnitude = steps < 0 ? -steps : steps;
    const int dropped = max(53 - __clzll(magnitude), 9);
    return (float)((magnitude + (1ll << (dropped - 1))) >> dropped << dropped) * (steps < 0 ? -0x1p-33f : 0x1p-33f);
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
        const int nearer = share_of(whole, 256 - planes.weight);
        whole = corner & 4 ? whole - nearer : nearer;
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
    constexpr int least = -200;
    stepped_sum total = {0, least}, four = total, nearer = total;
    float special = 0;  // Of the texels that are infinite or NaN.
    // Each four texels that are no integers are passed twice: for the size of a step, and then for their sum.
#pragma unroll 1
    for (int pass = 0; pass < (level & 255 ? 32 : 16); ++pass) {
        const int corner = (pass >> 1 & 12) | (pass & 3);
        const bool measures = !(pass & 4);
        if ((Shape != SHAPE_VOLUME && corner & 4) || (measures && is_integer)) {
            pass |= 3;
            continue;
        }
        const cudaTextureObject_t texture = mipmap + ((level + 32 * (corner & 8)) >> 8);
        const filter_tap tap = tap_of<Shape>(texture, x, y, z, plane, level & 255, corner);
        const char* place = texel_place(texture, tap.column, tap.row);
        if (is_integer) {
            total.steps += tap.weight ? tap.weight * load_narrow(place, channel, format) : 0;
            continue;
        }
        const float value = tap.weight ? without_subnormal(__uint_as_float(decode_channel(place, channel, format))) : 0.0f;
        if (!isfinite(value)) special += value;
        else if (measures && tap.weight) four.exponent = max(four.exponent, step_exponent(place, channel, format, value) - 8);
        else if (!measures) four.steps += (long long)tap.weight * (int)ldexpf(value, -8 - four.exponent);
        if ((pass & 7) != 7) continue;
        // A level's two planes join the total at once, in the steps of the larger.
        if (Shape != SHAPE_VOLUME) total = sum_of(total, four, format);
        else if (!(corner & 4)) nearer = four;
        else total = sum_of(sum_of(sum_of(total, {0, four.exponent}, format), nearer, format), four, format);
        four = {0, least};
    }
    if (is_integer) return scaled_sum((int)total.steps, format);
    if (special != 0) return special == special ? special : __uint_as_float(format == TEXEL_HALF ? 0x7fffe000 : 0x7fffffff);
    return format == TEXEL_WORD ? without_subnormal(ldexpf(doubled_and_rounded(total.steps), total.exponent - 1)) : rounded_to_half(total);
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
            // A blend that gives the next level no weight still flushes a float, and rounds a signed byte.
            if (texture->is_filtered || level & 255 || (texture->blends_levels && (texture->format == TEXEL_WORD || texture->format == TEXEL_SNORM8))) {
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
