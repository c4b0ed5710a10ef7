"""nvcc compiles `case 1 ... 4` as `case 1` in device code, and as a range in host code."""

import transpile
from tests.support import refusal_codes, write

SWITCH = "switch (*p) { case 1 ... 4: *p = 0; }"


def test_a_range_in_device_code_is_refused(tmp_path):
    text = f"""#define SMALL 1 ... 4
    template <class T> __host__ __device__ void clear(T* p) {{ {SWITCH} }}
    __global__ void direct(int* p) {{ {SWITCH} }}
    __global__ void called(int* p) {{ clear(p); }}
    __global__ void expanded(int* p) {{ switch (*p) {{ case SMALL: *p = 0; }} }}
    __global__ void plain(int* p) {{ switch (*p) {{ case 1: case 2: *p = 0; }} }}
    """
    assert refusal_codes(write(tmp_path, text), "hip") == {name: ["E0701"] for name in ("direct", "called", "expanded")}


def test_a_range_in_host_code_is_kept(tmp_path):
    host = f"void clear(int* p) {{ {SWITCH} }}"
    assert host in transpile.port(write(tmp_path, f"{host}\n__global__ void k(int* p) {{ *p = 1; }}"), "hip").source
