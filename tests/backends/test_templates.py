"""The instances of a template share one text where that changes nothing, and only there."""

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

template <bool Negate> __global__ void chosen(float* y) {
    if constexpr (Negate) *y = -*y; else *y = width((short)3) + width(4);
}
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


PADDING = "".join(f"    sum += x[{n % 4}] * (T)0.5;  // a */ b\n" for n in range(42))
SHARED = f"""
template <int n, bool twice> __device__ float dot(const float* x) {{
    float sum = 0;
    for (int i = 0; i < n; i++) sum += twice ? 2 * x[i] : x[i];
    return sum;
}}
template <int n> __device__ float dot(const float* x, float alpha) {{ return alpha * x[n]; }}
template <int rd> __global__ void filter(float* x) {{
    x[0] = dot<rd, false>(x) + dot<rd, true>(x) + dot<rd>(x, 10) + rd;
}}
template __global__ void filter<3>(float*);

template <typename T> __device__ T half_of(T x) {{ return x / 2; }}
template <typename T, int N> __global__ void long_sum(T* x) {{
    __shared__ T tile[N];
    T sum = 0;
{PADDING}
    #pragma unroll
    for (int i = 0; i < N; i++) tile[i] = half_of(sum);
    __syncthreads();
    x[0] = tile[N - 1] + N;
}}
template __global__ void long_sum<float, 8>(float*);
template __global__ void long_sum<double, 4>(double*);

template <bool black> __global__ void update(int* x) {{
    int sum = 0;
    {"sum += x[1]; " * 12}
    if (black) x[0] = sum; else x[0] = -sum;
}}
template __global__ void update<true>(int*);
template __global__ void update<false>(int*);

template <unsigned side> __device__ int corner(int x) {{
    // The tile.
    __shared__ int tile[side][side];
    tile[side - 1][0] = x;
    return side >= 4 ? tile[side - 1][0] + 1 : x;
}}
__global__ void corners(int* x) {{ x[0] = corner<2>(x[1]) + corner<4>(x[2]); }}
"""


def test_a_barrier_never_depends_on_a_former_template_argument(tmp_path):
    text = """template <int size> __device__ void halve(int* x) {
    if (size >= 4) { x[threadIdx.x] += x[threadIdx.x + 2]; __syncthreads(); }
}
__global__ void k(int* x) { halve<2>(x); halve<4>(x); }"""
    assert "halve_4(x)" in transpile.port(write(tmp_path, text), "opencl").source


def test_a_float_instance_needs_no_doubles_for_a_literal(tmp_path):
    text = """#define SCALE 0.4
template <typename T> __global__ void k(T* x) { T sum = 0; const T scale = SCALE; *x = (sum + *x) * scale; }
template __global__ void k<float>(float*);
template __global__ void k<double>(double*);"""
    source = transpile.port(write(tmp_path, text), "opencl").source
    assert source.index("k_float(") < source.rindex("#ifdef cl_khr_fp64") < source.index("k_double(")


def test_a_zero_takes_the_type_of_the_template_argument(tmp_path):
    text = """template <typename T> __global__ void k(T* x) { T sum = 0; x[0] = sum * x[1]; }
template __global__ void k<float>(float*);
template __global__ void k<double>(double*);"""
    assert "T sum = (T)0;" in transpile.port(write(tmp_path, text), "metal").source


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_instances_share_a_text_and_keep_their_meaning(tmp_path, to):
    module = transpile.load(write(tmp_path, SHARED), to)
    for kernel, dtype, result in [
        ("filter<3>", "f4", 6 + 12 + 40 + 3),
        ("long_sum<float, 8>", "f4", 103 / 4 + 8),
        ("long_sum<double, 4>", "f8", 103 / 4 + 4),
        ("update<true>", "i4", 24),
        ("update<false>", "i4", -24),
        ("corners", "i4", 2 + 4),
    ]:
        assert run_kernel(module, kernel, 1, 1, (np.arange(1, 5, dtype=dtype),))[0][0] == result
    source = module.program.source
    assert (source.count("twice ? 2 * x[i]"), source.count("x[0] = -sum")) == (1, 1)
    assert ("(rd, true, x)" if to == "opencl" else "<rd, true>(x)") in source
    assert "dot_alpha" in source
    assert to == "opencl" or "(*tile)[side]" in source
    if to == "opencl":
        assert source.count("tile[N - 1]") == 1
        assert "#ifdef cl_khr_fp64\nTP_MAX_THREADS(1024)\n__kernel void long_sum_double_4" in source
