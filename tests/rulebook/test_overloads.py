"""Every built-in has nvcc's result type for every mix of argument types, in each place where overloads are resolved.

`TRANSPILE_EVERY_MIX=N`, for N from 0 to 9, asks every mix of a tenth of the calls. All at once take too much memory.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.hipify.rocm import read_by_rocm7
from tests.rulebook import overloads
from tests.support import need, run_kernel, write
from transpile import hipify, rulebook
from transpile.frontends import cuda
from transpile.frontends.cuda.clang.unit import Input, Unit
from transpile.options import Options
from transpile.runtimes import open_device
from transpile.runtimes.hip import find_compiler
from transpile.runtimes.module import Module

EVERY_MIX = os.environ.get("TRANSPILE_EVERY_MIX")
DEFINES = {"nvcc": (), "nvrtc": (rulebook.NVRTC,)}


def ask(compiler, without=""):
    """NVRTC differs from nvcc in few calls, and only those are asked again."""
    asked = overloads.questions(compiler, every_mix=bool(EVERY_MIX), without=without)
    asked = dict(list(asked.items())[int(EVERY_MIX) :: 10]) if EVERY_MIX else asked
    same = overloads.recorded("nvcc") if compiler == "nvrtc" else {}
    return {call: row for call, row in asked.items() if same.get(call) != overloads.recorded(compiler)[call]}


def answers_on(device, to, path, asked, **options):
    module = transpile.load(path, to=to, device=device, **options)
    size = sum(len(row) + 2 for row in asked.values())
    (table,) = run_kernel(module, "answers", (1,), (1,), [np.zeros(size, np.uint8)])
    return overloads.answers_in(table.tobytes(), asked)


def test_the_recording_is_of_todays_rules():
    assert set(overloads.calls()) == set(overloads.recorded("nvcc")), "run tools/record_overloads.py"


@pytest.mark.parametrize("compiler", DEFINES)
def test_the_front_end(compiler):
    """OpenCL and Metal get these types through the IR."""
    asked = ask(compiler)
    unit = Unit(Input(Path("calls.cu"), Options(defines=DEFINES[compiler]), overloads.source(asked).encode()))
    assert not overloads.differences(asked, overloads.answers_among(unit.declarations, asked))


@pytest.mark.parametrize("compiler", DEFINES)
def test_the_emulated_original(tmp_path, compiler):
    asked = ask(compiler)
    rows = answers_on("emulator", "cuda", write(tmp_path, overloads.source(asked)), asked, defines=DEFINES[compiler])
    assert not overloads.differences(asked, rows)


@pytest.fixture(scope="module")
def hip(tmp_path_factory):
    """A 16-bit float is converted by an edit of its call, which these calls of no known type do not get."""
    asked = ask("nvcc", without="HB")
    path = write(tmp_path_factory.mktemp("hip"), overloads.source(asked))
    return asked, path, hipify.port(cuda.read(path, Options()))


def test_emulated_hip(hip):
    asked, path, _ = hip
    assert not overloads.differences(asked, answers_on("emulator", "hip", path, asked))


def test_hiprtc(hip):
    asked, _, port = hip
    code = need(find_compiler(), "ROCm").compile(port.program, ["--offload-arch=gfx1100"])
    assert not overloads.differences(asked, overloads.answers_in(code.data, asked))


def test_rocm_7(hip):
    asked, _, port = hip
    assert not overloads.differences(asked, overloads.answers_among(read_by_rocm7(port.program.source), asked))


def _assertions():
    """For `min`, `max` and `pow`, and for the mixes that hold a 16-bit float."""
    for number, (call, answers) in enumerate(overloads.recorded("nvcc").items()):
        for mix, result in answers.items():
            name, _, types = overloads.spelled(call, mix).removesuffix(")").partition("(")
            is_swept = EVERY_MIX and number % 10 == int(EVERY_MIX) and not set(mix).isdisjoint("HB")
            if is_swept or name in ("min", "max", "pow") or set(mix) in ({"H"}, {"B"}):
                type_ = f"decltype({name}({', '.join(f'*({each}*)p' for each in types.split(', '))}))"
                is_known = result in overloads.RESULTS
                yield f"__is_same({type_}, {overloads.RESULTS[result]})" if is_known else f"__is_class({type_})"


def test_hip_calls_whose_types_are_known(tmp_path):
    """`min`, `max` and `pow` keep their names where the types allow, and 16-bit floats get their conversions."""
    lines = ["#include <cuda_bf16.h>", "enum Enumeration { enumerator };", "__global__ void k(char* p) {"]
    lines += (f"static_assert({assertion});" for assertion in _assertions())
    port = hipify.port(cuda.read(write(tmp_path, "\n".join([*lines, "}"])), Options()))
    assert re.search(r"\(min\(\*\(float\*\)p, \*\(float\*\)p", port.source)
    assert not port.errors
    Module(port.program, open_device("hip", "emulator"))
    need(find_compiler(), "ROCm").compile(port.program, ["--offload-arch=gfx1100"])
    read_by_rocm7(port.program.source)


@pytest.mark.parametrize("to", ["cuda", "hip", "metal"])
def test_cupys_strings_follow_nvrtc_and_pycudas_nvcc(tmp_path, to):
    body = "(float* x, int* n, unsigned* u) { x[0] = pow(x[0], n[0]) * 1e-30; u[0] = min(n[1], u[0]) / 2; }"
    text = f"""import cupy
from pycuda.compiler import SourceModule
cupy.RawKernel('extern "C" __global__ void from_cupy{body}', "from_cupy")
SourceModule("__global__ void from_pycuda{body}")
"""
    module = transpile.load(write(tmp_path, text, "kernels.py"), to=to, device="emulator")
    for kernel, power in (("from_cupy", np.inf), ("from_pycuda", 1e30)):
        x, _, u = run_kernel(module, kernel, 1, 1, [np.float32([1e20]), np.int32([3, -1]), np.uint32([7])])
        assert (x[0], u[0]) == (pytest.approx(power), 3)
