// Each thread copies its share at once, so waiting is only a barrier.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {
template <class Group>
__device__ void memcpy_async(Group group, void *to, const void *from, size_t bytes) {
    for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char *)to)[i] = ((const char *)from)[i];
}

template <class Group, class Type, class = std::enable_if_t<std::is_arithmetic_v<Type>>>
__device__ void memcpy_async(Group group, Type *to, const Type *from, size_t bytes) {
    size_t count = bytes / sizeof(Type);
    for (size_t i = group.thread_rank(); i < count; i += group.size()) to[i] = from[i];
    memcpy_async(group, (void *)(to + count), (const void *)(from + count), bytes % sizeof(Type));
}

template <class Group, class Type>
__device__ void memcpy_async(Group group, Type *to, size_t room, const Type *from, size_t count) {
    for (size_t i = group.thread_rank(); i < room && i < count; i += group.size()) to[i] = from[i];
}

template <class Group> __device__ void wait(Group group) { return group.sync(); }
template <unsigned Stages, class Group> __device__ void wait_prior(Group group) { return group.sync(); }
}
