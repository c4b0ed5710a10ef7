// Under NVRTC this gives CuPy's kernels a part of the standard library.
#pragma once
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>
