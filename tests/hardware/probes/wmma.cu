// Every shape and type of `wmma`: what each lane holds of each fragment, and the product as it is stored.
#include <mma.h>

using namespace nvcuda;

template <class Type> __device__ float number(Type x) { return (float)x; }

// Small whole numbers, whose sums are exact in every type.
template <class Type> __device__ void fill(Type* to, const int* from, int count, int least) {
    for (int i = threadIdx.x; i < count; i += 32) to[i] = (Type)(float)((unsigned)from[i] % 7 + least * 1.0f);
    __syncthreads();
}

template <class Fragment> __device__ float* put(float* out, const Fragment& fragment) {
    for (int i = 0; i < fragment.num_elements; ++i) out[32 * i + threadIdx.x] = number(fragment.x[i]);
    return out + 32 * fragment.num_elements;
}

template <int M, int N, int K, class Type, class Stored, class Sum, class LayoutA, class LayoutB>
__device__ float* product(const int* in, float* out, char* memory, wmma::layout_t layout, int least = -3) {
    Stored *left = (Stored*)memory, *right = (Stored*)(memory + 8192);
    Sum* result = (Sum*)(memory + 16384);
    fill(left, in, 1024, least), fill(right, in + 1024, 1024, least), fill(result, in + 2048, 1024, -3);
    wmma::fragment<wmma::matrix_a, M, N, K, Type, LayoutA> a;
    wmma::fragment<wmma::matrix_b, M, N, K, Type, LayoutB> b;
    wmma::fragment<wmma::accumulator, M, N, K, Sum> c, d;
    wmma::load_matrix_sync(a, left, 32);
    wmma::load_matrix_sync(b, right, 32);
    wmma::load_matrix_sync(c, result, 32, layout);
    wmma::mma_sync(d, a, b, c);
    out = put(put(put(put(out, a), b), c), d);
    wmma::store_matrix_sync(result, d, 32, layout == wmma::mem_row_major ? wmma::mem_col_major : wmma::mem_row_major);
    __syncthreads();
    for (int i = threadIdx.x; i < 1024; i += 32) out[i] = number(result[i]);
    __syncthreads();
    return out + 1024;
}

template <class Type, class Sum> __device__ void shapes(const int* in, float* out, int least = -3) {
    __shared__ __align__(32) char memory[3 * 8192];
    out = product<16, 16, 16, Type, Type, Sum, wmma::col_major, wmma::row_major>(in, out, memory, wmma::mem_row_major, least);
    out = product<32, 8, 16, Type, Type, Sum, wmma::row_major, wmma::row_major>(in, out, memory, wmma::mem_col_major, least);
    out = product<8, 32, 16, Type, Type, Sum, wmma::col_major, wmma::col_major>(in, out, memory, wmma::mem_row_major, least);
}

extern "C" __global__ void halves(const int* in, float* out) { shapes<half, float>(in, out); }
extern "C" __global__ void half_sums(const int* in, float* out) { shapes<half, half>(in, out); }
extern "C" __global__ void bfloats(const int* in, float* out) { shapes<__nv_bfloat16, float>(in, out); }
extern "C" __global__ void signed_bytes(const int* in, float* out) { shapes<signed char, int>(in, out); }
extern "C" __global__ void unsigned_bytes(const int* in, float* out) { shapes<unsigned char, int>(in, out, 200); }

extern "C" __global__ void wide(const int* in, float* out) {
    __shared__ __align__(32) char memory[3 * 8192];
    out = product<16, 16, 8, wmma::precision::tf32, float, float, wmma::row_major, wmma::col_major>(in, out, memory, wmma::mem_row_major);
    out = product<16, 16, 8, wmma::precision::tf32, float, float, wmma::col_major, wmma::row_major>(in, out, memory, wmma::mem_col_major);
    out = product<8, 8, 4, double, double, double, wmma::row_major, wmma::col_major>(in, out, memory, wmma::mem_row_major);
    out = product<8, 8, 4, double, double, double, wmma::col_major, wmma::row_major>(in, out, memory, wmma::mem_col_major);
}

// launch: rtol 1e-5, atol 1e-5
extern "C" __global__ void rounding(const float* in, float* rounded, float* truncated) {
    wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 8, float> zero, sums;
    wmma::fill_fragment(zero, 0.0f);
    wmma::load_matrix_sync(a, in, 8);
    wmma::load_matrix_sync(b, in + 128, 16);
    wmma::mma_sync(sums, a, b, zero);
    wmma::store_matrix_sync(truncated, sums, 16, wmma::mem_row_major);
    for (int i = 0; i < a.num_elements; ++i) a.x[i] = wmma::__float_to_tf32(a.x[i]), b.x[i] = wmma::__float_to_tf32(b.x[i]);
    wmma::mma_sync(sums, a, b, zero);
    wmma::store_matrix_sync(rounded, sums, 16, wmma::mem_row_major);
}

extern "C" __global__ void saturation(const signed char* in, int* out) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, signed char, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, int> start, sums;
    wmma::fill_fragment(start, 2147480000);
    wmma::load_matrix_sync(a, in, 16);
    wmma::load_matrix_sync(b, in + 256, 16);
    wmma::mma_sync(sums, a, b, start, true);
    wmma::store_matrix_sync(out, sums, 16, wmma::mem_row_major);
    wmma::mma_sync(sums, a, b, start);
    wmma::store_matrix_sync(out + 256, sums, 16, wmma::mem_row_major);
}
