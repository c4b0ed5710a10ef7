// How a device-wide call gets its temporary storage, and CUB's other helpers for host code.
#pragma once
#include <cub/iterator/iterators.cuh>
#include <cuda_runtime.h>
#include <transpile/parallel/reduce.h>

#include <stdio.h>
#include <stdlib.h>

#include <cuda/std/functional>
#include <limits>
#ifndef __CUDA_ARCH__
// Programs get these through CUB without asking.
#include <algorithm>
#include <iostream>
#endif

namespace cub {

namespace detail {

namespace parallel = transpile::parallel;
using thrust::detail::accumulator;
using thrust::detail::known_or;
using thrust::detail::value_t;

// They tell the forms of a call apart, as some leave out an iterator.
template <class Count> using if_count = std::enable_if_t<std::is_integral_v<Count> || std::is_enum_v<Count>, int>;
template <class Iterator> using if_iterator = std::enable_if_t<!std::is_arithmetic_v<Iterator> && !std::is_enum_v<Iterator> && !std::is_convertible_v<Iterator, cudaStream_t>, int>;

template <class Out, class In> using result_t = known_or<value_t<Out>, value_t<In>>;

// With no storage it only gives the size. Storage that NVIDIA's CUB would have found large enough may be too small here.
template <class Algorithm> cudaError_t call(void* storage, size_t& bytes, cudaStream_t stream, Algorithm algorithm) {
#ifndef __CUDA_ARCH__
    constexpr size_t alignment = 256;
    size_t needed = parallel::bytes_for(algorithm) + alignment - 1;
    if (!storage) {
        bytes = needed;
        return cudaSuccess;
    }
    void* own = nullptr;
    if (bytes < needed) {
        if (cudaError_t status = cudaMallocAsync(&own, needed, stream)) return status;
        storage = own;
    }
    parallel::workspace work{(char*)storage + -(size_t)storage % alignment, stream};
    algorithm(work);
    if (own) cudaFreeAsync(own, stream);
#endif
    return cudaPeekAtLastError();
}

// For the calls that take no storage.
template <class Algorithm> cudaError_t call(cudaStream_t stream, Algorithm algorithm) {
    char none[256];
    size_t bytes = sizeof none;
    return call(none, bytes, stream, algorithm);
}

}

// It caches nothing.
struct CachingDeviceAllocator {
    template <class... Settings> explicit CachingDeviceAllocator(Settings...) {}

    cudaError_t DeviceAllocate(void** memory, size_t bytes, cudaStream_t = 0) { return cudaMalloc(memory, bytes ? bytes : 1); }
    cudaError_t DeviceAllocate(int, void** memory, size_t bytes, cudaStream_t = 0) { return DeviceAllocate(memory, bytes); }
    cudaError_t DeviceFree(void* memory) { return cudaFree(memory); }
    cudaError_t DeviceFree(int, void* memory) { return cudaFree(memory); }
    cudaError_t SetMaxCachedBytes(size_t) { return cudaSuccess; }
    cudaError_t FreeAllCached() { return cudaSuccess; }
};

}
