// The pipeline primitives. A thread waits only for its own copies, and these are made at once.
#pragma once
#include <transpile/copy.h>

template <class To, class From> __device__ void __pipeline_memcpy_async(To* to, const From* from, size_t bytes) {
    transpile::copy_share(to, from, bytes, 0, 1);
}

template <class To, class From> __device__ void __pipeline_memcpy_async(To* to, const From* from, size_t bytes, size_t zeros) {
    transpile::copy_share(to, from, bytes - zeros, 0, 1);
    for (size_t i = bytes - zeros; i < bytes; ++i) ((char*)to)[i] = 0;
}

__device__ inline void __pipeline_commit() {}
__device__ inline void __pipeline_wait_prior(size_t) {}
template <class Barrier> __device__ void __pipeline_arrive_on(Barrier*) {}
