// HIP for the emulator: what hiprtc provides before the first line of a file.
//
// Types, overloads and results follow the headers of ROCm 6.3, faults included, so that a port which relies on
// CUDA's meaning of a name is caught. Nothing here is shared with the CUDA dialect.
#pragma once

#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __noinline__
#define __shared__ EMU_SHARED
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) ((void)0)

#include <stddef.h>
#include <type_traits>

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
struct HipIndex {
    union { struct { unsigned x, y, z; }; };  // No structured binding takes ROCm's apart either.
    operator dim3() const { return dim3(x, y, z); }
};
typedef struct hipArray* hipArray_t;
#define EMU_INDEX HipIndex
#define EMU_EXTENT HipIndex

#include "../division.h"
#include "../mathematics.h"
#include "../narrow_floats.h"

#include "vectors.h"

#include <hip_api_types.h>

#include "numbers.h"

#include "constants.h"
#include "half.h"
#include "threads.h"

#define printf emu_printf
#define __builtin_trap() emu_assert_failed("")

inline void __transpile_assert(bool condition) {
    if (!condition) emu_assert_failed("");
}
inline void __transpile_assert(bool condition, const char* text) {
    if (!condition) emu_assert_failed(text);
}
inline void* malloc(size_t bytes) { return __builtin_malloc(bytes); }
inline void free(void* memory) { __builtin_free(memory); }
inline long long clock64() { return emu_clock(); }
inline long clock() { return emu_clock(); }

#include <new>
#include <string.h>
