// CUDA's functions that read a texture object. `tex1D` reads a plane at y = 0, as the GPU does.
#pragma once
#include <transpile/textures/sampling.h>

template <class Texel> __device__ Texel tex1Dfetch(cudaTextureObject_t texture, int x) {
    return transpile::fetch<Texel>(texture, x);
}

template <class Texel> __device__ void tex1Dfetch(Texel* texel, cudaTextureObject_t texture, int x) {
    *texel = tex1Dfetch<Texel>(texture, x);
}

template <class Texel> __device__ Texel tex1D(cudaTextureObject_t texture, float x) {
    return transpile::sample<Texel, transpile::SHAPE_PLANE>(texture, x, 0.0f, 0.0f, 0);
}

template <class Texel> __device__ void tex1D(Texel* texel, cudaTextureObject_t texture, float x) {
    *texel = tex1D<Texel>(texture, x);
}

template <class Texel> __device__ Texel tex2D(cudaTextureObject_t texture, float x, float y) {
    return transpile::sample<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, 0);
}

template <class Texel> __device__ void tex2D(Texel* texel, cudaTextureObject_t texture, float x, float y) {
    *texel = tex2D<Texel>(texture, x, y);
}

template <class Texel> __device__ Texel tex3D(cudaTextureObject_t texture, float x, float y, float z) {
    return transpile::sample<Texel, transpile::SHAPE_VOLUME>(texture, x, y, z, 0);
}

template <class Texel> __device__ void tex3D(Texel* texel, cudaTextureObject_t texture, float x, float y, float z) {
    *texel = tex3D<Texel>(texture, x, y, z);
}

template <class Texel> __device__ Texel tex1DLayered(cudaTextureObject_t texture, float x, int layer) {
    return transpile::sample<Texel, transpile::SHAPE_LAYERED_LINES>(texture, x, 0.5f, 0.0f, layer);
}

template <class Texel> __device__ void tex1DLayered(Texel* texel, cudaTextureObject_t texture, float x, int layer) {
    *texel = tex1DLayered<Texel>(texture, x, layer);
}

template <class Texel> __device__ Texel tex2DLayered(cudaTextureObject_t texture, float x, float y, int layer) {
    return transpile::sample<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, layer);
}

template <class Texel> __device__ void tex2DLayered(Texel* texel, cudaTextureObject_t texture, float x, float y, int layer) {
    *texel = tex2DLayered<Texel>(texture, x, y, layer);
}

template <class Texel> __device__ Texel texCubemap(cudaTextureObject_t texture, float x, float y, float z) {
    return transpile::sample<Texel, transpile::SHAPE_CUBE>(texture, x, y, z, 0);
}

template <class Texel> __device__ void texCubemap(Texel* texel, cudaTextureObject_t texture, float x, float y, float z) {
    *texel = texCubemap<Texel>(texture, x, y, z);
}

template <class Texel> __device__ Texel texCubemapLayered(cudaTextureObject_t texture, float x, float y, float z, int layer) {
    return transpile::sample<Texel, transpile::SHAPE_CUBE>(texture, x, y, z, layer);
}

template <class Texel> __device__ void texCubemapLayered(Texel* texel, cudaTextureObject_t texture, float x, float y, float z, int layer) {
    *texel = texCubemapLayered<Texel>(texture, x, y, z, layer);
}

template <class Texel> __device__ Texel tex1DLod(cudaTextureObject_t texture, float x, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, 0.0f, 0.0f, 0, level);
}

template <class Texel> __device__ void tex1DLod(Texel* texel, cudaTextureObject_t texture, float x, float level) {
    *texel = tex1DLod<Texel>(texture, x, level);
}

template <class Texel> __device__ Texel tex2DLod(cudaTextureObject_t texture, float x, float y, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, 0, level);
}

template <class Texel> __device__ void tex2DLod(Texel* texel, cudaTextureObject_t texture, float x, float y, float level) {
    *texel = tex2DLod<Texel>(texture, x, y, level);
}

template <class Texel> __device__ Texel tex3DLod(cudaTextureObject_t texture, float x, float y, float z, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_VOLUME>(texture, x, y, z, 0, level);
}

template <class Texel> __device__ void tex3DLod(Texel* texel, cudaTextureObject_t texture, float x, float y, float z, float level) {
    *texel = tex3DLod<Texel>(texture, x, y, z, level);
}

template <class Texel> __device__ Texel tex1DLayeredLod(cudaTextureObject_t texture, float x, int layer, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_LAYERED_LINES>(texture, x, 0.5f, 0.0f, layer, level);
}

template <class Texel> __device__ void tex1DLayeredLod(Texel* texel, cudaTextureObject_t texture, float x, int layer, float level) {
    *texel = tex1DLayeredLod<Texel>(texture, x, layer, level);
}

template <class Texel> __device__ Texel tex2DLayeredLod(cudaTextureObject_t texture, float x, float y, int layer, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, layer, level);
}

template <class Texel> __device__ void tex2DLayeredLod(Texel* texel, cudaTextureObject_t texture, float x, float y, int layer, float level) {
    *texel = tex2DLayeredLod<Texel>(texture, x, y, layer, level);
}

template <class Texel> __device__ Texel texCubemapLod(cudaTextureObject_t texture, float x, float y, float z, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_CUBE>(texture, x, y, z, 0, level);
}

template <class Texel> __device__ void texCubemapLod(Texel* texel, cudaTextureObject_t texture, float x, float y, float z, float level) {
    *texel = texCubemapLod<Texel>(texture, x, y, z, level);
}

template <class Texel> __device__ Texel texCubemapLayeredLod(cudaTextureObject_t texture, float x, float y, float z, int layer, float level) {
    return transpile::sample_level<Texel, transpile::SHAPE_CUBE>(texture, x, y, z, layer, level);
}

template <class Texel> __device__ void texCubemapLayeredLod(Texel* texel, cudaTextureObject_t texture, float x, float y, float z, int layer, float level) {
    *texel = texCubemapLayeredLod<Texel>(texture, x, y, z, layer, level);
}

template <class Texel> __device__ Texel tex1DGrad(cudaTextureObject_t texture, float x, float dx, float dy) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, 0.0f, 0.0f, 0, transpile::level_of_gradients(texture, dx, dy));
}

template <class Texel> __device__ void tex1DGrad(Texel* texel, cudaTextureObject_t texture, float x, float dx, float dy) {
    *texel = tex1DGrad<Texel>(texture, x, dx, dy);
}

template <class Texel> __device__ Texel tex2DGrad(cudaTextureObject_t texture, float x, float y, float2 dx, float2 dy) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, 0, transpile::level_of_gradients(texture, dx, dy));
}

template <class Texel> __device__ void tex2DGrad(Texel* texel, cudaTextureObject_t texture, float x, float y, float2 dx, float2 dy) {
    *texel = tex2DGrad<Texel>(texture, x, y, dx, dy);
}

template <class Texel> __device__ Texel tex3DGrad(cudaTextureObject_t texture, float x, float y, float z, float4 dx, float4 dy) {
    const float level = transpile::level_of_gradients(texture, transpile::steps_from(x, y, z, dx), transpile::steps_from(x, y, z, dy));
    return tex3DLod<Texel>(texture, x, y, z, level);
}

template <class Texel> __device__ void tex3DGrad(Texel* texel, cudaTextureObject_t texture, float x, float y, float z, float4 dx, float4 dy) {
    *texel = tex3DGrad<Texel>(texture, x, y, z, dx, dy);
}

template <class Texel> __device__ Texel tex1DLayeredGrad(cudaTextureObject_t texture, float x, int layer, float dx, float dy) {
    return transpile::sample_level<Texel, transpile::SHAPE_LAYERED_LINES>(texture, x, 0.5f, 0.0f, layer, transpile::level_of_gradients(texture, dx, dy));
}

template <class Texel> __device__ void tex1DLayeredGrad(Texel* texel, cudaTextureObject_t texture, float x, int layer, float dx, float dy) {
    *texel = tex1DLayeredGrad<Texel>(texture, x, layer, dx, dy);
}

template <class Texel> __device__ Texel tex2DLayeredGrad(cudaTextureObject_t texture, float x, float y, int layer, float2 dx, float2 dy) {
    return transpile::sample_level<Texel, transpile::SHAPE_PLANE>(texture, x, y, 0.0f, layer, transpile::level_of_gradients(texture, dx, dy));
}

template <class Texel> __device__ void tex2DLayeredGrad(Texel* texel, cudaTextureObject_t texture, float x, float y, int layer, float2 dx, float2 dy) {
    *texel = tex2DLayeredGrad<Texel>(texture, x, y, layer, dx, dy);
}

template <class Texel> __device__ Texel tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    return transpile::gather<Texel>(texture, x, y, channel);
}

template <class Texel> __device__ void tex2Dgather(Texel* texel, cudaTextureObject_t texture, float x, float y, int channel = 0) {
    *texel = tex2Dgather<Texel>(texture, x, y, channel);
}
