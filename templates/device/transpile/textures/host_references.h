// Binds texture and surface references. Each is a device variable that holds an object, which is made again whenever
// the host binds the reference or changes one of its settings.
#pragma once
#include <transpile/textures/host_objects.h>

#define TRANSPILE_HOST_SETS_TEXTURES

namespace transpile {

struct texture_binding {
    const void* reference;
    cudaResourceDesc resource;
    cudaTextureDesc settings;
    cudaChannelFormatDesc format;
    cudaTextureObject_t object;
    texture_binding* next;
};

inline texture_binding& binding_of(const void* reference) {
    static texture_binding* first = nullptr;
    for (texture_binding* each = first; each; each = each->next) {
        if (each->reference == reference) return *each;
    }
    const cudaTextureDesc clamped = {{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}};
    return *(first = new texture_binding{reference, {}, clamped, {0, 0, 0, 0, cudaChannelFormatKindNone}, nullptr, first});
}

inline cudaError_t rebind(texture_binding& binding) {
    // Freeing the old object waits for the kernels that use it.
    cudaError_t error = cudaDestroyTextureObject(binding.object);
    binding.object = nullptr;
    if (!error) error = cudaCreateTextureObject(&binding.object, &binding.resource, &binding.settings, nullptr);
    return error ? error : cudaMemcpyToSymbol(binding.reference, &binding.object, sizeof binding.object, 0, cudaMemcpyHostToDevice);
}

// It stands for one field of a binding. `reference` is the address of the reference.
template <class Value> struct texture_setting {
    const void* reference;
    Value& field;
    operator Value() const { return field; }
    void operator=(Value value) const {
        texture_binding& binding = binding_of(reference);
        const bool is_new = memcmp(&field, &value, sizeof value) != 0;
        field = value;
        if (is_new && binding.object) (void)rebind(binding);
    }
};

// A member of a reference. It holds nothing, and has the reference's own address.
template <class Value, Value cudaTextureDesc::*Field> struct texture_member {
    operator Value() const { return binding_of(this).settings.*Field; }
    Value operator=(Value value) { return texture_setting<Value>{this, binding_of(this).settings.*Field} = value, value; }
};

struct texture_address_modes {
    texture_setting<cudaTextureAddressMode> operator[](int axis) { return {this, binding_of(this).settings.addressMode[axis]}; }
};

template <class Texel> struct texture_format {
    operator const cudaChannelFormatDesc&() const { return *operator&(); }
    const cudaChannelFormatDesc* operator&() const {
        cudaChannelFormatDesc& format = binding_of(this).format;
        return &(format = format.x ? format : cudaCreateChannelDesc<Texel>());
    }
    void operator=(const cudaChannelFormatDesc& format) { binding_of(this).format = format; }
};

template <class Texel, int Shape = 1, cudaTextureReadMode Mode = cudaReadModeElementType> struct texture_reference {
    union {
        cudaTextureObject_t object;
        texture_member<int, &cudaTextureDesc::normalizedCoords> normalized;
        texture_member<int, &cudaTextureDesc::sRGB> sRGB;
        texture_member<cudaTextureFilterMode, &cudaTextureDesc::filterMode> filterMode;
        texture_member<cudaTextureFilterMode, &cudaTextureDesc::mipmapFilterMode> mipmapFilterMode;
        texture_member<float, &cudaTextureDesc::mipmapLevelBias> mipmapLevelBias;
        texture_member<float, &cudaTextureDesc::minMipmapLevelClamp> minMipmapLevelClamp;
        texture_member<float, &cudaTextureDesc::maxMipmapLevelClamp> maxMipmapLevelClamp;
        texture_address_modes addressMode;
        texture_format<Texel> channelDesc;
    };
};

template <class Texel, int Shape, cudaTextureReadMode Mode>
cudaError_t bind(const texture_reference<Texel, Shape, Mode>& texture, const cudaResourceDesc& resource, size_t* offset = nullptr) {
    texture_binding& binding = binding_of(&texture);
    binding.resource = resource, binding.settings.readMode = Mode;
    if (offset) *offset = 0;
    return rebind(binding);
}

// The C forms of the calls take addresses.
template <class Type> const Type& referent(const Type& value) { return value; }
template <class Type> const Type& referent(Type* const& pointer) { return *pointer; }

}

// With no size, it reaches as far as a linear texture can.
template <class Texture, class Format>
auto cudaBindTexture(size_t* offset, const Texture& texture, const void* memory, const Format& format, size_t bytes = 1u << 30)
    -> decltype(cudaChannelFormatDesc(transpile::referent(format)), cudaError_t()) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {(void*)memory, transpile::referent(format), bytes};
    return transpile::bind(transpile::referent(texture), resource, offset);
}

template <class Texture> cudaError_t cudaBindTexture(size_t* offset, const Texture& texture, const void* memory, size_t bytes = 1u << 30) {
    return cudaBindTexture(offset, texture, memory, texture.channelDesc, bytes);
}

template <class Texture, class Format>
cudaError_t cudaBindTexture2D(size_t* offset, const Texture& texture, const void* memory, const Format& format, size_t width, size_t height,
                              size_t pitch) {
    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {(void*)memory, transpile::referent(format), width, height, pitch};
    return transpile::bind(transpile::referent(texture), resource, offset);
}

template <class Texture> cudaError_t cudaBindTexture2D(size_t* offset, const Texture& texture, const void* memory, size_t width, size_t height, size_t pitch) {
    return cudaBindTexture2D(offset, texture, memory, texture.channelDesc, width, height, pitch);
}

// An array has its own format.
template <class Texture, class... Format> cudaError_t cudaBindTextureToArray(const Texture& texture, cudaArray_const_t array, const Format&...) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = (cudaArray_t)array;
    return transpile::bind(transpile::referent(texture), resource);
}

template <class Texture, class... Format>
cudaError_t cudaBindTextureToMipmappedArray(const Texture& texture, cudaMipmappedArray_const_t mipmap, const Format&...) {
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    resource.res.mipmap.mipmap = (cudaMipmappedArray_t)mipmap;
    return transpile::bind(transpile::referent(texture), resource);
}

template <class Texture> cudaError_t cudaUnbindTexture(const Texture& texture) {
    transpile::texture_binding& binding = transpile::binding_of(&transpile::referent(texture));
    const cudaError_t error = cudaDestroyTextureObject(binding.object);
    binding.object = nullptr;
    return error;
}

template <class Surface, class... Format> cudaError_t cudaBindSurfaceToArray(const Surface& surface, cudaArray_const_t array, const Format&...) {
    transpile::texture_binding& binding = transpile::binding_of(&transpile::referent(surface));
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = (cudaArray_t)array;
    cudaSurfaceObject_t object = nullptr;
    cudaError_t error = cudaDestroyTextureObject(binding.object);
    if (!error) error = cudaCreateSurfaceObject(&object, &resource);
    binding.object = (cudaTextureObject_t)object;
    return error ? error : cudaMemcpyToSymbol(binding.reference, &object, sizeof object, 0, cudaMemcpyHostToDevice);
}
