"""HIP ports of PyTorch extensions."""

import numpy as np

import transpile
from tests.hipify.rocm import PYTORCH_FLAGS, read_by_rocm7
from tests.support import need, run_kernel, write
from transpile.runtimes import hip

LAUNCHER = """void launch(at::Tensor x, at::Tensor sums) {
    const at::cuda::OptionalCUDAGuard guard(x.device());
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "sum", [&] {
        sum<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>(), sums.data_ptr<float>());
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
}"""
INCLUDES = """#include <torch/extension.h>
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/DeviceUtils.cuh>
#include <c10/cuda/CUDAGuard.h>
"""
SOURCE = f"""{INCLUDES}
template <class T> __global__ void sum(const T* x, float* sums) {{
    T v = x[threadIdx.x];
    for (int d = C10_WARP_SIZE / 2; d > 0; d /= 2) v += WARP_SHFL_DOWN(v, d);
    const unsigned odd = WARP_BALLOT(threadIdx.x % 2);
    if (threadIdx.x % C10_WARP_SIZE == 0) gpuAtomicAdd(sums + threadIdx.x / C10_WARP_SIZE, v + float(__popc(odd)));
}}
int threads() {{ return 2 * at::cuda::warp_size(); }}
{LAUNCHER}
"""


def test_the_host_api_stays_and_a_warp_is_32(tmp_path):
    path = write(tmp_path, SOURCE)
    port = transpile.port(path, "hip")
    assert INCLUDES in port.source and LAUNCHER in port.source
    assert "return 2 * compat_warpSize;" in port.source and "C10_WARP_SIZE" not in port.source
    module = transpile.load(path, "hip", device="emulator64")
    _, sums = run_kernel(module, "sum<float>", 1, 64, [np.arange(64, dtype=np.float32), np.zeros(2, np.float32)])
    assert sums.tolist() == [sum(range(32)) + 16, sum(range(32, 64)) + 16]
    assert len(port.program.kernels) == 4
    read_by_rocm7(port.program.source, *PYTORCH_FLAGS)
    need(hip.find_compiler(), "ROCm").compile(port.program, ["--offload-arch=gfx942", *PYTORCH_FLAGS])


def test_code_that_uses_halfs_operators_gets_them_back(tmp_path):
    text = "#include <cuda_fp16.h>\n__global__ void k(__half* h, float* x) { *x = h[0] * h[1]; }"
    source = transpile.port(write(tmp_path, text), "hip").source
    assert source.index("#undef __HIP_NO_HALF_OPERATORS__") < source.index("#include")
