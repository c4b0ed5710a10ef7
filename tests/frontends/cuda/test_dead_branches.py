"""An instance of a template keeps only the branches that its arguments take, but for short ones that only compute."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

TEXT = """
template <int N, bool Twice> __global__ void k(int *o) {
    const unsigned a = N + N * N, b = a + a * a + a, c = b + b * b + b;
    const int size = c % 7 + 1;
    int table[size] = {1}, count = 0;
    if (N > 2 && o[7]) o[0] = 111; else if (!Twice) o[0] = 222; else o[0] = 333;
    if (count++ == 0 && Twice) o[1] = 1;
    o[2] = count + sizeof table;
    switch (o[7]) { case 0: if (N == 0) { o[3] = 444; break; } o[3] = 5; }
    if (N == 0) { recursive<N>(); }
    if (is_even(N)) { recursive<N>(); }
    switch (N) { case 0: recursive<N>(); case 1: case 3: break; default: o[0] = 111; }
    if (!Twice) return;
    o[4] = 555;
}
"""
RECURSIVE = """template <int N> __device__ void recursive() { recursive<N>(); }
constexpr __device__ bool is_even(int n) { return n % 2 == 0; }"""


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_the_taken_branches_run_and_the_others_are_gone(tmp_path, target):
    path = write(tmp_path, RECURSIVE + TEXT)
    module = transpile.load(path, to=target, device="emulator", instantiate=["k<1, false>", "k<3, true>"])
    results = [run_kernel(module, name, 1, 1, [np.zeros(8, np.int32)])[0] for name in ("k<1, false>", "k<3, true>")]
    assert [each[:5].tolist() for each in results] == [[222, 0, 17, 5, 0], [333, 1, 5, 5, 555]]
    port = transpile.port(path, to=target, instantiate=["k<1, false>"]).source
    assert [number for number in ("111", "222", "333", "444", "555") if number in port] == ["111", "222", "333"]


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_a_struct_as_a_template_argument(tmp_path, target):
    text = """struct Tile { int rows, columns; };
    struct Settings { Tile tile; float scale; };
    consteval int twice(int n) { return 2 * n; }
    template <Settings S> __device__ int area(int n) {
        switch (n) { [[likely]] case 0: return S.tile.rows * S.tile.columns; [[unlikely]] default: return S.scale * n; }
    }
    __global__ void k(int *o) { o[threadIdx.x] = area<Settings{{2, 3}, 2.5f}>(twice(1) * threadIdx.x); }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator", std="c++20")
    assert run_kernel(module, "k", 1, 2, [np.zeros(2, np.int32)])[0].tolist() == [6, 5]


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_a_barrier_under_a_known_condition_pairs_with_that_of_the_other_arm(tmp_path, target):
    text = """template <int N> __global__ void k(int *o) {
        __shared__ int first;
        if (N > 1 && threadIdx.x == 0) { first = 7; __syncthreads(); *o = 1; }
        else if (N > 1) { __syncthreads(); }
        if (threadIdx.x == 1) o[1] = first;
    }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator", instantiate=["k<2>"])
    assert run_kernel(module, "k<2>", 1, 64, [np.zeros(2, np.int32)])[0].tolist() == [1, 7]
