// Only HIP has textures and surfaces. They are declared so that the rest of a kernel that uses them is understood.
#pragma once

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
typedef struct cudaArray *cudaArray_t;
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };

// The texture references of CUDA 11 and earlier.
template <class T, int Dimensions = 1, cudaTextureReadMode Mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture {
    int normalized;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
};
template <class T, cudaTextureReadMode Mode> struct __texel { typedef T type; };
template <class T> struct __texel<T, cudaReadModeNormalizedFloat> { typedef float type; };
template <> struct __texel<uchar4, cudaReadModeNormalizedFloat> { typedef float4 type; };

#define TRANSPILE_TEXTURE(name, ...) \
    template <class T, int Dimensions, cudaTextureReadMode Mode> \
    __device__ typename __texel<T, Mode>::type name(texture<T, Dimensions, Mode>, __VA_ARGS__); \
    template <class T> __device__ T name(cudaTextureObject_t, __VA_ARGS__); \
    template <class T> __device__ void name(T *, cudaTextureObject_t, __VA_ARGS__);
TRANSPILE_TEXTURE(tex1Dfetch, int)
TRANSPILE_TEXTURE(tex1D, float)
TRANSPILE_TEXTURE(tex2D, float, float)
TRANSPILE_TEXTURE(tex3D, float, float, float)
TRANSPILE_TEXTURE(tex1DLod, float, float)
TRANSPILE_TEXTURE(tex2DLod, float, float, float)
TRANSPILE_TEXTURE(tex3DLod, float, float, float, float)
TRANSPILE_TEXTURE(tex1DLayered, float, int)
TRANSPILE_TEXTURE(tex2DLayered, float, float, int)
TRANSPILE_TEXTURE(texCubemap, float, float, float)
#undef TRANSPILE_TEXTURE

#define TRANSPILE_SURFACE(name, ...) \
    template <class T> __device__ T name##read(cudaSurfaceObject_t, __VA_ARGS__, cudaSurfaceBoundaryMode = {}); \
    template <class T> __device__ void name##read(T *, cudaSurfaceObject_t, __VA_ARGS__, cudaSurfaceBoundaryMode = {}); \
    template <class T> __device__ void name##write(T, cudaSurfaceObject_t, __VA_ARGS__, cudaSurfaceBoundaryMode = {});
TRANSPILE_SURFACE(surf1D, int)
TRANSPILE_SURFACE(surf2D, int, int)
TRANSPILE_SURFACE(surf3D, int, int, int)
#undef TRANSPILE_SURFACE
