#pragma once
#include <transpile/complex.h>
#include <transpile/thrust.h>

namespace thrust {
using namespace complex_numbers;
}
