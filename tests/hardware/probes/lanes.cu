// PTX that takes parts of registers.
#include "../../library/probes/probe.h"

// launch: block 128
extern "C" __global__ void video(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned a = in[threadIdx.x], b = in[128 + threadIdx.x] >> threadIdx.x % 32, c = in[256 + threadIdx.x];
    unsigned r;
    asm("vadd.s32.s32.s32.sat %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vsub.u32.u32.u32.sat %0, %1.h0, %2;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vsub.s32.u32.s32 %0, %1.b3, %2.h1;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vabsdiff.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vabsdiff.s32.s32.s32.add %0, %1.b1, %2.b0, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vmin.s32.s32.s32.min %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vmax.u32.u32.u32.max %0, %1.h1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vmax.s32.s32.s32.min %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vadd.s32.s32.s32.max %0, %1.h0, %2.h0, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vshr.u32.u32.u32.clamp.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vshr.s32.s32.u32.wrap %0, %1, %2.b0;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vshl.u32.u32.u32.clamp.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vshl.u32.u32.u32.wrap %0, %1.b2, %2;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vmad.s32.s32.s32 %0, %1.b0, %2.b1, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vmad.u32.u32.u32 %0, %1.h1, %2.b0, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vset.s32.u32.lt %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("vset.u32.u32.ge.add %0, %1.b0, %2.b0, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("max.relu.s32 %0, %1, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
    asm("fns.b32 %0, %1, 3, 2;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); rows.put(r);
}
