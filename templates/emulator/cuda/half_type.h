// Gives the front end's stand-in for a 16-bit type, which EMU_STAND_IN names, its built-ins. See half_builtins.h.
#include "../narrow_floats.h"

struct EMU_H;
struct EMU_H2;

#define EMU_BUILTIN(signature, result, ...) inline signature;
#include "half_builtins.h"
#undef EMU_BUILTIN

#include EMU_STAND_IN

#define EMU_BUILTIN(signature, result, ...) inline signature { __VA_ARGS__ return result; }
#include "half_builtins.h"
#undef EMU_BUILTIN

EMU_SHUFFLES(EMU_H)
EMU_SHUFFLES(EMU_H2)
EMU_UPDATE(atomicAdd, EMU_H, __hadd(old, value))
EMU_UPDATE(atomicAdd, EMU_H2, __hadd2(old, value))

#undef EMU_H
#undef EMU_H2
#undef EMU_FORMAT
#undef EMU_NAMED
#undef EMU_SPLAT
#undef EMU_STAND_IN
