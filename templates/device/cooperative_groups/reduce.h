#pragma once
#include <cooperative_groups/scan.h>

namespace cooperative_groups {
// The result has the operation's type, and values meet in the toolkit's order, so that floats round as they do there.
template <unsigned Size, class Parent, class Type, class Operation>
__device__ auto reduce(thread_block_tile<Size, Parent> tile, Type value, Operation operation) -> decltype(operation(value, value)) {
#pragma unroll
    for (int distance = Size / 2; distance > 0; distance /= 2) value = operation(value, tile.shfl_xor(value, distance));
    return value;
}

template <class Type, class Operation>
__device__ Type reduce(coalesced_group group, Type value, Operation operation) {
    return group.shfl(inclusive_scan(group, value, operation), group.size() - 1);
}
}
