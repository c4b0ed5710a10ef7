// Each thread copies its share at once, so waiting is only a barrier.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {
template <class Group>
__device__ void memcpy_async(Group group, void *to, const void *from, size_t bytes) {
    for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char *)to)[i] = ((const char *)from)[i];
}

template <class Group, class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
__device__ void memcpy_async(Group group, T *to, const T *from, size_t bytes) {
    size_t count = bytes / sizeof(T);
    for (size_t i = group.thread_rank(); i < count; i += group.size()) to[i] = from[i];
    memcpy_async(group, (void *)(to + count), (const void *)(from + count), bytes % sizeof(T));
}

template <class Group> __device__ void wait(Group group) { return group.sync(); }
template <unsigned Stages, class Group> __device__ void wait_prior(Group group) { return group.sync(); }
}
