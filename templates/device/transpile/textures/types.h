// What a texture or surface object is, and the settings that make one. Host code and kernels share this.
#pragma once

enum cudaChannelFormatKind {
    cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat, cudaChannelFormatKindNone
};

struct cudaChannelFormatDesc {
    int x, y, z, w;
    cudaChannelFormatKind f;
};

enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace transpile {

// How a channel is stored, and what a read makes of it. A `TEXEL_WORD` is 32 bits of any type.
enum texel_format {
    TEXEL_WORD, TEXEL_HALF, TEXEL_UINT16, TEXEL_SINT16, TEXEL_UNORM16, TEXEL_SNORM16,
    TEXEL_UINT8, TEXEL_SINT8, TEXEL_UNORM8, TEXEL_SNORM8, TEXEL_SRGB8
};

// A call reads only a texture of its own shape, and gets zeros from any other. An array of one axis is a plane.
enum texture_shape { SHAPE_PLANE, SHAPE_VOLUME, SHAPE_CUBE, SHAPE_LAYERED_LINES, SHAPE_LINEAR_MEMORY, SHAPE_BITS = 7, HAS_LEVELS };

// What the texels were given as. Only NVIDIA's own texture units need to know, when they run the original.
enum texel_layout { PLAIN_ARRAY, LINEAR_MEMORY, LAYERED_ARRAY, CUBE_ARRAY, LAYERED_CUBE_ARRAY };

// A texture object points to one of these, or to one for each level of a mipmap.
struct __align__(16) texture_descriptor {
    const char* texels;        // Null if they follow this descriptor.
    unsigned row_bytes;        // A plane is `height` such rows.
    unsigned char format, channels, is_filtered, shape;  // A mipmap adds `HAS_LEVELS` to its shape.
    int width, height, depth;  // Layers and a cube's faces count as depth.
    unsigned char address_x, address_y, address_z, is_normalized;
    unsigned border[4];                      // A texel in the same format.
    short level_bias, min_level, max_level;  // In 256ths.
    unsigned char blends_levels, is_anisotropic, is_seamless, layout, kind, levels;
};

// The last of two or four channels is alpha, which is linear.
constexpr int channel_format(const texture_descriptor* texture, int channel) {
    return texture->format == TEXEL_SRGB8 && channel && channel + 1 == texture->channels ? TEXEL_UNORM8 : texture->format;
}

// A surface object points to one of these. It is a texture's descriptor with no sampling.
struct __align__(16) surface_descriptor {
    char* texels;  // Null if they follow this descriptor.
    unsigned row_bytes, format;
    int width_bytes, height, depth;
    unsigned unused[9];
};

}

typedef const transpile::texture_descriptor* cudaTextureObject_t;
typedef transpile::surface_descriptor* cudaSurfaceObject_t;
typedef cudaTextureObject_t CUtexObject;
typedef cudaSurfaceObject_t CUsurfObject;
