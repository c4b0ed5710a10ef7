"""Kernels that use PyTorch's device headers, ported without PyTorch."""

import numpy as np

import transpile
from tests.support import run_kernel, write

SOURCE = """#include <ATen/ATen.h>
#include <ATen/NumericUtils.h>
#include <c10/util/Half-inl.h>
#include <c10/util/Optional.h>

#if CUDA_VERSION < 9000
#error too old
#endif

template <class T> struct Limit { C10_NODISCARD static __device__ T most() { return 7; } };

template <class T> __global__ void clean(T* x) {
    const T value = x[threadIdx.x];
    x[threadIdx.x] = at::_isnan(value) ? 0 : at::_isinf(value) ? Limit<T>::most() : value;
}

void launch(at::Tensor x, at::optional<at::Tensor> bias) {
    x = 2 * x.unsqueeze_(0) - *bias;
    const int threads = at::cuda::getCurrentDeviceProperties()->maxThreadsPerBlock;
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "clean", [&] { clean<<<1, threads>>>((x + x).data_ptr<scalar_t>()); });
}
"""


def test_instances_are_found_through_arithmetic_on_tensors(tmp_path):
    module = transpile.load(write(tmp_path, SOURCE), "metal", device="emulator")
    for name, dtype in (("float", np.float32), ("double", np.float64)):
        (x,) = run_kernel(module, f"clean<{name}>", 1, 3, [np.array([np.nan, -np.inf, 2], dtype)])
        assert x.tolist() == [0, 7, 2]


def test_functions_of_complex_numbers(tmp_path):
    source = """#include <c10/util/complex.h>
    __global__ void k(c10::complex<float>* z) {
        const auto a = z[0];
        z[0] = std::sqrt(a), z[1] = std::log(a), z[2] = std::pow(a, 2.5f), z[3] = std::sin(a), z[4] = 1 - a * 2;
    }"""
    module, a = transpile.load(write(tmp_path, source), "metal", device="emulator"), -1.5 + 0.5j
    (z,) = run_kernel(module, "k", 1, 1, [np.full(5, a, np.complex64).view(np.float32)])
    np.testing.assert_allclose(z.view(np.complex64), [a**0.5, np.log(a), a**2.5, np.sin(a), 1 - a * 2], rtol=1e-5)
