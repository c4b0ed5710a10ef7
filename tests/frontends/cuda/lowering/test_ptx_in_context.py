"""Inline PTX among the C++ around it. What is expected is what `nvcc -ptx` makes of each kernel."""

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write

SOURCE = """
__global__ void carry_from_a_case(int* x) {
    asm volatile("add.cc.u32 %0, %0, 0;" : "+r"(x[0]));
    for (int i = 2; i < 4; i++) {
        asm volatile("addc.u32 %0, 0, 0;" : "=r"(x[i]));
        switch (x[0]) { case 1: asm volatile("add.cc.u32 %0, %0, -1;" : "+r"(x[1])); }
    }
}

struct Limbs { int* at; __device__ int& operator[](int i) { return at[i]; } };
__global__ void carry_past_accessors(int* x) {
    Limbs limbs{x};
    asm volatile("add.cc.u32 %0, %0, -1;" : "+r"(limbs[0]));
    asm volatile("addc.u32 %0, %0, %1;" : "+r"(limbs[1]) : "r"(limbs[2]));
}

__global__ void immediates_are_signed(int* x) {
    long long wide = 0;
    asm("add.u64 %0, %0, %1;" : "+l"(wide) : "n"(0x80000000u));
    x[0] = wide >> 32;
    asm("add.u32 %0, %0, %1;" : "+r"(x[1]) : "n"((unsigned char)200));
    asm("add.u32 %0, %0, %1;" : "+r"(x[2]) : "n"(true));
}

__global__ void input_read_before_its_twin_is_written(int* x) {
    asm("mul.lo.u32 %0, %0, %1; add.u32 %0, %0, 1;" : "+r"(x[2]) : "r"(x[2]));
}

__device__ int add(int a, int b) { asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
__device__ int less_one(int a) { return add(a, -1); }
__global__ void carry_from_an_operand(int* x) {
    asm volatile("add.cc.u32 %0, %0, 0;" : "+r"(x[0]));
    asm volatile("addc.u32 %0, %1, 0;" : "=r"(x[2]) : "r"(less_one(x[1])));
}

#define SCALE(x, by) asm("mul.lo.s32 %0, %0, " #by ";" : "+r"(x))
#define TWICE(x) SCALE(x, 2)
__global__ void text_from_arguments(int* x) { SCALE(x[0], 0x10); TWICE(x[1]); }

__global__ void elects(int* x) {
    asm("{ .reg .pred p; elect.sync %0|p, 1; selp.b32 %1, 7, 8, p; }" : "=r"(x[0]), "=r"(x[1]));
    asm("mov.u32 %0, %%warpid;" : "=r"(x[2]));
}

__global__ void traps(int* x) {
    if (x[0] == 8) asm("trap;");
    if (x[0] == 9) __builtin_trap();
    x[0] = 5;
}
"""
EXPECTED = {
    "carry_from_a_case": [1, 0, 0, 1],
    "carry_past_accessors": [0, 6, 3, 4],
    "immediates_are_signed": [-1, -54, 4, 4],
    "input_read_before_its_twin_is_written": [1, 2, 10, 4],
    "carry_from_an_operand": [1, 2, 2, 4],
    "text_from_arguments": [16, 4, 3, 4],
    "elects": [0, 7, 0, 4],
    "traps": [5, 2, 3, 4],
}
REFUSED = """
__global__ void shared_register(int* x) { asm("add.u32 %0, %0, 10; add.u32 %0, %0, %1;" : "+r"(*x) : "r"(*x)); }
__global__ void evaluated_twice(int* x) { asm("add.u32 %0, %0, 10;" : "+r"(*x++)); }
#define SCALE(x, by) asm("mul.f32 %0, %0, " #by ";" : "+f"(x))
__global__ void two_meanings(float* x) { SCALE(*x, 1.5); }
#undef SCALE
#define SCALE(x, by) asm("div.rn.f32 %0, %0, " #by ";" : "+f"(x))
"""


@pytest.fixture(scope="module", params=["cuda", "opencl", "metal"])
def module(request, tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("ptx"), SOURCE), to=request.param)


@pytest.mark.parametrize("kernel", EXPECTED)
def test_value(module, kernel):
    assert run_kernel(module, kernel, 1, 1, [np.array([1, 2, 3, 4], np.int32)])[0].tolist() == EXPECTED[kernel]


def test_what_cannot_be_followed_is_refused(tmp_path):
    codes = refusal_codes(write(tmp_path, REFUSED), "opencl")
    assert codes == {name: ["E0203"] for name in ("shared_register", "evaluated_twice", "two_meanings")}


@pytest.mark.parametrize("target", ["opencl", "metal"])
@pytest.mark.parametrize("trap", ['asm("trap;")', "__builtin_trap()"])
def test_a_trap_warns_that_the_kernel_goes_on(tmp_path, target, trap):
    port = transpile.port(write(tmp_path, f"__global__ void k(int* x) {{ if (*x) {trap}; }}"), target)
    assert [note.code for note in port.notes] == ["W0403"]
