// CUDA's runtime API with its C++ overloads, and what nvcc declares ahead of a CUDA file's first line.
#pragma once
#define __CUDA_RUNTIME_H__
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C++" {
#include <utility>

#include <transpile/arrays.h>
#include <transpile/textures/host_references.h>
#include <transpile/textures/reference_types.h>

template <class Item> cudaError_t cudaMalloc(Item** pointer, size_t bytes) { return cudaMalloc((void**)pointer, bytes); }

template <class Item> cudaError_t cudaMallocAsync(Item** pointer, size_t bytes, cudaStream_t stream) {
    return cudaMallocAsync((void**)pointer, bytes, stream);
}

template <class Item> cudaError_t cudaMallocFromPoolAsync(Item** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync((void**)pointer, bytes, pool, stream);
}

template <class Item> cudaError_t cudaMallocManaged(Item** pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void**)pointer, bytes, flags);
}

template <class Item> cudaError_t cudaMallocHost(Item** pointer, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc((void**)pointer, bytes, flags);
}

template <class Item> cudaError_t cudaHostAlloc(Item** pointer, size_t bytes, unsigned flags) {
    return cudaHostAlloc((void**)pointer, bytes, flags);
}

template <class Item> cudaError_t cudaMallocPitch(Item** pointer, size_t* pitch, size_t width, size_t height) {
    return cudaMallocPitch((void**)pointer, pitch, width, height);
}

template <class Item> cudaError_t cudaHostGetDevicePointer(Item** on_device, void* on_host, unsigned flags) {
    return cudaHostGetDevicePointer((void**)on_device, on_host, flags);
}

inline cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location, unsigned,
                                        cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(pointer, bytes, location.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : location.id, stream);
}

inline cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location) {
    return cudaMemAdvise(pointer, bytes, advice, location.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : location.id);
}

template <class Variable> cudaError_t cudaGetSymbolAddress(void** pointer, const Variable& symbol) {
    return cudaGetSymbolAddress(pointer, (const void*)__builtin_addressof(symbol));
}

template <class Variable> cudaError_t cudaGetSymbolSize(size_t* bytes, const Variable& symbol) {
    return cudaGetSymbolSize(bytes, (const void*)__builtin_addressof(symbol));
}

template <class Variable>
cudaError_t cudaMemcpyToSymbol(const Variable& symbol, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbol((const void*)__builtin_addressof(symbol), from, bytes, offset, kind);
}

template <class Variable>
cudaError_t cudaMemcpyFromSymbol(void* to, const Variable& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbol(to, (const void*)__builtin_addressof(symbol), bytes, offset, kind);
}

template <class Variable>
cudaError_t cudaMemcpyToSymbolAsync(const Variable& symbol, const void* from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
    return cudaMemcpyToSymbolAsync((const void*)__builtin_addressof(symbol), from, bytes, offset, kind, stream);
}

template <class Variable>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const Variable& symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0) {
    return cudaMemcpyFromSymbolAsync(to, (const void*)__builtin_addressof(symbol), bytes, offset, kind, stream);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) { return cudaEventCreateWithFlags(event, flags); }

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t) {
    return cudaGraphInstantiate(executable, graph, 0);
}

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                             cudaStream_t stream = 0) {
    return cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                                        cudaStream_t stream = 0) {
    return cudaLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* configuration, void (*kernel)(Parameters...), Arguments&&... arguments) {
    return [&](Parameters... values) {
        void* addresses[] = {(void*)__builtin_addressof(values)..., nullptr};
        return cudaLaunchKernelExC(configuration, (const void*)kernel, addresses);
    }(std::forward<Arguments>(arguments)...);
}

inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphNode_t*, cudaGraphExecUpdateResult* result) {
    cudaGraphExecUpdateResultInfo outcome = {cudaGraphExecUpdateError, nullptr, nullptr};
    const cudaError_t status = cudaGraphExecUpdate(executable, graph, &outcome);
    if (result) *result = outcome.result;
    return status;
}

// CUDA 13 gave these calls the data of edges, which are all of the default kind here.
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, decltype(nullptr), size_t count) {
    return cudaGraphAddDependencies(graph, from, to, count);
}

inline cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, decltype(nullptr), size_t* count) {
    return cudaGraphGetEdges(graph, from, to, count);
}

template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
    return cudaFuncGetAttributes(attributes, (const void*)kernel);
}

template <class Kernel> cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
    return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class Kernel> cudaError_t cudaFuncSetCacheConfig(Kernel* kernel, cudaFuncCache preference) {
    return cudaFuncSetCacheConfig((const void*)kernel, preference);
}

template <class Kernel> cudaError_t cudaFuncSetSharedMemConfig(Kernel* kernel, cudaSharedMemConfig preference) {
    return cudaFuncSetSharedMemConfig((const void*)kernel, preference);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel kernel, int threads, size_t shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads, shared_bytes);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel kernel, int threads, size_t shared_bytes, unsigned) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// The largest block that keeps the most threads at work. `shared_bytes` maps a block's size to its shared memory.
template <class Kernel, class SharedBytes>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* least_grid, int* best_block, Kernel kernel,
                                                           SharedBytes shared_bytes, int block_limit = 0) {
    cudaFuncAttributes attributes;
    int units = 0, best_blocks = 0;
    cudaError_t status = cudaFuncGetAttributes(&attributes, (const void*)kernel);
    if (!status) status = cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
    if (status) return status;
    if (!block_limit || block_limit > attributes.maxThreadsPerBlock) block_limit = attributes.maxThreadsPerBlock;
    *best_block = 0;
    for (int threads = block_limit, blocks; threads > 0; threads = (threads - 1) / 32 * 32) {
        status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes(threads));
        if (status) return status;
        if (blocks * threads > best_blocks * *best_block) best_blocks = blocks, *best_block = threads;
    }
    *least_grid = best_blocks * units;
    return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* least_grid, int* best_block, Kernel kernel, size_t shared_bytes = 0,
                                               int block_limit = 0) {
    const auto same = [=](int) { return shared_bytes; };
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(least_grid, best_block, kernel, same, block_limit);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int* least_grid, int* best_block, Kernel kernel, size_t shared_bytes = 0,
                                                        int block_limit = 0, unsigned = 0) {
    return cudaOccupancyMaxPotentialBlockSize(least_grid, best_block, kernel, shared_bytes, block_limit);
}

#ifdef __CUDACC__
#include <assert.h>
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cstdlib>
#include <new>
#include <type_traits>

#include <transpile/host_math.h>
#include <transpile/stubs.h>

// Only declared: initializer lists and default arguments of device functions stay in the host's text.
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
constexpr int warpSize = 32;
#endif
}
#endif
