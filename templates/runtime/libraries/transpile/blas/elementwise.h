// Kernels that visit each element once: sums of matrices, and reductions of vectors.
#pragma once
#include <transpile/blas/operands.h>

namespace transpile::blas {

enum Combination { WEIGHTED_SUM, SCALING, ELEMENTWISE_PRODUCT, EXCHANGE };

// A weight of 1 changes no bit.
template <class Number> __device__ Number weighted(Number weight, const Matrix& matrix, Index row, Index column) {
    const Number value = matrix.get<Number>(row, column);
    return is_exactly(weight, 1) ? value : weight * value;
}

template <class Number>
__global__ void combine(Combination how, Index rows, Index columns, Scalar<Number> alpha, Matrix a, Scalar<Number> beta, Matrix b, Matrix c) {
    const Number first = alpha.get(), second = beta.get();
    for (Index column = blockIdx.y * blockDim.y + threadIdx.y; column < columns; column += gridDim.y * blockDim.y) {
        for (Index row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x) {
            // In a sum, a weight of 0 leaves its matrix unread.
            Number result = how == WEIGHTED_SUM && is_exactly(first, 0) ? Number(0) : weighted(first, a, row, column);
            if (how == ELEMENTWISE_PRODUCT) result *= b.get<Number>(row, column);
            else if (how == EXCHANGE) a.set(row, column, c.get<Number>(row, column));
            else if (!is_exactly(second, 0)) result += weighted(second, b, row, column);
            c.set(row, column, result);
        }
    }
}

enum Reduction { DOT, MAGNITUDES, NORM, LARGEST, SMALLEST };

// What some of a vector's elements come to.
template <class Number> struct Partial {
    using Real = typename Traits<Number>::Real;
    // Squares that would overflow or vanish are summed apart, scaled by this.
    static constexpr Real SCALE = sizeof(Real) == 4 ? 0x1p80 : 0x1p600, EXTREME = sizeof(Real) == 4 ? 0x1p40 : 0x1p400;

    Number dot;
    Real sum, huge, tiny;
    int position;  // Of the element whose magnitude is `sum`, counted from 1.

    __device__ void add_square(Real x) {
        if (fabs(x) > EXTREME) huge += (x * (1 / SCALE)) * (x * (1 / SCALE));
        else if (fabs(x) < 1 / EXTREME) tiny += (x * SCALE) * (x * SCALE);
        else sum += x * x;
    }

    __device__ void add(Reduction how, const Partial& other) {
        if (how != LARGEST && how != SMALLEST) {
            dot += other.dot, sum += other.sum, huge += other.huge, tiny += other.tiny;
        } else if (other.position && (!position || (other.sum == sum ? other.position < position : (other.sum > sum) == (how == LARGEST)))) {
            sum = other.sum, position = other.position;
        }
    }

    __device__ Real norm() const { return hypot(hypot(sqrt(huge) * SCALE, sqrt(sum)), sqrt(tiny) * (1 / SCALE)); }

    // Thread 0 gets the block's.
    __device__ void gather(Reduction how) {
        __shared__ Partial all[THREADS];
        for (int half = THREADS / 2; half; half /= 2) {
            if (threadIdx.x < 2 * half) all[threadIdx.x] = *this;
            __syncthreads();
            if (threadIdx.x < half) add(how, all[threadIdx.x + half]);
        }
    }
};

template <class Number> __global__ void __launch_bounds__(THREADS) reduce_parts(Reduction how, int count, Matrix x, Matrix y, Partial<Number>* parts) {
    Partial<Number> own = {};
    const Index start = blockIdx.x * THREADS + threadIdx.x, step = gridDim.x * THREADS;
    if (how == DOT) {
        with_known_format<Number>(x, y, [&](const Matrix& left, const Matrix& right) {
#pragma unroll 4
            for (Index i = start; i < count; i += step) own.dot += left.get<Number>(i, 0) * right.get<Number>(i, 0);
        });
    } else {
        for (Index i = start; i < count; i += step) {
            const Number value = x.get<Number>(i, 0);
            if (how == NORM) own.add_square(Traits<Number>::real(value)), own.add_square(Traits<Number>::imaginary(value));
            else own.add(how, {Number(0), magnitude(value), 0, 0, int(i + 1)});
        }
    }
    own.gather(how);
    if (!threadIdx.x) parts[blockIdx.x] = own;
}

template <class Number> __global__ void __launch_bounds__(THREADS) reduce_rest(Reduction how, int count, const Partial<Number>* parts, void* result, Format format) {
    Partial<Number> own = {};
    for (int i = threadIdx.x; i < count; i += THREADS) own.add(how, parts[i]);
    own.gather(how);
    if (threadIdx.x) return;
    if (how == DOT) store(result, format, 0, own.dot);
    else if (how == LARGEST || how == SMALLEST) *static_cast<int*>(result) = own.position;
    else store(result, format, 0, how == NORM ? own.norm() : own.sum);
}

}  // namespace transpile::blas
