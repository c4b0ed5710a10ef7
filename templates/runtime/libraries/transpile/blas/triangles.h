// Triangular systems and LU factors. A block works on each column or matrix, so they suit many small ones best.
#pragma once
#include <transpile/blas/operands.h>

namespace transpile::blas {

// Solves a x = alpha b in place.
template <class Number>
__global__ void substitute(int size, int columns, Scalar<Number> alpha, Matrix a, Matrix b, bool is_lower, bool has_unit_diagonal) {
    const int column = blockIdx.x % columns;
    a.choose_member(blockIdx.x / columns), b.choose_member(blockIdx.x / columns);
    const Number weight = alpha.get();
    const bool is_zero = is_exactly(weight, 0);
    for (int row = threadIdx.x; row < size; row += blockDim.x) b.set(row, column, is_zero ? weight : weight * b.get<Number>(row, column));
    for (int step = 0; step < size && !is_zero; ++step) {
        const int known = is_lower ? step : size - 1 - step;
        __syncthreads();
        if (!threadIdx.x && !has_unit_diagonal) b.set(known, column, b.get<Number>(known, column) / a.get<Number>(known, known));
        __syncthreads();
        const Number value = b.get<Number>(known, column);
        for (int later = step + 1 + threadIdx.x; later < size; later += blockDim.x) {
            const int row = is_lower ? later : size - 1 - later;
            b.set(row, column, b.get<Number>(row, column) - a.get<Number>(row, known) * value);
        }
    }
}

// Without `pivots`, no rows are exchanged. A status is the first step, counted from 1, whose pivot is 0.
template <class Number> __global__ void factorize(int size, Matrix a, int* pivots, int* statuses) {
    __shared__ int chosen;
    a.choose_member(blockIdx.x);
    int status = 0;
    for (int step = 0; step < size; ++step) {
        if (!threadIdx.x) {
            int best = step;
            for (int row = step + 1; pivots && row < size; ++row)
                if (magnitude(a.get<Number>(row, step)) > magnitude(a.get<Number>(best, step))) best = row;
            if (pivots) pivots[Index(blockIdx.x) * size + step] = best + 1;
            chosen = best;
        }
        __syncthreads();
        for (int column = threadIdx.x; column < size; column += blockDim.x) {
            const Number upper = a.get<Number>(step, column);
            a.set(step, column, a.get<Number>(chosen, column)), a.set(chosen, column, upper);
        }
        __syncthreads();
        const Number pivot = a.get<Number>(step, step);
        if (is_exactly(pivot, 0) && !status) status = step + 1;
        for (int row = step + 1 + threadIdx.x; row < size && !is_exactly(pivot, 0); row += blockDim.x) {
            const Number factor = a.get<Number>(row, step) / pivot;
            a.set(row, step, factor);
            for (int column = step + 1; column < size; ++column) a.set(row, column, a.get<Number>(row, column) - factor * a.get<Number>(step, column));
        }
        __syncthreads();
    }
    if (!threadIdx.x && statuses) statuses[blockIdx.x] = status;
}

}  // namespace transpile::blas
