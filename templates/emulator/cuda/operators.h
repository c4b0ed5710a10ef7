// What an NVIDIA GPU makes of the operators whose result C++ leaves undefined.
#pragma once
#include "../division.h"
#include "../mathematics.h"

namespace emu {

// NaN gives 0 when no 64-bit type is involved, and otherwise the top bit alone.
template <class To, class From> inline To to_integer(From x, Rounding rounding = TO_ZERO) {
    const To for_nan = sizeof(To) == 8 || sizeof(From) == 8 ? To(1ull << (8 * sizeof(To) - 1)) : 0;
    return saturate<To>(rounding == TO_ZERO ? x : to_integral(x, rounding), for_nan);
}

// A narrow result is the low bits of a 32-bit one.
template <class Narrow, class Word, class From> inline Narrow to_narrow_integer(From x) {
    const Word word = to_integer<Word>(x);
    if (x == x && (Narrow)word != word) emu_suspect("converts a value to an integer type that cannot hold it");
    return (Narrow)word;
}

}  // namespace emu

#ifndef __clang__
EMU_OPERATOR void __ubsan_handle_float_cast_overflow(void*, void*) {
    emu_fail("a conversion to an integer is out of range, and only clang can emulate that: unset `TRANSPILE_CXX`");
}
EMU_OPERATOR void __ubsan_handle_shift_out_of_bounds(void*, void*, void*) {
    emu_fail("a shift count is out of range, and only clang can emulate that: unset `TRANSPILE_CXX`");
}
#endif

// The count is read as 32 unsigned bits, and one past the width shifts everything out.
#define EMU_SHIFTS(type, Signed, width)                                            \
    EMU_OPERATOR unsigned Signed emu_op_shl_##type(unsigned Signed a, Signed n) {  \
        return (unsigned)n < width ? a << (unsigned)n : 0;                         \
    }                                                                              \
    EMU_OPERATOR unsigned Signed emu_op_lshr_##type(unsigned Signed a, Signed n) { \
        return (unsigned)n < width ? a >> (unsigned)n : 0;                         \
    }                                                                              \
    EMU_OPERATOR Signed emu_op_ashr_##type(Signed a, Signed n) {                   \
        return a >> ((unsigned)n < width ? (unsigned)n : width - 1);               \
    }
EMU_SHIFTS(i32, int, 32)
EMU_SHIFTS(i64, long long, 64)

#define EMU_CONVERSIONS(F)                                                                                       \
    EMU_OPERATOR int emu_op_fptosi_##F##_i32(F x) { return emu::to_integer<int>(x); }                            \
    EMU_OPERATOR unsigned emu_op_fptoui_##F##_i32(F x) { return emu::to_integer<unsigned>(x); }                  \
    EMU_OPERATOR long long emu_op_fptosi_##F##_i64(F x) { return emu::to_integer<long long>(x); }                \
    EMU_OPERATOR emu_u64 emu_op_fptoui_##F##_i64(F x) { return emu::to_integer<emu_u64>(x); }                    \
    EMU_OPERATOR short emu_op_fptosi_##F##_i16(F x) { return emu::to_narrow_integer<short, int>(x); }            \
    EMU_OPERATOR signed char emu_op_fptosi_##F##_i8(F x) { return emu::to_narrow_integer<signed char, int>(x); } \
    EMU_OPERATOR unsigned short emu_op_fptoui_##F##_i16(F x) {                                                   \
        return emu::to_narrow_integer<unsigned short, unsigned>(x);                                              \
    }                                                                                                            \
    EMU_OPERATOR unsigned char emu_op_fptoui_##F##_i8(F x) {                                                     \
        return emu::to_narrow_integer<unsigned char, unsigned>(x);                                               \
    }
EMU_CONVERSIONS(float)
EMU_CONVERSIONS(double)
