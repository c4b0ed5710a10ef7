"""`ElementwiseKernel` and `ReductionKernel` against NumPy, and against CuPy itself where there is a GPU."""

import runpy

import numpy as np
import pytest

import transpile
from tests.support import write
from transpile.frontends.python.assumptions import Assumptions
from transpile.live.script import ScriptModule
from transpile.live.site import Site
from transpile.options import Options
from transpile.runtimes import open_device
from transpile.runtimes.module import Module
from transpile.runtimes.python.emulator import SnippetEmulator

SCRIPT = '''
import cupy as cp

POWER = 3
squared_difference = cp.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared_difference")
split = cp.ElementwiseKernel("float64 x, int32 parts", "int32 whole, float64 rest", """
    whole = (int)floor(x * parts);
    rest = x * parts - whole;
""", "split")
add_reversed = cp.ElementwiseKernel("T x, raw T y", "T z", "z = x + y[_ind.size() - i - 1]", "add_reversed")
gather = cp.ElementwiseKernel("raw X table, raw int64 where", "raw X out", "out[i] = table[where[i] % table.size()]")
raised = cp.ElementwiseKernel(
    "T x", "T y", f"if (x < 0) continue; y = power<{POWER}>(x) + offset", "raised",
    preamble="template <int N> __device__ T power(T v) { T r = 1; for (int k = 0; k < N; k++) r *= v; return r; }",
    loop_prep="const T offset = 2",
)
diagonal = cp.ElementwiseKernel("T x", "T y", "y = _ind.get()[0] == _ind.get()[1] ? x : 0", reduce_dims=False)
rotate = cp.ElementwiseKernel("complex64 z, float32 turn", "complex64 w", "w = conj(z) * exp(complex<float>(0, turn))")
halve = cp.ElementwiseKernel("float16 x, bool keep", "float16 y", "y = keep ? x * 0.5f : 0.0f", "halve")
length = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "length")
mean_product = cp.ReductionKernel(
    "float32 x, float32 w", "float32 m", "x * w", "a + b", "m = a / (_in_ind.size() / _out_ind.size())", "0",
    reduce_type="double",
)
spread = cp.ReductionKernel(
    "int32 x", "int32 width, int32 lowest", "Range(x, x)", "Range(min(a.low, b.low), max(a.high, b.high))",
    "lowest = a.low, width = a.high - lowest", "1000, -1000", "spread", reduce_type="Range",
    preamble="struct Range { int low, high; __device__ Range(int l, int h) : low(l), high(h) {} };",
)
count_above = cp.ReductionKernel("T x, T limit", "int64 n", "x > limit", "a + b", "n = a", "0", "count_above")
'''

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.uniform(-2, 2, (5, 40, 7)).astype(np.float32)
PLANE, ROW, WHOLE = CUBE[0].copy(), CUBE[1, 0].copy(), (CUBE * 100).astype(np.int32)
WHERE, WAVES = RANDOM.integers(0, 999, 33), (ROW + 1j * ROW[::-1]).astype(np.complex64)
DOUBLES, HALVES = PLANE.astype(np.float64), PLANE.astype(np.float16)

CALLS = [
    ("squared_difference", (CUBE[:, :1], PLANE), {}, (CUBE[:, :1] - PLANE) ** 2),
    ("squared_difference", (WHOLE[0].T, 3), {}, (WHOLE[0].T - 3) ** 2),
    ("split", (DOUBLES, 4), {}, (np.floor(DOUBLES * 4).astype(np.int32), DOUBLES * 4 % 1)),
    ("add_reversed", (ROW, ROW * 2), {}, ROW + 2 * ROW[::-1]),
    ("gather", (PLANE.T, WHERE, np.zeros(33, np.float32)), {"size": 33}, PLANE.T.ravel()[WHERE % PLANE.size]),
    ("raised", (WHOLE[0], np.full((40, 7), -1, np.int32)), {}, np.where(WHOLE[0] < 0, -1, WHOLE[0] ** 3 + 2)),
    ("diagonal", (PLANE,), {}, PLANE * np.eye(40, 7, dtype=np.float32)),
    ("rotate", (WAVES, 0.5), {}, WAVES.conj() * np.complex64(np.exp(0.5j))),
    ("halve", (HALVES, ROW > 0), {}, np.where(ROW > 0, HALVES / 2, 0)),
    ("length", (CUBE,), {}, np.sqrt((CUBE**2).sum())),
    ("length", (CUBE,), {"axis": (0, 2), "keepdims": True}, np.sqrt((CUBE**2).sum((0, 2), keepdims=True))),
    ("mean_product", (CUBE.transpose(0, 2, 1), PLANE[:, 0]), {"axis": 1}, (CUBE * PLANE[:, :1]).mean(2)),
    ("spread", (WHOLE, WHOLE[..., 0], WHOLE[..., 0]), {"axis": -1}, np.ptp(WHOLE, -1)),
    ("count_above", (PLANE, 0.5), {"axis": 0}, (PLANE > 0.5).sum(0)),
]
every_call = pytest.mark.parametrize(("name", "args", "keywords", "expected"), CALLS, ids=[call[0] for call in CALLS])


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return write(tmp_path_factory.mktemp("ufuncs"), SCRIPT, "kernels.py")


@pytest.fixture(scope="module")
def module(script):
    return transpile.load(script, to="opencl")


def copies(args):
    return [arg.copy(order="K") if isinstance(arg, np.ndarray) else arg for arg in args]


def assert_same(found, expected):
    for ours, theirs in zip(*(r if isinstance(r, tuple) else (r,) for r in (found, expected)), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


@every_call
def test_as_numpy(module, name, args, keywords, expected):
    assert_same(module.get_function(name)(*copies(args), **keywords), expected)


@every_call
def test_the_reference_without_a_gpu(script, name, args, keywords, expected):
    """The launch that the port is given is repeated on the user's snippets, compiled for the emulator."""
    site, calls = Site("opencl", None, Options()), []
    site.observers.append(lambda call: calls.append(call._replace(args=tuple(copies(call.args)))) or calls.append(call))
    ScriptModule(script, site).get_function(name)(*copies(args), **keywords)
    before, after = calls
    source = before.definition.read(Options(), before.args, Assumptions())
    reference = Module(source.original_of(source.kernels[0]), SnippetEmulator())
    reference.get_function(name)(3, 32, before.args)
    arrays = [tuple(arg for arg in call.args if isinstance(arg, np.ndarray)) for call in (before, after)]
    assert_same(*arrays)


@every_call
def test_as_cupy(script, name, args, keywords, expected):
    if open_device("cuda").kind != "gpu":
        pytest.skip("CuPy needs an NVIDIA GPU")
    import cupy

    kernel = runpy.run_path(script)[name]
    theirs = kernel(*(cupy.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in args), **keywords)
    theirs = tuple(map(cupy.asnumpy, theirs if isinstance(theirs, tuple) else (theirs,)))
    assert_same(transpile.jit(kernel, to="opencl")(*copies(args), **keywords), theirs)


def test_results_stay_on_the_device_with_their_inputs(module):
    squares = module.squared_difference(module.to_device(CUBE), module.to_device(PLANE))
    assert_same(module.length(squares, axis=1).copy_to_host(), np.sqrt(((CUBE - PLANE) ** 4).sum(1)))


@pytest.mark.parametrize(
    ("args", "keywords", "message"),
    [
        ((ROW, DOUBLES), {}, "must hold"),
        ((ROW, PLANE.T), {}, "cannot broadcast"),
        ((PLANE, ROW, ROW), {}, "to have the shape"),
        ((ROW, ROW), {"size": 7}, "takes `size`"),
        ((1.0, 2.0), {}, "no array gives the type"),
    ],
)
def test_bad_calls(module, args, keywords, message):
    with pytest.raises(transpile.Error, match=message):
        module.squared_difference(*args, **keywords)
