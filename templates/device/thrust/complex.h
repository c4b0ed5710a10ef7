#pragma once
#include <transpile/thrust.h>

#include <transpile/complex.h>

namespace thrust {
using namespace complex_numbers;
}
