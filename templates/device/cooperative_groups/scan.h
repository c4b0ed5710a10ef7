// Values meet in the order that they do on NVIDIA's GPUs, so that floats round as they do there.
#pragma once
#include <cooperative_groups.h>
#include <cuda/atomic>

namespace cooperative_groups {

template <class Type> struct plus { __device__ Type operator()(Type a, Type b) const { return a + b; } };
template <class Type> struct less { __device__ Type operator()(Type a, Type b) const { return b < a ? b : a; } };
template <class Type> struct greater { __device__ Type operator()(Type a, Type b) const { return a < b ? b : a; } };
template <class Type> struct bit_and { __device__ Type operator()(Type a, Type b) const { return a & b; } };
template <class Type> struct bit_or { __device__ Type operator()(Type a, Type b) const { return a | b; } };
template <class Type> struct bit_xor { __device__ Type operator()(Type a, Type b) const { return a ^ b; } };

namespace detail {

template <class Group> constexpr unsigned warps_in = 0;
template <unsigned Size, class Parent> constexpr unsigned warps_in<thread_block_tile<Size, Parent>> = Size / 32;

template <class Lanes, class Type, class Operation> __device__ Type scan_lanes(Lanes group, Type value, Operation operation) {
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        Type earlier = group.shfl_up(value, distance);
        if (distance <= group.thread_rank()) value = operation(value, earlier);
    }
    return value;
}

// Combines a value into a `cuda::atomic` or `atomic_ref`, and returns what was there.
template <class Atomic, class Type, class Operation> __device__ Type update(Atomic& place, Type value, Operation operation) {
    if constexpr (std::is_same_v<Operation, plus<Type>>) {
        return place.fetch_add(value, cuda::memory_order_relaxed);
    } else {
        Type seen = place.load(cuda::memory_order_relaxed);
        while (!place.compare_exchange_weak(seen, operation(seen, value), cuda::memory_order_relaxed)) {}
        return seen;
    }
}

// What the earlier warps of a wide tile add up to, given each warp's own scan. The first warp gets no meaningful value.
template <unsigned Warps, class Type, class Operation> __device__ Type earlier_warps(Type scanned, Operation operation) {
    thread_block_tile<Warps> warps(0);
    Type totals = scan_lanes(warps, from_warp<32 * Warps>(scanned, 31, first_warp(32 * Warps) + warps.thread_rank()), operation);
    return warps.shfl(totals, transpile::thread_rank() / 32 + Warps - 1);
}

}

template <class Group, class Type, class Operation = plus<Type>>
__device__ Type inclusive_scan(Group group, Type value, Operation operation = {}) {
    if constexpr (detail::warps_in<Group> > 1) {
        value = detail::scan_lanes(thread_block_tile<32>(0), value, operation);
        Type earlier = detail::earlier_warps<detail::warps_in<Group>>(value, operation);
        return group.thread_rank() < 32 ? value : operation(value, earlier);
    } else {
        return detail::scan_lanes(group, value, operation);
    }
}

template <class Group, class Type, class Operation = plus<Type>>
__device__ Type exclusive_scan(Group group, Type value, Operation operation = {}) {
    if constexpr (detail::warps_in<Group> > 1) {
        thread_block_tile<32> warp(0);
        value = detail::scan_lanes(warp, value, operation);
        Type earlier = detail::earlier_warps<detail::warps_in<Group>>(value, operation), in_warp = warp.shfl_up(value, 1);
        if (group.thread_rank() < 32) return warp.thread_rank() == 0 ? Type{} : in_warp;
        return warp.thread_rank() == 0 ? earlier : operation(in_warp, earlier);
    } else {
        Type earlier = group.shfl_up(detail::scan_lanes(group, value, operation), 1);
        return group.thread_rank() == 0 ? Type{} : earlier;
    }
}

template <class Group, class Atomic, class Type, class Operation = plus<Type>>
__device__ Type inclusive_scan_update(Group group, Atomic&& place, Type value, Operation operation = {}) {
    Type scanned = inclusive_scan(group, value, operation), before = scanned;
    if (group.thread_rank() == group.size() - 1) before = detail::update(place, scanned, operation);
    return operation(group.shfl(before, group.size() - 1), scanned);
}

template <class Group, class Atomic, class Type, class Operation = plus<Type>>
__device__ Type exclusive_scan_update(Group group, Atomic&& place, Type value, Operation operation = {}) {
    Type scanned = exclusive_scan(group, value, operation), before = scanned;
    if (group.thread_rank() == group.size() - 1) before = detail::update(place, (Type)operation(scanned, value), operation);
    before = group.shfl(before, group.size() - 1);
    return group.thread_rank() == 0 ? before : (Type)operation(before, scanned);
}

}
