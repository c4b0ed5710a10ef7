// Conversions between double and the 16-bit floats, in integer arithmetic.
#pragma once
#include "emulator.h"

namespace emu {

// The value is the number of fraction bits.
enum NarrowFormat { HALF = 10, BFLOAT = 7 };

inline float widen(unsigned short value, NarrowFormat format) {
    if (format == BFLOAT) return bits<float>(unsigned(value) << 16);
    const unsigned sign = unsigned(value & 0x8000) << 16, magnitude = unsigned(value & 0x7FFF) << 13;
    if (magnitude >= 0x7C00u << 13) return bits<float>(sign | 0x7F800000 | magnitude);
    return bits<float>(sign | bits<unsigned>(bits<float>(magnitude) * 0x1p112f));
}

inline unsigned short narrow(double value, NarrowFormat format, Rounding rounding = NEAREST) {
    const emu_u64 word = bits<emu_u64>(value), magnitude = word << 1 >> 1;
    const unsigned sign = word >> 63 << 15, infinity = 0x7FFF >> format << format;
    if (magnitude > 0x7FFull << 52) return 0x7FFF;
    if (magnitude == 0x7FFull << 52) return sign | infinity;
    if (magnitude == 0) return sign;

    const int exponent = int(magnitude >> 52) - 1023 + (infinity >> format >> 1);
    const emu_u64 significand = magnitude % (1ull << 52) + (1ull << 52);
    const int lost = 52 - format + (exponent < 1 ? 1 - exponent : 0), shift = lost < 60 ? lost : 60;
    const emu_u64 rest = significand % (1ull << shift), tie = 1ull << (shift - 1);
    // The significand's leading bit adds the last 1 to the exponent, and a carry out of it adds another.
    emu_u64 result = (emu_u64(exponent < 1 ? 0 : exponent - 1) << format) + (significand >> shift);
    const bool away = rounding == (sign ? DOWN : UP);
    result += rounding == NEAREST ? rest > tie || (rest == tie && result % 2) : away && rest;
    if (result >= infinity) result = rounding == NEAREST || away ? infinity : infinity - 1;
    return sign | result;
}

}  // namespace emu
