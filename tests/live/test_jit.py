"""`transpile.jit` on live functions."""

import math
import runpy

import numpy as np
import pytest

import transpile
from tests.support import write
from transpile.core.diagnostics import Error
from transpile.pipeline import porting

numba = pytest.importorskip("numba")
cuda = pytest.importorskip("numba.cuda")


def jit(kernel):
    return transpile.jit(kernel, to="opencl")


def make_scaler(factor):
    @cuda.jit
    def scale(x, y):
        i = cuda.grid(1)
        if i < x.size:
            y[i] = x[i] * factor

    return scale


def test_a_closure_is_specialised_on_its_arguments():
    kernel, x = jit(make_scaler(3)), np.arange(600)
    for view, dtype in ((x, np.int64), (x[::-2], np.int64), (x + 1, np.int64)):
        y = np.zeros(len(view), dtype)
        kernel.forall(len(view))(view, y)
        np.testing.assert_array_equal(y, view * 3)
    assert len(kernel.ports) == 2
    assert "const int i =" in kernel.ports[0]


def test_the_disk_cache_knows_what_a_kernel_refers_to(monkeypatch, tmp_path):
    monkeypatch.setenv("TRANSPILE_CACHE", str(tmp_path))
    ported, port_source = [], porting.port_source
    monkeypatch.setattr(porting, "port_source", lambda *args: ported.append(args) or port_source(*args))
    x, y = np.arange(600), np.zeros(600, np.int64)
    for factor in (3, 3, 4):
        jit(make_scaler(factor)).forall(600)(x, y)
        np.testing.assert_array_equal(y, x * factor)
    assert len(ported) == 2


def cube(x):
    return x**3


@numba.njit
def root(x):
    return math.sqrt(x)


def test_plain_functions_and_functions_as_arguments_on_device_arrays():
    @transpile.jit(to="opencl")
    def apply(function, values, bias):
        i = cuda.threadIdx.x
        values[i] = function(values[i])
        if bias is not None:
            values[i] += bias

    values = apply.to_device(np.array([4.0, 9.0]))
    apply[1, 2](root, values, None)
    apply[1, 2](cube, values, 1)
    np.testing.assert_array_equal(values.copy_to_host(), [9, 28])


def test_one_array_for_two_parameters():
    @cuda.jit
    def accumulate(source, target):
        for i in range(1, len(source)):
            target[i] = source[i - 1] + source[i]

    a = np.ones(4, np.float32)
    jit(accumulate)[1, 1](a, a)
    np.testing.assert_array_equal(a, [1, 2, 3, 4])


def test_a_file_edited_since_its_import_is_not_trusted(tmp_path):
    path = write(tmp_path, "def k(a):\n    a[0] = a[0] + 1\n", "module.py")
    kernel = runpy.run_path(path)["k"]
    path.write_text("def k(a):\n    a[0] = a[0] - 1\n")
    with pytest.raises(Error, match="E0613"):
        jit(kernel)[1, 1](np.zeros(1))


@pytest.mark.parametrize(
    "launch",
    [lambda k: k(np.zeros(1), np.zeros(1)), lambda k: k[1], lambda k: k[1, 1]([1.0], "text"), lambda k: jit(3)],
)
def test_bad_launches(launch):
    with pytest.raises(Error, match="E0611"):
        launch(jit(make_scaler(2)))
