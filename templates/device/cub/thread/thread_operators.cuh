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

template <class Type> struct CastOp {
    template <class Other> __host__ __device__ Type operator()(Other value) const { return (Type)value; }
};

template <class Same> struct InequalityWrapper {
    Same op;

    __host__ __device__ InequalityWrapper(Same op) : op(op) {}
    template <class Left, class Right> __host__ __device__ bool operator()(Left a, Right b) { return !op(a, b); }
};

template <class Operation> struct SwizzleScanOp {
    Operation op;

    __host__ __device__ SwizzleScanOp(Operation op) : op(op) {}
    template <class Type> __host__ __device__ Type operator()(Type a, Type b) { return op(b, a); }
};

// Scans pairs within runs of equal keys.
template <class Operation> struct ReduceByKeyOp {
    Operation op;

    __host__ __device__ ReduceByKeyOp(Operation op = Operation()) : op(op) {}
    template <class Pair> __host__ __device__ Pair operator()(Pair a, Pair b) {
        if (a.key == b.key) b.value = op(a.value, b.value);
        return b;
    }
};

// Scans pairs whose keys count the heads of segments.
template <class Operation> struct ReduceBySegmentOp {
    Operation op;

    __host__ __device__ ReduceBySegmentOp(Operation op = Operation()) : op(op) {}
    template <class Pair> __host__ __device__ Pair operator()(Pair a, Pair b) {
        if (!b.key) b.value = op(a.value, b.value);
        b.key += a.key;
        return b;
    }
};

namespace detail {

template <class Operation> constexpr bool is_standard_operation = std::is_same_v<Operation, Sum>;
template <template <class> class Operation, class Type> constexpr bool is_standard_operation<Operation<Type>> = true;

// Floats are added in a tree, as they are in NVIDIA's CUB, so that they round alike.
template <int Items, class Operation> __device__ float reduce_in_pairs(const float (&items)[Items], Operation operation) {
    float parts[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) parts[i] = items[i];
#pragma unroll
    for (int step = 1; step < Items; step *= 2) {
#pragma unroll
        for (int i = step; i < Items; i += 2 * step) parts[i - step] = operation(parts[i - step], parts[i]);
    }
    return parts[0];
}

template <class Type, int Items, class Operation> __device__ auto reduce_in_order(Type (&items)[Items], Operation operation) {
    std::remove_const_t<Type> total = items[0];
#pragma unroll
    for (int i = 1; i < Items; ++i) total = operation(total, items[i]);
    return total;
}

// The first index at which `goes_before` fails.
template <class Offset, class Test> __device__ Offset bisect(Offset count, Test goes_before) {
    Offset first = 0;
    while (count > 0) {
        const Offset half = count / 2;
        if (goes_before(first + half)) first += half + 1, count -= half + 1;
        else count = half;
    }
    return first;
}

}

template <class In, class Offset, class Type> __device__ Offset LowerBound(In in, Offset count, Type wanted) {
    return detail::bisect(count, [in, wanted](Offset index) { return in[index] < wanted; });
}

template <class In, class Offset, class Type> __device__ Offset UpperBound(In in, Offset count, Type wanted) {
    return detail::bisect(count, [in, wanted](Offset index) { return !(wanted < in[index]); });
}

template <class Type, int Items, class Operation> __device__ auto ThreadReduce(Type (&items)[Items], Operation operation) {
    if constexpr (std::is_same_v<const Type, const float> && detail::is_standard_operation<Operation>) return detail::reduce_in_pairs(items, operation);
    else return detail::reduce_in_order(items, operation);
}

template <class Items, class Operation> __device__ auto ThreadReduce(const Items& items, Operation operation) -> std::decay_t<decltype(*items.data())> {
    auto total = items[0];
    for (size_t i = 1; i < items.size(); ++i) total = operation(total, items[i]);
    return total;
}

template <class Items, class Operation, class Type> __device__ auto ThreadReduce(const Items& items, Operation operation, Type prefix) {
    auto total = (decltype(operation(prefix, items[0])))prefix;
    for (auto item : items) total = operation(total, item);
    return total;
}

}
