"""A run teaches the porter what reading alone cannot tell."""

import json
import shutil

import numpy as np
import pytest

import transpile
from tests.support import command, refusal_codes, write
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

SETTINGS = "import os\nGAIN = len(os.sep) + 2 * int(open('lib/gain.txt').read())\n"
KERNELS = """
import os
from collections import namedtuple

import cupy
import numpy as np
from numba import cuda, vectorize

from lib import settings

SHIFT = int(os.environ["SHIFT"])  # Read when the program starts.
TABLE = np.random.default_rng(0).permutation(4).astype(np.int32)
Range = namedtuple("Range", "low high")
x = np.full(1000, 123456.0)


def lazily(function):
    return (lambda options: cuda.jit(**options))({os.environ["OPTION"]: True})(function)


@cuda.jit(device=True)
def clamp(value, within, margin=SHIFT):
    return min(max(value, within.low), within.high + margin)


@cuda.jit
def untyped(x):
    x[cuda.grid(1)] += 1


@cuda.jit
def configured(x):
    i = cuda.grid(1)
    x[i] = clamp(TABLE[i] * settings.GAIN + SHIFT, Range(6, 7))


@lazily
def wrapped(p):
    p[cuda.grid(1)]["mass"] = 2


def scaler(factor):
    @cuda.jit
    def scale(x):
        x[cuda.grid(1)] *= factor

    return scale


@cuda.jit
def never_run(x):
    x[0] = 1


@vectorize(["float32(float32)"], target="cuda")
def halve(x):
    return x / 2


def adder(amount):
    return cupy.ElementwiseKernel("T x", "T y", f"y = x + {amount}", "add")


def filler(value):
    return cupy.RawKernel(f'extern "C" __global__ void fill(int* x) {{ x[threadIdx.x] = {value}; }}', "fill")


source = "template <typename T> __global__ void clear(T* x) { *x = %s; }" % os.environ["SHIFT"]
module = cupy.RawModule(code=source, name_expressions=["clear<int>", "clear<float>"])
"""
MAIN = """
import cupy
import numpy as np
from lib import kernels as k

for dtype in (np.float32, np.int32, np.float32):
    k.untyped[1, 4](np.zeros(4, dtype))
k.configured[1, 4](x := np.zeros(4, np.int32))
k.wrapped[1, 4](np.zeros(4, np.dtype([("id", "i4"), ("mass", "f4")], align=True)))
for factor in (2, 3):
    k.scaler(factor)[1, 4](np.zeros(4, np.int32))
k.halve(np.ones(4, np.float32))
k.adder(7)(cupy.zeros((2, 3), np.int32))
k.filler(9)((1,), (4,), (cupy.zeros(4, np.int32),))
k.module.get_function("clear<int>")((1,), (1,), (cupy.zeros(1, np.int32),))
print(*x)
"""


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    for name, text in {"lib/settings.py": SETTINGS, "lib/kernels.py": KERNELS, "main.py": MAIN}.items():
        write(folder, text, name)
    write(folder, "", "lib/__init__.py")
    write(folder, "1", "lib/gain.txt")
    environment = {"SHIFT": "5", "OPTION": "fastmath"}
    done = command("run", "main.py", "--to", "opencl", "--learn", "lib", cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    return folder, list(map(int, done.stdout.split()))


@pytest.fixture
def kernels(taught, tmp_path):
    """In another place than where they ran."""
    return shutil.copytree(taught[0] / "lib", tmp_path / "lib") / "kernels.py"


def test_what_ran_ports_with_no_flags(taught, kernels):
    port = transpile.port(kernels, to="opencl", partial=True)
    assert [refusal.kernel for refusal in port.refusals] == ["never_run"]
    assert "Read when the program starts." in port.source
    module = Module(port.program, open_device("opencl"))

    def result(name, *more):
        module.get_function(name)(1, 4, (x := np.ones(4, np.int32), *more))
        return list(x)

    assert result("configured") == taught[1]
    assert result("untyped(int32[::1])") == [2] * 4
    assert {result("scale")[0], result("scale@2")[0]} == {2, 3}
    assert result("fill") == [9] * 4
    result("add", y := np.zeros(4, np.int32))
    assert list(y) == [8] * 4
    assert {"wrapped", "halve", "untyped(float32[::1])", "clear<float>"} < {
        kernel.name for kernel in port.program.kernels
    }


def test_check_needs_no_flags_either(kernels):
    done = command("check", kernels, "--to", "opencl", "-k", "add", "-k", "fill")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_file_holds_neither_data_nor_paths(taught):
    text = (taught[0] / "lib" / ".learned" / "kernels.json").read_text()
    assert str(taught[0]) not in text
    assert not any("x" in entry["globals"] for lesson in json.loads(text)["lessons"] for entry in lesson["functions"])


@pytest.mark.parametrize(("name", "text"), [("settings.py", SETTINGS.replace("2", "3")), ("gain.txt", "2")])
def test_after_an_edit_only_the_types_are_believed(kernels, name, text):
    write(kernels.parent, text, name)
    source = porting.read(kernels, Options())
    assert {kernel.name for kernel in source.kernels} == {"untyped(float32[::1])", "untyped(int32[::1])"}
    assert {"configured", "wrapped", "scale", "halve"} < {refusal.kernel for refusal in source.refusals}
    assert [note.code for note in source.diagnostics] == ["W0624"]


def test_line_ends_are_no_edit(kernels):
    kernels.write_bytes(b"\xef\xbb\xbf" + kernels.read_bytes().replace(b"\n", b"\r\n"))
    assert list(refusal_codes(kernels, "cuda")) == ["never_run"]


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "sources": {}, "lessons": [{}]}'])
def test_a_damaged_file(kernels, text):
    write(kernels.parent, text, ".learned/kernels.json")
    with pytest.raises(transpile.InputError, match="E0623"):
        transpile.port(kernels, to="opencl")
