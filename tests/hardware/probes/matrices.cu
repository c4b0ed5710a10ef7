// The tensor cores' own instructions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../../library/probes/probe.h"

// Small whole numbers, whose sums are exact in every type.
__device__ float small(const unsigned* in, int row) { return (float)(in[32 * row + threadIdx.x] % 9) - 4; }
__device__ void start(float (&sums)[4], const unsigned* in) { for (int i = 0; i < 4; ++i) sums[i] = small(in, 20 + i); }
__device__ void start(unsigned (&sums)[4], const unsigned* in) {
    for (int i = 0; i < 4; ++i) sums[i] = i % 2 ? in[32 * (20 + i) + threadIdx.x] : 2147470000;
}

extern "C" __global__ void products(const unsigned* in, float* float_sums, unsigned* word_sums) {
    Rows<float> floats(float_sums);
    Rows<unsigned> words(word_sums);
    unsigned h[6], g[6], t[6], w[6], n[4] = {};
    float x[4];
    for (int i = 0; i < 6; ++i) {
        const float low = small(in, 2 * i), high = small(in, 2 * i + 1);
        h[i] = __half_as_ushort(__float2half(low)) | (unsigned)__half_as_ushort(__float2half(high)) << 16;
        g[i] = __float_as_uint(low) >> 16 | __float_as_uint(high);
        t[i] = __float_as_uint(low);
        w[i] = in[32 * i + threadIdx.x];
    }
    n[0] = h[0], n[1] = h[5];
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
                 : "+r"(n[0]), "+r"(n[1])
                 : "r"(h[0]), "r"(h[1]), "r"(h[4]));
    words.put_all(n);
    n[0] = h[0], n[1] = h[5];
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                 : "+r"(n[0]), "+r"(n[1])
                 : "r"(h[0]), "r"(h[1]), "r"(h[2]), "r"(h[3]), "r"(h[4]), "r"(h[5]));
    words.put_all(n);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(h[0]), "r"(h[1]), "r"(h[4]));
    floats.put_all(x);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(h[0]), "r"(h[1]), "r"(h[2]), "r"(h[3]), "r"(h[4]), "r"(h[5]));
    floats.put_all(x);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(g[0]), "r"(g[1]), "r"(g[4]));
    floats.put_all(x);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(g[0]), "r"(g[1]), "r"(g[2]), "r"(g[3]), "r"(g[4]), "r"(g[5]));
    floats.put_all(x);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(t[0]), "r"(t[1]), "r"(t[4]));
    floats.put_all(x);
    start(x, in);
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
                 : "r"(t[0]), "r"(t[1]), "r"(t[2]), "r"(t[3]), "r"(t[4]), "r"(t[5]));
    floats.put_all(x);
    start(n, in);
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(n[0]), "+r"(n[1])
                 : "r"(w[0]), "r"(w[4]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[4]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "r"(w[4]), "r"(w[5]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "r"(w[4]), "r"(w[5]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "r"(w[4]), "r"(w[5]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(n[0]), "+r"(n[1])
                 : "r"(w[0]), "r"(w[4]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u4.s4.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[4]));
    words.put_all(n);
    start(n, in);
    asm volatile("mma.sync.aligned.m16n8k64.row.col.s32.s4.u4.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
                 : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "r"(w[4]), "r"(w[5]));
    words.put_all(n);
}

extern "C" __global__ void doubles(const unsigned* in, double* out) {
    double low = small(in, 0), high = small(in, 1);
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(low), "+d"(high) : "d"((double)small(in, 2)), "d"((double)small(in, 3)));
    Rows<double>(out).put(low, high);
}

// launch: block 64
extern "C" __global__ void tiles(const unsigned* in, unsigned* out) {
    __shared__ __align__(16) unsigned rows[64][12];
    Rows<unsigned> words(out);
    for (int i = 0; i < 12; ++i) rows[threadIdx.x][i] = in[12 * threadIdx.x + i];
    __syncthreads();
    const unsigned row = (unsigned)__cvta_generic_to_shared(&rows[threadIdx.x * 5 % 64][threadIdx.x % 3 * 4]);
    unsigned a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(a) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(b) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.x2.m8n8.shared.b16 {%0, %1}, [%2];" : "=r"(c), "=r"(d) : "r"(row));
    words.put(a, b, c, d);
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(row));
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(c) : "r"(d));
    words.put(a, b, c);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(row));
    words.put(a, b, c, d);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(&rows[threadIdx.x][4]));
    words.put(a, b, c, d);
}
