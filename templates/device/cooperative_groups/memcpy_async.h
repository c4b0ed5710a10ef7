#pragma once
#include <cooperative_groups.h>
#include <transpile/copy.h>

namespace cooperative_groups {

template <class Group, class To, class From> __device__ void memcpy_async(Group group, To* to, const From* from, size_t bytes) {
    transpile::copy_share(to, from, bytes, group.thread_rank(), group.size());
}

template <class Group, class Type> __device__ void memcpy_async(Group group, Type* to, size_t room, const Type* from, size_t count) {
    for (size_t i = group.thread_rank(); i < room && i < count; i += group.size()) to[i] = from[i];
}

template <class Group> __device__ void wait(Group group) { return group.sync(); }
template <unsigned Stages, class Group> __device__ void wait_prior(Group group) { return group.sync(); }

}
