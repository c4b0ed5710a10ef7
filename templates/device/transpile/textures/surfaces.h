// Reads and writes of surfaces. `x` counts bytes, and the value's type need not be the array's.
#pragma once
#include <transpile/ptx_memory.h>
#include <transpile/textures/types.h>

namespace transpile {

// Null where the access is outside the surface and does nothing.
template <int Bytes> __device__ char* in_surface(cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
    const int last_x = (surface->width_bytes & -Bytes) - Bytes;
    if (mode == cudaBoundaryModeClamp) {
        x = max(min(x, last_x), 0);
        y = max(min(y, surface->height - 1), 0);
        z = max(min(z, surface->depth - 1), 0);
    } else if (x < 0 || x > last_x || (unsigned)y >= (unsigned)surface->height || (unsigned)z >= (unsigned)surface->depth) {
        if (mode == cudaBoundaryModeTrap) __trap();
        return nullptr;
    }
    char* texels = surface->texels ? surface->texels : (char*)(surface + 1);
    return texels + (size_t)(unsigned)(z * surface->height + y) * surface->row_bytes + x;
}

template <class Value> __device__ Value read_surface(cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
    const char* place = in_surface<sizeof(Value)>(surface, x, y, z, mode);
    return place ? ptx::load<Value>(place) : Value{};
}

template <class Value> __device__ void write_surface(Value value, cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
    if (char* place = in_surface<sizeof(Value)>(surface, x, y, z, mode)) ptx::store(place, value);
}

}

template <class Value> __device__ Value surf1Dread(cudaSurfaceObject_t surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, 0, 0, mode);
}

template <class Value> __device__ void surf1Dread(Value* value, cudaSurfaceObject_t surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf1Dread<Value>(surface, x, mode);
}

template <class Value> __device__ void surf1Dwrite(Value value, cudaSurfaceObject_t surface, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, 0, 0, mode);
}

template <class Value> __device__ Value surf2Dread(cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, y, 0, mode);
}

template <class Value> __device__ void surf2Dread(Value* value, cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf2Dread<Value>(surface, x, y, mode);
}

template <class Value> __device__ void surf2Dwrite(Value value, cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, y, 0, mode);
}

template <class Value> __device__ Value surf3Dread(cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, y, z, mode);
}

template <class Value> __device__ void surf3Dread(Value* value, cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf3Dread<Value>(surface, x, y, z, mode);
}

template <class Value> __device__ void surf3Dwrite(Value value, cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, y, z, mode);
}

template <class Value> __device__ Value surf1DLayeredread(cudaSurfaceObject_t surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, 0, (unsigned short)layer, mode);
}

template <class Value> __device__ void surf1DLayeredread(Value* value, cudaSurfaceObject_t surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf1DLayeredread<Value>(surface, x, layer, mode);
}

template <class Value> __device__ void surf1DLayeredwrite(Value value, cudaSurfaceObject_t surface, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, 0, (unsigned short)layer, mode);
}

template <class Value> __device__ Value surf2DLayeredread(cudaSurfaceObject_t surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, y, (unsigned short)layer, mode);
}

template <class Value> __device__ void surf2DLayeredread(Value* value, cudaSurfaceObject_t surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surf2DLayeredread<Value>(surface, x, y, layer, mode);
}

template <class Value> __device__ void surf2DLayeredwrite(Value value, cudaSurfaceObject_t surface, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, y, (unsigned short)layer, mode);
}

template <class Value> __device__ Value surfCubemapread(cudaSurfaceObject_t surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, y, (unsigned short)face, mode);
}

template <class Value> __device__ void surfCubemapread(Value* value, cudaSurfaceObject_t surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surfCubemapread<Value>(surface, x, y, face, mode);
}

template <class Value> __device__ void surfCubemapwrite(Value value, cudaSurfaceObject_t surface, int x, int y, int face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, y, (unsigned short)face, mode);
}

template <class Value> __device__ Value surfCubemapLayeredread(cudaSurfaceObject_t surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    return transpile::read_surface<Value>(surface, x, y, (unsigned short)layer_face, mode);
}

template <class Value> __device__ void surfCubemapLayeredread(Value* value, cudaSurfaceObject_t surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *value = surfCubemapLayeredread<Value>(surface, x, y, layer_face, mode);
}

template <class Value> __device__ void surfCubemapLayeredwrite(Value value, cudaSurfaceObject_t surface, int x, int y, int layer_face, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    transpile::write_surface(value, surface, x, y, (unsigned short)layer_face, mode);
}
