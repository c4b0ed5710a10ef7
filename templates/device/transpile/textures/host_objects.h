// Makes texture and surface objects: descriptors in device memory, followed by the settings that they were made from.
#pragma once
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <transpile/textures/host_arrays.h>

enum cudaResourceType { cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear, cudaResourceTypePitch2D };

struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct { cudaArray_t array; } array;
        struct { cudaMipmappedArray_t mipmap; } mipmap;
        struct { void* devPtr; cudaChannelFormatDesc desc; size_t sizeInBytes; } linear;
        struct { void* devPtr; cudaChannelFormatDesc desc; size_t width, height, pitchInBytes; } pitch2D;
        struct { int reserved[32]; } reserved;
    } res;
    unsigned flags;
};

struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
};

namespace transpile {

struct texture_origin {
    cudaResourceDesc resource;
    cudaTextureDesc settings;
};

inline texel_format format_of(const cudaChannelFormatDesc& format, const cudaTextureDesc& settings) {
    const bool is_signed = format.f == cudaChannelFormatKindSigned;
    if (format.x == 32) return TEXEL_WORD;
    if (format.f == cudaChannelFormatKindFloat) return TEXEL_HALF;
    if (settings.readMode == cudaReadModeElementType) return format.x == 8 ? (is_signed ? TEXEL_SINT8 : TEXEL_UINT8) : is_signed ? TEXEL_SINT16 : TEXEL_UINT16;
    return format.x == 16 ? (is_signed ? TEXEL_SNORM16 : TEXEL_UNORM16) : is_signed ? TEXEL_SNORM8 : settings.sRGB ? TEXEL_SRGB8 : TEXEL_UNORM8;
}

inline texel_layout layout_of(const texel_array& array) {
    if (array.flags & cudaArrayCubemap) return array.flags & cudaArrayLayered ? LAYERED_CUBE_ARRAY : CUBE_ARRAY;
    return array.flags & cudaArrayLayered ? LAYERED_ARRAY : PLAIN_ARRAY;
}

inline texture_shape shape_of(const texel_array& array) {
    if (array.flags & cudaArrayCubemap) return SHAPE_CUBE;
    if (array.flags & cudaArrayLayered) return array.extent.height ? SHAPE_PLANE : SHAPE_LAYERED_LINES;
    return array.extent.depth ? SHAPE_VOLUME : SHAPE_PLANE;
}

// It is first cut to four more bits than the texel has.
inline unsigned scaled_border(double share, int most) { return lrint(trunc(share * 16 * (most + 1)) / (16 * (most + 1)) * most); }

// A border's colour takes the texels' format. A half is cut short, and an integer takes the low bits of the float as they are.
inline unsigned border_channel(float colour, int format) {
    unsigned bits;
    memcpy(&bits, &colour, sizeof bits);
    const float share = colour > 1 ? 1 : colour > 0 ? colour : 0, signed_share = colour < -1 ? -1 : colour < 0 ? colour : share;
    const int exponent = (bits >> 23 & 0xff) - 112;
    switch (format) {
    case TEXEL_UNORM8: return scaled_border(share, 255);
    case TEXEL_SRGB8: return lrint(255 * (share <= 0.0031308 ? 12.92 * share : 1.055 * pow((double)share, 1 / 2.4) - 0.055));
    case TEXEL_UNORM16: return scaled_border(share, 65535);
    case TEXEL_SNORM8: return scaled_border(signed_share, 127);
    case TEXEL_SNORM16: return scaled_border(signed_share, 32767);
    case TEXEL_HALF:
        if (exponent > 30) return (bits >> 16 & 0x8000) | (colour != colour ? 0x7fff : exponent == 143 ? 0x7c00 : 0x7bff);
        return (bits >> 16 & 0x8000) | (exponent > 0 ? exponent << 10 | (bits >> 13 & 0x3ff) : (int)((colour < 0 ? -colour : colour) * 16777216));
    default: return bits;
    }
}

inline short in_256ths(float level, float most) { return (short)(256 * (level > most ? most : level > -most ? level : -most)); }

inline texture_descriptor describe(const texel_array& array, size_t row_bytes, const cudaTextureDesc& settings) {
    texture_descriptor texture = {array.data, (unsigned)row_bytes};
    texture.width = (int)array.extent.width, texture.height = (int)array.rows(), texture.depth = (int)array.planes();
    const bool is_cube = array.flags & cudaArrayCubemap;
    texture.format = format_of(array.format, settings);
    texture.channels = (unsigned char)(8 * array.texel_bytes() / array.format.x);
    texture.is_filtered = settings.filterMode == cudaFilterModeLinear;
    texture.is_normalized = settings.normalizedCoords || is_cube;
    texture.is_seamless = is_cube && settings.seamlessCubemap;
    unsigned char* const modes[] = {&texture.address_x, &texture.address_y, &texture.address_z};
    for (int axis = 0; axis < 3; ++axis) {
        // A mipmap's coordinates are always normalized, but wrap or mirror only if the settings say that they are.
        const cudaTextureAddressMode mode = settings.addressMode[axis];
        *modes[axis] = !texture.is_seamless && (texture.is_normalized || mode == cudaAddressModeBorder) ? mode : cudaAddressModeClamp;
    }
    for (int channel = 0, bytes = array.format.x / 8; channel < texture.channels; ++channel) {
        const unsigned bits = border_channel(settings.borderColor[channel], channel_format(&texture, channel));
        memcpy((char*)texture.border + channel * bytes, &bits, bytes);
    }
    texture.levels = (unsigned char)array.levels;
    texture.shape = shape_of(array) + (array.levels > 1 ? HAS_LEVELS : 0);
    texture.level_bias = in_256ths(settings.mipmapLevelBias, 15);
    texture.min_level = in_256ths(settings.minMipmapLevelClamp, 32);
    texture.max_level = in_256ths(settings.maxMipmapLevelClamp, 32);
    texture.is_anisotropic = settings.maxAnisotropy > 1;
    texture.blends_levels = settings.mipmapFilterMode == cudaFilterModeLinear && array.levels > 1;
    texture.layout = layout_of(array);
    texture.kind = array.format.f;
    return texture;
}

// The first level of any resource, with no data if the resource is not valid.
inline texel_array first_level(const cudaResourceDesc& resource) {
    texel_array array = {};
    if (resource.resType == cudaResourceTypeLinear) {
        array = {(char*)resource.res.linear.devPtr, resource.res.linear.desc, {}, 0, 1};
        array.extent.width = array.texel_bytes() ? resource.res.linear.sizeInBytes / array.texel_bytes() : 0;
    } else if (resource.resType == cudaResourceTypePitch2D) {
        const auto& pitched = resource.res.pitch2D;
        array = {(char*)pitched.devPtr, pitched.desc, {pitched.width, pitched.height, 0}, 0, 1};
        if (pitched.pitchInBytes % 32) array.data = nullptr;
    } else if (resource.res.array.array) {
        array = *array_of(resource.res.array.array);
        if (resource.resType == cudaResourceTypeArray) array.levels = 1;
    }
    return array;
}

template <class Object> cudaError_t upload(Object* object, const void* descriptors, size_t bytes, const texture_origin& origin) {
    char* memory = nullptr;
    cudaError_t error = cudaMalloc((void**)&memory, bytes + sizeof origin);
    if (!error) error = cudaMemcpy(memory, descriptors, bytes, cudaMemcpyHostToDevice);
    if (!error) error = cudaMemcpy(memory + bytes, &origin, sizeof origin, cudaMemcpyHostToDevice);
    if (!error) *object = (Object)memory;
    return error;
}

inline cudaError_t read_origin(texture_origin* origin, const void* object) {
    texture_descriptor first;
    const cudaError_t error = cudaMemcpy(&first, object, sizeof first, cudaMemcpyDeviceToHost);
    return error ? error : cudaMemcpy(origin, (cudaTextureObject_t)object + first.levels, sizeof *origin, cudaMemcpyDeviceToHost);
}

}

// A view of the resource in another format cannot be given.
inline cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object, const cudaResourceDesc* resource, const cudaTextureDesc* settings,
                                           decltype(nullptr)) {
    using namespace transpile;
    if (!object || !resource || !settings) return failure(cudaErrorInvalidValue);
    const texel_array array = first_level(*resource);
    if (!array.data) return failure(resource->resType < cudaResourceTypeLinear ? cudaErrorInvalidResourceHandle : cudaErrorInvalidValue);
    if (!is_valid_format(array.format)) return failure(BAD_TEXTURE_CHANNEL_FORMAT);
    if ((size_t)array.data % array.texel_bytes()) return failure(cudaErrorInvalidValue);
    if (settings->seamlessCubemap && !(array.flags & cudaArrayCubemap)) return failure(cudaErrorInvalidValue);
    const bool is_integer = array.format.f != cudaChannelFormatKindFloat, is_scaled = settings->readMode == cudaReadModeNormalizedFloat;
    const bool can_scale = is_integer && array.format.x < 32;
    if (is_integer && !(is_scaled && can_scale) && settings->filterMode == cudaFilterModeLinear) return failure(BAD_TEXTURE_FILTER_SETTING);
    if (is_scaled && !can_scale) return failure(BAD_TEXTURE_NORM_SETTING);
    texture_descriptor levels[32];
    levels[0] = describe(array, resource->resType == cudaResourceTypePitch2D ? resource->res.pitch2D.pitchInBytes : array.row_bytes(), *settings);
    if (levels[0].blends_levels && levels[0].is_anisotropic && !settings->disableTrilinearOptimization) {
        fprintf(stderr, "transpile: an anisotropic texture blends levels in a way that is unsupported; set `disableTrilinearOptimization`\n");
        return failure(cudaErrorNotSupported);
    }
    if (resource->resType == cudaResourceTypeLinear) levels[0].layout = LINEAR_MEMORY, levels[0].shape = SHAPE_LINEAR_MEMORY;
    for (unsigned level = 0; resource->resType == cudaResourceTypeMipmappedArray && level < array.levels; ++level) {
        const texel_array& each = array_of(resource->res.mipmap.mipmap)[level];
        levels[level] = describe(each, each.row_bytes(), *settings);
        levels[level].is_normalized = true;
    }
    return upload(object, levels, array.levels * sizeof *levels, texture_origin{*resource, *settings});
}

inline cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* object, const cudaResourceDesc* resource) {
    using namespace transpile;
    if (!object || !resource || resource->resType != cudaResourceTypeArray || !resource->res.array.array) return failure(cudaErrorInvalidValue);
    const texel_array& array = *array_of(resource->res.array.array);
    texture_descriptor surface = describe(array, array.row_bytes(), {});
    surface.width = (int)array.width_bytes(), surface.levels = 1;
    return upload(object, &surface, sizeof surface, texture_origin{*resource});
}

inline cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) { return cudaFree((void*)object); }
inline cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) { return cudaFree((void*)object); }

inline cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t object) {
    transpile::texture_origin origin;
    const cudaError_t error = transpile::read_origin(&origin, object);
    if (!error) *resource = origin.resource;
    return error;
}

inline cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* settings, cudaTextureObject_t object) {
    transpile::texture_origin origin;
    const cudaError_t error = transpile::read_origin(&origin, object);
    if (!error) *settings = origin.settings;
    return error;
}

inline cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t object) {
    transpile::texture_origin origin;
    const cudaError_t error = transpile::read_origin(&origin, object);
    if (!error) *resource = origin.resource;
    return error;
}
