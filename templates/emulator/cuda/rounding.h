// Intrinsics with explicit rounding, and bit casts.
#pragma once
#include "../mathematics.h"

#define EMU_FOR_ROUNDINGS(DEFINE, ...) \
    DEFINE(_rn, emu::NEAREST, __VA_ARGS__) DEFINE(_rz, emu::TO_ZERO, __VA_ARGS__) \
    DEFINE(_ru, emu::UP, __VA_ARGS__) DEFINE(_rd, emu::DOWN, __VA_ARGS__)

namespace emu {
template <class T> T add(T a, T b) { return a + b; }
template <class T> T sub(T a, T b) { return a - b; }
template <class T> T mul(T a, T b) { return a * b; }
template <class T> T div(T a, T b) { return a / b; }
template <class T> T root(T a) { return ::sqrt(a); }
template <class T> T fused(T a, T b, T c) { return ::fma(a, b, c); }
// The usual code for unsigned integers subtracts, which gives -0 when rounding down.
template <class To, class From> To convert(From a) { return (From)-1 > 0 ? ::fabs(opaque((To)a)) : (To)a; }
}  // namespace emu

#define EMU_ARITHMETIC(suffix, mode, T, t, fma_name)                                                      \
    inline T __##t##add##suffix(T a, T b) { return emu::rounded(mode, emu::add<T>, a, b); }               \
    inline T __##t##sub##suffix(T a, T b) { return emu::rounded(mode, emu::sub<T>, a, b); }               \
    inline T __##t##mul##suffix(T a, T b) { return emu::rounded(mode, emu::mul<T>, a, b); }               \
    inline T __##t##div##suffix(T a, T b) { return emu::rounded(mode, emu::div<T>, a, b); }               \
    inline T __##t##rcp##suffix(T a) { return __##t##div##suffix(1, a); }                                 \
    inline T __##t##sqrt##suffix(T a) { return emu::rounded(mode, emu::root<T>, a); }                     \
    inline T __##fma_name##suffix(T a, T b, T c) { return emu::rounded(mode, emu::fused<T>, a, b, c); }   \
    inline int __##T##2int##suffix(T a) { return emu::to_integer<int>(a, mode); }                         \
    inline unsigned __##T##2uint##suffix(T a) { return emu::to_integer<unsigned>(a, mode); }              \
    inline long long __##T##2ll##suffix(T a) { return emu::to_integer<long long>(a, mode); }              \
    inline emu_u64 __##T##2ull##suffix(T a) { return emu::to_integer<emu_u64>(a, mode); }                 \
    EMU_CONVERT(suffix, mode, T, int, int)                                                                \
    EMU_CONVERT(suffix, mode, T, uint, unsigned)                                                          \
    EMU_CONVERT(suffix, mode, T, ll, long long)                                                           \
    EMU_CONVERT(suffix, mode, T, ull, emu_u64)
#define EMU_CONVERT(suffix, mode, To, from, From) \
    inline To __##from##2##To##suffix(From a) { return emu::rounded(mode, emu::convert<To, From>, a); }
#define EMU_IEEE_FMA(suffix, mode, T) \
    inline T __fmaf_ieee##suffix(T a, T b, T c) { return __fmaf##suffix(a, b, c); }

EMU_FOR_ROUNDINGS(EMU_ARITHMETIC, float, f, fmaf)
EMU_FOR_ROUNDINGS(EMU_ARITHMETIC, double, d, fma)
EMU_FOR_ROUNDINGS(EMU_CONVERT, float, double, double)
EMU_FOR_ROUNDINGS(EMU_IEEE_FMA, float)
inline float __frsqrt_rn(float a) { return 1 / __builtin_sqrt(a); }

inline int __float_as_int(float x) { return emu::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return emu::bits<unsigned>(x); }
inline float __int_as_float(int x) { return emu::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return emu::bits<float>(x); }
inline long long __double_as_longlong(double x) { return emu::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return emu::bits<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return emu::bits<double>(emu::joined(low, high)); }
