// The C++ library for NVRTC, which has none: NVIDIA's libcu++, under the name `std`.
// This is read before anything else, since libcu++ defines the standard integer types as they are on Windows.

// The types that were renamed for the sake of libcu++ are found in the global namespace, by way of <stdint.h>.
#include <cuda/std/cstddef>
#include <cuda/std/initializer_list>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#elif __has_include(<cuda/std/__algorithm_>)
#include <cuda/std/__algorithm_>
#endif

namespace std {
using namespace ::cuda::std;
}
