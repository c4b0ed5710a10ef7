// What the emulator's 16-bit floats need in order to serve host code too.
#pragma once
#include <cuda_runtime.h>
#include <transpile/host_math.h>

#include "../../../emulator/mathematics.h"

namespace emu {
template <class To> To to_integer(float x, Rounding rounding) { return saturate<To>(to_integral(x, rounding)); }
}

#define emu_jitter 0
#define emu_noise() 0
#define EMU_SHUFFLES(...)
#define EMU_UPDATE(...)
#define EMU_FOR_ROUNDINGS(DEFINE, ...) \
    DEFINE(_rn, emu::NEAREST, __VA_ARGS__) DEFINE(_rz, emu::TO_ZERO, __VA_ARGS__) \
    DEFINE(_ru, emu::UP, __VA_ARGS__) DEFINE(_rd, emu::DOWN, __VA_ARGS__)
