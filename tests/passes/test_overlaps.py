"""One array given for two parameters of different types, which nvcc allows for and the targets' compilers do not."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

# No barrier here: with one, an old PoCL would not be asked to optimise.
SOURCE = """
struct Cell { float value; };
__device__ float read(const Cell* cell) { return cell->value; }

__global__ void two_types(const Cell* cell, int* i, float* out)
{
    float before = read(cell);
    i[0] = 0x40000000;
    out[0] = read(cell) + 10 * before;
}

__global__ void seen_as_floats(char* bytes, int* i) { *i = 1; *(float*)bytes = 2; i[1] = *i; }

__global__ void allowed(const float* __restrict__ f, int* i, unsigned* u, unsigned char* c) { *i = *u = *c = *f; }
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("overlaps"), SOURCE)


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_one_array_as_two_types(path, target):
    module = transpile.load(path, target)
    x, out = np.ones(2, np.float32), np.zeros(1, np.float32)
    module.get_function("two_types")(1, 1, (x.view([("value", "f4")]), x.view(np.int32), out))
    assert out[0] == 12
    module.get_function("seen_as_floats")(1, 1, (x.view(np.int8), x.view(np.int32)))
    assert x.tolist() == [2, 2]


def test_only_kernels_whose_order_matters_pay_for_overlap(tmp_path):
    text = """
    __global__ void once(const int* a, float* b, int n) { if (threadIdx.x < n) b[threadIdx.x] = a[threadIdx.x]; }
    __global__ void promised(const int* __restrict__ a, float* b) { b[0] = a[0]; b[1] = a[1]; }
    __global__ void unused(const int* a, float* b) { b[0] = 1; b[1] = b[2]; }
    __global__ void twice(const int* a, float* b) { b[0] = a[0]; b[1] = a[1]; }
    __global__ void waits(const int* a, float* b) { int x = a[threadIdx.x ^ 1]; __syncthreads(); b[threadIdx.x] = x; }
    __global__ void stored(int** a, float* __restrict__ b, float* c) { **a = 1; *b = *c; }
    """
    for target, mark in [("metal", "tp_may_overlap("), ("opencl", "_may_alias")]:
        kernels = transpile.port(write(tmp_path, text), target).source.split("kernel void ")[1:]
        assert [kernel.partition("(")[0] for kernel in kernels if mark in kernel] == ["twice", "waits", "stored"]


@pytest.mark.parametrize(
    ("code", "is_cast"),
    [
        ("v[i].x = 1; v[i].y += 2;", False),
        ("v[i].x = v[i].y; v[i].y = 2;", False),
        ("v[i].x = 1; v[i].y = v[0].x;", True),
        ("v[i].x = 1; v[0].y = 2;", True),
        ("__shared__ int2 s[64]; s[i].x += s[2 * i].x; s[i].y += s[2 * i].y; v[i] = s[i];", True),
        ("v[i].x = 1; v[i].x = 2;", True),
        ("v[i].x = 1; i++; v[i].y = 2;", True),
        ("v[v[0].x].x = 1; v[v[0].x].y = 2;", True),
        ("if (i) v[0].x = 1; else v[0].y = 2;", True),
        ("v[i].x = 1; __syncthreads(); v[i].y = 2;", True),
    ],
)
def test_a_vector_is_stored_as_written_only_by_a_thread_that_stores_all_of_it(tmp_path, code, is_cast):
    text = f"__global__ void k(int2* v) {{ int i = threadIdx.x; {code} }}"
    assert (" int*)" in transpile.port(write(tmp_path, text), "metal").source) == is_cast


@pytest.mark.parametrize("overlap", [False, True])
def test_metal_takes_a_struct_with_a_pointer_to_a_pointer(tmp_path, overlap):
    text = """struct Table { float** rows; int count; };
    struct Row { float* data; int count; };
    __global__ void k(const Table* table, Row* row, int* out) { out[0] = table->count; out[1] = row->count; }"""
    module = transpile.load(write(tmp_path, text), "metal", overlap=overlap)
    record = np.array([(0, 7, 0)], [("pointer", "u8"), ("count", "i4"), ("padding", "i4")]).view(np.uint8)
    assert run_kernel(module, "k", 1, 1, (record, record, np.zeros(2, np.int32)))[2].tolist() == [7, 7]


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_a_repeated_launch_notices_when_its_arrays_come_to_overlap(tmp_path, target):
    text = "__global__ void k(const float* a, float* b, int* c) { float x = *a; *b = 5; *c = 10 * x + *a; }"
    module = transpile.load(write(tmp_path, text), target)
    a, b, c = (module.to_device(np.ones(1, type_)) for type_ in (np.float32, np.float32, np.int32))
    launch = module.get_function("k").enqueue
    for same, expected in [(False, 11), (False, 11), (True, 15), (False, 11), (True, 15)]:
        a.copy_to_device(np.ones(1, np.float32))
        launch(1, 1, (a, a if same else b, c))
        assert c.copy_to_host()[0] == expected


VECTORS = """
__global__ void element(float4* v, int* i) { *i = 1; v->x = 2; i[1] = *i; }
__global__ void two_vectors(float4* f, int4* i) { int* first = &i->x; *first = 1; f->x = 2; first[1] = *first; }
"""
CAST = "__global__ void cast(int* i) { *i = 1; ((float4*)i)[i[3]].x = 2; i[1] = *i; }"


@pytest.mark.parametrize(
    ("source", "kernel", "count"), [(VECTORS, "element", 2), (VECTORS, "two_vectors", 2), (CAST, "cast", 1)]
)
def test_an_element_of_a_vector_meets_another_type(tmp_path, source, kernel, count):
    x = np.zeros(4, np.float32)
    transpile.load(write(tmp_path, source), "opencl").get_function(kernel)(1, 1, (x, x.view(np.int32))[-count:])
    assert x.tolist() == [2, 2, 0, 0]
