// The PTX that hand-written kernels reach for besides arithmetic.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include "../../library/probes/probe.h"

extern "C" __global__ void hinted_memory(const unsigned* in, unsigned* out, unsigned* stored) {
    Rows<unsigned> rows(out);
    const unsigned t = threadIdx.x;
    unsigned long long policy, first, second;
    unsigned a, b;
    asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.L2::128B.v2.u32 {%0, %1}, [%2+8], %3;" : "=r"(a), "=r"(b) : "l"(in + 2 * t), "l"(policy));
    asm volatile("prefetch.global.L2::evict_last [%0];" ::"l"(in));
    asm volatile("st.global.L2::cache_hint.u32 [%0], %1, %2;" ::"l"(stored + t), "r"(a), "l"(policy));
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(in + 4 * t));
    rows.put(a, b, first >> 9, second >> 30);
    asm volatile("ldu.global.u32 %0, [%1];" : "=r"(a) : "l"(in));
    asm volatile("ld.global.s8 %0, [%1+-1];" : "=r"(b) : "l"(in + 1 + t));
    asm volatile("st.global.wt.v4.u8 [%0], {%1, %2, %1, %2};" ::"l"(stored + 32 + t), "r"(a), "r"(b));
    asm volatile("nanosleep.u32 20;");
    rows.put(a, b);
}

extern "C" __global__ void dependent_launch(unsigned* out) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    out[threadIdx.x] = 1;
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("fence.proxy.async.shared::cta;");
    asm volatile("bar.warp.sync 0xffffffff;");
    asm volatile("barrier.cta.sync.aligned 0;");
}

extern "C" __global__ void packed_atomics(const unsigned* in, unsigned* out, float* reals) {
    const unsigned t = threadIdx.x, ones = 0x3c004000, brains = 0x3f804000;
    unsigned short old;
    asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(out), "r"(ones));
    asm volatile("red.global.add.noftz.bf16x2 [%0], %1;" ::"l"(out + 1), "r"(brains));
    asm volatile("atom.global.cas.b16 %0, [%1], %2, %3;" : "=h"(old) : "l"((short*)(out + 8) + t), "h"((short)(t & 1)), "h"((short)in[t]));
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(reals), "f"(1.0f), "f"((float)t));
    asm volatile("red.relaxed.gpu.global.add.v4.f32 [%0], {%1, %2, %1, %2};" ::"l"(reals + 4), "f"(2.0f), "f"((float)t));
    asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %1, %1, %1};" ::"l"(out + 4), "r"(ones));
    out[32 + t] = old;
}

extern "C" __global__ void packed_integers(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned a = in[threadIdx.x], b = in[32 + threadIdx.x], c = in[64 + threadIdx.x];
    unsigned r;
    asm("add.u16x2 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    rows.put(r);
    asm("max.s16x2.relu %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    rows.put(r);
    asm("min.u16x2 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    rows.put(r);
    asm("min.relu.s32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    rows.put(r);
}

extern "C" __global__ void scalar_video(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned a = in[threadIdx.x], b = in[32 + threadIdx.x], c = in[64 + threadIdx.x];
    unsigned r;
    asm("vshr.u32.u32.u32.clamp.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b % 40), "r"(c));
    rows.put(r);
    asm("vshl.u32.u32.u32.clamp.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b % 40), "r"(c));
    rows.put(r);
    asm("vmin.s32.s32.s32.min %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
    rows.put(r);
    asm("vmax.s32.s32.s32.max %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
    rows.put(r);
    asm("vadd.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
    rows.put(r);
    asm("vabsdiff.s32.s32.s32 %0, %1, %2;" : "=r"(r) : "r"(a >> 2), "r"(b >> 2));
    rows.put(r);
    asm("vset4.u32.u32.lt %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(0));
    rows.put(r);
    asm("vset2.s32.s32.ge.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
    rows.put(r);
}

extern "C" __global__ void wide_moves(const unsigned long long* in, unsigned long long* out) {
    Rows<unsigned long long> rows(out);
    unsigned long long a = in[threadIdx.x], b = in[32 + threadIdx.x], low, high;
    asm("{ .reg .b16 h<4>; mov.b64 {h0, h1, h2, h3}, %1; mov.b64 %0, {h3, h1, h0, h2}; }" : "=l"(low) : "l"(a));
    rows.put(low);
    asm("{ .reg .b8 q<4>; .reg .b32 w; cvt.u32.u64 w, %1; mov.b32 {q0, q1, q2, q3}, w; cvt.u64.u8 %0, q2; }" : "=l"(low) : "l"(a));
    rows.put(low);
    asm("mad.lo.cc.u64 %0, %2, %3, %2; madc.hi.u64 %1, %2, %3, 0;" : "=&l"(low), "=l"(high) : "l"(a), "l"(b));
    rows.put(low, high);
    asm("{ .reg .b32 lo; mov.b64 {lo, _}, %1; rem.u32 lo, lo, 1000; div.u32 lo, lo, 7; cvt.u64.u32 %0, lo; }" : "=l"(low) : "l"(a));
    rows.put(low);
}

// Whole numbers, so that every sum is exact.
extern "C" __global__ void wmma_by_name(const short* in, float* out) {
    __shared__ __align__(32) half a[256], b[256];
    for (int i = threadIdx.x; i < 256; i += 32) a[i] = in[i] % 9, b[i] = in[256 + i] % 9;
    __syncthreads();
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, col_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sums[2];
    fill_fragment(sums[0], 1);
    load_matrix_sync(left, a, 16), load_matrix_sync(right, b, 16);
    for (int i = 0; i < decltype(left)::num_elements; ++i) left.x[i] *= half(2);
    mma_sync(sums[1], left, right, sums[0]);
    for (auto& each : sums[1].x) each += left.num_storage_elements;
    store_matrix_sync(out, sums[1], 16, threadIdx.y ? mem_row_major : mem_col_major);
}
