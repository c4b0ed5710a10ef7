// OpenCL C 1.2 for the emulator: a device with doubles and 64-bit atomics, and no subgroups or half arithmetic.
// These are the patterns of overloads. `builtins.h` applies them, and only to the names that a program uses.
#include <opencl-c-base.h>

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable

// See emulator.h and core/arithmetic.h. Positions are constant for as long as a work-item runs.
extern constant uint emu_thread[3], emu_block[3], emu_block_dim[3], emu_grid_dim[3];
uint emu_set_rounding(uint rounding);
void emu_barrier_for(uint memories), emu_yield(void), emu_suspect(constant char* what);
int emu_printf(constant char* format, ...);
float emu_from_half(ushort x);
ushort emu_to_half(double x, uint rounding);
double emu_to_integral(double x, uint rounding), emu_sinpi(double x), emu_cospi(double x);
enum { emu_rte, emu_rtp, emu_rtn, emu_rtz };

#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#define printf emu_printf

#define EMU_OPERATOR __attribute__((always_inline))
#include "../division.h"

#define EMU_BUILTIN static __attribute__((overloadable))
#define EMU_WIDTHS(DEFINE, ...) \
    DEFINE(2, __VA_ARGS__) DEFINE(3, __VA_ARGS__) DEFINE(4, __VA_ARGS__) DEFINE(8, __VA_ARGS__) DEFINE(16, __VA_ARGS__)
#define EMU_WRITABLE_SPACES(DEFINE, ...) \
    DEFINE(global, __VA_ARGS__) DEFINE(local, __VA_ARGS__) DEFINE(private, __VA_ARGS__)
#define EMU_SPACES(DEFINE, ...) EMU_WRITABLE_SPACES(DEFINE, __VA_ARGS__) DEFINE(constant, __VA_ARGS__)
#define EMU_EACH(n, R, part)                \
    R##n r;                                 \
    for (int i = 0; i < n; ++i) r[i] = part; \
    return r;

// Each type comes with the signed and the unsigned integer of its size.
#define EMU_FLOATS(DEFINE, ...) DEFINE(float, int, uint, __VA_ARGS__) DEFINE(double, long, ulong, __VA_ARGS__)
#define EMU_WORDS(DEFINE, ...) DEFINE(int, int, uint, __VA_ARGS__) DEFINE(uint, int, uint, __VA_ARGS__)
#define EMU_LONGS(DEFINE, ...) DEFINE(long, long, ulong, __VA_ARGS__) DEFINE(ulong, long, ulong, __VA_ARGS__)
#define EMU_INTEGERS(DEFINE, ...)                                                          \
    DEFINE(char, char, uchar, __VA_ARGS__) DEFINE(uchar, char, uchar, __VA_ARGS__)         \
    DEFINE(short, short, ushort, __VA_ARGS__) DEFINE(ushort, short, ushort, __VA_ARGS__)   \
    EMU_WORDS(DEFINE, __VA_ARGS__) EMU_LONGS(DEFINE, __VA_ARGS__)
#define EMU_NUMBERS(DEFINE, ...) EMU_INTEGERS(DEFINE, __VA_ARGS__) EMU_FLOATS(DEFINE, __VA_ARGS__)

// What a built-in's expression may use beside its arguments x, y and z.
#define EMU_RETURN(Type, Unsigned, ...) \
    { typedef Type T; typedef Unsigned U; enum { BITS = 8 * sizeof(T) }; return __VA_ARGS__; }
#define EMU_WIDE __int128
#define EMU_HIGHEST(T) (((EMU_WIDE)1 << (8 * sizeof(T) - ((T)-1 < 0))) - 1)
#define EMU_LOWEST(T) ((T)-1 < 0 ? -EMU_HIGHEST(T) - 1 : 0)
#define EMU_CLAMP(T, value) \
    ((value) < EMU_LOWEST(T) ? (T)EMU_LOWEST(T) : (value) > EMU_HIGHEST(T) ? (T)EMU_HIGHEST(T) : (T)(value))
#define EMU_LEAST(x, y) ((x) < (y) || (y) != (y) ? (x) : (y))
#define EMU_MOST(x, y) ((x) > (y) || (y) != (y) ? (x) : (y))

// A scalar function of types A, B and C, and its forms for vectors.
#define EMU_VECTOR_1(n, name, R, A, sign) EMU_BUILTIN R##n name(A##n x) { EMU_EACH(n, R, sign name(x[i])) }
#define EMU_VECTOR_2(n, name, R, A, B) EMU_BUILTIN R##n name(A##n x, B##n y) { EMU_EACH(n, R, name(x[i], y[i])) }
#define EMU_VECTOR_3(n, name, A) \
    EMU_BUILTIN A##n name(A##n x, A##n y, A##n z) { EMU_EACH(n, A, name(x[i], y[i], z[i])) }
#define EMU_OF_1(R, A, U, name, ...) \
    EMU_BUILTIN R name(A x) EMU_RETURN(A, U, __VA_ARGS__) EMU_WIDTHS(EMU_VECTOR_1, name, R, A, +)
#define EMU_OF_2(R, A, B, U, name, ...) \
    EMU_BUILTIN R name(A x, B y) EMU_RETURN(A, U, __VA_ARGS__) EMU_WIDTHS(EMU_VECTOR_2, name, R, A, B)

#define EMU_T_T(T, S, U, ...) EMU_OF_1(T, T, U, __VA_ARGS__)
#define EMU_U_T(T, S, U, ...) EMU_OF_1(U, T, U, __VA_ARGS__)
#define EMU_INT_T(T, S, U, ...) EMU_OF_1(int, T, U, __VA_ARGS__)
#define EMU_T_U(T, S, U, ...) EMU_OF_1(T, U, U, __VA_ARGS__)
#define EMU_T_TT(T, S, U, ...) EMU_OF_2(T, T, T, U, __VA_ARGS__)
#define EMU_U_TT(T, S, U, ...) EMU_OF_2(U, T, T, U, __VA_ARGS__)
#define EMU_T_TINT(T, S, U, ...) EMU_OF_2(T, T, int, U, __VA_ARGS__)
#define EMU_T_TTT(T, S, U, name, ...) \
    EMU_BUILTIN T name(T x, T y, T z) EMU_RETURN(T, U, __VA_ARGS__) EMU_WIDTHS(EMU_VECTOR_3, name, T)

// Forms in which some arguments stay scalar.
#define EMU_SPLAT_LAST(n, name, T, Last) EMU_BUILTIN T##n name(T##n x, Last y) { return name(x, (Last##n)y); }
#define EMU_SPLAT_TWO(n, name, T) EMU_BUILTIN T##n name(T##n x, T y, T z) { return name(x, (T##n)y, (T##n)z); }
#define EMU_T_TS(T, S, U, name, ...) EMU_T_TT(T, S, U, name, __VA_ARGS__) EMU_WIDTHS(EMU_SPLAT_LAST, name, T, T)
#define EMU_T_TSINT(T, S, U, name, ...) EMU_T_TINT(T, S, U, name, __VA_ARGS__) EMU_WIDTHS(EMU_SPLAT_LAST, name, T, int)
#define EMU_T_TSS(T, S, U, name, ...) EMU_T_TTT(T, S, U, name, __VA_ARGS__) EMU_WIDTHS(EMU_SPLAT_TWO, name, T)

// A test gives 1 for a scalar, and -1 in a vector.
#define EMU_VECTOR_TEST_2(n, name, S, T) EMU_BUILTIN S##n name(T##n x, T##n y) { EMU_EACH(n, S, -name(x[i], y[i])) }
#define EMU_TEST_T(T, S, U, name, ...)                    \
    EMU_BUILTIN int name(T x) { return !!(__VA_ARGS__); } \
    EMU_WIDTHS(EMU_VECTOR_1, name, S, T, -)
#define EMU_TEST_TT(T, S, U, name, ...) \
    EMU_BUILTIN int name(T x, T y) { return __VA_ARGS__; } EMU_WIDTHS(EMU_VECTOR_TEST_2, name, S, T)

#define EMU_VECTOR_SELECT(n, name, T, C, S) \
    EMU_BUILTIN T##n name(T##n x, T##n y, C##n z) { EMU_EACH(n, T, (S)z[i] < 0 ? y[i] : x[i]) }
#define EMU_SELECT_BY(name, T, C, S)                        \
    EMU_BUILTIN T name(T x, T y, C z) { return z ? y : x; } \
    EMU_WIDTHS(EMU_VECTOR_SELECT, name, T, C, S)
#define EMU_SELECT(T, S, U, name, ...) EMU_SELECT_BY(name, T, S, S) EMU_SELECT_BY(name, T, U, S)

// Folds over a vector's parts: `r` starts at `start`, and becomes `step` for each part `x` and `y`.
#define EMU_FOLD_BODY(n, R, T, start, step, result) \
    { R r = start; for (int i = 0; i < n; ++i) { const T x = a[i], y = b[i]; r = step; } return result; }
#define EMU_VECTOR_FOLD_1(n, name, R, T, ...) \
    EMU_BUILTIN R name(T##n a) {              \
        const T##n b = a;                     \
        EMU_FOLD_BODY(n, R, T, __VA_ARGS__)   \
    }
#define EMU_VECTOR_FOLD_2(n, name, T, ...) EMU_BUILTIN T name(T##n a, T##n b) EMU_FOLD_BODY(n, T, T, __VA_ARGS__)
#define EMU_FOLD_INT(T, S, U, name, ...)        \
    EMU_BUILTIN int name(T x) { return x < 0; } \
    EMU_WIDTHS(EMU_VECTOR_FOLD_1, name, int, T, __VA_ARGS__)
#define EMU_FOLD_T(T, S, U, name, ...) EMU_WIDTHS(EMU_VECTOR_FOLD_1, name, T, T, __VA_ARGS__)
#define EMU_FOLD_TT(T, S, U, name, ...) EMU_WIDTHS(EMU_VECTOR_FOLD_2, name, T, __VA_ARGS__)

// Functions with a second result. The C library fills the local `out`, because it cannot follow a watched pointer.
#define EMU_WITH_OUT(space, T, Out, name, parameters, ...) \
    EMU_BUILTIN T name(parameters(T), space Out* to) { Out out = 0; const T r = (__VA_ARGS__); return *to = out, r; }
#define EMU_X(T) T x
#define EMU_XY(T) T x, T y
#define EMU_OUT_T(T, S, U, ...) EMU_WRITABLE_SPACES(EMU_WITH_OUT, T, T, __VA_ARGS__)
#define EMU_OUT_INT(T, S, U, ...) EMU_WRITABLE_SPACES(EMU_WITH_OUT, T, int, __VA_ARGS__)

#ifdef EMU_MANY_CORES  // Other work-groups run at the same time.
#define EMU_STORED(address, seen, bits) __atomic_compare_exchange_n(address, &seen, bits, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#else
#define EMU_STORED(address, seen, bits) (__atomic_exchange_n(address, bits, __ATOMIC_RELAXED), 1)
#endif
#define EMU_UPDATE(space, T, U, name, parameters, ...)                                        \
    EMU_BUILTIN T name(volatile space T* address parameters(T)) {                             \
        for (U seen = __atomic_load_n((space U*)address, __ATOMIC_RELAXED);;) {               \
            const T old = __builtin_astype(seen, T), updated = __VA_ARGS__;                   \
            if (!EMU_STORED((space U*)address, seen, __builtin_astype(updated, U))) continue; \
            if (old == updated) emu_yield();                                                  \
            return old;                                                                       \
        }                                                                                     \
    }
#define EMU_SWAP(space, T, name)                                                                    \
    EMU_BUILTIN T name(volatile space T* address, T x, T y) {                                       \
        if (!__atomic_compare_exchange_n(address, &x, y, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) emu_yield(); \
        return x;                                                                                   \
    }
#define EMU_NOTHING(T)
#define EMU_AND_X(T) , T x
#define EMU_ATOMIC(T, S, U, ...) EMU_UPDATE(global, T, U, __VA_ARGS__) EMU_UPDATE(local, T, U, __VA_ARGS__)
#define EMU_ATOMIC_SWAP(T, S, U, name, ...) EMU_SWAP(global, T, name) EMU_SWAP(local, T, name)
#define EMU_WORDS_AND_LONGS(...) EMU_WORDS(__VA_ARGS__) EMU_LONGS(__VA_ARGS__)
#define EMU_WORDS_AND_FLOAT(DEFINE, ...) EMU_WORDS(DEFINE, __VA_ARGS__) DEFINE(float, int, uint, __VA_ARGS__)

#define EMU_AXIS(position, outside) \
    (axis == 0 ? position[0] : axis == 1 ? position[1] : axis == 2 ? position[2] : outside)

// The lines of `builtins.h`.
#define EMU_DEFINE(name, TYPES, FORM, ...) TYPES(FORM, name, __VA_ARGS__)
#define EMU_24_BITS(x) ((T)((U)x << 8) >> 8 == x ? (U)x : (emu_suspect("a factor of a 24-bit product has more bits"), 0))
#define EMU_PLAIN(name, Result, parameters, ...) static Result name parameters { __VA_ARGS__; }

// Families whose names carry their types and modes. `n` is empty for a scalar.
#define EMU_TO_INTEGER(T, name, R, saturates, mode)                                        \
    EMU_BUILTIN R name##_part(T x) {                                                       \
        if ((T)0.5 == 0) return saturates ? EMU_CLAMP(R, (EMU_WIDE)x) : (R)x;              \
        const double whole = emu_to_integral(x, mode);                                     \
        if (saturates && whole != whole) return 0;                                         \
        if (saturates && whole >= (double)(R)EMU_HIGHEST(R)) return EMU_HIGHEST(R);        \
        return saturates && whole <= (double)(R)EMU_LOWEST(R) ? (R)EMU_LOWEST(R) : (R)whole; \
    }
#define EMU_TO_FLOAT(T, name, R, saturates, mode)                     \
    EMU_BUILTIN R name##_part(T x) {                                  \
        if ((T)0.5 == 0 && x == 0) return 0;                          \
        const uint earlier = emu_set_rounding(mode);                  \
        const volatile T operand = x;                                 \
        const volatile R result = (R)operand;                         \
        return emu_set_rounding(earlier), result;                     \
    }
#define EMU_CONVERT_SCALAR(T, S, U, name, R, n, KIND, ...) \
    KIND(T, name, R, __VA_ARGS__) EMU_BUILTIN R name(T x) { return name##_part(x); }
#define EMU_CONVERT_VECTOR(T, S, U, name, R, n, KIND, ...) \
    KIND(T, name, R, __VA_ARGS__) EMU_BUILTIN R##n name(T##n x) { EMU_EACH(n, R, name##_part(x[i])) }

#define EMU_LOAD_FROM(space, T, name, n) \
    EMU_BUILTIN T##n name(size_t at, const space T* p) { EMU_EACH(n, T, p[at * n + i]) }
#define EMU_STORE_TO(space, T, name, n) \
    EMU_BUILTIN void name(T##n x, size_t at, space T* p) { for (int i = 0; i < n; ++i) p[at * n + i] = x[i]; }
#define EMU_LOAD(T, S, U, ...) EMU_SPACES(EMU_LOAD_FROM, T, __VA_ARGS__)
#define EMU_STORE(T, S, U, ...) EMU_WRITABLE_SPACES(EMU_STORE_TO, T, __VA_ARGS__)

#define EMU_LOAD_HALF_FROM(space, name, n, count, stride)                                                    \
    EMU_BUILTIN float##n name(size_t at, const space half* p) {                                              \
        float##n r;                                                                                          \
        for (int i = 0; i < count; ++i) ((float*)&r)[i] = emu_from_half(((const space ushort*)p)[at * stride + i]); \
        return r;                                                                                            \
    }
#define EMU_STORE_HALF_TO(space, T, name, n, count, stride, mode)                                            \
    EMU_BUILTIN void name(T##n x, size_t at, space half* p) {                                                \
        for (int i = 0; i < count; ++i) ((space ushort*)p)[at * stride + i] = emu_to_half(((T*)&x)[i], mode); \
    }
#define EMU_STORE_HALF(T, S, U, ...) EMU_WRITABLE_SPACES(EMU_STORE_HALF_TO, T, __VA_ARGS__)
