// Samples a texture in software, with NVIDIA's weights.
#pragma once
#include <transpile/textures/filtering.h>

namespace transpile {

// Filters floats (4 bytes) or normalized bytes (1), with one load for each texel.
template <int Count, int Bytes, texture_shape Shape>
__device__ texel<Count> filter_texels(cudaTextureObject_t texture, float x, float y, float z, int plane) {
    constexpr int taps = Shape == SHAPE_VOLUME ? 8 : 4;
    const texel_pair columns = neighbours(x_axis(texture, x)), rows = neighbours(y_axis(texture, y));
    texel_pair planes = {plane, plane, 0};
    if constexpr (Shape == SHAPE_VOLUME) planes = neighbours(z_axis(texture, z));
    texel<Count> found[taps];
    int weights[taps];
#pragma unroll
    for (int i = 0; i < taps; ++i) {
        const int4 shares = quad_weights(i / 4 ? planes.weight : 256 - planes.weight, columns.weight, rows.weight);
        const int row = row_of(texture, i & 2 ? rows.second : rows.first, i / 4 ? planes.second : planes.first);
        weights[i] = i & 2 ? (i & 1 ? shares.w : shares.z) : i & 1 ? shares.y : shares.x;
        found[i] = load_channels<Count, Bytes>(texel_place(texture, i & 1 ? columns.second : columns.first, row, Count * Bytes));
    }
    texel<Count> result;
#pragma unroll
    for (int c = 0; c < Count; ++c) {
        if constexpr (Bytes == 1) {
            int sum = 0;
#pragma unroll
            for (int i = 0; i < taps; ++i) sum += weights[i] * found[i].channel[c];
            result.channel[c] = __float_as_uint(of_65535(share_of(sum, 257)));
        } else {
            // As offsets from one texel, so that equal texels give just their value.
            const float origin = __uint_as_float(found[0].channel[c]);
            float offsets = 0;
#pragma unroll
            for (int i = 1; i < taps; ++i) offsets = fmaf((float)weights[i], __uint_as_float(found[i].channel[c]) - origin, offsets);
            const float value = fmaf(offsets, 0x1p-8f, origin);
            // An infinity that has no weight must not count.
            result.channel[c] = __float_as_uint(isfinite(value) ? value : filter_channel<Shape>(texture, x, y, z, plane, 0, c));
        }
    }
    return result;
}

// `level` is in 256ths.
template <class Texel, texture_shape Shape>
__device__ Texel sample_at(cudaTextureObject_t mipmap, float x, float y, float z, unsigned layer, int level) {
    constexpr int count = texel_traits<Texel>::count;
    const cudaTextureObject_t texture = mipmap + (level >> 8);
    int plane = min(layer, texture->depth / (Shape == SHAPE_CUBE ? 6u : 1u) - 1);
    if constexpr (Shape == SHAPE_CUBE) {
        const cube_point point = on_cube(x, y, z);
        x = point.x, y = point.y, plane = 6 * plane + point.face;
    }
    if constexpr (texel_traits<Texel>::is_float) {
        if (texture->is_filtered || level & 255) {
            const bool is_plain = texture->channels == count && !(level & 255) && !(Shape == SHAPE_CUBE && texture->is_seamless);
            if (is_plain && texture->format == TEXEL_WORD) return texel_as<Texel>(filter_texels<count, 4, Shape>(texture, x, y, z, plane));
            if (is_plain && texture->format == TEXEL_UNORM8) return texel_as<Texel>(filter_texels<count, 1, Shape>(texture, x, y, z, plane));
            texel<count> bits;
#pragma unroll
            for (int c = 0; c < count; ++c) bits.channel[c] = __float_as_uint(filter_channel<Shape>(mipmap, x, y, z, plane, level, c));
            return texel_as<Texel>(bits);
        }
    }
    if constexpr (Shape == SHAPE_VOLUME) plane = nearest_texel(z_axis(texture, z));
    return load_texel<Texel>(texture, nearest_texel(x_axis(texture, x)), row_of(texture, nearest_texel(y_axis(texture, y)), plane));
}

template <class Texel, texture_shape Shape> __device__ Texel sample(cudaTextureObject_t texture, float x, float y, float z, unsigned layer) {
    return sample_at<Texel, Shape>(texture, x, y, z, layer, texture->levels > 1 ? allowed_level(texture, 0) : 0);
}

template <class Texel, texture_shape Shape>
__device__ Texel sample_level(cudaTextureObject_t texture, float x, float y, float z, unsigned layer, float level) {
    const int asked = max(min(__float2int_rd(level * 256), 0x10000), -0x10000) + texture->level_bias;
    return sample_at<Texel, Shape>(texture, x, y, z, layer, allowed_level(texture, asked));
}

template <class Texel> __device__ Texel fetch(cudaTextureObject_t texture, int x) {
    return (unsigned)x < (unsigned)texture->width ? load_texel<Texel>(texture, x, 0) : Texel{};
}

// One channel of the four texels that a filter would blend, from the lower left anticlockwise.
template <class Texel> __device__ Texel gather(cudaTextureObject_t texture, float x, float y, int channel) {
    const texel_pair columns = neighbours(x_axis(texture, x)), rows = neighbours(y_axis(texture, y));
    const texel<4> bits = {{load_channel(texture, columns.first, rows.second, channel), load_channel(texture, columns.second, rows.second, channel),
                            load_channel(texture, columns.second, rows.first, channel), load_channel(texture, columns.first, rows.first, channel)}};
    return texel_as<Texel>(bits);
}

}
