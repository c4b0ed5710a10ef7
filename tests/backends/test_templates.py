"""Metal ports keep templates and overloads where that changes nothing, and only there."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.runtimes.base import BuildFailed
from transpile.runtimes.metal import compile_only, mps

SOURCE = """#define TWICE(x) ((x) + (x))
__device__ float kind(float v) { return 1; }
__device__ float kind(int v) { return 2; }
__device__ float width(short v) { return v + 10; }
__device__ float width(int v) { return v + 20; }

template <typename Number, int N> __device__ Number total(Number* tile) {
    Number sum = 0;
    for (int i = 0; i < N; i++) sum += tile[i];
    return sum;
}

template <typename Number, int N> __global__ void __launch_bounds__(64) reduce(const Number* x, float* y) {
    __shared__ Number tile[N];
    Number own = x[threadIdx.x];
    if (threadIdx.x < N) tile[threadIdx.x] = own;
    __syncthreads();
    y[threadIdx.x] = TWICE((total<Number, N>(tile))) + kind(own);
}
template __global__ void reduce<float, 4>(const float*, float*);
template __global__ void reduce<int, 4>(const int*, float*);
template __global__ void reduce<int, 8>(const int*, float*);

template <bool Negate> __global__ void chosen(float* y) { if (Negate) *y = -*y; else *y = width((short)3) + width(4); }
template __global__ void chosen<true>(float*);
template __global__ void chosen<false>(float*);
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("templates"), SOURCE), "metal")


def test_instances_with_the_same_tokens_are_written_once(module):
    source = module.program.source
    assert source.count("template <typename Number, int N>") == 2
    assert (source.count("tile[threadIdx.x] = own"), source.count("float kind(")) == (1, 2)


@pytest.mark.parametrize(
    ("type_", "dtype", "count", "kind"), [("float", "f4", 4, 1), ("int", "i4", 4, 2), ("int", "i4", 8, 2)]
)
def test_each_instance_keeps_its_meaning(module, type_, dtype, count, kind):
    x = np.arange(8, dtype=dtype)
    y = run_kernel(module, f"reduce<{type_}, {count}>", 1, 8, (x, np.zeros(8, np.float32)))[1]
    assert y.tolist() == [2 * x[:count].sum() + kind] * 8


def test_other_instances_and_overloads_keep_their_own_names(module):
    assert "kernel void chosen_true(" in module.program.source
    assert run_kernel(module, "chosen<false>", 1, 1, (np.zeros(1, np.float32),))[0] == 13 + 24


def test_the_stand_in_places_an_error_in_a_kernel_template(module):
    source = module.program.source.replace("tile[threadIdx.x] = own", "tile[threadIdx.x] = missing")
    with pytest.raises(BuildFailed) as failure:
        compile_only(source)
    assert "= missing" in source.splitlines()[failure.value.diagnostics[0].span.line - 1]


def test_a_launch_on_mps_can_fix_a_kernel_template(module):
    kernel = next(kernel for kernel in module.program.kernels if kernel.entry == "reduce_int_8")
    text = mps._fixed(module.program.source, kernel, frozenset({0}), 0, 0)
    assert [each.name for each in compile_only(text).signatures[kernel.entry].inputs] == ["y", "threadIdx"]
