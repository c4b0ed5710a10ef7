"""Variables that share a name stay apart."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

SOURCE = """
template <class T> __device__ T steps[2] = {T(1.5), T(2.5)};
template <int N> __device__ int cell;
template <> __device__ int cell<7> = 7;
template <class T> __constant__ T gain = T(2.5);
template <class T> struct Box { T value; };
template <class T> __device__ int width = sizeof(T);
namespace a { namespace { __device__ int x = 1; } __device__ int inner() { return x; } }
namespace a { __device__ int x = 2; }
template <class T> struct Counter { static __device__ int& get() { static int n = sizeof(T); return n; } };
__device__ int next() { { static int n = 6; n++; } static int n = 3; return n++; }

__global__ void each(float* out) {
    cell<1> = 1, cell<2> = 2;
    out[0] = steps<float>[1] + 10 * steps<int>[1];
    out[1] = cell<1> + 10 * cell<2> + 100 * cell<7>;
    out[2] = gain<float> + 10 * gain<int>;
    out[3] = width<Box<short>> + 10 * width<Box<double>> + 100 * width<char*>;
    out[4] = a::inner() + 10 * a::x;
    out[5] = Counter<char>::get() + 10 * Counter<int>::get() + 100 * next();
}
"""


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_each_keeps_its_own_value(tmp_path, target):
    module = transpile.load(write(tmp_path, SOURCE), to=target)
    assert run_kernel(module, "each", 1, 1, [np.zeros(6, np.float32)])[0].tolist() == [22.5, 721, 22.5, 882, 21, 341]


def test_the_host_tells_instances_apart_by_their_arguments(tmp_path):
    variables = transpile.port(write(tmp_path, SOURCE), to="opencl").program.variables
    assert {"steps<float>", "steps<int>", "cell<7>", "a::x"} <= {variable.name for variable in variables}
