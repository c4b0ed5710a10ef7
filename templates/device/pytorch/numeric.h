// at::_isnan and its kin, and the functions that PyTorch computes approximately in anything but double.
#pragma once
#include <pytorch/complex.h>
#include <pytorch/half.h>

namespace at {

template <class Element> __host__ __device__ bool _isnan(Element x) { return x != x; }
template <class Element> __host__ __device__ bool _isinf(Element x)
{
    if constexpr (std::is_integral_v<Element>) return false;
    else if constexpr (std::is_same_v<Element, double>) return ::isinf(x);
    else return ::isinf(float(x));
}

#define TRANSPILE_TORCH_APPROXIMATE(name, approximation)                                 \
    template <class Element> __device__ Element name(Element x) { return approximation; } \
    template <> inline __device__ double name(double x) { return ::name(x); }
TRANSPILE_TORCH_APPROXIMATE(exp, __expf(x))
TRANSPILE_TORCH_APPROXIMATE(log, __logf(x))
TRANSPILE_TORCH_APPROXIMATE(log1p, __logf(1.0f + x))
TRANSPILE_TORCH_APPROXIMATE(tan, __tanf(x))

}  // namespace at
