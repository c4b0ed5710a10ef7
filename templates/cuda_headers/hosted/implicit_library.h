// The parts of the C++ library that every CUDA file has, since nvcc's own headers include them.
#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

#if __has_include(<__algorithm/min.h>)  // All of <algorithm> takes three times as long.
#include <__algorithm/max.h>
#include <__algorithm/min.h>
#else
#include <algorithm>
#endif
