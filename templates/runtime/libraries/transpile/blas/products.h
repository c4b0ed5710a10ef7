// Products of matrices, and of a matrix and a vector.
#pragma once
#include <transpile/blas/operands.h>

namespace transpile::blas {

enum Triangle { WHOLE, LOWER, UPPER };
enum Activation { NO_ACTIVATION, RELU, GELU, GELU_GRADIENT };

// What cuBLASLt may do to a product before it is stored. Parts that are null are left out.
struct Epilogue {
    Activation activation = NO_ACTIVATION;
    Matrix bias = {}, saved = {};  // `saved` has what the activation is applied to.
    const float *a_scale = nullptr, *b_scale = nullptr, *c_scale = nullptr, *d_scale = nullptr;
    float* largest = nullptr;

    __device__ static float scaled(float x, const float* scale) { return scale ? x * *scale : x; }

    // GELU is the approximation by `tanh`.
    __device__ float apply(float x, Index row, Index column) const {
        if (bias.data) x += bias.get<float>(row, 0);
        if (activation == RELU) x = fmaxf(x, 0);
        if (activation == GELU || activation == GELU_GRADIENT) {
            if (activation == GELU && saved.data) saved.set(row, column, x);
            const float at = activation == GELU ? x : saved.get<float>(row, column);
            const float curve = tanhf(0.7978845608f * (at + 0.044715f * at * at * at));
            const float slope = (1 - curve * curve) * 0.7978845608f * (1 + 3 * 0.044715f * at * at);
            x *= 0.5f * (1 + curve + (activation == GELU ? 0 : at * slope));
        }
        if (largest && fabsf(x) > *largest) atomicMax(reinterpret_cast<int*>(largest), __float_as_int(fabsf(x)));
        return scaled(x, d_scale);
    }
};

// d = alpha a b + beta c, where `a` has `rows` rows and `depth` columns.
struct Product {
    Index rows, columns, depth;
    Matrix a, b, c, d;
    Index count = 1;
    Triangle triangle = WHOLE;  // The part of `d` that is stored.
    Epilogue epilogue = {};

    __device__ void choose_member(Index batch) {
        a.choose_member(batch), b.choose_member(batch), c.choose_member(batch), d.choose_member(batch);
        epilogue.bias.choose_member(batch), epilogue.saved.choose_member(batch);
    }

    // With a `beta` of 0, `c` is not read.
    template <class Number> __device__ void finish(Index row, Index column, Number sum, Number alpha, Number beta) const {
        if (row >= rows || column >= columns || (triangle == LOWER && row < column) || (triangle == UPPER && row > column)) return;
        if constexpr (std::is_same_v<Number, float>)
            alpha = epilogue.scaled(epilogue.scaled(alpha, epilogue.a_scale), epilogue.b_scale), beta = epilogue.scaled(beta, epilogue.c_scale);
        Number result = alpha * sum;
        if (!is_exactly(beta, 0)) result += beta * c.get<Number>(row, column);
        if constexpr (std::is_same_v<Number, float>) result = epilogue.apply(result, row, column);
        d.set(row, column, result);
    }
};

constexpr int SIDE = 16, SLICE = 8;

// One thread's share of a slice of a matrix, on its way to shared memory. Neighbouring threads read neighbouring elements.
template <class Number, int TILE> struct Share {
    static constexpr int COUNT = TILE * SLICE / THREADS;
    int row, column, row_step, column_step;
    Number values[COUNT];

    __device__ explicit Share(const Matrix& matrix) {
        const bool by_rows = matrix.row_step == 1;
        row = by_rows ? threadIdx.x % TILE : threadIdx.x / SLICE, column = by_rows ? threadIdx.x / TILE : threadIdx.x % SLICE;
        row_step = by_rows ? 0 : THREADS / SLICE, column_step = by_rows ? THREADS / TILE : 0;
    }

    __device__ void fetch(const Matrix& matrix, Index top, Index left, Index rows, Index columns) {
        const Index start = matrix.offset(top + row, left + column), step = row_step * matrix.row_step + column_step * matrix.column_step;
        if (!matrix.is_conjugate && top + TILE <= rows && left + SLICE <= columns) {
            with_known_format<Number>(matrix, matrix, [&](const Matrix& known, const Matrix&) {
#pragma unroll
                for (int i = 0; i < COUNT; ++i) values[i] = load<Number>(known.data, known.format, start + i * step);
            });
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            const Index y = top + row + i * row_step, x = left + column + i * column_step;
            values[i] = y < rows && x < columns ? matrix.get<Number>(y, x) : Number(0);
        }
    }

    __device__ void deposit(Number (*slice)[TILE + 4]) const {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) slice[column + i * column_step][row + i * row_step] = values[i];
    }
};

// A block makes a square tile, and each thread EACH by EACH of its elements, in runs that one instruction can load.
template <class Number, int EACH> __global__ void __launch_bounds__(THREADS) multiply_matrices(Product product, Scalar<Number> alpha, Scalar<Number> beta) {
    constexpr int TILE = SIDE * EACH, RUN = EACH * sizeof(Number) < 16 ? EACH : 16 / sizeof(Number);
    __shared__ __align__(16) Number a_slice[SLICE][TILE + 4], b_slice[SLICE][TILE + 4];
    const Index down = (product.rows + TILE - 1) / TILE, across = (product.columns + TILE - 1) / TILE;
    const Index top = blockIdx.x % down * TILE, left = blockIdx.x / down % across * TILE;
    product.choose_member(blockIdx.x / down / across);
    const Matrix b = product.b.transposed();
    const Index depth = is_exactly(alpha.get(), 0) ? 0 : product.depth;
    const int y = threadIdx.x % SIDE * RUN, x = threadIdx.x / SIDE * RUN;
    const auto place = [](int i) { return i / RUN * SIDE * RUN + i % RUN; };

    Number sums[EACH][EACH] = {};
    Share<Number, TILE> a_share(product.a), b_share(b);
    for (Index next = 0; next < depth + SLICE; next += SLICE) {
        if (next < depth) a_share.fetch(product.a, top, next, product.rows, depth), b_share.fetch(b, left, next, product.columns, depth);
        if (next) {
#pragma unroll
            for (int k = 0; k < SLICE; ++k)
#pragma unroll
                for (int j = 0; j < EACH; ++j)
#pragma unroll
                    for (int i = 0; i < EACH; ++i) sums[j][i] += a_slice[k][y + place(i)] * b_slice[k][x + place(j)];
        }
        __syncthreads();
        if (next < depth) a_share.deposit(a_slice), b_share.deposit(b_slice);
        __syncthreads();
    }

    // The sums stay in registers only if no loop that remains indexes them.
    Number totals[EACH * EACH];
#pragma unroll
    for (int i = 0; i < EACH * EACH; ++i) totals[i] = sums[i / EACH][i % EACH];
    const Number first = alpha.get(), second = beta.get();
#pragma unroll 1
    for (int i = 0; i < EACH * EACH; ++i) product.finish(top + y + place(i % EACH), left + x + place(i / EACH), totals[i], first, second);
}

// For a result of one row or one column. A block makes `width` of its elements, each in THREADS / `width` parts.
template <class Number> __global__ void __launch_bounds__(THREADS) multiply_by_vector(Product product, Scalar<Number> alpha, Scalar<Number> beta, int width) {
    __shared__ Number sums[THREADS];
    const bool is_column = product.columns == 1;
    const Index length = product.rows * product.columns, blocks = (length + width - 1) / width;
    product.choose_member(blockIdx.x / blocks);
    const Matrix matrix = is_column ? product.a : product.b.transposed(), vector = is_column ? product.b : product.a.transposed();
    const int parts = THREADS / width;
    const bool by_rows = matrix.column_step != 1;
    const int own = by_rows ? threadIdx.x % width : threadIdx.x / parts, part = by_rows ? threadIdx.x / width : threadIdx.x % parts;
    const Index element = blockIdx.x % blocks * width + own, depth = element < length && !is_exactly(alpha.get(), 0) ? product.depth : 0;
    Number sum = 0;
    with_known_format<Number>(matrix, vector, [&](const Matrix& left, const Matrix& right) {
#pragma unroll 8
        for (Index k = part; k < depth; k += parts) sum += left.get<Number>(element, k) * right.get<Number>(k, 0);
    });
    sums[own * parts + part] = sum;
    __syncthreads();
    if (part) return;
    for (int i = 1; i < parts; ++i) sum += sums[own * parts + i];
    product.finish(is_column ? element : 0, is_column ? 0 : element, sum, alpha.get(), beta.get());
}

}  // namespace transpile::blas
