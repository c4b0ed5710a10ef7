// Each value that a probe puts is a row of its output, with a column for each thread.
#pragma once

template <class Type> struct Rows {
    Type* next;
    int threads;

    __device__ explicit Rows(Type* out) : threads(blockDim.x * blockDim.y * blockDim.z) {
        next = out + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
    template <class... Values> __device__ void put(Values... values) { ((*next = (Type)values, next += threads), ...); }
    template <class Item, int Count> __device__ void put_all(const Item (&items)[Count]) {
        for (int i = 0; i < Count; ++i) put(items[i]);
    }
    // For a result that only some threads are given.
    template <class Value> __device__ void put_if(bool is_defined, Value value) { put(is_defined ? (Type)value : Type()); }
};

// Composing these is associative but not commutative, so it shows the order of the operands.
struct Affine { unsigned scale, shift; };
struct Compose {
    __host__ __device__ Affine operator()(Affine a, Affine b) const { return {a.scale * b.scale, a.shift * b.scale + b.shift}; }
};
