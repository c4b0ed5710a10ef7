// Matrices and scalars as cuBLAS's kernels see them. A kernel's `Number` is the type that it computes in, and what is
// stored may be narrower, so that one instance serves many formats.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <transpile/complex.h>

namespace transpile::blas {

using complex_numbers::complex;
using Index = long long;

enum Format { AS_COMPUTED, HALF, BFLOAT16, E4M3, E5M2, INT8 };

template <class Number> struct Traits {
    using Real = Number;
    __host__ __device__ static Real real(Number x) { return x; }
    __host__ __device__ static Real imaginary(Number) { return 0; }
    __host__ __device__ static Number conjugate(Number x) { return x; }
};

template <class Part> struct Traits<complex<Part>> {
    using Real = Part;
    __host__ __device__ static Real real(complex<Part> x) { return x.re; }
    __host__ __device__ static Real imaginary(complex<Part> x) { return x.im; }
    __host__ __device__ static complex<Part> conjugate(complex<Part> x) { return {x.re, -x.im}; }
};

template <class Number> __device__ bool is_exactly(Number x, int value) { return Traits<Number>::real(x) == value && Traits<Number>::imaginary(x) == 0; }

// As BLAS has it: the sum of the parts' magnitudes.
template <class Number> __device__ auto magnitude(Number x) { return fabs(Traits<Number>::real(x)) + fabs(Traits<Number>::imaginary(x)); }

template <class Number> __device__ Number load(const void* data, Format format, Index at) {
    if constexpr (std::is_same_v<Number, float>) {
        if (format == HALF) return __half2float(static_cast<const __half*>(data)[at]);
        if (format == BFLOAT16) return __bfloat162float(static_cast<const __nv_bfloat16*>(data)[at]);
        if (format == E4M3) return float(static_cast<const __nv_fp8_e4m3*>(data)[at]);
        if (format == E5M2) return float(static_cast<const __nv_fp8_e5m2*>(data)[at]);
    }
    if constexpr (std::is_same_v<Number, float> || std::is_same_v<Number, int>)
        if (format == INT8) return static_cast<const signed char*>(data)[at];
    return static_cast<const Number*>(data)[at];
}

template <class Number> __device__ void store(void* data, Format format, Index at, Number value) {
    if constexpr (std::is_same_v<Number, float>) {
        if (format == HALF) static_cast<__half*>(data)[at] = __float2half(value);
        if (format == BFLOAT16) static_cast<__nv_bfloat16*>(data)[at] = __float2bfloat16(value);
        if (format == E4M3) static_cast<__nv_fp8_e4m3*>(data)[at] = __nv_fp8_e4m3(value);
        if (format == E5M2) static_cast<__nv_fp8_e5m2*>(data)[at] = __nv_fp8_e5m2(value);
    }
    if (format == AS_COMPUTED) static_cast<Number*>(data)[at] = value;
}

// A vector is a matrix of one column. Steps count elements, and may be 0 or negative.
struct Matrix {
    void* data;
    Format format;
    Index row_step, column_step;
    Index first = 0, batch_step = 0;
    void* const* batches = nullptr;  // In place of `data`, a pointer for each member of a batch.
    bool is_conjugate = false;

    __host__ __device__ Matrix transposed() const { return {data, format, column_step, row_step, first, batch_step, batches, is_conjugate}; }

    __device__ void choose_member(Index batch) {
        if (batches) data = batches[batch];
        first += batch * batch_step;
    }

    __device__ Index offset(Index row, Index column) const { return first + row * row_step + column * column_step; }

    template <class Number> __device__ Number get(Index row, Index column) const {
        const Number value = load<Number>(data, format, offset(row, column));
        return is_conjugate ? Traits<Number>::conjugate(value) : value;
    }

    template <class Number> __device__ void set(Index row, Index column, Number value) const { store(data, format, offset(row, column), value); }
};

// Calls `loop` with the matrices. A common format is a constant there, so that the loads of many rounds can go out together.
template <class Number, class Loop> __device__ void with_known_format(Matrix a, Matrix b, Loop loop) {
    const auto as = [&](Format format) { a.format = b.format = format, loop(a, b); };
    constexpr bool has_formats = std::is_same_v<Number, float>;
    if (a.format == AS_COMPUTED && b.format == AS_COMPUTED) as(AS_COMPUTED);
    else if (has_formats && a.format == HALF && b.format == HALF) as(HALF);
    else if (has_formats && a.format == BFLOAT16 && b.format == BFLOAT16) as(BFLOAT16);
    else loop(a, b);
}

// Its value, or where the device finds that when the kernel runs.
template <class Number> struct Scalar {
    Number value;
    const void* place = nullptr;
    Format format = AS_COMPUTED;

    __device__ Number get() const { return place ? load<Number>(place, format, 0) : value; }
};

constexpr int THREADS = 256;

}  // namespace transpile::blas
