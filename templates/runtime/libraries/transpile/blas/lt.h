// cuBLASLt: descriptors that add up to one product.
#pragma once
#include <cublasLt.h>
#include <transpile/blas/launching.h>

#include <cstring>
#include <map>

namespace transpile::blas {

// Each attribute is a number or a pointer, and is 0 until it is set.
struct Attributes : std::map<int, int64_t> {
    using map::map;

    template <class Value = Index> Value get(int attribute) const { return count(attribute) ? (Value)at(attribute) : Value(); }

    void set(int attribute, const void* value, size_t bytes) {
        expect(value && bytes && bytes <= sizeof(int64_t));
        memcpy(&((*this)[attribute] = 0), value, bytes);
    }
};

}  // namespace transpile::blas

struct cublasLtContext {};
struct cublasLtMatmulPreferenceOpaque {};
struct cublasLtMatmulDescOpaque : transpile::blas::Attributes {};
struct cublasLtMatrixLayoutOpaque : transpile::blas::Attributes {};

namespace transpile::blas {

struct Operand {
    Matrix matrix;
    Index rows, columns;
};

inline Operand operand_of(const void* data, cublasLtMatrixLayout_t layout, cudaDataType computed, cublasOperation_t operation = CUBLAS_OP_N) {
    expect(layout);
    const Index order = layout->get(CUBLASLT_MATRIX_LAYOUT_ORDER), leading = layout->get(CUBLASLT_MATRIX_LAYOUT_LD);
    if (order > CUBLASLT_ORDER_ROW) refuse("the cublasLtOrder_t " + std::to_string(order));
    Index rows = layout->get(CUBLASLT_MATRIX_LAYOUT_ROWS), columns = layout->get(CUBLASLT_MATRIX_LAYOUT_COLS);
    if (operation != CUBLAS_OP_N) std::swap(rows, columns);
    const bool is_turned = (operation != CUBLAS_OP_N) != (order == CUBLASLT_ORDER_ROW);
    const Format format = format_of(layout->get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE), computed);
    Matrix matrix = matrix_of(data, format, is_turned ? CUBLAS_OP_T : CUBLAS_OP_N, rows, columns, leading);
    matrix.is_conjugate = operation == CUBLAS_OP_C, matrix.batch_step = layout->get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    return {matrix, rows, columns};
}

// A bias has the result's format, or beside fp8 that of `c`, unless it is given another.
inline Matrix bias_of(const Attributes& settings, const Product& product, cudaDataType computed) {
    Format format = product.a.format != E4M3 && product.a.format != E5M2 ? product.d.format : product.c.format == HALF ? HALF : BFLOAT16;
    if (settings.count(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE)) format = format_of(settings.get<cudaDataType>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE), computed);
    expect(settings.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER));
    return {settings.get<void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER), format, 1, 0, 0, settings.get(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE)};
}

inline Epilogue epilogue_of(const Attributes& settings, const Product& product, cudaDataType computed) {
    constexpr Index SAVES = CUBLASLT_EPILOGUE_GELU_AUX - CUBLASLT_EPILOGUE_GELU;
    const Index kind = settings.get(CUBLASLT_MATMUL_DESC_EPILOGUE);
    Epilogue epilogue;
    epilogue.activation = kind == CUBLASLT_EPILOGUE_DGELU ? GELU_GRADIENT : kind & CUBLASLT_EPILOGUE_GELU ? GELU : kind & CUBLASLT_EPILOGUE_RELU ? RELU : NO_ACTIVATION;
    if (kind & CUBLASLT_EPILOGUE_BIAS) epilogue.bias = bias_of(settings, product, computed);
    if (kind & SAVES) {
        expect(settings.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER));
        epilogue.saved = {settings.get<void*>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER), product.c.format, 1, settings.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD),
                          0, settings.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE)};
    }
    const auto scale = [&](int attribute) { return settings.get<float*>(attribute); };
    epilogue.a_scale = scale(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER), epilogue.b_scale = scale(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER);
    epilogue.c_scale = scale(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER), epilogue.d_scale = scale(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER);
    epilogue.largest = scale(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER);
    if (kind > CUBLASLT_EPILOGUE_DEFAULT && widened(computed) != CUDA_R_32F) refuse("an epilogue in another type than float");
    return epilogue;
}

// The gradient of a bias is the sum of each of an operand's rows, which is its product with a vector of ones.
inline void sum_rows(cudaStream_t stream, const Product& product, Index rows, Matrix matrix, Matrix sums) {
    static float* const one = [] {
        float *made = nullptr, value = 1;
        cudaMalloc(&made, sizeof value), cudaMemcpy(made, &value, sizeof value, cudaMemcpyHostToDevice);
        return made;
    }();
    multiply(stream, CUDA_R_32F, {rows, 1, product.depth, matrix, {one, AS_COMPUTED, 0, 0}, sums, sums, product.count}, ONE, ZERO);
}

template <class Object> cublasStatus_t create(Object** place, Object made = {}) {
    return guarded([&] { expect(place), *place = new Object(made); });
}

template <class Object> cublasStatus_t destroy(Object* object) { return delete object, CUBLAS_STATUS_SUCCESS; }

}  // namespace transpile::blas

using namespace transpile::blas;

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows, uint64_t columns, int64_t leading) {
    return create(layout, {Attributes{{CUBLASLT_MATRIX_LAYOUT_TYPE, type}, {CUBLASLT_MATRIX_LAYOUT_ROWS, rows}, {CUBLASLT_MATRIX_LAYOUT_COLS, columns},
                                      {CUBLASLT_MATRIX_LAYOUT_LD, leading}, {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1}}});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t computed, cudaDataType scale_type) {
    return create(product, {Attributes{{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, computed}, {CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale_type}}});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, const void* value, size_t bytes) {
    return guarded([&] { expect(layout), layout->set(attribute, value, bytes); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t attribute, const void* value, size_t bytes) {
    return guarded([&] { expect(product), product->set(attribute, value, bytes); });
}

// There is one algorithm, and it needs no workspace.

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t, const void* value, size_t) {
    return guarded([&] { expect(preference && value); });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int wanted, cublasLtMatmulHeuristicResult_t* results, int* found) {
    return call(handle, [&] { expect(wanted > 0 && results && found), *results = {{}, 0, CUBLAS_STATUS_SUCCESS, 1}, *found = 1; });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t settings, const void* alpha, const void* a_data, cublasLtMatrixLayout_t a_layout,
                              const void* b_data, cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data, cublasLtMatrixLayout_t c_layout,
                              void* d_data, cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t stream) {
    return call(handle, [&] {
        expect(settings && alpha && beta);
        const auto type = settings->get<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE);
        const Operand a = operand_of(a_data, a_layout, type, settings->get<cublasOperation_t>(CUBLASLT_MATMUL_DESC_TRANSA));
        const Operand b = operand_of(b_data, b_layout, type, settings->get<cublasOperation_t>(CUBLASLT_MATMUL_DESC_TRANSB));
        const Operand c = operand_of(c_data, c_layout, type), d = operand_of(d_data, d_layout, type);
        expect(a.rows == d.rows && b.columns == d.columns && a.columns == b.rows && c.rows == d.rows && c.columns == d.columns);
        Product product{d.rows, d.columns, a.columns, a.matrix, b.matrix, c.matrix, d.matrix, d_layout->get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)};
        product.epilogue = epilogue_of(*settings, product, type);
        if (product.epilogue.largest) cudaMemsetAsync(product.epilogue.largest, 0, sizeof(float), stream);
        const Index mode = settings->get(CUBLASLT_MATMUL_DESC_POINTER_MODE), kind = settings->get(CUBLASLT_MATMUL_DESC_EPILOGUE);
        if (mode > CUBLASLT_POINTER_MODE_DEVICE) refuse("a vector for `alpha`");
        multiply(stream, type, product, {alpha, type, mode != 0}, {beta, type, mode != 0});
        if (kind == CUBLASLT_EPILOGUE_BGRADA) sum_rows(stream, product, a.rows, a.matrix, bias_of(*settings, product, type));
        if (kind == CUBLASLT_EPILOGUE_BGRADB) sum_rows(stream, product, b.columns, b.matrix.transposed(), bias_of(*settings, product, type));
    });
}
