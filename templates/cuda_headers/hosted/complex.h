// As GCC's C++ library has it: both languages' complex numbers, with `complex` left to C++.
#pragma once
#include <complex>
#include_next <complex.h>
#undef complex
