import numpy as np
import pytest

import transpile
from tests.passes.lower_fp64 import accuracy
from tests.support import run_kernel, write
from transpile import ir


def test_operations_equal_the_hardwares_bit_for_bit(tmp_path):
    modules = accuracy.arithmetic_modules(tmp_path, "metal")
    wrong = accuracy.arithmetic_mismatches(modules, np.random.default_rng(0), 64_000)
    assert wrong == dict.fromkeys(accuracy.OPERATIONS, 0)


@pytest.mark.parametrize("real", [ir.F32, ir.F64], ids=["float", "double"])
def test_the_library_stays_within_cudas_documented_errors(tmp_path, real):
    errors = accuracy.math_errors(tmp_path, real, "metal", np.random.default_rng(0), 64)
    assert {name: error for name, error in errors.items() if error[0] > error[2]} == {}


LANGUAGE = """
#include <float.h>
#define THIRD (1.0 / 3)
#define LENGTH ((int)(1.5 * 2))
typedef double real;
struct Sample { char tag; real weight; double2 point; };
__constant__ double table[LENGTH] = {THIRD, -2 * THIRD, 1e-3};
__device__ double total = 0.25;

__device__ real twice(real x) { return x + x; }
__device__ void halve(double* x) { *x /= 2; }
__device__ int next(int* calls) { return (*calls)++; }

__global__ void mix(double* out, Sample* samples, const float* in, double scale, int* counts) {
    __shared__ double tile[32];
    int i = threadIdx.x, calls = 0;
    double* mine = out + 8 * i;
    tile[i] = in[i] * scale;
    __syncthreads();
    double x = tile[31 - i], y = x++, parts[LENGTH] = {x, y};
    mine[next(&calls)] += twice(--y) + table[i % LENGTH];
    mine[next(&calls)]++;
    halve(&x);
    mine[2] = x ? -x : parts[2];
    mine[3] = (i & 1 ? y : parts[0]) / THIRD + total;
    for (double step = 0; step < 3; step++) mine[4] += sqrt(fabs(y) + step);
    mine[5] = fmin(exp(x), DBL_MAX) + pow(in[i], 2.5f * scale);
    double2 point = samples[i].point;
    samples[i].point = make_double2(point.y, point.x * samples[i].weight);
    int whole = i;
    whole *= 2.75;
    float narrow = in[i];
    narrow += 0.1;
    mine[6] = narrow;
    sincos(x, &mine[7], &y);
    counts[i] = whole + 100 * calls + (x != y) + (int)(x * 4);
}
"""
SAMPLE = np.dtype(
    {"names": ["tag", "weight", "x", "y"], "formats": ["i1", "f8", "f8", "f8"], "offsets": [0, 8, 16, 24]}
)


@pytest.mark.parametrize(
    ("to", "options", "tolerance"),
    [
        ("metal", {}, 1e-15),
        ("opencl", {"software_fp64": True}, 1e-15),
        ("metal", {"fp64": "pair"}, 1e-12),
        ("metal", {"fp64": "float"}, 1e-5),
    ],
)
def test_doubles_work_wherever_the_language_has_them(tmp_path, to, options, tolerance):
    random = np.random.default_rng(0)
    samples = np.array([(1, *random.uniform(1, 2, 3)) for _ in range(32)], SAMPLE)
    args = [
        random.uniform(1, 2, 256),
        samples,
        random.uniform(1, 2, 32).astype("f4"),
        np.float64(1.7),
        np.zeros(32, "i4"),
    ]
    path = write(tmp_path, LANGUAGE)
    wanted = run_kernel(transpile.load(path, to="cuda"), "mix", (1,), (32,), args)
    got = run_kernel(transpile.load(path, to=to, **options), "mix", (1,), (32,), args)
    np.testing.assert_allclose(got[0], wanted[0], rtol=tolerance, atol=tolerance)
    np.testing.assert_array_equal(got[1]["x"], wanted[1]["x"])
    np.testing.assert_allclose(got[1]["y"], wanted[1]["y"], rtol=tolerance)
    np.testing.assert_array_equal(got[4], wanted[4])


def test_software_doubles_are_noted_once_at_their_first_line(tmp_path):
    source = """__global__ void k(double* out, const double* in, float* x) {
        out[0] = in[0];
        x[0] = x[1] * 0.5;
        out[1] = in[1] * in[2];
        out[2] = in[1] + in[2];
    }"""
    port = transpile.port(write(tmp_path, source), to="metal")
    assert [(note.code, note.span.line) for note in port.diagnostics] == [("N0304", 4)]
    assert transpile.port(write(tmp_path, source), to="opencl").diagnostics == ()


@pytest.mark.parametrize("fp64", ["exact", "pair"])
def test_software_doubles_pass_through_shuffles_and_atomics(tmp_path, fp64):
    source = """__global__ void k(double* total) {
        double sum = threadIdx.x + 0x1p-30;
        for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
        if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
    }"""
    module = transpile.load(write(tmp_path, source), to="opencl", software_fp64=True, fp64=fp64)
    assert run_kernel(module, "k", (2,), (64,), [np.zeros(1)])[0][0] == 2 * (2016 + 64 * 2**-30)


def test_a_kernel_that_takes_no_double_is_told_what_to_type(tmp_path):
    source = """__global__ void first(float* x) {
        x[0] = x[1] / (1.0 + x[2]);
    }
    __global__ void second(float* x) { x[0] = x[1] * x[2] * 3.5 + x[3]; }"""
    notes = transpile.port(write(tmp_path, source), to="metal").diagnostics
    assert [(note.span.line, note.hint.split("write ")[1].split(",")[0]) for note in notes] == [
        (2, "`1.0f`"),
        (4, "`3.5f`"),
    ]


PAIR_FUNCTIONS = {
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "tanh", "atan", "floor", "ceil", "trunc"), (-9, 9)),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "rsqrt"), (2, 1e6)),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "exp10"), (-0.9, 0.9)),
    **dict.fromkeys(("pow", "atan2", "fmin", "fmax"), (0.1, 4)),
}


def test_pairs_have_math_functions_of_their_own(tmp_path):
    calls = [
        f"{name}(x[{row}][i]{', x[0][i]' * (span == (0.1, 4))})"
        for row, (name, span) in enumerate(PAIR_FUNCTIONS.items())
    ]
    calls += [f"{name}(x[0][i] * 65536.0) + 2" for name in ("sin", "cos")]
    stores = "".join(f"out[{row}][i] = {call};" for row, call in enumerate(calls))
    path = write(tmp_path, f"__global__ void k(double x[][512], double out[][512]) {{ int i = threadIdx.x; {stores} }}")
    random = np.random.default_rng(0)
    given = np.array([random.uniform(*span, 512) for span in PAIR_FUNCTIONS.values()])
    given = (given.view(np.uint64) >> np.uint64(6) << np.uint64(6)).view(np.float64)  # Two floats hold these.
    given[:, :5] = [0, -0.0, np.inf, -np.inf, np.nan]
    sides = transpile.load(path, "cuda"), transpile.load(path, "metal", fp64="pair")
    wanted, got = (run_kernel(side, "k", 1, 512, [given, np.zeros((len(calls), 512))])[1] for side in sides)
    for call, got_row, wanted_row in zip(calls, got, wanted, strict=True):
        np.testing.assert_allclose(got_row, wanted_row, rtol=3e-13, err_msg=call)
    assert "exp_fixed" not in sides[1].program.source
