#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {
#define TRANSPILE_OPERATION(name, result) \
    template <class Type> struct name { __device__ Type operator()(Type a, Type b) const { return result; } };
TRANSPILE_OPERATION(plus, a + b)
TRANSPILE_OPERATION(less, b < a ? b : a)
TRANSPILE_OPERATION(greater, a < b ? b : a)
TRANSPILE_OPERATION(bit_and, a & b)
TRANSPILE_OPERATION(bit_or, a | b)
TRANSPILE_OPERATION(bit_xor, a ^ b)
#undef TRANSPILE_OPERATION

template <class Group, class Type, class Operation = plus<Type>>
__device__ Type inclusive_scan(Group group, Type value, Operation operation = {}) {
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        Type earlier = group.shfl_up(value, distance);
        if (distance <= group.thread_rank()) value = operation(value, earlier);
    }
    return value;
}

template <class Group, class Type, class Operation = plus<Type>>
__device__ Type exclusive_scan(Group group, Type value, Operation operation = {}) {
    Type earlier = group.shfl_up(inclusive_scan(group, value, operation), 1);
    return group.thread_rank() == 0 ? Type{} : earlier;
}
}
