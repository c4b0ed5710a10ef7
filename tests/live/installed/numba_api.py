"""Numba's host API. These tests run under `transpile run`."""

import importlib
import math
import mmap
import operator
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import basic_indices
from numba import cuda, guvectorize, literal_unroll, vectorize
from numba.extending import register_jitable
from numpy.testing import assert_allclose, assert_array_equal

import transpile

CUBE = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


@cuda.jit
def axpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] = y[i] + a * x[i]


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(basic_indices(CUBE.shape))
def test_indexing_is_numpys(index):
    array, expected = cuda.to_device(CUBE), CUBE.copy()
    assert_array_equal(array[index], expected[index])
    array[index] = expected[index] = -1
    assert_array_equal(array.copy_to_host(), expected)


def test_reshaping_never_copies():
    array = cuda.to_device(CUBE)
    array.reshape(12, 5)[0, 0] = 99
    assert array[0, 0, 0] == 99
    with pytest.raises(NotImplementedError):
        array[:, ::3].ravel()


def test_repeated_launches_see_each_change():
    """Of the numbers, the arrays, where views begin, what the host wrote, and which arrays are one."""
    host = [np.arange(8), np.arange(8) * 10]
    device = list(map(cuda.to_device, host))
    steps = [(2, 0, 1, 0), (3, 1, 0, 0), (1, 0, 1, 2), (5, 0, 1, 3), (1 << 40, 0, 1, 0), (-1, 0, 0, 0), (7, 1, 1, 0)]
    for a, source, target, start in steps * 2:
        device[source][start] = host[source][start] = a
        axpy[1, 8](a, device[source][start : start + 4], device[target][start : start + 4])
        host[target][start : start + 4] += a * host[source][start : start + 4]
        assert_array_equal(device, host)


def test_mapped_and_managed_arrays_are_shared_with_the_host():
    for array in (cuda.mapped_array(4, np.int64), cuda.managed_array(4, np.int64)):
        for value in (1, 2):
            array[:] = value
            axpy[1, 4](3, array, array)
            assert list(array) == [4 * value] * 4


def test_streams_and_events():
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    start.record(stream)
    with stream.auto_synchronize():
        array = cuda.to_device(np.ones(4, np.int64), stream=stream)
        axpy.forall(4, stream=stream)(1, array, array)
    end.record(stream)
    assert start.elapsed_time(end) > 0
    assert list(array.copy_to_host(stream=stream)) == [2] * 4


def test_tuples_of_arrays_and_unrolled_loops():
    @cuda.jit
    def total(out, parts):
        for part in literal_unroll(parts):
            out[0] += part[0]

    total[1, 1](out := np.zeros(1), (np.ones(1, np.int8), cuda.to_device(np.full(1, 0.5))))
    assert out[0] == 1.5


def test_ufuncs():
    @vectorize(["float32(float32, float32)"], target="cuda")
    def length(x, y):
        return math.hypot(x, y)

    @guvectorize(["void(int32[:], int32[:])"], "(n)->()", target="cuda")
    def row_sum(row, out):
        out[0] = row.sum()

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_allclose(length(x, x[0]), np.hypot(x, x[0]), rtol=1e-6)
    results = [length(cuda.to_device(x), cuda.to_device(x * factor)) for factor in (1, 2, 3)]
    assert_allclose(results, [np.hypot(x, x * factor) for factor in (1, 2, 3)], rtol=1e-6)
    assert_array_equal(row_sum(CUBE), CUBE.sum(-1))
    assert cuda.reduce(lambda a, b: a + b)(np.arange(20_000), init=1) == 199_990_001


def test_globals_are_those_of_the_first_launch():
    table = np.array([1, 2])

    @cuda.jit
    def first(out):
        out[0] = table[0]

    first[1, 1](np.zeros(2))
    table[0] = 5
    first[1, 1](cuda.to_device(np.zeros(3))[1:])
    first[1, 1](out := np.zeros(2))
    assert out[0] == 1


def test_one_signature_takes_integers_as_they_lie():
    @cuda.jit("void(int32[:], int32)")
    def store(out, value):
        out[0] = operator.sub(value, 1)

    store[1, 1](out := np.zeros(1, np.uint32), 0xFFFFFFFF)
    assert out[0] == 0xFFFFFFFE
    pickle.loads(pickle.dumps(store))[1, 1](out, 8)
    assert out[0] == 7


def test_a_debug_kernel_raises_its_own_exceptions():
    @cuda.jit(debug=True, opt=False)
    def invert(x):
        if x[0] < 0:
            raise ValueError("negative")
        x[0] = 1 / x[0]

    invert[1, 1](cuda.to_device([1.0]))
    with pytest.raises(ValueError, match=r"line \d+, tid=\[0, 0, 0\] ctaid=\[0, 0, 0\]: negative"):
        invert[1, 1](cuda.to_device([-1.0]))
    with pytest.raises(ZeroDivisionError):
        invert[1, 1](np.zeros(1))


def test_jitable_functions_and_vectors():
    @register_jitable
    def last(vector):
        return vector.z

    @cuda.jit
    def kernel(x):
        x[0] = last(cuda.int32x3(cuda.float2(1, 2), x[0]))

    kernel[1, 1](x := np.array([7.9]))
    assert x[0] == 7


def test_porting_leaves_the_recursion_limit():
    limit = sys.getrecursionlimit()
    cuda.jit(lambda x: x.fill(limit))[1, 1](np.zeros(1))
    assert sys.getrecursionlimit() == limit < 10_000


def test_what_is_not_provided_is_named():
    with pytest.raises(AttributeError, match="open_ipc_array"):
        cuda.open_ipc_array  # noqa: B018
    with pytest.raises(AttributeError, match="inspect_asm"):
        axpy.inspect_asm()
    with pytest.raises(ModuleNotFoundError, match=r"numba\.cuda\.cudadrv\.nvvm"):
        importlib.import_module("numba.cuda.cudadrv.nvvm")
    with pytest.raises(transpile.Refused, match=r"numba_api\.py:\d+"):
        cuda.jit(lambda x: [x].pop())[1, 1](np.zeros(1))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_many_launches_do_not_grow():
    @cuda.jit
    def increment(x, y):
        y[cuda.grid(1)] = x[cuda.grid(1)] + 1

    def resident_bytes():
        children = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))
        pages = (int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in ("self", *children.split()))
        return sum(pages) * mmap.PAGESIZE

    x = cuda.to_device(np.zeros(8, np.float32))
    for launch in range(100_000):
        y = cuda.device_array(8, np.float32)
        increment[1, 8](x, y)
        x = y
        if launch == 10_000:
            early = resident_bytes()
    assert x[7] == 100_000
    assert resident_bytes() - early < 2 << 20
