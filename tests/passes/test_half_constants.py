import numpy as np

import transpile
from tests.support import run_kernel, write


def kernel(body):
    return f"#include <cuda_fp16.h>\n__global__ void k(half* out) {{ {body} }}"


def test_constants_need_no_software_rounding(tmp_path):
    port = transpile.port(write(tmp_path, kernel("out[0] = (half)2; out[1] = half(0.1);")), to="metal")
    assert "round_to_format" not in port.source


def test_a_constant_just_above_a_tie_is_rounded_once(tmp_path):
    module = transpile.load(write(tmp_path, kernel("out[0] = half(2049.00000001); out[1] = half(0.1);")), to="metal")
    (out,) = run_kernel(module, "k", (1,), (1,), [np.zeros(2, "f2")])
    assert out.tolist() == [2050, np.float16(0.1)]
