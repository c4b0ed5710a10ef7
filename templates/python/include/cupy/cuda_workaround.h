// Under NVRTC this gives CuPy's kernels a part of the standard library.
#pragma once
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

// Kernels specialize its traits for `float16`, which CUDA's C++ library allows.
#pragma clang diagnostic ignored "-Winvalid-specialization"
