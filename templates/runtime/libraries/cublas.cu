// cuBLAS's calls, on kernels that are ported like a program's own.
#include <transpile/blas/elementwise.h>
#include <transpile/blas/products.h>
#include <transpile/blas/triangles.h>

#ifndef __CUDA_ARCH__
#include <transpile/blas/launching.h>
#include <transpile/blas/lt.h>

namespace {

template <class Value> cublasStatus_t get_setting(cublasHandle_t handle, Value cublasContext::*setting, Value* place) {
    return call(handle, [&] { expect(place), *place = handle->*setting; });
}

// A reduction of one vector takes a step of 0 or less to mean that it is empty.
cublasStatus_t reduce_vector(cublasHandle_t handle, Reduction how, int n, const void* x, cudaDataType type, int incx, void* result, cudaDataType result_type) {
    return call(handle, [&] {
        const Matrix vector = vector_of(x, format_of(type, type), n, incx);
        reduce_as(handle, type, how, incx > 0 ? n : 0, vector, vector, result, format_of(result_type, result_type));
    });
}

cublasStatus_t dot(cublasHandle_t handle, bool conjugates, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy,
                   void* result, cudaDataType result_type) {
    return call(handle, [&] {
        Matrix left = vector_of(x, format_of(x_type, x_type), n, incx);
        left.is_conjugate = conjugates;
        reduce_as(handle, x_type, DOT, n, left, vector_of(y, format_of(y_type, x_type), n, incy), result, format_of(result_type, x_type));
    });
}

cublasStatus_t move_vector(cublasHandle_t handle, Combination how, int n, const void* x, cudaDataType x_type, int incx, void* y, cudaDataType y_type, int incy) {
    return call(handle, [&] {
        const Matrix to = vector_of(y, format_of(y_type, x_type), n, incy);
        combine_as(handle->stream, x_type, how, n, 1, ONE, vector_of(x, format_of(x_type, x_type), n, incx), ZERO, to, to);
    });
}

// `arrange` makes a batch of the product.
template <class Arrange>
cublasStatus_t gemm(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb, const void* beta,
                    const void* c, cudaDataType c_type, int ldc, int count, cublasComputeType_t computed, Arrange arrange) {
    return call(handle, [&] {
        const cudaDataType type = scale_type(computed, c_type);
        Product product{m, n, k, matrix_of(a, format_of(a_type, type), a_op, m, k, lda), matrix_of(b, format_of(b_type, type), b_op, k, n, ldb),
                        matrix_of(c, format_of(c_type, type), CUBLAS_OP_N, m, n, ldc), {}, count};
        arrange(product);
        product.d = product.c;
        multiply(handle->stream, type, product, weight_of(handle, alpha, type), weight_of(handle, beta, type));
    });
}

void solve(cublasHandle_t handle, cudaDataType type, int size, int columns, int count, Weight alpha, Matrix a, Matrix b, bool is_lower, cublasDiagType_t diagonal) {
    if (!size || !columns || !count) return;
    with_number(type, [&](auto zero) {
        substitute<<<columns * count, size > 64 ? THREADS : 32, 0, handle->stream>>>(size, columns, alpha.as(zero), a, b, is_lower, diagonal == CUBLAS_DIAG_UNIT);
    });
}

bool is_lower_after(cublasOperation_t operation, cublasFillMode_t fill) { return (fill == CUBLAS_FILL_MODE_LOWER) == (operation == CUBLAS_OP_N); }

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    if (const cublasStatus_t status = create(handle)) return status;
    return cudaMalloc(&(*handle)->workspace, WORKSPACE_BYTES) ? CUBLAS_STATUS_ALLOC_FAILED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) { return call(handle, [&] { cudaFree(handle->workspace), delete handle; }); }
cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) { return guarded([&] { expect(version), *version = CUBLAS_VERSION; }); }
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) { return call(handle, [&] { handle->stream = stream; }); }
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) { return get_setting(handle, &cublasContext::stream, stream); }
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) { return call(handle, [&] { handle->pointer_mode = mode; }); }
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) { return get_setting(handle, &cublasContext::pointer_mode, mode); }

// These permit ways of computing that are not used here.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) { return call(handle, [&] { handle->math = mode; }); }
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) { return get_setting(handle, &cublasContext::math, mode); }
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t) { return call(handle, [] {}); }
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void*, size_t) { return call(handle, [] {}); }

const char* cublasGetStatusName(cublasStatus_t status) {
#define TRANSPILE_NAME(name, value, text) if (status == name) return #name;
    TRANSPILE_BLAS_STATUSES(TRANSPILE_NAME)
    return "unrecognized status";
}

const char* cublasGetStatusString(cublasStatus_t status) {
#define TRANSPILE_TEXT(name, value, text) if (status == name) return text;
    TRANSPILE_BLAS_STATUSES(TRANSPILE_TEXT)
    return "unrecognized status";
}

cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_bytes, const void* from, int ld_from, void* to, int ld_to, cudaStream_t stream) {
    return guarded([&] {
        const size_t size = element_bytes;
        expect(rows >= 0 && columns >= 0 && element_bytes > 0 && ld_from > 0 && ld_to > 0);
        expect(!cudaMemcpy2DAsync(to, ld_to * size, from, ld_from * size, rows * size, columns, cudaMemcpyDefault, stream), CUBLAS_STATUS_MAPPING_ERROR);
    });
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int element_bytes, const void* from, int ld_from, void* to, int ld_to) {
    if (const cublasStatus_t status = cublasSetMatrixAsync(rows, columns, element_bytes, from, ld_from, to, ld_to, 0)) return status;
    return cudaStreamSynchronize(0) ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasAxpyEx(cublasHandle_t handle, int n, const void* alpha, cudaDataType alpha_type, const void* x, cudaDataType x_type, int incx, void* y,
                            cudaDataType y_type, int incy, cudaDataType computed) {
    return call(handle, [&] {
        const Matrix from = vector_of(x, format_of(x_type, computed), n, incx), to = vector_of(y, format_of(y_type, computed), n, incy);
        combine_as(handle->stream, computed, WEIGHTED_SUM, n, 1, weight_of(handle, alpha, alpha_type), from, ONE, to, to);
    });
}

cublasStatus_t cublasScalEx(cublasHandle_t handle, int n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType x_type, int incx, cudaDataType computed) {
    return call(handle, [&] {
        const Matrix vector = vector_of(x, format_of(x_type, computed), n, incx);
        combine_as(handle->stream, computed, SCALING, incx > 0 ? n : 0, 1, weight_of(handle, alpha, alpha_type), vector, ZERO, vector, vector);
    });
}

cublasStatus_t cublasCopyEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* y, cudaDataType y_type, int incy) {
    return move_vector(handle, WEIGHTED_SUM, n, x, x_type, incx, y, y_type, incy);
}

cublasStatus_t cublasSwapEx(cublasHandle_t handle, int n, void* x, cudaDataType x_type, int incx, void* y, cudaDataType y_type, int incy) {
    return move_vector(handle, EXCHANGE, n, x, x_type, incx, y, y_type, incy);
}

cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy, void* result,
                           cudaDataType result_type, cudaDataType) {
    return dot(handle, false, n, x, x_type, incx, y, y_type, incy, result, result_type);
}

cublasStatus_t cublasDotcEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy, void* result,
                            cudaDataType result_type, cudaDataType) {
    return dot(handle, true, n, x, x_type, incx, y, y_type, incy, result, result_type);
}

cublasStatus_t cublasNrm2Ex(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* result, cudaDataType result_type, cudaDataType) {
    return reduce_vector(handle, NORM, n, x, x_type, incx, result, result_type);
}

cublasStatus_t cublasAsumEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* result, cudaDataType result_type, cudaDataType) {
    return reduce_vector(handle, MAGNITUDES, n, x, x_type, incx, result, result_type);
}

cublasStatus_t cublasIamaxEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, int* result) {
    return reduce_vector(handle, LARGEST, n, x, x_type, incx, result, CUDA_R_32I);
}

cublasStatus_t cublasIaminEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, int* result) {
    return reduce_vector(handle, SMALLEST, n, x, x_type, incx, result, CUDA_R_32I);
}

cublasComputeType_t transpile_blas_compute_type(cudaDataType type) {
    if (type == CUDA_R_64F || type == CUDA_C_64F) return CUBLAS_COMPUTE_64F;
    return type == CUDA_R_16F ? CUBLAS_COMPUTE_16F : type == CUDA_R_32I ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
}

cublasStatus_t cublasGemmStridedBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride, const void* b,
                                          cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t computed, cublasGemmAlgo_t) {
    return gemm(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, count, computed,
                [&](Product& product) { product.a.batch_step = a_stride, product.b.batch_step = b_stride, product.c.batch_step = c_stride; });
}

cublasStatus_t cublasGemmBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* const* a, cudaDataType a_type, int lda, const void* const* b, cudaDataType b_type,
                                   int ldb, const void* beta, void* const* c, cudaDataType c_type, int ldc, int count, cublasComputeType_t computed, cublasGemmAlgo_t) {
    return gemm(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, count, computed,
                [](Product& product) { product.a = gathered(product.a), product.b = gathered(product.b), product.c = gathered(product.c); });
}

cublasStatus_t cublasGemmEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb,
                            const void* beta, void* c, cudaDataType c_type, int ldc, cublasComputeType_t computed, cublasGemmAlgo_t how) {
    return cublasGemmStridedBatchedEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, computed, how);
}

cublasStatus_t cublasSgemmEx(TRANSPILE_GEMM, const float* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb,
                             const float* beta, void* c, cudaDataType c_type, int ldc) {
    return cublasGemmEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t transpile_blas_gemv(cudaDataType type, cublasHandle_t handle, cublasOperation_t operation, int m, int n, const void* alpha, const void* a, int lda,
                                   const void* x, int incx, const void* beta, void* y, int incy) {
    return call(handle, [&] {
        expect(incx && incy);
        if (operation != CUBLAS_OP_N) std::swap(m, n);
        const Matrix result = vector_of(y, AS_COMPUTED, m, incy);
        const Product product{n ? m : 0, 1, n, matrix_of(a, AS_COMPUTED, operation, m, n, lda), vector_of(x, AS_COMPUTED, n, incx), result, result};
        multiply(handle->stream, type, product, weight_of(handle, alpha, type), weight_of(handle, beta, type));
    });
}

cublasStatus_t transpile_blas_ger(cudaDataType type, int conjugates, cublasHandle_t handle, int m, int n, const void* alpha, const void* x, int incx, const void* y,
                                  int incy, void* a, int lda) {
    return call(handle, [&] {
        expect(incx && incy);
        const Matrix result = matrix_of(a, AS_COMPUTED, CUBLAS_OP_N, m, n, lda);
        Product product{m, n, 1, vector_of(x, AS_COMPUTED, m, incx), vector_of(y, AS_COMPUTED, n, incy).transposed(), result, result};
        product.b.is_conjugate = conjugates;
        multiply(handle->stream, type, product, weight_of(handle, alpha, type), ONE);
    });
}

cublasStatus_t transpile_blas_syrk(cudaDataType type, cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, int n, int k, const void* alpha,
                                   const void* a, int lda, const void* beta, void* c, int ldc) {
    return call(handle, [&] {
        const Matrix factor = matrix_of(a, AS_COMPUTED, operation, n, k, lda), result = matrix_of(c, AS_COMPUTED, CUBLAS_OP_N, n, n, ldc);
        const Product product{n, n, k, factor, factor.transposed(), result, result, 1, fill == CUBLAS_FILL_MODE_LOWER ? LOWER : UPPER};
        multiply(handle->stream, type, product, weight_of(handle, alpha, type), weight_of(handle, beta, type));
    });
}

cublasStatus_t transpile_blas_geam(cudaDataType type, cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, const void* alpha,
                                   const void* a, int lda, const void* beta, const void* b, int ldb, void* c, int ldc) {
    return call(handle, [&] {
        combine_as(handle->stream, type, WEIGHTED_SUM, m, n, weight_of(handle, alpha, type), matrix_of(a, AS_COMPUTED, a_op, m, n, lda),
                   weight_of(handle, beta, type), matrix_of(b, AS_COMPUTED, b_op, m, n, ldb), matrix_of(c, AS_COMPUTED, CUBLAS_OP_N, m, n, ldc));
    });
}

cublasStatus_t transpile_blas_dgmm(cudaDataType type, cublasHandle_t handle, cublasSideMode_t side, int m, int n, const void* a, int lda, const void* x, int incx,
                                   void* c, int ldc) {
    return call(handle, [&] {
        const Matrix diagonal = side == CUBLAS_SIDE_LEFT ? vector_of(x, AS_COMPUTED, m, incx) : vector_of(x, AS_COMPUTED, n, incx).transposed();
        combine_as(handle->stream, type, ELEMENTWISE_PRODUCT, m, n, ONE, matrix_of(a, AS_COMPUTED, CUBLAS_OP_N, m, n, lda), ONE, diagonal,
                   matrix_of(c, AS_COMPUTED, CUBLAS_OP_N, m, n, ldc));
    });
}

cublasStatus_t transpile_blas_trsv(cudaDataType type, cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal, int n,
                                   const void* a, int lda, void* x, int incx) {
    return call(handle, [&] {
        expect(incx);
        solve(handle, type, n, 1, 1, ONE, matrix_of(a, AS_COMPUTED, operation, n, n, lda), vector_of(x, AS_COMPUTED, n, incx), is_lower_after(operation, fill), diagonal);
    });
}

// With the triangle on the right, the transposed system is solved.
cublasStatus_t transpile_blas_trsm(cudaDataType type, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
                                   cublasDiagType_t diagonal, int m, int n, const void* alpha, const void* a, int lda, const void* b, int ldb, int count) {
    return call(handle, [&] {
        const bool on_left = side == CUBLAS_SIDE_LEFT;
        const int size = on_left ? m : n;
        Matrix triangle = matrix_of(a, AS_COMPUTED, operation, size, size, lda), sides = matrix_of(b, AS_COMPUTED, CUBLAS_OP_N, m, n, ldb);
        if (!on_left) triangle = triangle.transposed(), sides = sides.transposed();
        if (count >= 0) triangle = gathered(triangle), sides = gathered(sides);
        solve(handle, type, size, on_left ? n : m, std::abs(count), weight_of(handle, alpha, type), triangle, sides, is_lower_after(operation, fill) == on_left, diagonal);
    });
}

cublasStatus_t transpile_blas_getrf(cudaDataType type, cublasHandle_t handle, int n, const void* a, int lda, int* pivots, int* statuses, int count) {
    return call(handle, [&] {
        expect(count >= 0);
        const Matrix matrices = gathered(matrix_of(a, AS_COMPUTED, CUBLAS_OP_N, n, n, lda));
        if (!count) return;
        with_number(type, [&](auto zero) { factorize<decltype(zero)><<<count, n > 64 ? THREADS : 64, 0, handle->stream>>>(n, matrices, pivots, statuses); });
    });
}
#endif
