// cuBLAS on small integers, which every order of summing adds exactly. Each line has a weighted sum of a result.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <cstdio>
#include <vector>

unsigned seed;

template <class T> struct Array {
    std::vector<T> host;
    T *device;

    explicit Array(int count, int diagonal = 0) : host(count) {
        for (T &x : host) x = T(float(int((seed = seed * 1664525 + 1013904223) >> 24) % 5 - 2));
        for (int i = 0; diagonal && i < count; i += diagonal + 1) host[i] = T(16.0f);
        cudaMalloc(&device, count * sizeof(T));
        cublasSetVector(count, sizeof(T), host.data(), 1, device, 1);
    }
    operator T *() { return device; }
    template <class Other> Other *as() { return (Other *)device; }

    void show(const char *name, cublasStatus_t status) {
        cublasGetVector(host.size(), sizeof(T), device, 1, host.data(), 1);
        double sum = 0;
        for (size_t i = 0; i < host.size(); ++i) sum += double(host[i]) * (i % 37 + 1);
        printf("%s %d %.3f\n", name, status, sum);
    }
};

template <class T> T **pointers(T *start, int step) {
    T *host[] = {start + step, start}, **device;
    cudaMalloc(&device, sizeof host), cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
    return device;
}

const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const float two = 2, three = 3, zero = 0;

void vectors(cublasHandle_t h) {
    Array<float> x(9000), y(9000), result(1);
    y.show("axpy", cublasSaxpy(h, 3000, &two, x, 3, y, -2));
    x.show("scal", cublasSscal(h, 4000, &three, x, 2));
    y.show("swap", cublasSswap(h, 100, x, 1, y, 5));
    x.show("copy", cublasScopy(h, 50, y, -1, x, 2));
    float dot, norm, sum, large[] = {3e30f, 4e30f};
    int most, least;
    cublasSdot(h, 9000, x, 1, y, 1, &dot), cublasSnrm2(h, 9000, x, 1, &norm), cublasSasum(h, 4500, y, 2, &sum);
    cublasIsamax(h, 9000, y, 1, &most), cublasIsamin(h, 9000, y, 1, &least);
    printf("%g %g %g %d %d\n", dot, norm, sum, most, least);
    cublasSetVector(2, 4, large, 1, y, 1), cublasSnrm2(h, 2, y, 1, &norm);
    printf("%g\n", norm);
    cuComplex product;
    cublasCdotc(h, 500, x.as<cuComplex>(), 1, x.as<cuComplex>() + 500, 2, &product);
    printf("%g %g\n", product.x, product.y);
    cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
    result.show("dot", cublasSdot(h, 70, x, 1, x, 1, result));
    x.show("scal by it", cublasSscal(h, 10, result, x, 1));
    cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
}

void products(cublasHandle_t h) {
    Array<float> a(24 * 4000), b(24 * 4000), c(48 * 130 * 66);
    for (cublasOperation_t a_op : {N, T})
        for (cublasOperation_t b_op : {N, T}) c.show("gemm", cublasSgemm(h, a_op, b_op, 37, 45, 29, &two, a, 50, b, 60, &three, c, 40));
    c.show("large tiles", cublasSgemmStridedBatched(h, N, T, 130, 66, 9, &two, a, 130, 1200, b, 66, 600, &zero, c, 130, 130 * 66, 24));
    c.show("batched", cublasSgemmBatched(h, T, N, 5, 6, 7, &two, pointers<float>(a, 64), 7, pointers<float>(b, 64), 7, &two, pointers<float>(c, 64), 5, 2));
    c.show("one row", cublasSgemm(h, N, N, 1, 45, 70, &two, a, 2, b, 70, &zero, c, 3));
    for (cublasOperation_t op : {N, T}) c.show("gemv", cublasSgemv(h, op, 41, 67, &two, a, 50, b, 2, &three, c, -1));
    c.show("ger", cublasSger(h, 9, 11, &two, a, 1, b, 3, c, 10));
    c.show("syrk", cublasSsyrk(h, CUBLAS_FILL_MODE_UPPER, T, 33, 12, &two, a, 12, &zero, c, 33));
    c.show("geam", cublasSgeam(h, T, N, 35, 19, &two, a, 20, &three, b, 35, c, 36));
    c.show("dgmm", cublasSdgmm(h, CUBLAS_SIDE_RIGHT, 8, 9, a, 8, b, 2, c, 8));
    const cuComplex weight = {1, 2};
    c.show("complex", cublasCgemm(h, CUBLAS_OP_C, N, 9, 8, 7, &weight, a.as<cuComplex>(), 7, b.as<cuComplex>(), 7, &weight, c.as<cuComplex>(), 9));

    Array<double> wide(1600), wide_result(1600);
    const double half = 0.5;
    wide_result.show("doubles", cublasDgemm(h, N, T, 40, 40, 40, &half, wide, 40, wide, 40, &half, wide_result, 40));
    Array<__half> narrow(1024), narrow_result(1024);
    const __half one = 1.0f;
    narrow_result.show("halves", cublasHgemm(h, N, N, 32, 32, 32, &one, narrow, 32, narrow, 32, &one, narrow_result, 32));
    Array<signed char> bytes(1024);
    Array<int> words(1024);
    const int factor = 1;
    words.show("bytes", cublasGemmEx(h, T, N, 32, 32, 32, &factor, bytes.device, CUDA_R_8I, 32, bytes.device, CUDA_R_8I, 32, &factor, words.device,
                                     CUDA_R_32I, 32, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
}

void triangles(cublasHandle_t h) {
    Array<float> a(72, 6), b(72), square(72);
    Array<int> pivots(12), statuses(2);
    b.show("trsm", cublasStrsm(h, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, N, CUBLAS_DIAG_UNIT, 6, 4, &two, a, 6, b, 6));
    b.show("trsm", cublasStrsm(h, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, T, CUBLAS_DIAG_NON_UNIT, 4, 6, &two, a, 6, b, 4));
    b.show("trsv", cublasStrsv(h, CUBLAS_FILL_MODE_UPPER, N, CUBLAS_DIAG_NON_UNIT, 6, a, 6, b, 2));
    a.show("getrf", cublasSgetrfBatched(h, 6, pointers<float>(a, 36), 6, pivots, statuses, 2));
    pivots.show("pivots", CUBLAS_STATUS_SUCCESS), statuses.show("statuses", CUBLAS_STATUS_SUCCESS);
}

void epilogues() {
    cublasLtHandle_t h;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t layout;
    Array<float> a(256), b(256), bias(16), saved(256), d(256);
    Array<char> workspace(1 << 16);
    const int64_t leading = 16;
    const float eighth = 0.125f;
    cublasLtCreate(&h), cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 16, 16, 16);
    for (cublasLtEpilogue_t kind : {CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU_AUX_BIAS, CUBLASLT_EPILOGUE_DGELU, CUBLASLT_EPILOGUE_BGRADB}) {
        cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
        if (kind != CUBLASLT_EPILOGUE_DGELU) cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.device, sizeof(void *));
        if (kind & 128) {
            cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, &saved.device, sizeof(void *));
            cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, &leading, sizeof leading);
        }
        if (kind == CUBLASLT_EPILOGUE_BGRADB) cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSB, &T, sizeof T);
        cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &kind, sizeof kind);
        d.show("epilogue", cublasLtMatmul(h, product, &eighth, a.device, layout, b.device, layout, &zero, d.device, layout, d.device, layout, nullptr,
                                          workspace.device, 1 << 16, 0));
    }
    saved.show("saved", CUBLAS_STATUS_SUCCESS), bias.show("gradient", CUBLAS_STATUS_SUCCESS);
}

int main() {
    cublasHandle_t h;
    cublasCreate(&h);
    vectors(h), products(h), triangles(h), epilogues();
    return cublasDestroy(h);
}
