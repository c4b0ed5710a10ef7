// What kernels can use of Thrust. Its headers include one another freely, so each of them means all of this.
#pragma once
#include <transpile/thrust/algorithms.h>

#include <float.h>

#define THRUST_VERSION 300001
#define THRUST_MAJOR_VERSION 3
#define THRUST_MINOR_VERSION 0
