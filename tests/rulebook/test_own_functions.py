"""Rules for functions that CUDA lacks, from the port to its check."""

import pytest

from tests.support import command, write

RULES = """
[[rule]]
cuda = "float twice(float x)"
portable = "x + x"
metal = "2.0f * x"

[[rule]]
cuda = "float flipped(float x)"
portable = "twice((float)bit_cast((int)bit_cast(x) ^ (1 << 31)))"

[[rule]]
cuda = "float declared(float x)"
portable = "x - 1.0f"

[[rule]]
cuda = "float __defined(float x)"
portable = "x * 3.0f"

[[rule]]
cuda = "float native(float x)"
opencl = "fabs(x)"
"""

SOURCE = """
__device__ float declared(float x);
static __device__ __forceinline__ float __defined(float x) { return x * 3.0f; }
__device__ int __defined(int x) { return x + 7; }
__global__ void k(float* x) { x[threadIdx.x] = flipped(declared(x[threadIdx.x])) + __defined(0.5f) + __defined(1); }
"""
LAUNCH = '[[launch]]\nkernel = "k"\ngrid = 1\nblock = 8\nargs.x = { shape = 8 }\n'


def check(folder, source, rules, targets):
    write(folder, LAUNCH, "kernel.launch.toml")
    return command("check", write(folder, source), "--to", targets, "--rules", write(folder, rules, "own.toml"))


def test_the_source_may_leave_a_function_out_declare_it_or_define_it(tmp_path):
    done = check(tmp_path, SOURCE, RULES, "opencl,hip,metal")
    assert (done.returncode, "3 equivalent" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize(("right", "wrong"), [("2.0f * x", "3.0f * x"), ("x * 3.0f", "x * 4.0f")])
def test_a_wrong_rule_fails_the_check(tmp_path, right, wrong):
    done = check(tmp_path, SOURCE, RULES.replace(right, wrong), "metal")
    assert (done.returncode, "1 different" in done.stdout) == (1, True), done.stdout + done.stderr


def test_a_function_with_no_meaning_for_the_original_is_named(tmp_path):
    done = check(tmp_path, "__global__ void k(float* x) { x[threadIdx.x] = native(x[threadIdx.x]); }", RULES, "opencl")
    assert (done.returncode, "nothing says what native computes" in done.stdout) == (1, True), done.stdout
