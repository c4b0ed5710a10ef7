// The part of cuBLAS that programs can use, for C and C++. libraries/cublas.cu defines it. Any other call is a compile error.
//
// A call whose name has the letter of a type is a short form of one that takes a `cudaDataType`.
#pragma once
#define CUBLAS_API_H_
#define CUBLAS_V2_H_
#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 8
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 120800
#include <cuda_runtime.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C++" {
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
}
extern "C" {
#else
typedef struct __align__(8) { float x, y; } cuComplex;
typedef struct __align__(16) { double x, y; } cuDoubleComplex;
#endif

#define TRANSPILE_BLAS_STATUSES(ROW) \
    ROW(CUBLAS_STATUS_SUCCESS, 0, "success") \
    ROW(CUBLAS_STATUS_NOT_INITIALIZED, 1, "there is no handle") \
    ROW(CUBLAS_STATUS_ALLOC_FAILED, 3, "out of memory") \
    ROW(CUBLAS_STATUS_INVALID_VALUE, 7, "invalid argument") \
    ROW(CUBLAS_STATUS_ARCH_MISMATCH, 8, "the device lacks a feature") \
    ROW(CUBLAS_STATUS_MAPPING_ERROR, 11, "a copy failed") \
    ROW(CUBLAS_STATUS_EXECUTION_FAILED, 13, "a launch failed") \
    ROW(CUBLAS_STATUS_INTERNAL_ERROR, 14, "internal error") \
    ROW(CUBLAS_STATUS_NOT_SUPPORTED, 15, "not supported") \
    ROW(CUBLAS_STATUS_LICENSE_ERROR, 16, "no license")
#define TRANSPILE_ENUMERATOR(name, value, text) name = value,
typedef enum { TRANSPILE_BLAS_STATUSES(TRANSPILE_ENUMERATOR) } cublasStatus_t;
#undef TRANSPILE_ENUMERATOR

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
    CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_ALGO0, CUBLAS_GEMM_ALGO23 = 23, CUBLAS_GEMM_DFALT_TENSOR_OP = 99,
    CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99, CUBLAS_GEMM_ALGO0_TENSOR_OP, CUBLAS_GEMM_ALGO15_TENSOR_OP = 115
} cublasGemmAlgo_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_64F,
    CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF,
    CUBLAS_COMPUTE_32F_FAST_TF32
} cublasComputeType_t;

// Handles and copies
cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);
cublasStatus_t cublasSetMatrix(int rows, int columns, int element_bytes, const void* from, int ld_from, void* to, int ld_to);
cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_bytes, const void* from, int ld_from, void* to, int ld_to, cudaStream_t stream);
#define cublasGetMatrix cublasSetMatrix
#define cublasGetMatrixAsync cublasSetMatrixAsync
#define cublasSetVector(...) cublasSetMatrix(1, __VA_ARGS__)
#define cublasSetVectorAsync(...) cublasSetMatrixAsync(1, __VA_ARGS__)
#define cublasGetVector cublasSetVector
#define cublasGetVectorAsync cublasSetVectorAsync

// Vectors
cublasStatus_t cublasAxpyEx(cublasHandle_t handle, int n, const void* alpha, cudaDataType alpha_type, const void* x, cudaDataType x_type, int incx,
                            void* y, cudaDataType y_type, int incy, cudaDataType computed);
cublasStatus_t cublasScalEx(cublasHandle_t handle, int n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType x_type, int incx,
                            cudaDataType computed);
cublasStatus_t cublasCopyEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* y, cudaDataType y_type, int incy);
cublasStatus_t cublasSwapEx(cublasHandle_t handle, int n, void* x, cudaDataType x_type, int incx, void* y, cudaDataType y_type, int incy);
cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy,
                           void* result, cudaDataType result_type, cudaDataType computed);
cublasStatus_t cublasDotcEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy,
                            void* result, cudaDataType result_type, cudaDataType computed);
cublasStatus_t cublasNrm2Ex(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* result, cudaDataType result_type,
                            cudaDataType computed);
cublasStatus_t cublasAsumEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, void* result, cudaDataType result_type,
                            cudaDataType computed);
cublasStatus_t cublasIamaxEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, int* result);
cublasStatus_t cublasIaminEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, int* result);

// Products
#define TRANSPILE_GEMM cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k
cublasStatus_t cublasGemmStridedBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride,
                                          const void* b, cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c,
                                          cudaDataType c_type, int ldc, long long c_stride, int count, cublasComputeType_t computed, cublasGemmAlgo_t);
cublasStatus_t cublasGemmBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* const* a, cudaDataType a_type, int lda, const void* const* b,
                                   cudaDataType b_type, int ldb, const void* beta, void* const* c, cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t computed, cublasGemmAlgo_t);
cublasStatus_t cublasGemmEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc, cublasComputeType_t computed, cublasGemmAlgo_t);
cublasStatus_t cublasSgemmEx(TRANSPILE_GEMM, const float* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                             int ldb, const float* beta, void* c, cudaDataType c_type, int ldc);

// cuBLAS has these only in their short forms. A negative `count` means one matrix, and not an array of pointers.
cublasComputeType_t transpile_blas_compute_type(cudaDataType type);
cublasStatus_t transpile_blas_gemv(cudaDataType, cublasHandle_t, cublasOperation_t, int m, int n, const void* alpha, const void* a, int lda,
                                   const void* x, int incx, const void* beta, void* y, int incy);
cublasStatus_t transpile_blas_ger(cudaDataType, int conjugates, cublasHandle_t, int m, int n, const void* alpha, const void* x, int incx, const void* y,
                                  int incy, void* a, int lda);
cublasStatus_t transpile_blas_syrk(cudaDataType, cublasHandle_t, cublasFillMode_t, cublasOperation_t, int n, int k, const void* alpha, const void* a,
                                   int lda, const void* beta, void* c, int ldc);
cublasStatus_t transpile_blas_geam(cudaDataType, cublasHandle_t, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, const void* alpha,
                                   const void* a, int lda, const void* beta, const void* b, int ldb, void* c, int ldc);
cublasStatus_t transpile_blas_dgmm(cudaDataType, cublasHandle_t, cublasSideMode_t, int m, int n, const void* a, int lda, const void* x, int incx,
                                   void* c, int ldc);
cublasStatus_t transpile_blas_trsv(cudaDataType, cublasHandle_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int n, const void* a, int lda,
                                   void* x, int incx);
cublasStatus_t transpile_blas_trsm(cudaDataType, cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int m, int n,
                                   const void* alpha, const void* a, int lda, const void* b, int ldb, int count);
cublasStatus_t transpile_blas_getrf(cudaDataType, cublasHandle_t, int n, const void* a, int lda, int* pivots, int* statuses, int count);

#include <transpile/blas_short_forms.h>

#ifdef __cplusplus
}

// Before cuBLAS 11 the type of the computation was a `cudaDataType`.
extern "C++" {
inline cublasStatus_t cublasGemmEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                                   int ldb, const void* beta, void* c, cudaDataType c_type, int ldc, cudaDataType computed, cublasGemmAlgo_t how) {
    return cublasGemmEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, transpile_blas_compute_type(computed), how);
}

inline cublasStatus_t cublasGemmBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* const* a, cudaDataType a_type, int lda, const void* const* b,
                                          cudaDataType b_type, int ldb, const void* beta, void* const* c, cudaDataType c_type, int ldc, int count,
                                          cudaDataType computed, cublasGemmAlgo_t how) {
    return cublasGemmBatchedEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, count,
                               transpile_blas_compute_type(computed), how);
}

inline cublasStatus_t cublasGemmStridedBatchedEx(TRANSPILE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride,
                                                 const void* b, cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c,
                                                 cudaDataType c_type, int ldc, long long c_stride, int count, cudaDataType computed, cublasGemmAlgo_t how) {
    return cublasGemmStridedBatchedEx(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, c, c_type, ldc,
                                      c_stride, count, transpile_blas_compute_type(computed), how);
}
}
#endif
