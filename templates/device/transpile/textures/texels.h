// Loads one texel, whatever its format, and gives it the type that a kernel asks for.
#pragma once
#include <transpile/ptx_memory.h>
#include <transpile/textures/tables.h>
#include <transpile/textures/types.h>

namespace transpile {

// The bits of each channel, as a float or as a 32-bit integer.
template <int Count> struct texel {
    unsigned channel[Count];
};

template <class Texel, class = void> struct texel_traits {
    static constexpr int count = 1;
    static constexpr bool is_float = Texel(0.5) != 0;
};

template <class Texel> struct texel_traits<Texel, decltype((void)Texel().x)> {
    static constexpr int count = sizeof(Texel) / sizeof(Texel().x);
    static constexpr bool is_float = texel_traits<decltype(Texel().x + 0)>::is_float;
};

template <class Channel> __device__ Channel channel_as(unsigned bits) {
    static_assert(sizeof(Channel) <= 4, "a texture's channels have at most 32 bits");
    if constexpr (texel_traits<Channel>::is_float) return __uint_as_float(bits);
    else return (Channel)bits;
}

template <class Texel, int Count> __device__ Texel texel_as(texel<Count> bits) {
    static_assert(Count != 3, "a texel has one, two or four channels");
    if constexpr (!__is_class(Texel)) {
        return channel_as<Texel>(bits.channel[0]);
    } else {
        Texel value;
        typedef decltype(+value.x) Channel;
        value.x = channel_as<Channel>(bits.channel[0]);
        if constexpr (Count > 1) value.y = channel_as<Channel>(bits.channel[1]);
        if constexpr (Count > 2) value.z = channel_as<Channel>(bits.channel[2]);
        if constexpr (Count > 2) value.w = channel_as<Channel>(bits.channel[3]);
        return value;
    }
}

__device__ inline const char* texels_of(cudaTextureObject_t texture) { return texture->texels ? texture->texels : (const char*)(texture + 1); }

__device__ inline unsigned texel_bytes(cudaTextureObject_t texture) {
    return texture->channels * (texture->format == TEXEL_WORD ? 4 : texture->format < TEXEL_UINT8 ? 2 : 1);
}

// The border is one texel, which stands for any that has a negative `x` or `row`.
__device__ inline const char* texel_place(cudaTextureObject_t texture, int x, int row) {
    if ((x | row) < 0) return (const char*)texture->border;
    return texels_of(texture) + (size_t)(unsigned)row * texture->row_bytes + (size_t)(unsigned)x * texel_bytes(texture);
}

// A channel of 8 or 16 bits as it is stored, with its sign.
__device__ inline int load_narrow(const char* place, int channel, int format) {
    const bool has_sign = format == TEXEL_SINT8 || format == TEXEL_SNORM8 || format == TEXEL_SINT16 || format == TEXEL_SNORM16;
    if (format >= TEXEL_UINT8) return has_sign ? (signed char)place[channel] : (unsigned char)place[channel];
    const unsigned short bits = ptx::load<unsigned short>(place + 2 * channel);
    return has_sign ? (short)bits : bits;
}

// These round as a division would. The most negative number is -1 too.
__device__ inline float of_65535(int count) { return fmaf((float)count, 0x1p-16f, count * 0x1.0001p-32f); }
__device__ inline float of_32767(int count) { return fmaxf(fmaf((float)count, 0x1p-15f, count * 0x1.0002p-30f), -1.0f); }
__device__ inline float of_127(int count) { return fmaxf(fmaf((float)count, 0x1p-7f, count * 0x1.020408p-14f), -1.0f); }

__device__ inline float half_from_bits(unsigned bits) {
    const unsigned magnitude = bits & 0x7fff, normal = (magnitude << 13) + (magnitude < 0x7c00 ? 0x38000000 : 0x70000000);
    return __uint_as_float((bits & 0x8000) << 16 | (magnitude < 0x400 ? __float_as_uint(magnitude * 0x1p-24f) : normal));
}

__device__ inline float srgb_to_linear(int code) { return __uint_as_float((unsigned)srgb_table[code] << 16); }

__device__ inline unsigned decode_channel(const char* place, int channel, int format) {
    if (format == TEXEL_WORD) return ptx::load<unsigned>(place + 4 * channel);
    const int stored = load_narrow(place, channel, format);
    switch (format) {
    case TEXEL_HALF: return __float_as_uint(half_from_bits(stored));
    case TEXEL_UNORM16: return __float_as_uint(of_65535(stored));
    case TEXEL_UNORM8: return __float_as_uint(of_65535(257 * stored));
    case TEXEL_SNORM16: return __float_as_uint(of_32767(stored));
    case TEXEL_SNORM8: return __float_as_uint(of_127(stored));
    case TEXEL_SRGB8: return __float_as_uint(srgb_to_linear(stored));
    default: return stored;
    }
}

__device__ __noinline__ inline unsigned load_channel(cudaTextureObject_t texture, int x, int row, int channel) {
    if (channel >= texture->channels) return 0;
    return decode_channel(texel_place(texture, x, row), channel, channel_format(texture, channel));
}

}
