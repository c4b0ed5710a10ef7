"""What the host binds: structs that hold pointers, `bool`, many parameters, and one array given twice."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

MANY = 40
SOURCE = f"""
struct Flags {{ bool on[2]; char pad; int scale; }};
struct Rows {{ int count; const int* rows[2]; Flags flags; }};

__global__ void flags(Flags f, bool negate, int n, int* out, bool* seen)
{{
    n += f.on[1] ? f.scale : 0;
    negate = !negate;
    seen[1] = n;
    out[0] = negate ? -n : n;
}}

__global__ void rows(Rows r, int* out) {{ out[0] = r.rows[1][r.count] * r.flags.scale + r.rows[0][0]; }}

__global__ void values(int* out, {", ".join(f"{'short' if i % 3 else 'long long'} v{i}" for i in range(MANY))})
{{
    {" ".join(f"out[{i}] = v{i};" for i in range(MANY))}
}}

__global__ void buffers({", ".join(f"int* p{i}" for i in range(MANY))})
{{
    {" ".join(f"*p{i} = {i};" for i in range(MANY))}
}}

__global__ void in_place(const int* x, int* y) {{ y[0] = x[0] + 1; y[1] = x[0] + 1; }}

__global__ void in_secret(const int* x, const int* y) {{ *const_cast<int*>(y) = *x; }}

__global__ void large(int* out)
{{
    __shared__ int wide[3][3000], small[32];
    int block = blockIdx.y * gridDim.x + blockIdx.x;
    wide[2][2999 - threadIdx.x] = small[threadIdx.x] = 100 * block + threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) out[block] = wide[2][2998] + small[2];
}}

struct Weights {{ int of[64]; __device__ int sum(int n) const {{ return n ? of[n] + of[n - 1] : 0; }} }};
struct Counter {{ mutable int calls; __device__ int next() const {{ return ++calls; }} }};
__device__ void halve(const Weights& w, int n) {{ const_cast<Weights&>(w).of[n] /= 2; }}

__global__ void read_only(Weights w, Counter c, int* out) {{ out[threadIdx.x] = w.sum(threadIdx.x) * c.next(); }}
__global__ void cast_away(Weights v, int* out) {{ halve(v, 2); out[threadIdx.x] = v.sum(threadIdx.x); }}

__global__ void table(int** rows, int* out) {{ out[0] = rows[0] == rows[1]; }}
"""
FLAGS = np.dtype([("on", "?", 2), ("pad", "i1"), ("scale", "i4")], align=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("parameters"), SOURCE)


@pytest.fixture(scope="module", params=["opencl", "metal"])
def module(request, path):
    return transpile.load(path, request.param)


def test_bools_and_changed_parameters(module):
    flags = np.array(((False, True), 0, 5), FLAGS)
    *_, out, seen = run_kernel(module, "flags", 1, 1, (flags, False, 2, np.zeros(1, np.int32), np.zeros(3, bool)))
    assert (out[0], seen.tobytes()) == (-7, b"\0\1\0")


def test_pointers_in_a_struct_become_buffers_after_the_users(module):
    kernel = module.get_function("rows").kernel
    origins = [(b.origin.kind, b.origin.argument, b.origin.offset) for b in kernel.bindings]
    assert origins == [("value", 0, 0), ("buffer", 1, 0), ("buffer", 0, 8), ("buffer", 0, 16)]
    assert "the buffer that r points to at byte 16" in module.program.source


def test_a_struct_that_is_only_read_is_not_copied(module):
    weights, counter = np.array((range(64),), [("of", "i4", 64)]), np.array((1,), [("calls", "i4")])
    out = np.zeros(4, np.int32)
    assert run_kernel(module, "read_only", 1, 4, (weights, counter, out))[-1].tolist() == [0, 2, 6, 10]
    assert run_kernel(module, "cast_away", 1, 4, (weights, out))[-1].tolist() == [0, 1, 2, 4]
    assert [f"{name}_argument" in module.program.source for name in "wcv"] == [False, True, True]


def test_a_struct_that_is_only_read_may_be_in_an_argument_buffer(tmp_path):
    source = "struct Pair { int of[2]; __device__ int at(int i) const { return of[i]; } };\n"
    values = "".join(f"int v{number}, " for number in range(MANY))
    source += f"__global__ void k(Pair pair, {values}int* out) {{ *out = pair.at(v1); }}"
    arguments = np.array(((5, 7),), [("of", "i4", 2)]), *range(MANY), np.zeros(1, np.int32)
    assert run_kernel(transpile.load(write(tmp_path, source), "metal"), "k", 1, 1, arguments)[-1] == 7


def test_more_values_than_slots(module):
    out = run_kernel(module, "values", 1, 1, (np.zeros(MANY, np.int32), *range(MANY)))[0]
    assert out.tolist() == list(range(MANY))


def test_more_buffers_than_slots(module):
    arrays = run_kernel(module, "buffers", 1, 1, [np.full(1, -1, np.int32) for _ in range(MANY)])
    assert [array[0] for array in arrays] == list(range(MANY))


def test_one_array_for_two_parameters(module):
    x = np.array([10, 0], np.int32)
    module.get_function("in_place")(1, 1, (x, x))
    assert x.tolist() == [11, 12]


def test_pointers_in_a_buffer_are_kept_and_reported(module, path):
    assert run_kernel(module, "table", 1, 1, (np.array([8, 8], np.uint64), np.zeros(1, np.int32)))[1][0] == 1
    notes = transpile.port(path, module.program.language).notes
    assert [(note.code, "`rows`" in note.message) for note in notes if note.code != "W0411"] == [("W0413", True)]


def test_more_shared_memory_than_metal_has(module):
    out = run_kernel(module, "large", (2, 3), 32, (np.zeros(6, np.int32),))[0]
    assert out.tolist() == [200 * block + 3 for block in range(6)]


def test_the_zeros_that_end_a_large_initializer_cost_nothing(tmp_path):
    text = "__device__ float table[SIZE] = {1, 0, 2};\n__global__ void k(float* x) { x[0] = table[2] + table[99]; }"
    port = transpile.port(write(tmp_path, text), "opencl", defines=["SIZE=100000000"])
    assert "initially {1.0, 0.0, 2.0}" in port.source
    assert len(port.program.variables[0].initial) == 12
    module = transpile.load(tmp_path / "kernel.cu", "metal", defines=["SIZE=100000"])
    assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.float32)])[0][0] == 2
