// Operators as Metal defines them. Where it does not, the launch fails, so that no port passes by luck of the CPU.
#pragma once
#define EMU_OWN_SIGNED_REMAINDER
#include "../division.h"
#include "../mathematics.h"

#define METAL_INTEGER_OPERATORS(name, Signed, Unsigned) \
    EMU_OPERATOR Signed emu_op_srem_##name(Signed a, Signed b) { \
        if (a < 0 || b < 0) emu_fail("Metal leaves `%` undefined for a negative operand"); \
        return b ? a % b : -1; \
    } \
    EMU_OPERATOR Unsigned emu_op_shl_##name(Unsigned a, Unsigned by) { return a << by % (8 * sizeof a); } \
    EMU_OPERATOR Unsigned emu_op_lshr_##name(Unsigned a, Unsigned by) { return a >> by % (8 * sizeof a); } \
    EMU_OPERATOR Signed emu_op_ashr_##name(Signed a, Unsigned by) { return a >> by % (8 * sizeof a); }
METAL_INTEGER_OPERATORS(i32, int, unsigned)
METAL_INTEGER_OPERATORS(i64, long long, emu_u64)

#define METAL_TO_INTEGER(name, Integer, Real, lowest, limit) \
    EMU_OPERATOR Integer emu_op_##name(Real x) { \
        const double whole = __builtin_trunc((float)x); \
        if (whole < (lowest) || whole >= (limit)) emu_fail("Metal leaves undefined the conversion of a float that is out of its integer's range"); \
        return x != x ? 0 : (Integer)whole; \
    }
#define METAL_TO_INTEGERS(bits, Integer) \
    METAL_TO_INTEGER(fptosi_float_i##bits, signed Integer, float, -0x1p##bits / 2, 0x1p##bits / 2) \
    METAL_TO_INTEGER(fptoui_float_i##bits, unsigned Integer, float, 0, 0x1p##bits) \
    METAL_TO_INTEGER(fptosi_half_i##bits, signed Integer, _Float16, -0x1p##bits / 2, 0x1p##bits / 2) \
    METAL_TO_INTEGER(fptoui_half_i##bits, unsigned Integer, _Float16, 0, 0x1p##bits)
METAL_TO_INTEGERS(8, char)
METAL_TO_INTEGERS(16, short)
METAL_TO_INTEGERS(32, int)
METAL_TO_INTEGERS(64, long long)
