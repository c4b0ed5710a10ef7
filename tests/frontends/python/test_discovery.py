"""Kernels that are easy to miss, or to refuse for no need. Each is ported and run, or is counted as refused."""

import re

import numpy as np
import pytest

import transpile
from tests.support import command, refusal_codes, write
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

ONES = '@cuda.jit("void(float32[:])")\ndef fill(x):\n    x[cuda.grid(1)] = {}\n'
FILL = 'extern "C" __global__ void fill(float* x) { x[threadIdx.x] = %d; }'
HEAT = 'from numba import cuda\n@cuda.jit\ndef heat(p):\n    p[0]["e"] += p[0]["m"]\n'
PARTICLE = 'np.dtype([("m", "f4"), ("e", "f8")], align=True)'
FILLS_WITH_THREE = {
    "cuda from a sibling": {"k.py": "from pkg.gpu import cuda\n" + ONES.format(3), "gpu.py": "from numba import cuda"},
    "a value out of a dict that changes later": {
        "k.py": "from numba import cuda\nfrom . import conf\n" + ONES.format("conf.LEVEL"),
        "conf.py": 'DEFAULTS = {"LEVEL": 3}\nLEVEL = DEFAULTS["LEVEL"]',
        "__init__.py": 'from . import conf\nconf.DEFAULTS["CACHE_" + "DIR"] = "cache"',
    },
    "a memoized factory": {
        "k.py": f"import cupy\n@cupy.memoize(for_each_device=True)\ndef source(n):\n    return {FILL!r} % n\n"
        'fill = cupy.RawKernel(source(3), "fill")'
    },
    "the MLIR compiler": {"k.py": "from numba_cuda_mlir import cuda\n" + ONES.format(3)},
    "PyCUDA": {"k.py": f"from pycuda.compiler import SourceModule\nmodule = SourceModule({FILL % 3!r})"},
    "declared dtypes": {"k.py": 'import cupy\nfill = cupy.ElementwiseKernel("", "float32 x", "x = 3", "fill")'},
}


def built(path, *instantiate, **options):
    return Module(transpile.port(path, to="opencl", instantiate=instantiate, **options).program, open_device("opencl"))


@pytest.mark.parametrize("case", FILLS_WITH_THREE)
def test_ports_with_no_flags(tmp_path, case):
    for name, text in {"__init__.py": "", **FILLS_WITH_THREE[case]}.items():
        write(tmp_path, text, f"pkg/{name}")
    built(tmp_path / "pkg" / "k.py").get_function("fill")(1, 2, (x := np.zeros(2, np.float32),))
    assert list(x) == [3, 3]


def test_no_kernel_of_a_folder_is_passed_over(tmp_path):
    lazy = """
from numba import cuda

class lazy_kernel:
    def __init__(self, f): self.f = f
    def __getitem__(self, how): return cuda.jit()(self.f)[how]

@lazy_kernel
def hidden(x):
    x[cuda.grid(1)] = 1
"""
    for name, text in {"__init__.py": "", "lazy.py": lazy, **FILLS_WITH_THREE["cuda from a sibling"]}.items():
        write(tmp_path, text, f"pkg/{name}")
    done = command("pkg", "--to", "opencl", "-o", "out", cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(r"lazy\.py:9:.*E0621", done.stdout + done.stderr)
    assert [path.name for path in (tmp_path / "out").rglob("*.cl")] == ["k.cl"]


@pytest.mark.parametrize(
    "text",
    [
        "def fill(x):\n    x[0] = 1\nkernels = [cuda.jit(f) for f in (fill,)]",
        "def fill(x):\n    x[0] = 1\ndef compiled(f):\n    return cuda.jit(f)\ncompiled(fill)[1, 1](data)",
        "def fill(x):\n    x[0] = 1\nclass Own:\n    def __init__(self, f): self.k = cuda.jit(f)\nOwn(fill)",
        "import functools\nfast = functools.partial(cuda.jit, fastmath=True)\n@fast\ndef fill(x):\n    x[0] = 1",
        "from elsewhere import fill\nkernel = cuda.jit(fill)",
        "from elsewhere import fill\ncuda.jit(fill)[1, 1](data)",
        "def fill(x):\n    x[0] = 1\ntable = dict(map(lambda f: (f, cuda.jit(f)), [fill]))",
        "def fill(x):\n    x[0] = 1\nkernels = list(map(cuda.jit, [fill]))",
        "import cupy\nkernels = {n: cupy.RawKernel(texts[n], n) for n in texts}",
        "import cupy\nclass Mine(cupy.ElementwiseKernel):\n    pass\nk = Mine('T x', 'T y', 'y = x')",
        "import cupy, functools\nmake = functools.partial(cupy.RawKernel, name='k')\nk = make(text)",
        "exec('@cuda.jit\\ndef fill(x):\\n    x[cuda.grid(1)] = 1')",
    ],
)
def test_a_kernel_that_reading_cannot_follow_is_counted(tmp_path, text):
    assert refusal_codes(write(tmp_path, f"from numba import cuda\n{text}\n", "k.py"), "opencl")


def test_what_only_makes_decorators_is_no_kernel(tmp_path):
    text = """
import functools
from numba import cuda
fast = functools.partial(cuda.jit, fastmath=True)
helper = cuda.jit(device=True)

def kernel(**options):
    def decorate(function):
        return cuda.jit(**options)(function)
    return decorate

@fast("void(float32[:])")
def fill(x):
    x[0] = 1
"""
    assert refusal_codes(write(tmp_path, text, "k.py"), "cuda") == {}


@pytest.mark.parametrize(("name", "defines"), [("particle", [f"particle={PARTICLE}"]), ("kinds.particle", [])])
def test_a_dtype_from_a_define_or_another_module(tmp_path, name, defines):
    write(tmp_path, f"import numpy as np\nparticle = {PARTICLE}", "kinds.py")
    particles = np.array([(2, 0.5)], np.dtype([("m", "f4"), ("e", "f8")], align=True))
    built(write(tmp_path, HEAT, "k.py"), f"heat({name}[:])", defines=defines).get_function("heat")(1, 1, (particles,))
    assert particles["e"] == 2.5


def test_raw_numbers_and_the_raw_names_of_arrays(tmp_path):
    text = 'import cupy\nk = cupy.ElementwiseKernel("raw int64 n", "int64 y", "y = i % n + _raw_y.shape()[0]", "k")'
    built(write(tmp_path, text, "k.py"), "k(int64, int64[:])").get_function("k")(1, 4, (2, y := np.zeros(3, int)))
    assert list(y) == [3, 4, 3]


def test_cupy_flushes_denormals(tmp_path):
    code = 'extern "C" __global__ void k(float* x) { x[0] = x[0] * 1e-30f != 0.f; }'
    path = write(tmp_path, f"import cupy\nmodule = cupy.RawModule(code={code!r})", "k.py")
    for target in ("opencl", "metal", "hip"):
        transpile.load(path, to=target).module.get_function("k")((1,), (1,), (x := np.array([1e-10], np.float32),))
        assert x[0] == 0


def test_device_true_makes_a_device_function():
    increment = transpile.jit(device=True)(lambda value: value + 1)

    @transpile.jit
    def kernel(x):
        x[0] = increment(x[0])

    kernel[1, 1](x := np.zeros(1))
    assert x[0] == 1
