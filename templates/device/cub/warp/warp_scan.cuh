#pragma once
#include <cub/thread/thread_operators.cuh>

namespace cub {

namespace detail {

template <int Threads, class Type, class Operation> __device__ Type warp_scan(Type value, Operation operation, int lane) {
    using Warp = warp_group<Threads>;
#pragma unroll
    for (int distance = 1; distance < Threads; distance *= 2) {
        Type earlier = transpile::shuffle_up(Warp::mask(), value, distance, Warp::width);
        if (lane >= distance) value = operation(earlier, value);
    }
    return value;
}

}

// With no initial value, the first lane's exclusive result is undefined.
template <class Type, int Threads = 32, int Architecture = 0> class WarpScan {
    using Warp = detail::warp_group<Threads>;

    __device__ static Type from_previous_lane(Type value) { return transpile::shuffle_up(Warp::mask(), value, 1, Warp::width); }

public:
    struct TempStorage {};

    __device__ WarpScan(TempStorage&) {}

    __device__ Type Broadcast(Type value, unsigned lane) { return transpile::shuffle(Warp::mask(), value, lane, Warp::width); }

    template <class Operation> __device__ void InclusiveScan(Type value, Type& result, Operation operation) {
        result = detail::warp_scan<Threads>(value, operation, Warp::rank());
    }
    template <class Operation> __device__ void InclusiveScan(Type value, Type& result, Operation operation, Type& total) {
        InclusiveScan(value, result, operation);
        total = Broadcast(result, Threads - 1);
    }
    template <class Operation> __device__ void InclusiveScan(Type value, Type& result, Type initial, Operation operation) {
        result = operation(initial, detail::warp_scan<Threads>(value, operation, Warp::rank()));
    }
    template <class Operation>
    __device__ void InclusiveScan(Type value, Type& result, Type initial, Operation operation, Type& total) {
        InclusiveScan(value, value, operation, total);
        result = operation(initial, value);
    }
    __device__ void InclusiveSum(Type value, Type& result) { InclusiveScan(value, result, Sum()); }
    __device__ void InclusiveSum(Type value, Type& result, Type& total) { InclusiveScan(value, result, Sum(), total); }

    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Operation operation) {
        result = from_previous_lane(detail::warp_scan<Threads>(value, operation, Warp::rank()));
    }
    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Operation operation, Type& total) {
        value = detail::warp_scan<Threads>(value, operation, Warp::rank());
        total = Broadcast(value, Threads - 1);
        result = from_previous_lane(value);
    }
    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Type initial, Operation operation) {
        ExclusiveScan(value, value, operation);
        result = Warp::rank() == 0 ? initial : (Type)operation(initial, value);
    }
    template <class Operation>
    __device__ void ExclusiveScan(Type value, Type& result, Type initial, Operation operation, Type& total) {
        ExclusiveScan(value, value, operation, total);
        result = Warp::rank() == 0 ? initial : (Type)operation(initial, value);
    }
    __device__ void ExclusiveSum(Type value, Type& result) { ExclusiveScan(value, result, Type(), Sum()); }
    __device__ void ExclusiveSum(Type value, Type& result, Type& total) { ExclusiveScan(value, result, Type(), Sum(), total); }

    template <class Operation> __device__ void Scan(Type value, Type& inclusive, Type& exclusive, Operation operation) {
        inclusive = detail::warp_scan<Threads>(value, operation, Warp::rank());
        exclusive = from_previous_lane(inclusive);
    }
    template <class Operation>
    __device__ void Scan(Type value, Type& inclusive, Type& exclusive, Type initial, Operation operation) {
        inclusive = operation(initial, detail::warp_scan<Threads>(value, operation, Warp::rank()));
        exclusive = from_previous_lane(inclusive);
        if (Warp::rank() == 0) exclusive = initial;
    }
};

}
