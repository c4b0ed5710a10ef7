"""What inference leaves in the text. `test_agreement` shows that it runs right."""

import re
from pathlib import Path

import pytest

import transpile
from tests.support import write

KERNELS = Path(__file__).parent / "kernels"


def kernels_of(path, to):
    own = transpile.port(path, to).source.partition("// Support code")[0]
    parts = re.split(r"^(?:__)?kernel void (\w+)", own, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_only_a_choice_at_run_time_costs_a_tag():
    kernels = kernels_of(KERNELS / "spaces.cu", "opencl")
    untagged = {name for name, text in kernels.items() if not re.search("tagged_pointer|_any", text)}
    assert untagged == {
        "one_helper_four_spaces",
        "pointers_to_pointers",
        "one_variable_two_spaces",
        "through_an_integer",
    }


def test_a_kernel_has_no_more_constant_arguments_than_every_device_allows():
    text = kernels_of(KERNELS / "hoisting.cu", "opencl")["more_constants_than_arguments"]
    assert (text.count("__constant int* k"), text.count("__global const int* k")) == (8, 2)


def test_metal_buffers_are_coherent_only_where_blocks_communicate(tmp_path):
    source = """
    __device__ void put(int* p) { *p = 1; }
    __global__ void fenced(int* p) { put(p); __threadfence(); }
    __global__ void polled(volatile int* p) { *p = 1; }
    __global__ void plain(int* p) { put(p); }
    """
    kernels = kernels_of(write(tmp_path, source), "metal")
    assert [name for name, text in kernels.items() if "coherent(device)" in text] == ["fenced", "polled"]


@pytest.mark.parametrize(("to", "space"), [("opencl", "__global"), ("metal", "coherent(device) device")])
def test_accesses_stay_volatile(tmp_path, to, space):
    source = """
    struct Flag { int on; __device__ int get() const volatile { return on; } };
    __global__ void cast(int* p) { p[1] = *(volatile int*)p; }
    __global__ void method(Flag* f) { f[1].on = f->get(); }
    __global__ void own(int* q) { __shared__ int s[1]; *s = 1; *q = *(volatile int*)s; }
    """
    text = transpile.port(write(tmp_path, source), to).source
    assert f"*({space} volatile int*)p" in text
    assert f"{space} const volatile Flag* self" in text
    assert "coherent" not in text.partition("void own(")[2].partition(")\n{")[0]
