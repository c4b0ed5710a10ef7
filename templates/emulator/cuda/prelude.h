// CUDA for the emulator: what nvcc provides before the first line of a file, with an NVIDIA GPU's results.
//
// The types and the standard headers are those that the front end reads with. The built-ins are written here from
// CUDA's documentation, apart from the rules that translate them, so that each checks the other.
#pragma once

#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __inline_hint__
#define __noinline__
#define __shared__ EMU_SHARED
#define __forceinline__ inline
#define __maxnreg__(...)
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define __builtin_assume(condition) ((void)0)

#include <stddef.h>
#include <type_traits>
#include <vector_types.h>

#define EMU_INDEX uint3
#define EMU_EXTENT dim3
#include "../emulator.h"

#include "operators.h"

#include "execution.h"
#include "integers.h"
#include "math_library.h"
#include "memory.h"
#include "rounding.h"

// It returns the number of arguments that its format takes.
template <class... Arguments> inline int emu_cuda_printf(const char* format, Arguments... arguments) {
    emu_printf(format, arguments...);
    int taken = 0;
    while (*format) {
        if (*format++ != '%') continue;
        for (; *format && *format < 'A' && *format != '%'; format++) taken += *format == '*';
        if (*format) taken += *format++ != '%';
    }
    return taken;
}
#define printf emu_cuda_printf

inline void __transpile_assert(bool condition) {
    if (!condition) emu_assert_failed("");
}
inline void __transpile_assert(bool condition, const char* text) {
    if (!condition) emu_assert_failed(text);
}
inline void __trap() { __transpile_assert(false); }
inline void __brkpt() { __trap(); }
inline void* malloc(size_t bytes) { return __builtin_malloc(bytes); }
inline void free(void* memory) { __builtin_free(memory); }
inline long clock() { return emu_clock(); }
inline long long clock64() { return emu_clock(); }

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utility>

#include <cuda_runtime.h>

#ifdef EMU_PRELOAD
#include EMU_PRELOAD
#endif

// The user's conditionals must not see which compiler stands in for nvcc.
#undef __clang__
#undef __llvm__
