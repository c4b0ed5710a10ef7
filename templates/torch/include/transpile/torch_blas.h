// PyTorch's wrapper of cuBLAS's product of column-major matrices.
#pragma once
#include <ATen/OpMathType.h>
#include <transpile/torch_cuda.h>

namespace at::cuda::blas {

template <class T> constexpr cudaDataType element_type() {
    static_assert(std::is_floating_point_v<opmath_type<T>>, "transpile has no `gemm` for this type");
    return std::is_same_v<T, Half> ? CUDA_R_16F : std::is_same_v<T, BFloat16> ? CUDA_R_16BF : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
}

template <class T>
void gemm(char a_op, char b_op, int64_t m, int64_t n, int64_t k, opmath_type<T> alpha, const T* a, int64_t lda, const T* b, int64_t ldb,
          opmath_type<T> beta, T* c, int64_t ldc) {
    const auto operation = [](char letter) { return letter == 'n' || letter == 'N' ? CUBLAS_OP_N : CUBLAS_OP_T; };
    constexpr cudaDataType type = element_type<T>();
    TORCH_CUDABLAS_CHECK(cublasGemmEx(getCurrentCUDABlasHandle(), operation(a_op), operation(b_op), m, n, k, &alpha, a, type, lda, b, type, ldb,
                                      &beta, c, type, ldc, element_type<opmath_type<T>>(), CUBLAS_GEMM_DEFAULT));
}

}  // namespace at::cuda::blas
