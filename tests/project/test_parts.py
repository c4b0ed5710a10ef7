"""A large module is ported in parts."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.core.forks import using_cores
from transpile.pipeline import parts

HELPERS = """
__constant__ int offset = 100;
struct View { const int *at; };
__device__ int first(const int *p) { return p[0] << p[1]; }
__device__ int total(int x) { for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0u, x, d); return x; }
"""
KERNELS = """
template <int N> __global__ void k(int *o) {
    __shared__ int tile[2];
    if (threadIdx.x < 2) tile[threadIdx.x] = N;
    __syncthreads();
    int own[2] = {N, 1}, got;
    if constexpr (N % 2) got = READ(tile); else got = READ(own);
    if (N == 2) got += "ab"[got & 1] - 'a'; else if (N == 4) got += "cd"[got & 1] - 'c';
    if (N == 3 && threadIdx.x >= 32) return;
    o[threadIdx.x] = total(got) + offset;
}
"""
NAMES = [f"k<{number}>" for number in range(1, 5)]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_STATEMENTS", 5)
    monkeypatch.setattr(parts, "_MAX_REPEATED", 10)


@pytest.mark.parametrize("target", ["opencl", "metal"])
@pytest.mark.parametrize("read", ["first(p)", "first(View{p}.at)"], ids=["linked", "a struct differs between parts"])
def test_parts_compute_the_same_and_give_the_same_text_on_any_cores(tmp_path, target, read):
    path = write(tmp_path, f"#define READ(p) {read}{HELPERS}{KERNELS}")
    module = transpile.load(path, to=target, device="emulator", instantiate=NAMES)
    results = [run_kernel(module, name, 1, 32, [np.zeros(32, np.int32)])[0][5] for name in NAMES]
    assert results == [32 * value + 100 for value in (1 << 1, 2 << 1, 3 << 3, 4 << 1)]
    with using_cores(3):
        spread = transpile.port(path, to=target, instantiate=NAMES).source
    assert spread == transpile.port(path, to=target, instantiate=NAMES).source
    assert "total_2" not in spread


def test_parts_with_few_and_with_many_software_doubles_share_their_functions(tmp_path):
    sums = "".join(f"s += o[{number}] * s;" for number in range(40))
    text = f"""__global__ void few(double *o) {{ double s = *o; s += o[1]; o[0] = s; o[1] = 1; o[2] = 2; o[3] = 3; }}
        __global__ void many(double *o) {{ double s = *o; {sums} *o = s; }}
        __global__ void last(double *o) {{ double s = *o; s += o[1]; *o = s; }}"""
    module = transpile.load(write(tmp_path, text), to="metal", device="emulator")
    assert run_kernel(module, "last", 1, 1, [np.array([1.5, 2.0])])[0][0] == 3.5
    assert "f64_add_2" not in transpile.port(write(tmp_path, text), to="metal").source
