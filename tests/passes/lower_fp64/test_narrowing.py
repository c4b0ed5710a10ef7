import numpy as np

import transpile
from tests.support import run_kernel, write

SAME_IN_FLOAT = [
    "x * 0.5",
    "x + 1.0",
    "3.0 / x",
    "-(double)x - y",
    "sqrt((double)x)",
    "fmax(x * 3.0, 0.1)",
    "floor((double)x) * y",
    "x > y ? 0.1 : x / 7.0",
    "(double)i",
    "SCALE * x",
    "(y *= 2.0 / 8)",
    *(f"x {op} {limit}" for op in ("<", "<=", ">", ">=") for limit in ("0.1", "0.7", "-0.1", "1e300")),
    "0.1 < x",
    "0.7 >= x",
    "x == 0.5",
]
NOT_THE_SAME = ["x * 0.1", "x * 3.0 + y", "x == 0.1", "i * 3.0", "fabs(x * 3.0) - y", "(y += 0.1)", "x < 1e-50"]


def kernel(expressions):
    stores = "".join(f"y = in[63 - t]; out[{64 * row} + t] = {code};\n" for row, code in enumerate(expressions))
    return f"""#define SCALE 2.5
    __global__ void k(const float* in, float* out) {{
        int t = threadIdx.x, i = 16777217 + 3 * t;
        float x = in[t], y;
        {stores}}}"""


def test_no_software_is_used_where_float_gives_the_same(tmp_path):
    port = transpile.port(write(tmp_path, kernel(SAME_IN_FLOAT)), to="metal")
    assert "f64" not in port.source
    assert "SCALE * x" in port.source
    assert port.diagnostics == ()


def test_results_keep_every_bit(tmp_path):
    limits = np.float32([0.1, 0.7, -0.1, 0.5])
    near = [limits, np.nextafter(limits, np.float32(9)), np.nextafter(limits, np.float32(-9))]
    special = [0, np.inf, -np.inf, np.nan, np.finfo("f4").max]
    values = np.float32(np.concatenate([*near, special, np.random.default_rng(0).uniform(-9, 9, 47)]))
    expressions = SAME_IN_FLOAT + NOT_THE_SAME
    path, args = write(tmp_path, kernel(expressions)), [values, np.zeros(64 * len(expressions), "f4")]
    wanted, got = (run_kernel(transpile.load(path, to=to), "k", (1,), (64,), args)[1] for to in ("cuda", "metal"))
    for code, got_row, wanted_row in zip(expressions, got.reshape(-1, 64), wanted.reshape(-1, 64), strict=True):
        np.testing.assert_array_equal(got_row, wanted_row, err_msg=code)
