// The tensor cores' products of 4-bit integers and of single bits.
#include <mma.h>

#include "../../library/probes/probe.h"

using namespace nvcuda::wmma;

extern "C" __global__ void bits(const unsigned* in, int* out) {
    Rows<int> rows(out);
    const unsigned* x = in + 6 * threadIdx.x;
    int d[4] = {1, 2, 3, 4};
    asm("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc {%0, %1}, {%2}, {%3}, {%0, %1};" : "+r"(d[0]), "+r"(d[1]) : "r"(x[0]), "r"(x[1]));
    rows.put_all(d);
    asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.xor.popc {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(x[4]), "r"(x[5]));
    rows.put_all(d);
}

template <class Type, int Depth, class Multiply> __device__ void product(const unsigned* in, int* out, Rows<int>& rows, Multiply multiply) {
    fragment<matrix_a, 8, 8, Depth, Type, row_major> a;
    fragment<matrix_b, 8, 8, Depth, Type, col_major> b;
    fragment<accumulator, 8, 8, Depth, int> sums;
    fill_fragment(sums, 5);
    load_matrix_sync(a, in, 2 * Depth);
    load_matrix_sync(b, in + 256, Depth);
    multiply(sums, a, b);
    store_matrix_sync(out, sums, 8, mem_row_major);
    rows.put(a.x[0], b.x[0], sums.x[0], sums.x[1], a.num_elements, a.num_storage_elements, sums.num_elements);
    fill_fragment(a, 1);
    rows.put(a.x[0]);
}

extern "C" __global__ void fragments(const unsigned* in, int* out, int* stored) {
    Rows<int> rows(out);
    product<experimental::precision::s4, 32>(in, stored, rows, [](auto& d, auto& a, auto& b) { mma_sync(d, a, b, d); });
    product<experimental::precision::u4, 32>(in, stored + 64, rows, [](auto& d, auto& a, auto& b) { mma_sync(d, a, b, d, true); });
    product<experimental::precision::b1, 128>(in, stored + 128, rows, [](auto& d, auto& a, auto& b) { bmma_sync(d, a, b, d); });
    product<experimental::precision::b1, 128>(in, stored + 192, rows, [](auto& d, auto& a, auto& b) {
        bmma_sync(d, a, b, d, experimental::bmmaBitOpAND, experimental::bmmaAccumulateOpPOPC);
    });
}

// Half of the left factor is zeros, which are left out. The halves are small whole numbers, so the sums are exact.
extern "C" __global__ void sparse(const unsigned* in, float* out) {
    Rows<float> rows(out);
    unsigned x[8], places = 0;
    for (int i = 0; i < 8; ++i) {
        const unsigned bits = in[8 * threadIdx.x + i];
        x[i] = __half_as_ushort((float)(bits % 9) - 4) | __half_as_ushort((float)(bits / 9 % 9) - 4) << 16;
        places |= (0xed9c84u >> 4 * (bits / 81 % 6) & 15) << 4 * i;
    }
    float d[4] = {1, 2, 3, 4};
    asm("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6, %7}, {%0, %1, %2, %3}, %8, 2;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(x[0]), "r"(x[1]), "r"(x[4]), "r"(x[5]), "r"(places));
    rows.put_all(d);
    asm("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 1;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(x[4]), "r"(x[5]), "r"(x[6]), "r"(x[7]), "r"(places));
    rows.put_all(d);
}
