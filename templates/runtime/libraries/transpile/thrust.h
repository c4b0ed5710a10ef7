// Thrust in a whole program: what kernels have, and the vectors and algorithms that host code runs on the device.
#pragma once
#ifndef __CUDACC__
#include <transpile/cpp_builtins.h>
#endif
#include <transpile/thrust/placeholders.h>
#include <transpile/thrust/shuffle.h>
#include <transpile/thrust/vectors.h>
