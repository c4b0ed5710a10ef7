// The PTX that threads run together, and the PTX that reaches memory.
#include "../../library/probes/probe.h"

// launch: block 64
extern "C" __global__ void warps(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned x = in[threadIdx.x];
    unsigned a, b, c, d;
    asm volatile("shfl.sync.down.b32 %0, %1, 3, 0x1f, 0xffffffff;" : "=r"(a) : "r"(x));
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x181f, -1;" : "=r"(b) : "r"(x), "r"(x >> 8));
    asm volatile("shfl.sync.bfly.b32 %0, %1, 9, 0x181f, -1;" : "=r"(c) : "r"(x));
    asm volatile("{ .reg .u32 t; .reg .pred p; shfl.sync.up.b32 t|p, %1, 2, 0x1000, -1; @p add.u32 t, t, %1; mov.u32 %0, t; }" : "=r"(d) : "r"(x));
    rows.put(a, b, c, d);
    asm volatile("{ .reg .pred p, q; setp.lt.u32 p, %1, 0xf8000000; vote.sync.all.pred q, p, -1; selp.u32 %0, 1, 0, q; }" : "=r"(a) : "r"(x));
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %1, 0; vote.sync.ballot.b32 %0, !p, -1; }" : "=r"(b) : "r"(x));
    asm volatile("match.any.sync.b32 %0, %1, -1;" : "=r"(c) : "r"(x % 5));
    asm volatile("redux.sync.min.s32 %0, %1, -1;" : "=r"(d) : "r"(x));
    rows.put(a, b, c, d);
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }" : "=r"(a) : "r"(x));
    asm volatile("mov.u32 %0, %%lanemask_ge;" : "=r"(b));
    asm volatile("mov.u32 %0, %%ntid.x;" : "=r"(c));
    asm volatile("activemask.b32 %0;" : "=r"(d));
    rows.put(a, b, c, d);
}

// launch: block 64
extern "C" __global__ void loads_and_stores(const unsigned* in, unsigned* out, unsigned* stored) {
    __shared__ __align__(16) unsigned staged[64][4];
    Rows<unsigned> rows(out);
    const unsigned own = (unsigned)__cvta_generic_to_shared(staged[threadIdx.x]);
    unsigned a, b, c, d;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(own), "l"(in + 4 * threadIdx.x), "r"(threadIdx.x % 5 * 4));
    asm volatile("cp.async.commit_group;\ncp.async.wait_all;" ::: "memory");
    __syncthreads();
    unsigned other;
    asm("{ .reg .u64 t; cvta.to.shared.u64 t, %1; cvt.u32.u64 %0, t; }" : "=r"(other) : "l"(staged[63 - threadIdx.x]));
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(other));
    rows.put(a, b, c, d);
    __syncthreads();
    asm volatile("st.shared.v2.b32 [%0 + 8], {%1, %2};" ::"r"(own), "r"(threadIdx.x), "r"(a) : "memory");
    asm volatile("atom.shared.max.u32 %0, [%1], %2;" : "=r"(a) : "r"(own), "r"(d) : "memory");
    rows.put(a, staged[threadIdx.x][0], staged[threadIdx.x][2], staged[threadIdx.x][3]);
    asm volatile("ld.global.nc.L1::no_allocate.v2.u32 {%0, %1}, [%2 + 8];" : "=r"(a), "=r"(b) : "l"(in + 2 * threadIdx.x));
    asm volatile("ld.global.cs.s8 %0, [%1];" : "=r"(c) : "l"((const char*)in + threadIdx.x));
    asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(d) : "l"(in + threadIdx.x) : "memory");
    rows.put(a, b, c, d);
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.cg.v4.b32 [%1], {%2, %3, %4, %5}; }"
                 ::"r"(threadIdx.x % 3), "l"(stored + 4 * threadIdx.x), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
    asm volatile("red.relaxed.gpu.global.add.u32 [%0], %1;" ::"l"(stored + 256 + a % 4), "r"(b) : "memory");
    asm volatile("red.global.inc.u32 [%0], 9;" ::"l"(stored + 260) : "memory");
    asm volatile("atom.global.cas.b32 %0, [%1], 0, %2;" : "=r"(a) : "l"(stored + 300 + threadIdx.x), "r"(c) : "memory");
}

template <int Id, int Threads> __device__ void wait_for_team() { asm volatile("bar.sync %0, %1;" ::"n"(Id), "n"(Threads) : "memory"); }

// Two teams go their own ways, with different numbers of barriers, and then meet.
// launch: block 192
extern "C" __global__ void teams(const unsigned* in, unsigned* out) {
    __shared__ unsigned values[192];
    const int t = threadIdx.x;
    values[t] = in[t];
    if (t < 128) {
        for (int step = 64; step; step /= 2) {
            wait_for_team<1, 128>();
            if (t < step) values[t] += values[t + step];
        }
    } else {
        wait_for_team<2, 64>();
        out[192 + t] = values[319 - t];
    }
    __syncthreads();
    out[t] = values[0] + values[191 - t];
}

__device__ unsigned add_with_carry_out(unsigned a, unsigned b) {
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

// The carry flag passes through calls, and from additions to subtractions and back.
extern "C" __global__ void carries(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned x = in[threadIdx.x], y = in[32 + threadIdx.x];
    unsigned a, b, c;
    asm volatile("add.cc.u32 %0, %2, %3; subc.u32 %1, 0, 0;" : "=r"(a), "=r"(b) : "r"(x), "r"(y));
    rows.put(a, b);
    asm volatile("sub.cc.u32 %0, %2, %3; addc.u32 %1, 0, 0;" : "=r"(a), "=r"(b) : "r"(x), "r"(y));
    rows.put(a, b);
    asm volatile("addc.u32 %0, %1, 0;" : "=r"(c) : "r"(add_with_carry_out(x, y)));
    rows.put(c);
}
