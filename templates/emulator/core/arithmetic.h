// The helpers that compilers call for arithmetic that the processor lacks. No compiler's own library is linked.
#pragma once
#include "../narrow_floats.h"

#pragma GCC visibility push(hidden)
extern "C" {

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
void* __dso_handle;
}
#pragma GCC visibility pop
