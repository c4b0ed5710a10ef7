// The handles of arrays, and memory in three dimensions. The device library has what is done with arrays.
#pragma once
#include <cuda_runtime_api.h>

#define cudaArrayDefault 0
#define cudaArrayLayered 1
#define cudaArraySurfaceLoadStore 2
#define cudaArrayCubemap 4
#define cudaArrayTextureGather 8

typedef struct cudaArray* cudaArray_t;
typedef const struct cudaArray* cudaArray_const_t;
typedef struct cudaMipmappedArray* cudaMipmappedArray_t;
typedef const struct cudaMipmappedArray* cudaMipmappedArray_const_t;

struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };

struct cudaMemcpy3DParms {
    cudaArray_t srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    cudaArray_t dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
};

inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }
inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
inline cudaPitchedPtr make_cudaPitchedPtr(void* start, size_t pitch, size_t width, size_t rows) { return {start, pitch, width, rows}; }

inline cudaError_t cudaMalloc3D(cudaPitchedPtr* memory, cudaExtent extent) {
    memory->xsize = extent.width, memory->ysize = extent.height;
    return cudaMallocPitch(&memory->ptr, &memory->pitch, extent.width, extent.height * extent.depth);
}

inline cudaError_t cudaMemset3DAsync(cudaPitchedPtr memory, int value, cudaExtent box, cudaStream_t stream = 0) {
    if (box.height == memory.ysize) box.height *= box.depth, box.depth = 1;
    cudaError_t error = cudaSuccess;
    for (size_t z = 0; z < box.depth && !error; ++z)
        error = cudaMemset2DAsync((char*)memory.ptr + z * memory.ysize * memory.pitch, memory.pitch, value, box.width, box.height, stream);
    return error;
}

inline cudaError_t cudaMemset3D(cudaPitchedPtr memory, int value, cudaExtent box) { return cudaMemset3DAsync(memory, value, box); }
