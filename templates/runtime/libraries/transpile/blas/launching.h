// From cuBLAS's arguments to the kernels' operands, and the launches.
#pragma once
#include <cublas_v2.h>
#include <transpile/blas/elementwise.h>
#include <transpile/blas/products.h>
#include <transpile/blas/triangles.h>
#include <transpile/runtime.h>

#include <algorithm>

struct cublasContext {
    cudaStream_t stream = 0;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
    cublasMath_t math = CUBLAS_DEFAULT_MATH;
    char* workspace = nullptr;  // For reductions.
};

namespace transpile::blas {

constexpr int MOST_PARTS = 2048;
constexpr size_t PART_BYTES = sizeof(Partial<complex<double>>), WORKSPACE_BYTES = (MOST_PARTS + 1) * PART_BYTES;

inline void expect(bool condition, cublasStatus_t status = CUBLAS_STATUS_INVALID_VALUE) {
    if (!condition) throw status;
}

template <class Body> cublasStatus_t guarded(Body body) {
    try {
        body();
        return CUBLAS_STATUS_SUCCESS;
    } catch (cublasStatus_t status) {
        return status;
    }
}

// An error that an earlier call of the program's left is not this one's.
template <class Body> cublasStatus_t call(const void* handle, Body body) {
    const cudaError_t earlier = cudaPeekAtLastError();
    return guarded([&] { expect(handle, CUBLAS_STATUS_NOT_INITIALIZED), body(), expect(cudaPeekAtLastError() == earlier, CUBLAS_STATUS_EXECUTION_FAILED); });
}

[[noreturn]] inline void refuse(const std::string& what) { fail("cuBLAS cannot be used here with " + what); }

// The type that holds these values while a kernel works on them.
inline cudaDataType widened(cudaDataType type) {
    const bool is_narrow = type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2;
    return is_narrow ? CUDA_R_32F : type;
}

// Calls `body` with a 0 of that type.
template <class Body> void with_number(cudaDataType type, Body body) {
    switch (widened(type)) {
    case CUDA_R_32F: return body(0.0f);
    case CUDA_R_64F: return body(0.0);
    case CUDA_C_32F: return body(complex<float>(0));
    case CUDA_C_64F: return body(complex<double>(0));
    default: refuse("the cudaDataType " + std::to_string(type));
    }
}

inline Format format_of(cudaDataType stored, cudaDataType computed) {
    if (stored == CUDA_R_8I && (computed == CUDA_R_32F || computed == CUDA_R_32I)) return INT8;
    if (widened(stored) != widened(computed)) refuse("the cudaDataType " + std::to_string(stored) + " beside " + std::to_string(computed));
    return stored == CUDA_R_16F ? HALF : stored == CUDA_R_16BF ? BFLOAT16 : stored == CUDA_R_8F_E4M3 ? E4M3 : stored == CUDA_R_8F_E5M2 ? E5M2 : AS_COMPUTED;
}

// With a negative step, it starts at its far end.
inline Matrix vector_of(const void* data, Format format, int count, int step) {
    return {const_cast<void*>(data), format, step, 0, step < 0 ? Index(1 - count) * step : 0};
}

// What the operation makes of a matrix that is stored by columns. That has `rows` rows and `columns` columns.
inline Matrix matrix_of(const void* data, Format format, cublasOperation_t operation, Index rows, Index columns, Index leading) {
    expect(unsigned(operation) <= CUBLAS_OP_C && rows >= 0 && columns >= 0 && leading >= std::max<Index>(operation == CUBLAS_OP_N ? rows : columns, 1));
    Matrix stored{const_cast<void*>(data), format, 1, leading};
    stored.is_conjugate = operation == CUBLAS_OP_C;
    return operation == CUBLAS_OP_N ? stored : stored.transposed();
}

// Its data is an array of pointers.
inline Matrix gathered(Matrix matrix) {
    matrix.batches = static_cast<void* const*>(std::exchange(matrix.data, nullptr));
    return matrix;
}

// An `alpha` or a `beta`.
struct Weight {
    const void* place;
    cudaDataType type;
    bool on_device = false;
    int constant = 0;  // If there is no place.

    template <class Number> Scalar<Number> as(Number) const {
        if (!place) return {Number(constant)};
        if (on_device && !std::is_arithmetic_v<Number> && type != CUDA_C_32F && type != CUDA_C_64F) refuse("a real weight on the device for complex numbers");
        if (on_device) return {Number(0), place, format_of(type, type)};
        if (type == CUDA_R_16F) return {Number(float(*static_cast<const __half*>(place)))};
        if (type == CUDA_R_32F) return {Number(*static_cast<const float*>(place))};
        if (type == CUDA_R_64F) return {Number(*static_cast<const double*>(place))};
        return {*static_cast<const Number*>(place)};
    }
};

constexpr Weight ZERO{nullptr, CUDA_R_32F, false, 0}, ONE{nullptr, CUDA_R_32F, false, 1};

inline Weight weight_of(cublasHandle_t handle, const void* place, cudaDataType type) {
    expect(place);
    return {place, type, handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE};
}

inline unsigned blocks_for(Index count, Index each, Index most = INT_MAX) { return unsigned(std::min((count + each - 1) / each, most)); }

template <class Number> void multiply_as(cudaStream_t stream, const Product& product, Scalar<Number> alpha, Scalar<Number> beta) {
    constexpr int LARGE = std::is_arithmetic_v<Number> ? 8 : 4, SMALL = 2, ENOUGH_BLOCKS = 48;
    const auto tiles = [&](int each) { return blocks_for(product.rows, SIDE * each) * Index(blocks_for(product.columns, SIDE * each)) * product.count; };
    if (product.rows == 1 || product.columns == 1) {
        const int width = (product.columns == 1 ? product.a.column_step : product.b.row_step) == 1 ? 8 : 32;
        multiply_by_vector<<<blocks_for(product.rows * product.columns, width) * product.count, THREADS, 0, stream>>>(product, alpha, beta, width);
    } else if (tiles(LARGE) >= ENOUGH_BLOCKS && std::min(product.rows, product.columns) > SIDE * LARGE / 2) {
        multiply_matrices<Number, LARGE><<<tiles(LARGE), THREADS, 0, stream>>>(product, alpha, beta);
    } else {
        multiply_matrices<Number, SMALL><<<tiles(SMALL), THREADS, 0, stream>>>(product, alpha, beta);
    }
}

inline void multiply(cudaStream_t stream, cudaDataType type, const Product& product, Weight alpha, Weight beta) {
    expect(product.count >= 0);
    if (product.d.format == INT8) refuse("a result of 8-bit integers");
    if (!product.rows || !product.columns || !product.count) return;
    const auto launch = [&](auto zero) { multiply_as(stream, product, alpha.as(zero), beta.as(zero)); };
    if (type == CUDA_R_32I) launch(0);
    else with_number(type, launch);
}

// The type of a product's `alpha`. It is computed in that, or in floats for halves, which is at least as exact as is asked.
inline cudaDataType scale_type(cublasComputeType_t computed, cudaDataType result) {
    if (computed == CUBLAS_COMPUTE_16F || computed == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
    if (computed == CUBLAS_COMPUTE_32I || computed == CUBLAS_COMPUTE_32I_PEDANTIC) return CUDA_R_32I;
    if (computed == CUBLAS_COMPUTE_64F || computed == CUBLAS_COMPUTE_64F_PEDANTIC) return result == CUDA_C_64F ? result : CUDA_R_64F;
    return result == CUDA_C_32F ? result : CUDA_R_32F;
}

inline void combine_as(cudaStream_t stream, cudaDataType type, Combination how, Index rows, Index columns, Weight alpha, Matrix a, Weight beta, Matrix b, Matrix c) {
    if (rows <= 0 || columns <= 0) return;
    const dim3 block = columns == 1 ? dim3(THREADS) : dim3(32, THREADS / 32);
    const dim3 grid(blocks_for(rows, block.x, 1 << 16), blocks_for(columns, block.y, 1 << 15));
    with_number(type, [&](auto zero) { combine<<<grid, block, 0, stream>>>(how, rows, columns, alpha.as(zero), a, beta.as(zero), b, c); });
}

inline void reduce_as(cublasHandle_t handle, cudaDataType type, Reduction how, int count, Matrix x, Matrix y, void* result, Format format) {
    expect(result);
    with_number(type, [&](auto zero) {
        using Number = decltype(zero);
        const int blocks = blocks_for(std::max(count, 1), 8 * THREADS, MOST_PARTS);
        const auto parts = reinterpret_cast<Partial<Number>*>(handle->workspace + PART_BYTES);
        const bool to_host = handle->pointer_mode == CUBLAS_POINTER_MODE_HOST;
        reduce_parts<<<blocks, THREADS, 0, handle->stream>>>(how, count, x, y, parts);
        reduce_rest<Number><<<1, THREADS, 0, handle->stream>>>(how, blocks, parts, to_host ? handle->workspace : result, format);
        if (!to_host) return;
        const size_t bytes = how >= LARGEST ? sizeof(int) : format != AS_COMPUTED ? 2 : how == DOT ? sizeof zero : sizeof(typename Traits<Number>::Real);
        cudaMemcpyAsync(result, handle->workspace, bytes, cudaMemcpyDeviceToHost, handle->stream), cudaStreamSynchronize(handle->stream);
    });
}

}  // namespace transpile::blas
