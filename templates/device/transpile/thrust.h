// What kernels can use of Thrust. Its headers include one another freely, so each of them means all of this.
// A whole program finds the file of this name in templates/runtime/libraries first.
#pragma once
#include <transpile/thrust/algorithms.h>
