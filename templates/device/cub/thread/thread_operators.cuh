#pragma once
#include <cub/util_type.cuh>
#include <cuda/functional>

namespace cub {

struct Sum {
    template <class Left, class Right> __host__ __device__ auto operator()(Left a, Right b) const { return a + b; }
};

struct Difference {
    template <class Left, class Right> __host__ __device__ auto operator()(Left a, Right b) const { return a - b; }
};

struct Division {
    template <class Left, class Right> __host__ __device__ auto operator()(Left a, Right b) const { return a / b; }
};

struct Max {
    template <class Left, class Right> __host__ __device__ auto operator()(Left a, Right b) const { return b > a ? b : a; }
};

struct Min {
    template <class Left, class Right> __host__ __device__ auto operator()(Left a, Right b) const { return b < a ? b : a; }
};

struct Equality {
    template <class Left, class Right> __host__ __device__ bool operator()(Left a, Right b) const { return a == b; }
};

struct Inequality {
    template <class Left, class Right> __host__ __device__ bool operator()(Left a, Right b) const { return a != b; }
};

// Of equal values, the one with the lower key.
struct ArgMax {
    template <class Pair> __host__ __device__ Pair operator()(Pair a, Pair b) const {
        return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};

// Of equal values, the one with the lower key.
struct ArgMin {
    template <class Pair> __host__ __device__ Pair operator()(Pair a, Pair b) const {
        return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};

template <class Type, int Items, class Operation> __device__ auto ThreadReduce(Type (&items)[Items], Operation operation) {
    std::remove_const_t<Type> total = items[0];
#pragma unroll
    for (int i = 1; i < Items; ++i) total = operation(total, items[i]);
    return total;
}

}
