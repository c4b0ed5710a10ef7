// Samples a texture in software, with NVIDIA's weights. Words and bytes take one load for each texel, if the kernel reads
// as many channels as there are. The rest is left to filtering.h.
#pragma once
#include <transpile/textures/filtering.h>

namespace transpile {

// The start of a descriptor, in three loads.
struct texture_view {
    const char *texels, *border;
    unsigned row_bytes;
    unsigned kind;  // The bytes from `format` to `shape`.
    texture_axis x, y, z;
};

__device__ inline texture_view view_of(cudaTextureObject_t texture, float x, float y, float z) {
    const uint2 rows = ptx::load<uint2>(&texture->row_bytes);
    const int4 axes = ptx::load<int4>(&texture->width);
    const bool is_normalized = axes.w >> 24;
    return {texels_of(texture), (const char*)texture->border, rows.x, rows.y, {x, axes.x, axes.w & 255, is_normalized},
            {y, axes.y, axes.w >> 8 & 255, is_normalized}, {z, axes.z, axes.w >> 16 & 255, is_normalized}};
}

// The bytes of a channel if a kernel's type takes a whole texel of words or of bytes, and else 0.
template <class Texel> __device__ unsigned whole_texel_step(texture_view view) {
    const unsigned format = (view.kind & 0xffff) - (texel_traits<Texel>::count << 8);
    return format == TEXEL_WORD ? 4 : format == (texel_traits<Texel>::is_float ? TEXEL_UNORM8 : TEXEL_UINT8);
}

__device__ inline const char* place_inside(texture_view view, unsigned x, unsigned y, unsigned z, unsigned bytes) {
    return view.texels + (size_t)(z * view.y.size + y) * view.row_bytes + (size_t)x * bytes;
}

__device__ inline const char* place_of(texture_view view, int x, int y, int z, unsigned bytes) {
    return (x | y | z) < 0 ? view.border : place_inside(view, x, y, z, bytes);
}

template <int Count> __device__ texel<Count> load_words(const char* place) {
    if constexpr (Count == 1) {
        return {{ptx::load<unsigned>(place)}};
    } else if constexpr (Count == 2) {
        const uint2 words = ptx::load<uint2>(place);
        return {{words.x, words.y}};
    } else {
        const uint4 words = ptx::load<uint4>(place);
        return {{words.x, words.y, words.z, words.w}};
    }
}

template <int Count> __device__ unsigned load_bytes(const char* place) {
    if constexpr (Count == 1) return (unsigned char)*place;
    else if constexpr (Count == 2) return ptx::load<unsigned short>(place);
    else return ptx::load<unsigned>(place);
}

template <class Texel> __device__ Texel load_texel(const char* place, unsigned step) {
    constexpr int count = texel_traits<Texel>::count;
    if (step == 4) return texel_as<Texel>(load_words<count>(place));
    const unsigned bytes = load_bytes<count>(place);
    texel<count> bits;
#pragma unroll
    for (int c = 0; c < count; ++c) {
        bits.channel[c] = bytes >> 8 * c & 255;
        if constexpr (texel_traits<Texel>::is_float) bits.channel[c] = __float_as_uint(of_65535(257 * bits.channel[c]));
    }
    return texel_as<Texel>(bits);
}

// The texels that a filter blends, in reading order.
template <int Taps> struct footprint {
    const char* places[Taps];
    int weights[Taps];
};

template <int Taps> __device__ footprint<Taps> footprint_of(texture_view view, int plane, unsigned bytes) {
    texel_pair columns = unaddressed_pair(view.x), rows = unaddressed_pair(view.y), planes = {plane, plane, 0};
    if constexpr (Taps == 8) planes = unaddressed_pair(view.z);
    footprint<Taps> taps;
    if (is_inside(columns, view.x) && is_inside(rows, view.y) && (Taps == 4 || is_inside(planes, view.z))) {
        const char* first = place_inside(view, columns.first, rows.first, planes.first, bytes);
#pragma unroll
        for (int i = 0; i < Taps; ++i) taps.places[i] = first + (size_t)(unsigned)(i / 4 * view.y.size + i / 2 % 2) * view.row_bytes + i % 2 * bytes;
    } else {
        columns = addressed(columns, view.x), rows = addressed(rows, view.y);
        if constexpr (Taps == 8) planes = addressed(planes, view.z);
#pragma unroll
        for (int i = 0; i < Taps; ++i) {
            const int x = i & 1 ? columns.second : columns.first, y = i & 2 ? rows.second : rows.first;
            taps.places[i] = place_of(view, x, y, i & 4 ? planes.second : planes.first, bytes);
        }
    }
#pragma unroll
    for (int i = 0; i < Taps; ++i) taps.weights[i] = corner_weight(i & 4 ? planes.weight : 256 - planes.weight, columns.weight, rows.weight, i);
    return taps;
}

// Two channels' sums share a word.
template <int Count, int Taps> __device__ texel<Count> blend_bytes(footprint<Taps> taps) {
    unsigned even = 0, odd = 0;
#pragma unroll
    for (int i = 0; i < Taps; ++i) {
        const unsigned bytes = load_bytes<Count>(taps.places[i]);
        even += taps.weights[i] * (bytes & 0xff00ff), odd += taps.weights[i] * (bytes >> 8 & 0xff00ff);
    }
    texel<Count> bits;
#pragma unroll
    for (int c = 0; c < Count; ++c) bits.channel[c] = __float_as_uint(of_65535(share_of((c % 2 ? odd : even) >> c / 2 * 16 & 0xffff, 257)));
    return bits;
}

// One channel of four floats. `is_usual` is cleared if the largest is tiny, infinite or NaN.
template <int Count> __device__ stepped_sum sum_of_four(const texel<Count>* texels, const int* weights, int channel, bool& is_usual) {
    constexpr unsigned lowest = 43 << 23;
    unsigned largest = 0;  // The exponent's bits, of the texels that have any weight.
#pragma unroll
    for (int i = 0; i < 4; ++i) largest = max(largest, texels[i].channel[channel] & -weights[i] & 0x7f800000);
    is_usual &= largest == 0 || largest - lowest < 0x7f800000 - lowest;
    largest = max(largest, lowest);
    const float to_steps = __uint_as_float((281u << 23) - largest);
    stepped_sum sum = {0, (int)(largest >> 23) - 162};
#pragma unroll
    for (int i = 0; i < 4; ++i) sum.steps += (long long)weights[i] * __float2int_rz(__uint_as_float(texels[i].channel[channel]) * to_steps);
    return sum;
}

template <int Count, int Taps> __device__ texel<Count> blend_floats(footprint<Taps> taps, bool& is_usual) {
    texel<Count> texels[Taps], bits;
#pragma unroll
    for (int i = 0; i < Taps; ++i) texels[i] = load_words<Count>(taps.places[i]);
#pragma unroll
    for (int c = 0; c < Count; ++c) {
        stepped_sum sum = sum_of_four(texels, taps.weights, c, is_usual);
        if constexpr (Taps == 8) sum = sum_of(sum, sum_of_four(texels + 4, taps.weights + 4, c, is_usual), TEXEL_WORD);
        bits.channel[c] = __float_as_uint(doubled_and_rounded(sum.steps) * __uint_as_float((sum.exponent + 126) << 23));
    }
    return bits;
}

// `level` is in 256ths. It is -1 for a call that gives none.
template <class Texel, texture_shape Shape>
__device__ Texel sample(cudaTextureObject_t mipmap, float x, float y, float z, unsigned layer, int level = -1) {
    constexpr int count = texel_traits<Texel>::count, taps = Shape == SHAPE_VOLUME ? 8 : 4;
    constexpr bool is_float = texel_traits<Texel>::is_float;
    int plane = 0;
    if constexpr (Shape == SHAPE_CUBE) {
        const cube_point point = on_cube(x, y, z);
        x = point.x, y = point.y, plane = point.face;
    }
    const texture_view view = view_of(mipmap + (max(level, 0) >> 8), x, y, z);
    plane += Shape == SHAPE_CUBE ? 6 * min(layer, view.z.size / 6u - 1) : min(layer, view.z.size - 1u);
    // The top byte is 0 if the shape is right and one level is read.
    const bool may_blend = level < 0 || level & 255 || (is_float && mipmap->blends_levels && !mipmap->is_filtered);
    const unsigned kind = (may_blend ? view.kind : view.kind & ~(HAS_LEVELS << 24)) ^ Shape << 24;
    if constexpr (is_float) {
        if (Shape != SHAPE_CUBE || !mipmap->is_seamless) {
            constexpr unsigned filtered = 0x10000 | count << 8;
            if (kind == (filtered | TEXEL_WORD)) {
                bool is_usual = true;
                const texel<count> bits = blend_floats<count>(footprint_of<taps>(view, plane, 4 * count), is_usual);
                if (is_usual) return texel_as<Texel>(bits);
            } else if (kind == (filtered | TEXEL_UNORM8)) {
                return texel_as<Texel>(blend_bytes<count>(footprint_of<taps>(view, plane, count)));
            }
        }
    }
    if (const unsigned step = whole_texel_step<Texel>(view); step && kind >> (is_float ? 16 : 24) == 0) {
        if constexpr (Shape == SHAPE_VOLUME) plane = nearest_texel(view.z);
        return load_texel<Texel>(place_of(view, nearest_texel(view.x), nearest_texel(view.y), plane, step * count), step);
    }
    if (kind >> 24 & SHAPE_BITS) return Texel{};
    return texel_as<Texel>(sample_by_channel<count, Shape, is_float>(mipmap, x, y, z, plane, level < 0 ? allowed_level(mipmap, 0) : level));
}

template <class Texel, texture_shape Shape>
__device__ Texel sample_level(cudaTextureObject_t texture, float x, float y, float z, unsigned layer, float level) {
    const int asked = max(min(__float2int_rz(level * 256), 0x10000), -0x10000) + texture->level_bias;
    return sample<Texel, Shape>(texture, x, y, z, layer, allowed_level(texture, asked));
}

template <class Texel> __device__ Texel fetch(cudaTextureObject_t texture, int x) {
    constexpr int count = texel_traits<Texel>::count;
    const texture_view view = view_of(texture, 0, 0, 0);
    if ((unsigned)x >= (unsigned)view.x.size || (view.kind >> 24 & SHAPE_BITS) < SHAPE_LAYERED_LINES) return Texel{};
    if (const unsigned step = whole_texel_step<Texel>(view)) return load_texel<Texel>(place_inside(view, x, 0, 0, step * count), step);
    texel<count> bits;
#pragma unroll
    for (int c = 0; c < count; ++c) bits.channel[c] = load_channel(texture, x, 0, c);
    return texel_as<Texel>(bits);
}

// One channel of the four texels that a filter would blend, from the lower left anticlockwise.
template <class Texel> __device__ Texel gather(cudaTextureObject_t texture, float x, float y, int channel) {
    if ((texture->shape & SHAPE_BITS) != SHAPE_PLANE) return Texel{};
    const texel_pair columns = neighbours(x_axis(texture, x)), rows = neighbours(y_axis(texture, y));
    const texel<4> bits = {{load_channel(texture, columns.first, rows.second, channel), load_channel(texture, columns.second, rows.second, channel),
                            load_channel(texture, columns.second, rows.first, channel), load_channel(texture, columns.first, rows.first, channel)}};
    return texel_as<Texel>(bits);
}

}
