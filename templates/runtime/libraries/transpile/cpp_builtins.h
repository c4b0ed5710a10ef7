// The built-ins that the libraries' headers name, for a C++ file that includes one for its types.
// They are templates so that a program's own functions of these names are preferred, and do not clash.
#pragma once
#include <cuda_runtime.h>
#include <transpile/host_math.h>

#define TRANSPILE_CPP_FILE

template <class = void> float __sinf(float x);
template <class = void> float __cosf(float x);
template <class = void> int __ffsll(long long word);
template <class = void> unsigned __float2uint_rz(float x);
template <class = void> unsigned __double2uint_rz(double x);
