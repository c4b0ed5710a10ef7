"""What `cupyx.jit` kernels and CUDA strings compute."""

from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.frontends.python.cases import TARGETS, Cases, zeros
from tests.support import refusal_codes, write
from transpile.runtimes import open_device
from transpile.runtimes.base import Unavailable

case = Cases(Path(__file__).parent / "kernels" / "cupy_features.py")
X = np.float32([1 / 3, -2.7])


@case(2, X, 9, np.full((2, 8), 1 / 3))
def promotion(x, n, out):
    out[:, 1:5] = np.transpose(np.broadcast_arrays(np.float32(1 / 3), 1 / 3 * 0.1, x * np.float32(0.1), 5.25))
    out[:, 5:] = (2**32 - 1, 86, 1), (0, 86, 1)


@case(2, X, zeros(2, 2, dtype=float))
def like_numpy(x, out):
    out[:, 0], out[:, 1] = x.astype(float) * 0.1, (-1, 0)


@case(32, np.arange(64, dtype=np.int32).reshape(2, 32), zeros(2, dtype=np.int32), shared_mem=128)
def warp_sums(rows, out):
    out[:] = rows[1].sum(), 32


@case(2, np.float32([1, 2]))
def scaled(a):
    a[:] = 7, 10


@case(2, np.float32([1, 2]))
def shrunk(a):
    a /= 4


@case(2, zeros(2, dtype=np.int32))
def fill_int(a):
    a[:] = 3


@case(1, np.array([1 + 2j]))
def turn(z):
    z *= 2j


@case(4, np.array([1 + 2j, -4 - 1e-9j, -1 + 0j, 0]))
def waves(z):
    w = z[:3]
    z[:3] = np.sqrt(w) + np.sin(w) * np.cosh(w) - np.cos(w) / np.sinh(w)


@case(3, np.array([1 + 2j, -4 - 0.5j, 0]), zeros(3, 5, dtype=complex))
def powers(z, out):
    out.T[:] = z ** (1.5 + 0.5j), z**3, z**0.3, 2**z, z.real**2 + 8j


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", case.launches)
def test_port(name, target):
    case.assert_runs(case.port(target), name)


@pytest.mark.parametrize("name", ["promotion", "like_numpy", "warp_sums"])
def test_original_needs_a_gpu_or_a_recording(name):
    if open_device("cuda").kind == "gpu":
        case.assert_runs(case.original(name), name)
    else:
        with pytest.raises(Unavailable, match=r"(?s)E0612.*--record"):
            case.original(name)


@pytest.mark.parametrize("name", ["scaled", "turn"])
def test_a_string_is_its_own_reference(name):
    case.assert_runs(case.original(name), name)


def test_kernels_of_one_string_share_its_variables(tmp_path):
    text = '''import cupy
module = cupy.RawModule(code="""
__device__ int total;
__constant__ int step;
extern "C" __global__ void add() { atomicAdd(&total, step); }
extern "C" __global__ void read(int* out) { *out = total; }
""")
add = module.get_function("add")
'''
    module, out = (
        transpile.load(write(tmp_path, text, "k.py"), to="opencl", device="emulator"),
        zeros(1, dtype=np.int32),
    )
    module.set_global("step", 3)
    module.add((1,), (5,), ())
    module.get_function("read")((1,), (1,), (out,))
    assert out[0] == module.get_global("total") == 15


def test_a_power_that_cupy_cannot_compile_is_refused(tmp_path):
    code = "#include <cupy/complex.cuh>\n__global__ void k(complex<float>* z) { *z = pow(*z, 2); }"
    path = write(tmp_path, f"import cupy\nk = cupy.RawKernel({code!r}, 'k')", "k.py")
    (refusal,) = transpile.port(path, to="opencl", partial=True).refusals
    assert "pow" in refusal.diagnostics[-1].message


def test_errors_in_text_are_at_the_python_line(tmp_path):
    text = '''import cupy
N = 4
HEAD = """
#define TWICE(x) (2 * (x))
"""
BODY = f"""
extern "C" __global__ void k(float* a) {{
    a[0] = TWICE({N});
    a[1] = missing;
}}
"""
k = cupy.RawKernel(HEAD + BODY, "k")
e = cupy.ElementwiseKernel("float32 x", "float32 y", """
    y = x;
    y += absent;
""")
fused = cupy.RawKernel(BODY, "k", ("--no-such-option",))
other = cupy.RawKernel("__global__ void j() {}", "i")
'''
    path = write(tmp_path, text, "k.py")
    port = transpile.port(path, to="opencl", partial=True, instantiate=["e(float32[:], float32[:])"])
    found = {refusal.kernel: refusal.diagnostics[-1] for refusal in port.refusals}
    assert {name: (d.span.line, d.span.column) for name, d in found.items() if name in "ke"} == {
        "k": (9, 12),
        "e": (15, 10),
    }
    assert (found["fused"].code, found["other"].code) == ("E0610", "E0614")


def test_what_cupyx_rejects_or_miscompiles_is_refused(tmp_path):
    lines = {
        "E0605": "a[jit.grid(1) * 2] = 1",
        "E0606": "a[jit.threadIdx.x + n] = 1",
        "E0607": "a[0] = abs(n)",
    }
    kernels = (f"@jit.rawkernel()\ndef {code}(a, n):\n    {line}\n" for code, line in lines.items())
    path = write(tmp_path, "from cupyx import jit\n" + "".join(kernels), "k.py")
    assert refusal_codes(path, "cuda", instantiate=[f"{code}(int32[:], int)" for code in lines]) == {
        c: [c] for c in lines
    }
