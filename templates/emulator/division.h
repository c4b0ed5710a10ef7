// Integer division that never traps, as on a GPU. The quotient and remainder by zero are unspecified there.
#pragma once
#ifdef __cplusplus
#include "emulator.h"
#endif

#define EMU_DIVISION(name, Type, when_minus_one, result)             \
    EMU_OPERATOR Type emu_op_##name(Type a, Type b) {                \
        if (b == 0) return emu_suspect("integer division by zero"), (Type)-1; \
        return (Type)-1 < 0 && b == (Type)-1 ? (Type)(when_minus_one) : result; \
    }

EMU_DIVISION(sdiv_i32, int, 0u - a, a / b)
EMU_DIVISION(sdiv_i64, long, 0ul - a, a / b)
EMU_DIVISION(udiv_i32, unsigned, 0, a / b)
EMU_DIVISION(udiv_i64, unsigned long, 0, a / b)
EMU_DIVISION(urem_i32, unsigned, 0, a % b)
EMU_DIVISION(urem_i64, unsigned long, 0, a % b)
#ifndef EMU_OWN_SIGNED_REMAINDER
EMU_DIVISION(srem_i32, int, 0, a % b)
EMU_DIVISION(srem_i64, long, 0, a % b)
#endif
