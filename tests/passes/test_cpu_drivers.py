"""A driver's workaround is only in the ports that can meet its fault."""

import pytest

import transpile
from tests.support import write


@pytest.mark.parametrize(
    ("index", "is_needed"),
    [
        ("id / 4", True),
        ("id >> step", True),
        ("(unsigned)id / 4", False),
        ("id / width", False),
        ("(int)threadIdx.x / 4", False),
    ],
)
def test_intel_needs_it_for_a_signed_multiple_divided_by_a_constant(tmp_path, index, is_needed):
    text = f"""__global__ void k(int* out, int n) {{
    int id = 4 * threadIdx.x, width = n + 1;
    for (int step = 0; step < 3; step++) out[{index}] += width;
}}"""
    assert ("get_global_offset" in transpile.port(write(tmp_path, text), "opencl").source) == is_needed
