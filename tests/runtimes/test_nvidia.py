"""The original on an NVIDIA GPU. These run only where there is one."""

import numpy as np
import pytest

from tests.support import write
from transpile.check import CheckSettings, check_file
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import LaunchFailed, TimedOut
from transpile.runtimes.module import Module

SOURCE = """
__device__ int calls = 5;
__global__ void facts(float* x, int* out) { x[0] *= 0.5f; out[0] = __CUDA_ARCH__; out[1] = ++calls; }
__global__ void large(int* out) { extern __shared__ int s[]; s[15000] = 3; __syncthreads(); out[0] = s[15000]; }
__global__ void wild(int* out) { out[1l << 40] = 1; }
__global__ void endless(volatile int* flag) { while (!*flag) {} }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if list_devices("cuda")[0].kind != "gpu":
        pytest.skip("there is no NVIDIA GPU")
    return porting.read(write(tmp_path_factory.mktemp("nvidia"), SOURCE), Options(arch="sm_75")).original()


def test_denormals_the_architecture_and_large_shared_memory(program):
    module = Module(program, open_device("cuda", "nvidia"))
    x, out = np.array([2.0**-130], np.float32), np.zeros(2, np.int32)
    assert 0 < module.get_function("facts")(1, 1, (x, out)) < 1
    assert (x[0], *out) == (2.0**-131, 750, 6)
    module.get_function("large")(1, 1, (out,), shared_mem=64 << 10)
    assert out[0] == 3


def test_a_fault_or_an_endless_loop_costs_one_launch_in_a_child(program):
    module = Module(program, open_device("cuda", "nvidia", isolated=True))
    x, out = np.ones(1, np.float32), np.zeros(2, np.int32)
    module.get_function("facts")(1, 1, (x, out))
    with pytest.raises(LaunchFailed, match="E0802"):
        module.get_function("wild")(1, 1, (out,))
    with pytest.raises(TimedOut):
        module.get_function("endless")(1, 1, (np.zeros(1, np.int32),), timeout=1)
    module.get_function("facts")(1, 1, (x, out))
    assert out[1] == 7


@pytest.mark.parametrize(
    ("value", "place"),
    [
        ("sqrt(n) + sizeof(fmin(1, 2.0f)) + (unsigned)((unsigned __int128)n << 70 >> 69)", "NVRTC"),
        ("({ int twice = 2 * n; twice; })", "the emulator"),
    ],
)
def test_what_only_nvcc_compiles_still_has_a_reference(program, tmp_path, value, place):
    path = write(tmp_path, f"__global__ void k(double* y, int n) {{ *y = {value}; }}\n", "k.cu")
    launch = '[[launch]]\nkernel = "k"\ngrid = 1\nblock = 1\nargs = { y = { shape = 1 }, n = 49 }\n'
    write(tmp_path, launch, "k.launch.toml")
    (result,) = check_file(path, Options(), ["hip"], CheckSettings(), {})
    assert (result.verdict, place in result.reference) == ("equivalent", True)
