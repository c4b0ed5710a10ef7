// Inline PTX whose text macros put together, or that loops.
#include "../../library/probes/probe.h"

#define TEXT(words) #words
#define BINARY(name, opcode, type, constraint)                                              \
    __device__ type name(type a, type b) {                                                  \
        type result;                                                                        \
        asm(#opcode " %0, %1, %2;" : "=" constraint(result) : constraint(a), constraint(b)); \
        return result;                                                                      \
    }
BINARY(high_product, mul.hi.u32, unsigned, "r")
BINARY(least, min.s32, int, "r")

#define LOAD(value, hint, address) asm volatile("ld.global." hint ".u32 %0, [%1];" : "=r"(value) : "l"(address))
#define SHIFT(direction, value, count) asm("sh" #direction ".b32 %0, %0, " TEXT(count) ";" : "+r"(value))
#define ROTATE(direction, value, count) asm("shf." #direction ".wrap.b32 %0, %0, %0, " #count ";" : "+r"(value))
#define SPECIAL(name) ({ unsigned value; asm("mov.u32 %0, %%" #name ";" : "=r"(value)); value; })
#define DISTANCE 7

// launch: block 64
extern "C" __global__ void from_macros(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    unsigned x, y;
    LOAD(x, "nc", in + threadIdx.x);
    LOAD(y, "cg", in + 64 + threadIdx.x);
    rows.put(high_product(x, y), least(x, y));
    SHIFT(l, x, DISTANCE);
    ROTATE(r, y, 5);
    rows.put(x, y);
    ROTATE(l, y, 11);
    asm("add.u32 %0, %0, " TEXT(99) ";" : "+r"(x));
    rows.put(x, y, SPECIAL(laneid), SPECIAL(ntid.x));
}

extern "C" __global__ void loops(const unsigned* in, unsigned* out) {
    unsigned steps;
    asm("{ .reg .pred more; .reg .u32 left, lower;\n"
        "  or.b32 left, %1, 1; mov.u32 %0, 0;\n"
        "AGAIN: sub.u32 lower, left, 1; and.b32 left, left, lower; add.u32 %0, %0, 1;\n"
        "  setp.ne.u32 more, left, 0; @more bra AGAIN; }" : "=&r"(steps) : "r"(in[threadIdx.x]));
    out[threadIdx.x] = steps;
}
