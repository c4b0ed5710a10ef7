// Values meet in the order that they do on NVIDIA's GPUs, so that floats round as they do there.
#pragma once
#include <cooperative_groups/scan.h>

namespace cooperative_groups {

template <unsigned Size, class Parent, class Type, class Operation>
__device__ auto reduce(thread_block_tile<Size, Parent> tile, Type value, Operation operation)
    -> decltype(operation(value, value)) {
    if constexpr (Size > 32) {
        thread_block_tile<Size / 32> warps(0);
        value = reduce(thread_block_tile<32>(0), value, operation);
        return reduce(warps, detail::from_warp<Size>(value, 0, detail::first_warp(Size) + warps.thread_rank()), operation);
    } else {
#pragma unroll
        for (int distance = Size / 2; distance > 0; distance /= 2) value = operation(value, tile.shfl_xor(value, distance));
        return value;
    }
}

template <class Type, class Operation> __device__ Type reduce(coalesced_group group, Type value, Operation operation) {
    if (group.size() == 32) return reduce(thread_block_tile<32>(0), value, operation);
    return group.shfl(detail::scan_lanes(group, value, operation), group.size() - 1);
}

template <class Group, class Atomic, class Type, class Operation>
__device__ void reduce_update_async(Group group, Atomic&& place, Type value, Operation operation) {
    value = reduce(group, value, operation);
    if (group.thread_rank() == 0) detail::update(place, value, operation);
}

template <class Group, class Place, class Type, class Operation>
__device__ void reduce_store_async(Group group, Place&& place, Type value, Operation operation) {
    value = reduce(group, value, operation);
    if (group.thread_rank() != 0) return;
    if constexpr (std::is_pointer_v<std::decay_t<Place>>) *place = value;
    else place.store(value, cuda::memory_order_relaxed);
}

}
