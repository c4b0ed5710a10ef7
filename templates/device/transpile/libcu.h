// Most of libcu++'s `cuda::std` is the standard library.
#pragma once
#include <type_traits>

namespace cuda::std {
using namespace ::std;
}
