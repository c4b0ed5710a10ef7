// The calls of cublas_v2.h that are named after a type: S and D for floats and doubles, C and Z for their complex numbers.
#pragma once

#define TRANSPILE_FORM static inline cublasStatus_t
#define TRANSPILE_TRIANGLE cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal

#define TRANSPILE_PRODUCTS(X, T, TYPE) \
    TRANSPILE_FORM cublas##X##gemmStridedBatched(TRANSPILE_GEMM, const T* alpha, const T* a, int lda, long long a_stride, const T* b, int ldb, \
                                                 long long b_stride, const T* beta, T* c, int ldc, long long c_stride, int count) { \
        return cublasGemmStridedBatchedEx(handle, a_op, b_op, m, n, k, alpha, a, TYPE, lda, a_stride, b, TYPE, ldb, b_stride, beta, c, TYPE, ldc, \
                                          c_stride, count, transpile_blas_compute_type(TYPE), CUBLAS_GEMM_DEFAULT); \
    } \
    TRANSPILE_FORM cublas##X##gemm(TRANSPILE_GEMM, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) { \
        return cublas##X##gemmStridedBatched(handle, a_op, b_op, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1); \
    } \
    TRANSPILE_FORM cublas##X##gemmBatched(TRANSPILE_GEMM, const T* alpha, const T* const* a, int lda, const T* const* b, int ldb, const T* beta, \
                                          T* const* c, int ldc, int count) { \
        return cublasGemmBatchedEx(handle, a_op, b_op, m, n, k, alpha, (const void* const*)a, TYPE, lda, (const void* const*)b, TYPE, ldb, beta, \
                                   (void* const*)c, TYPE, ldc, count, transpile_blas_compute_type(TYPE), CUBLAS_GEMM_DEFAULT); \
    }

// `x` is `X` in lower case, and `NORM` starts the names of the calls whose results are real.
#define TRANSPILE_ROUTINES(X, x, NORM, T, TYPE, Real, REAL) \
    TRANSPILE_PRODUCTS(X, T, TYPE) \
    TRANSPILE_FORM cublas##X##axpy(cublasHandle_t handle, int n, const T* alpha, const T* u, int incu, T* v, int incv) { \
        return cublasAxpyEx(handle, n, alpha, TYPE, u, TYPE, incu, v, TYPE, incv, TYPE); \
    } \
    TRANSPILE_FORM cublas##X##scal(cublasHandle_t handle, int n, const T* alpha, T* u, int incu) { \
        return cublasScalEx(handle, n, alpha, TYPE, u, TYPE, incu, TYPE); \
    } \
    TRANSPILE_FORM cublas##X##copy(cublasHandle_t handle, int n, const T* u, int incu, T* v, int incv) { \
        return cublasCopyEx(handle, n, u, TYPE, incu, v, TYPE, incv); \
    } \
    TRANSPILE_FORM cublas##X##swap(cublasHandle_t handle, int n, T* u, int incu, T* v, int incv) { \
        return cublasSwapEx(handle, n, u, TYPE, incu, v, TYPE, incv); \
    } \
    TRANSPILE_FORM cublas##NORM##nrm2(cublasHandle_t handle, int n, const T* u, int incu, Real* result) { \
        return cublasNrm2Ex(handle, n, u, TYPE, incu, result, REAL, REAL); \
    } \
    TRANSPILE_FORM cublas##NORM##asum(cublasHandle_t handle, int n, const T* u, int incu, Real* result) { \
        return cublasAsumEx(handle, n, u, TYPE, incu, result, REAL, REAL); \
    } \
    TRANSPILE_FORM cublasI##x##amax(cublasHandle_t handle, int n, const T* u, int incu, int* result) { \
        return cublasIamaxEx(handle, n, u, TYPE, incu, result); \
    } \
    TRANSPILE_FORM cublasI##x##amin(cublasHandle_t handle, int n, const T* u, int incu, int* result) { \
        return cublasIaminEx(handle, n, u, TYPE, incu, result); \
    } \
    TRANSPILE_FORM cublas##X##gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T* alpha, const T* a, int lda, const T* u, \
                                   int incu, const T* beta, T* v, int incv) { \
        return transpile_blas_gemv(TYPE, handle, op, m, n, alpha, a, lda, u, incu, beta, v, incv); \
    } \
    TRANSPILE_FORM cublas##X##syrk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k, const T* alpha, const T* a, \
                                   int lda, const T* beta, T* c, int ldc) { \
        return transpile_blas_syrk(TYPE, handle, fill, op, n, k, alpha, a, lda, beta, c, ldc); \
    } \
    TRANSPILE_FORM cublas##X##geam(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, const T* alpha, \
                                   const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc) { \
        return transpile_blas_geam(TYPE, handle, a_op, b_op, m, n, alpha, a, lda, beta, b, ldb, c, ldc); \
    } \
    TRANSPILE_FORM cublas##X##dgmm(cublasHandle_t handle, cublasSideMode_t side, int m, int n, const T* a, int lda, const T* u, int incu, T* c, int ldc) { \
        return transpile_blas_dgmm(TYPE, handle, side, m, n, a, lda, u, incu, c, ldc); \
    } \
    TRANSPILE_FORM cublas##X##trsv(cublasHandle_t handle, TRANSPILE_TRIANGLE, int n, const T* a, int lda, T* u, int incu) { \
        return transpile_blas_trsv(TYPE, handle, fill, op, diagonal, n, a, lda, u, incu); \
    } \
    TRANSPILE_FORM cublas##X##trsm(cublasHandle_t handle, cublasSideMode_t side, TRANSPILE_TRIANGLE, int m, int n, const T* alpha, const T* a, \
                                   int lda, T* b, int ldb) { \
        return transpile_blas_trsm(TYPE, handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, -1); \
    } \
    TRANSPILE_FORM cublas##X##trsmBatched(cublasHandle_t handle, cublasSideMode_t side, TRANSPILE_TRIANGLE, int m, int n, const T* alpha, \
                                          const T* const* a, int lda, T* const* b, int ldb, int count) { \
        return count < 0 ? CUBLAS_STATUS_INVALID_VALUE : transpile_blas_trsm(TYPE, handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, count); \
    } \
    TRANSPILE_FORM cublas##X##getrfBatched(cublasHandle_t handle, int n, T* const* a, int lda, int* pivots, int* statuses, int count) { \
        return transpile_blas_getrf(TYPE, handle, n, a, lda, pivots, statuses, count); \
    }

// For complex numbers, `u` ends the names of the plain products and `c` of those that conjugate.
#define TRANSPILE_VECTOR_PRODUCTS(X, ending, conjugates, T, TYPE) \
    TRANSPILE_FORM cublas##X##dot##ending(cublasHandle_t handle, int n, const T* u, int incu, const T* v, int incv, T* result) { \
        return (conjugates ? cublasDotcEx : cublasDotEx)(handle, n, u, TYPE, incu, v, TYPE, incv, result, TYPE, TYPE); \
    } \
    TRANSPILE_FORM cublas##X##ger##ending(cublasHandle_t handle, int m, int n, const T* alpha, const T* u, int incu, const T* v, int incv, T* a, int lda) { \
        return transpile_blas_ger(TYPE, conjugates, handle, m, n, alpha, u, incu, v, incv, a, lda); \
    }

TRANSPILE_ROUTINES(S, s, S, float, CUDA_R_32F, float, CUDA_R_32F)
TRANSPILE_ROUTINES(D, d, D, double, CUDA_R_64F, double, CUDA_R_64F)
TRANSPILE_ROUTINES(C, c, Sc, cuComplex, CUDA_C_32F, float, CUDA_R_32F)
TRANSPILE_ROUTINES(Z, z, Dz, cuDoubleComplex, CUDA_C_64F, double, CUDA_R_64F)
TRANSPILE_VECTOR_PRODUCTS(S, , 0, float, CUDA_R_32F)
TRANSPILE_VECTOR_PRODUCTS(D, , 0, double, CUDA_R_64F)
TRANSPILE_VECTOR_PRODUCTS(C, u, 0, cuComplex, CUDA_C_32F)
TRANSPILE_VECTOR_PRODUCTS(C, c, 1, cuComplex, CUDA_C_32F)
TRANSPILE_VECTOR_PRODUCTS(Z, u, 0, cuDoubleComplex, CUDA_C_64F)
TRANSPILE_VECTOR_PRODUCTS(Z, c, 1, cuDoubleComplex, CUDA_C_64F)
#ifdef __cplusplus
TRANSPILE_PRODUCTS(H, __half, CUDA_R_16F)
#endif
