// Values meet in the order that they do in NVIDIA's CUB, so that floats round as they do there.
#pragma once
#include <cub/thread/thread_operators.cuh>

namespace cub {

namespace detail {

// Each lane gets the total of the lanes from itself up to `end`. `IsShort` says that later lanes may not exist.
template <int Threads, bool IsShort = (Threads & (Threads - 1)) != 0, class Type, class Operation>
__device__ Type warp_reduce(Type value, Operation operation, int lane, int end) {
    using Warp = warp_group<Threads>;
#pragma unroll
    for (int distance = 1; distance < Threads; distance *= 2) {
        const Type later = transpile::shuffle_down(Warp::mask(), value, IsShort && lane + distance >= end ? 0 : distance, Warp::width);
        if (lane + distance < end) value = operation(value, later);
    }
    return value;
}

template <class Operation, class Type, template <class> class Standard, class Own>
constexpr bool is_operation = std::is_same_v<Operation, Own> || std::is_same_v<Operation, Standard<void>> || std::is_same_v<Operation, Standard<Type>>;

// One instruction takes a hardware warp's 32-bit integers.
template <int Threads, class Type> constexpr bool are_words = Threads == 32 && std::is_integral_v<Type> && sizeof(Type) == 4;

template <int Threads, class Type, class Operation> __device__ Type whole_warp_reduce(Type value, Operation operation, int lane) {
#ifdef __HIPCC__
    return warp_reduce<Threads>(value, operation, lane, Threads);
#else
    if constexpr (are_words<Threads, Type> && std::is_same_v<Operation, Sum>) return __reduce_add_sync(0xffffffffu, value);
    else if constexpr (are_words<Threads, Type> && is_operation<Operation, Type, ::cuda::maximum, Max>) return __reduce_max_sync(0xffffffffu, value);
    else if constexpr (are_words<Threads, Type> && is_operation<Operation, Type, ::cuda::minimum, Min>) return __reduce_min_sync(0xffffffffu, value);
    else return warp_reduce<Threads>(value, operation, lane, Threads);
#endif
}

}

template <class Type, int Threads = 32, int Architecture = 0> class WarpReduce {
    using Warp = detail::warp_group<Threads>;

    __device__ static unsigned lanes_with(bool flag) {
        return __ballot_sync(Warp::mask(), flag) >> (transpile::lane() - Warp::rank());
    }
    template <class Operation> __device__ static Type to_next_tail(Type value, unsigned tails, Operation operation) {
        int lane = Warp::rank();
        return detail::warp_reduce<Threads>(value, operation, lane, lane + __ffs((tails | 1u << (Threads - 1)) >> lane));
    }

public:
    struct TempStorage {};

    __device__ WarpReduce(TempStorage&) {}

    template <class Operation> __device__ Type Reduce(Type value, Operation operation) {
        return detail::whole_warp_reduce<Threads>(value, operation, Warp::rank());
    }
    template <class Operation> __device__ Type Reduce(Type value, Operation operation, int valid) {
        return detail::warp_reduce<Threads, true>(value, operation, Warp::rank(), valid < Threads ? valid : Threads);
    }
    template <int Items, class Operation> __device__ Type Reduce(const Type (&items)[Items], Operation operation) {
        return Reduce(ThreadReduce(items, operation), operation);
    }
    __device__ Type Sum(Type value) { return Reduce(value, cub::Sum()); }
    __device__ Type Sum(Type value, int valid) { return Reduce(value, cub::Sum(), valid); }
    template <int Items> __device__ Type Sum(const Type (&items)[Items]) { return Reduce(items, cub::Sum()); }
    __device__ Type Max(Type value) { return Reduce(value, cub::Max()); }
    __device__ Type Max(Type value, int valid) { return Reduce(value, cub::Max(), valid); }
    __device__ Type Min(Type value) { return Reduce(value, cub::Min()); }
    __device__ Type Min(Type value, int valid) { return Reduce(value, cub::Min(), valid); }
    template <int Items> __device__ Type Max(const Type (&items)[Items]) { return Reduce(items, cub::Max()); }
    template <int Items> __device__ Type Min(const Type (&items)[Items]) { return Reduce(items, cub::Min()); }
    template <class Operation> __device__ Type HeadSegmentedReduce(Type value, bool is_head, Operation operation) {
        return to_next_tail(value, lanes_with(is_head) >> 1, operation);
    }
    template <class Operation> __device__ Type TailSegmentedReduce(Type value, bool is_tail, Operation operation) {
        return to_next_tail(value, lanes_with(is_tail), operation);
    }
    __device__ Type HeadSegmentedSum(Type value, bool is_head) { return HeadSegmentedReduce(value, is_head, cub::Sum()); }
    __device__ Type TailSegmentedSum(Type value, bool is_tail) { return TailSegmentedReduce(value, is_tail, cub::Sum()); }
};

}
