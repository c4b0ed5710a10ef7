"""Each function of `cmath` against Numba's, on ordinary values, branch cuts, huge values, infinities and NaN."""

import itertools
from importlib.util import find_spec
from math import inf, nan

import numpy as np
import pytest

from tests.frontends.python.cases import TARGETS
from tests.support import need, write
from transpile.frontends.python import signature_of
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module
from transpile.runtimes.python import reference_device

NAMES = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
UFUNCS = "log sin cos tan sinh cosh arcsin arccos arctan arcsinh arctanh log2 log10"
CALLS = [
    *(f"cmath.{name}(z)" for name in NAMES.split()),
    *(f"np.{name}(z)" for name in UFUNCS.split()),
    "cmath.log(z, values[BASE])",
    "cmath.rect(z.real, z.imag)",
    "cmath.asin(z.real)",
]
SIZES = (0.0, 1e-44, 1e-30, 1e-5, 0.4, 1.0, 1.001, 2.5, 30.0, 800.0, 1e25, 1e38, 2e38, inf)
PARTS = (*SIZES, *(-size for size in SIZES), nan)
STORES = "".join(f"    out[i, {column}] = {call}\n" for column, call in enumerate(CALLS))
SOURCE = f"""import cmath
import numpy as np
from numba import cuda
BASE = {PARTS.index(2.5) * len(PARTS)}
@cuda.jit
def calls(values, out):
    i = cuda.grid(1)
    z = values[i]
{STORES}"""


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("dtype", "rtol", "atol"), [(np.complex64, 2e-6, 1e-37), (np.complex128, 1e-14, 1e-300)])
def test_values_are_numbas(tmp_path, target, dtype, rtol, atol):
    need(find_spec("numba"), "Numba")
    values = np.array([complex(*pair) for pair in itertools.product(PARTS, repeat=2)], dtype)
    expected, found = np.zeros((2, len(values), len(CALLS)), complex)
    options = Options(instantiate=(signature_of("calls", (values, found)),))
    source = porting.read(write(tmp_path, SOURCE, "calls.py"), options)
    original, port = source.original_of(source.kernels[0]), porting.port_source(source, target).program
    for module, out in (
        (Module(original, reference_device(original)), expected),
        (Module(port, open_device(target)), found),
    ):
        module.get_function("calls")(len(PARTS), len(PARTS), (values, out))
    same = np.isclose(found.view(float), expected.view(float), rtol, atol, equal_nan=True).reshape(*found.shape, 2)
    # At these, Numba gives an infinity the sign of a NaN, which differs between processors.
    corners = np.isinf(values.real) & np.isinf(values.imag)
    same[np.ix_(corners, [CALLS.index(call) for call in ("cmath.cos(z)", "cmath.cosh(z)", "np.cos(z)")])] = True
    arcsines = [CALLS.index(call) for call in ("cmath.asin(z)", "np.arcsin(z)")]
    corners = np.ix_(np.isinf(values.real) & np.isnan(values.imag), arcsines)
    same[..., 1][corners] = np.isinf(found.imag[corners]) & np.isinf(expected.imag[corners])
    wrong = [
        f"{CALLS[column]} at {values[row]} is {found[row, column]}, not {expected[row, column]}"
        for column, row in np.argwhere(~same.all(axis=2).T)
    ]
    assert not wrong, "\n".join(wrong)
