// Rounding modes, and the helpers that compilers call for what the processor lacks: their own library is not linked.
#pragma once
#include "../mathematics.h"
#include "../narrow_floats.h"

#pragma GCC visibility push(hidden)
extern "C" {

static bool emu_flushes_denormals;

unsigned emu_set_rounding(unsigned rounding) {
    static unsigned current;
#if defined(__x86_64__)
    const unsigned control = (emu_flushes_denormals ? 0x9FC0 : 0x1F80) | (rounding >> 1 | rounding % 2 << 1) << 13;
    asm volatile("ldmxcsr %0" : : "m"(control));
#else
    asm volatile("msr fpcr, %0" : : "r"((emu_u64)rounding << 22 | (emu_u64)emu_flushes_denormals << 24));
#endif
    const unsigned earlier = current;
    current = rounding;
    return earlier;
}

// Takes subnormal operands and results for zero, until it is switched off. The processor does so for doubles too.
__attribute__((visibility("default"))) void emu_flush_denormals(int on) {
    emu_flushes_denormals = on;
    emu_set_rounding(emu::NEAREST);
}

// For dialects that are not C++.
float emu_from_half(unsigned short x) { return emu::widen(x, emu::HALF); }
unsigned short emu_to_half(double x, unsigned rounding) { return emu::narrow(x, emu::HALF, emu::Rounding(rounding)); }
double emu_to_integral(double x, unsigned rounding) { return emu::to_integral(x, emu::Rounding(rounding)); }
double emu_sinpi(double x) { return emu::sinpi(x); }
double emu_cospi(double x) { return emu::cospi(x); }

#ifdef __FLT16_MAX__
float __extendhfsf2(_Float16 x) { return emu::widen(emu::bits<unsigned short>(x), emu::HALF); }
double __extendhfdf2(_Float16 x) { return __extendhfsf2(x); }
_Float16 __truncdfhf2(double x) { return emu::bits<_Float16>(emu::narrow(x, emu::HALF)); }
_Float16 __truncsfhf2(float x) { return __truncdfhf2(x); }
#endif

#if defined(__clang__) || __GNUC__ >= 13
__bf16 __truncdfbf2(double x) { return emu::bits<__bf16>(emu::narrow(x, emu::BFLOAT)); }
__bf16 __truncsfbf2(float x) { return __truncdfbf2(x); }
#endif

double __powidf2(double base, int exponent) {
    double result = 1;
    for (unsigned rest = exponent < 0 ? 0u - exponent : exponent; rest; rest >>= 1, base *= base)
        if (rest & 1) result *= base;
    return exponent < 0 ? 1 / result : result;
}

float __powisf2(float base, int exponent) { return __powidf2(base, exponent); }

// Shared memory is `thread_local`, so the compiler registers its empty destructors.
int __cxa_thread_atexit(void (*)(void*), void*, void*) { return 0; }
#ifdef __ELF__
__attribute__((weak)) void* __dso_handle;
#endif
}
#pragma GCC visibility pop
