"""Subnormal floats on a Metal device that takes them for zero, as Apple's do."""

from dataclasses import replace

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

EXACT = (
    *("a + b", "a - b", "a * b", "a / b", "-a", "a < b", "a == b", "!a", "sqrtf(a)", "fmaxf(a, b)", "fabsf(a)"),
    *("ceilf(a)", "ldexpf(a, 40)", "__fmul_rn(a, b)", "a * 0.5", "copysignf(a, b)", "(a *= 1e30f)"),
)
CLOSE = ("logf(b)", "expf(-95 - b)", "rsqrtf(b)", "fmaf(b, 1e30f, b)")
VALUES = np.float32([0, 1e-45, -3e-42, 1e-39, 1.2e-38, 1.3e-38, 1e-30, -1e-10, 2, 1e30, np.inf])


def on_flushing_device(path, target="metal", **options):
    program = transpile.port(path, target, **options).program
    flushing = replace(program, options=replace(program.options, flush_denormals=True))
    return Module(flushing, open_device(target, "emulator"))


def test_every_operation_keeps_them_on_request(tmp_path):
    stores = " ".join(f"*out++ = {each};" for each in (*EXACT, *CLOSE))
    start = "float a = in[blockIdx.x], b = in[threadIdx.x];"
    start += f"out += (blockIdx.x * 11 + threadIdx.x) * {len(EXACT) + len(CLOSE)};"
    path = write(tmp_path, f"__global__ void k(const float* in, float* out) {{ {start} {stores} }}")
    modules = transpile.load(path, "cuda"), on_flushing_device(path, keep_denormals=True), on_flushing_device(path)
    out = np.zeros((len(VALUES) ** 2, len(EXACT) + len(CLOSE)), np.float32)
    wanted, kept, flushed = (run_kernel(module, "k", 11, 11, [VALUES, out])[1] for module in modules)
    np.testing.assert_array_equal(kept[:, : len(EXACT)], wanted[:, : len(EXACT)])
    np.testing.assert_allclose(kept, wanted, rtol=1e-6, atol=2e-45)
    assert not np.array_equal(flushed, wanted, equal_nan=True)
    assert "W0432" not in [note.code for note in transpile.port(path, "metal", keep_denormals=True).diagnostics]


@pytest.mark.parametrize("least", ["1e-40f", "(float)1e-40", "floor_", "FLT_TRUE_MIN * 71362"])
def test_a_subnormal_constant_is_enough(tmp_path, least):
    kernels = f"""#include <float.h>
    __constant__ float floor_ = 1e-40f;
    __global__ void k(float* x) {{ *x = logf(fmaxf(*x, {least})); }}
    __global__ void plain(float* x) {{ *x = logf(*x); }}"""
    module = on_flushing_device(write(tmp_path, kernels))
    assert run_kernel(module, "k", 1, 1, [np.float32([0])])[0] == pytest.approx(np.log(1e-40), rel=1e-5)
    assert "*x = log(*x);" in module.program.source


def test_opencl_keeps_them_on_a_device_without_doubles(tmp_path):
    path = write(tmp_path, "__global__ void k(float* x) { *x = logf(*x + 1e-40f); }")
    module = on_flushing_device(path, "opencl", software_fp64=True)
    assert run_kernel(module, "k", 1, 1, [np.float32([0])])[0] == pytest.approx(np.log(1e-40), rel=1e-5)


def test_what_cannot_keep_them_is_pointed_out(tmp_path):
    path = write(tmp_path, "__global__ void k(float* x) {\n*x = nextafterf(*x, 1e-40f); }")
    assert [(note.code, note.span.line) for note in transpile.port(path, "metal").diagnostics] == [("W0432", 2)]
    assert not transpile.port(path, "metal", flush_denormals=True).diagnostics
    assert not transpile.port(path, "opencl").diagnostics
