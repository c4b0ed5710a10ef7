// The types of texture and surface references.
#pragma once

#ifndef cudaTextureType1D
#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureTypeCubemap 0x0C
#define cudaTextureType1DLayered 0xF1
#define cudaTextureType2DLayered 0xF2
#define cudaTextureTypeCubemapLayered 0xFC
#endif

#ifndef cudaSurfaceType1D
#define cudaSurfaceType1D 0x01
#define cudaSurfaceType2D 0x02
#define cudaSurfaceType3D 0x03
#define cudaSurfaceTypeCubemap 0x0C
#define cudaSurfaceType1DLayered 0xF1
#define cudaSurfaceType2DLayered 0xF2
#define cudaSurfaceTypeCubemapLayered 0xFC
#endif

namespace transpile {

#ifndef TRANSPILE_HOST_SETS_TEXTURES
template <class Texel, int Shape = 1, cudaTextureReadMode Mode = cudaReadModeElementType> struct texture_reference {
    cudaTextureObject_t object;
};
#endif

template <class Unused, int Shape = 1> struct surface_reference {
    cudaSurfaceObject_t object;
};

template <class Channel, int Count> struct vector_of;
template <> struct vector_of<float, 1> { typedef float1 type; };
template <> struct vector_of<float, 2> { typedef float2 type; };
template <> struct vector_of<float, 4> { typedef float4 type; };
template <> struct vector_of<char, 4> { typedef char4 type; };
template <> struct vector_of<signed char, 4> { typedef char4 type; };
template <> struct vector_of<unsigned char, 4> { typedef uchar4 type; };
template <> struct vector_of<short, 4> { typedef short4 type; };
template <> struct vector_of<unsigned short, 4> { typedef ushort4 type; };
template <> struct vector_of<int, 4> { typedef int4 type; };
template <> struct vector_of<unsigned, 4> { typedef uint4 type; };

template <class Texel, class = void> struct texel_types {
    typedef Texel channel;
    typedef float scaled;
};

template <class Texel> struct texel_types<Texel, decltype((void)Texel().x)> {
    typedef decltype(Texel().x) channel;
    typedef typename vector_of<float, sizeof(Texel) / sizeof(channel)>::type scaled;
};

// What a read through a reference gives. A gather gives four of one channel.
template <class Texel, bool IsScaled, bool Gathers> struct read_type { typedef Texel type; };
template <class Texel> struct read_type<Texel, true, false> { typedef typename texel_types<Texel>::scaled type; };
template <class Texel> struct read_type<Texel, false, true> { typedef typename vector_of<typename texel_types<Texel>::channel, 4>::type type; };
template <class Texel> struct read_type<Texel, true, true> { typedef float4 type; };

template <class Texel, cudaTextureReadMode Mode, bool Gathers = false>
using read_as = typename read_type<Texel, Mode == cudaReadModeNormalizedFloat, Gathers>::type;

}
