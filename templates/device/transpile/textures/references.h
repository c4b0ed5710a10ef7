// The texture and surface references of CUDA 11 and earlier. The reader makes each a device variable that holds an object.
#pragma once
#include <transpile/textures.h>
#include <transpile/textures/reference_types.h>

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1Dfetch(transpile::texture_reference<Texel, Shape, Mode> texture, int x) {
    return tex1Dfetch<transpile::read_as<Texel, Mode>>(texture.object, x);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1D(transpile::texture_reference<Texel, Shape, Mode> texture, float x) {
    return tex1D<transpile::read_as<Texel, Mode>>(texture.object, x);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2D(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y) {
    return tex2D<transpile::read_as<Texel, Mode>>(texture.object, x, y);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex3D(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z) {
    return tex3D<transpile::read_as<Texel, Mode>>(texture.object, x, y, z);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1DLayered(transpile::texture_reference<Texel, Shape, Mode> texture, float x, int layer) {
    return tex1DLayered<transpile::read_as<Texel, Mode>>(texture.object, x, layer);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2DLayered(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, int layer) {
    return tex2DLayered<transpile::read_as<Texel, Mode>>(texture.object, x, y, layer);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> texCubemap(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z) {
    return texCubemap<transpile::read_as<Texel, Mode>>(texture.object, x, y, z);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> texCubemapLayered(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z, int layer) {
    return texCubemapLayered<transpile::read_as<Texel, Mode>>(texture.object, x, y, z, layer);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1DLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float level) {
    return tex1DLod<transpile::read_as<Texel, Mode>>(texture.object, x, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2DLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float level) {
    return tex2DLod<transpile::read_as<Texel, Mode>>(texture.object, x, y, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex3DLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z, float level) {
    return tex3DLod<transpile::read_as<Texel, Mode>>(texture.object, x, y, z, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1DLayeredLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, int layer, float level) {
    return tex1DLayeredLod<transpile::read_as<Texel, Mode>>(texture.object, x, layer, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2DLayeredLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, int layer, float level) {
    return tex2DLayeredLod<transpile::read_as<Texel, Mode>>(texture.object, x, y, layer, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> texCubemapLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z, float level) {
    return texCubemapLod<transpile::read_as<Texel, Mode>>(texture.object, x, y, z, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> texCubemapLayeredLod(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z, int layer, float level) {
    return texCubemapLayeredLod<transpile::read_as<Texel, Mode>>(texture.object, x, y, z, layer, level);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1DGrad(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float dx, float dy) {
    return tex1DGrad<transpile::read_as<Texel, Mode>>(texture.object, x, dx, dy);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2DGrad(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float2 dx, float2 dy) {
    return tex2DGrad<transpile::read_as<Texel, Mode>>(texture.object, x, y, dx, dy);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex3DGrad(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, float z, float4 dx, float4 dy) {
    return tex3DGrad<transpile::read_as<Texel, Mode>>(texture.object, x, y, z, dx, dy);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex1DLayeredGrad(transpile::texture_reference<Texel, Shape, Mode> texture, float x, int layer, float dx, float dy) {
    return tex1DLayeredGrad<transpile::read_as<Texel, Mode>>(texture.object, x, layer, dx, dy);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode> tex2DLayeredGrad(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, int layer, float2 dx, float2 dy) {
    return tex2DLayeredGrad<transpile::read_as<Texel, Mode>>(texture.object, x, y, layer, dx, dy);
}

template <class Texel, int Shape, cudaTextureReadMode Mode>
__device__ transpile::read_as<Texel, Mode, true> tex2Dgather(transpile::texture_reference<Texel, Shape, Mode> texture, float x, float y, int channel = 0) {
    return tex2Dgather<transpile::read_as<Texel, Mode, true>>(texture.object, x, y, channel);
}

template <class Value, int Shape>
__device__ Value surf1Dread(transpile::surface_reference<void, Shape> surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surf1Dread<Value>(surface.object, x, mode);
}

template <class Value, int Shape>
__device__ void surf1Dread(Value* value, transpile::surface_reference<void, Shape> surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf1Dread<Value>(surface.object, x, mode);
}

template <class Value, int Shape>
__device__ void surf1Dwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surf1Dwrite(value, surface.object, x, mode);
}

template <class Value, int Shape>
__device__ Value surf2Dread(transpile::surface_reference<void, Shape> surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surf2Dread<Value>(surface.object, x, y, mode);
}

template <class Value, int Shape>
__device__ void surf2Dread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf2Dread<Value>(surface.object, x, y, mode);
}

template <class Value, int Shape>
__device__ void surf2Dwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surf2Dwrite(value, surface.object, x, y, mode);
}

template <class Value, int Shape>
__device__ Value surf3Dread(transpile::surface_reference<void, Shape> surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surf3Dread<Value>(surface.object, x, y, z, mode);
}

template <class Value, int Shape>
__device__ void surf3Dread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf3Dread<Value>(surface.object, x, y, z, mode);
}

template <class Value, int Shape>
__device__ void surf3Dwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surf3Dwrite(value, surface.object, x, y, z, mode);
}

template <class Value, int Shape>
__device__ Value surf1DLayeredread(transpile::surface_reference<void, Shape> surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surf1DLayeredread<Value>(surface.object, x, layer, mode);
}

template <class Value, int Shape>
__device__ void surf1DLayeredread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf1DLayeredread<Value>(surface.object, x, layer, mode);
}

template <class Value, int Shape>
__device__ void surf1DLayeredwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surf1DLayeredwrite(value, surface.object, x, layer, mode);
}

template <class Value, int Shape>
__device__ Value surf2DLayeredread(transpile::surface_reference<void, Shape> surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surf2DLayeredread<Value>(surface.object, x, y, layer, mode);
}

template <class Value, int Shape>
__device__ void surf2DLayeredread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf2DLayeredread<Value>(surface.object, x, y, layer, mode);
}

template <class Value, int Shape>
__device__ void surf2DLayeredwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surf2DLayeredwrite(value, surface.object, x, y, layer, mode);
}

template <class Value, int Shape>
__device__ Value surfCubemapread(transpile::surface_reference<void, Shape> surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surfCubemapread<Value>(surface.object, x, y, face, mode);
}

template <class Value, int Shape>
__device__ void surfCubemapread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surfCubemapread<Value>(surface.object, x, y, face, mode);
}

template <class Value, int Shape>
__device__ void surfCubemapwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surfCubemapwrite(value, surface.object, x, y, face, mode);
}

template <class Value, int Shape>
__device__ Value surfCubemapLayeredread(transpile::surface_reference<void, Shape> surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return surfCubemapLayeredread<Value>(surface.object, x, y, layer_face, mode);
}

template <class Value, int Shape>
__device__ void surfCubemapLayeredread(Value* value, transpile::surface_reference<void, Shape> surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surfCubemapLayeredread<Value>(surface.object, x, y, layer_face, mode);
}

template <class Value, int Shape>
__device__ void surfCubemapLayeredwrite(Value value, transpile::surface_reference<void, Shape> surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    surfCubemapLayeredwrite(value, surface.object, x, y, layer_face, mode);
}
