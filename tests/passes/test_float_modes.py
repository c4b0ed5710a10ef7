"""Flushing subnormals, and exact division on a device that has none."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

TINY = np.float32(1e-40)
FLOATS = """
__global__ void k(const float* x, float* y)
{
    y[0] = x[0];
    y[1] = x[0] * 1e30f;
    y[2] = x[1] * 1e-10f;
    y[3] = x[0] > 0;
    y[4] = -x[1];
    y[4] *= 1e-10f;
}
"""
DOUBLES = "__global__ void wide(double* x) { x[0] *= 0.5; }"


@pytest.mark.parametrize(
    ("target", "more"), [("cuda", ""), ("opencl", ""), ("hip", ""), ("metal", DOUBLES), ("opencl", DOUBLES)]
)
def test_subnormal_floats_are_zero_in_arithmetic_alone(tmp_path, target, more):
    module = transpile.load(write(tmp_path, FLOATS + more), target, flush_denormals=True)
    y = run_kernel(module, "k", 1, 1, (np.array([TINY, 1e-30], np.float32), np.ones(5, np.float32)))[1]
    assert y.tobytes() == np.array([TINY, 0, 0, 0, -0.0], np.float32).tobytes()
    if more:
        assert run_kernel(module, "wide", 1, 1, (np.array([2.0**-1030]),))[0][0] == 2.0**-1031


def test_fast_math_flushes_floats_and_not_doubles(tmp_path):
    module = transpile.load(write(tmp_path, FLOATS + DOUBLES), "opencl", fast_math=True)
    assert not run_kernel(module, "k", 1, 1, (np.array([TINY, 1e-30], np.float32), np.ones(5, np.float32)))[1][1:].any()
    assert run_kernel(module, "wide", 1, 1, (np.array([2.0**-1030]),))[0][0] == 2.0**-1031


@pytest.mark.parametrize(
    ("more", "spares"),
    [("__global__ void half_of(float* x) { x[0] = 0.3 * x[1]; }", False), (DOUBLES, True), (DOUBLES, None)],
)
def test_the_device_flushes_where_no_double_can_suffer(tmp_path, more, spares):
    path = write(tmp_path, FLOATS + more)
    program = transpile.port(path, "opencl", fast_math=True, flush_spares_doubles=spares).program
    assert "-cl-denorms-are-zero" in program.build_options
    assert "ftz(" not in program.source


def test_division_in_software_is_correctly_rounded(tmp_path):
    text = "__global__ void k(float* x, float* y) { int t = blockIdx.x * 256 + threadIdx.x; "
    text += "x[t] /= y[t]; y[t] = sqrtf(y[t]); }"
    module = transpile.load(write(tmp_path, text), "opencl", software_divide=True)
    assert module.program.build_options == ("-cl-std=CL1.2",)
    assert "exact_divide(x[t], y[t])" in module.program.source
    x, y = np.random.default_rng(1).integers(0, 2**32, (2, 1 << 18), dtype=np.uint32).view(np.float32)
    x[:25], y[:25] = (grid.ravel() for grid in np.meshgrid(*[[0, -0.0, 3, np.inf, 1e-42]] * 2))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(run_kernel(module, "k", 1024, 256, (x, y)), [x / y, np.sqrt(y)])


def test_powers_of_floats_are_within_two_ulps_and_exact_where_they_can_be(tmp_path):
    text = "__global__ void k(float* x, float* y) { int t = blockIdx.x * 256 + threadIdx.x; x[t] = powf(x[t], y[t]); }"
    random, count = np.random.default_rng(0), 1 << 18
    x = np.float32(np.exp2(random.choice([0.6, 4, 126], count) * random.uniform(-1, 1, count)))
    y = np.float32(random.uniform(-60, 60, count) / np.log2(x + np.float64(1e-9)))
    x[:60], y[:60] = (grid.ravel() for grid in np.meshgrid([1, 2, 3, 5, 7, 10], range(-2, 8)))
    x[60:109], y[60:109] = (grid.ravel() for grid in np.meshgrid(*[[0, -1, -3, 1e-40, 1, np.inf, np.nan]] * 2))
    module = transpile.load(write(tmp_path, text), "opencl", device="emulator")
    got = run_kernel(module, "k", count // 256, 256, (x, y))[0]
    with np.errstate(all="ignore"):
        wanted = np.float32(np.float64(x) ** y)
    np.testing.assert_array_equal(got[12:60], wanted[12:60])
    np.testing.assert_array_max_ulp(got, wanted, 2)


def test_small_whole_powers_of_floats_are_within_one_ulp(tmp_path):
    text = """__global__ void k(float* x, float* y) {
        int t = blockIdx.x * 256 + threadIdx.x;
        y[t] = powf(x[t], 12), x[t] = powf(x[t], 5.0f);
    }"""
    random, count = np.random.default_rng(0), 1 << 12
    x = np.float32(np.exp2(random.uniform(-32, 32, count)) * random.choice([-1, 1], count))
    x[:5] = 0.0, -0.0, np.inf, -np.inf, np.nan
    module = transpile.load(write(tmp_path, text), "opencl", device="emulator")
    fifth, twelfth = run_kernel(module, "k", count // 256, 256, (x, x.copy()))
    with np.errstate(all="ignore"):
        np.testing.assert_array_max_ulp(np.array([fifth, twelfth]), np.float32(np.float64(x) ** [[5], [12]]), 1)
    assert np.signbit(fifth[:4]).tolist() == [False, True, False, True]
    assert "pow(" not in module.program.source


def test_fast_math_leaves_explicit_rounding_exact(tmp_path):
    """The emulator divides exactly whatever the build options, so the text is looked at too."""
    text = """__global__ void k(float* x, float* y) {
        int t = threadIdx.x;
        x[t] = __fdiv_rn(x[t], y[t]), y[t] = __frcp_rn(__fsqrt_rn(y[t]));
    }"""
    module = transpile.load(write(tmp_path, text), "opencl", fast_math=True)
    assert "exact_divide(" in module.program.source and "exact_sqrt(" in module.program.source
    x, y = np.float32(np.random.default_rng(0).uniform(1e-3, 1e3, (2, 256)))
    np.testing.assert_array_equal(run_kernel(module, "k", 1, 256, (x, y)), [x / y, 1 / np.sqrt(y)])


def test_sines_and_cosines_of_doubles_are_within_two_ulps(tmp_path):
    text = """__global__ void k(double* x, double* y) {
        int t = blockIdx.x * 256 + threadIdx.x;
        y[t] = cos(x[t]), x[t] = sin(x[t]);
    }
    __global__ void apart(double* x, double* y) {
        int t = blockIdx.x * 256 + threadIdx.x;
        y[t] = cos(y[t]), x[t] = sin(x[t]);
    }"""
    random, count = np.random.default_rng(0), 1 << 16
    x = random.uniform(-1, 1, count) * random.choice([1e-200, 1e-5, 1, 10, 1e4, 1e9, 1e12], count)
    x[:4096] = random.integers(-(6 * 10**8), 6 * 10**8, 4096) // random.choice([1, 10**6], 4096) * (np.pi / 2)
    x[:4] = 0.0, -0.0, np.inf, np.nan
    module = transpile.load(write(tmp_path, text), "opencl", device="emulator")
    for kernel in ("k", "apart"):
        sines, cosines = run_kernel(module, kernel, count // 256, 256, (x, x.copy()))
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_max_ulp(np.array([sines, cosines]), np.array([np.sin(x), np.cos(x)]), 2)
        assert np.signbit(sines[:2]).tolist() == [False, True]
    assert "turned_sine" in module.program.source
