"""Hand-written Metal on the emulator: bound by its own attributes, and failing on what Metal leaves undefined."""

import numpy as np
import pytest

from tests.support import run_kernel
from transpile.core.program import Binding, DataType, Kernel, Origin, Parameter, Program
from transpile.runtimes import open_device
from transpile.runtimes.base import BuildFailed, LaunchFailed, Unavailable
from transpile.runtimes.module import Module

INT = DataType("int", 4, 4)
POINTER = DataType("pointer", 8, 8, element=INT)
PARAMETERS = (Parameter("out", POINTER), Parameter("other", POINTER), Parameter("n", INT))
BINDINGS = tuple(
    Binding(p.name, Origin(kind, n), n)
    for n, (p, kind) in enumerate(zip(PARAMETERS, ("buffer", "buffer", "value"), strict=True))
)
SHARED = Binding("dynamic", Origin("shared"), 0)
HEAD = """(constant int& n [[buffer(2)]], const device int* other [[buffer(1)]], device int* out [[buffer(0)]],
    threadgroup int* dynamic [[threadgroup(0)]], uint t [[thread_position_in_grid]],
    uint lane [[thread_index_in_simdgroup]])"""

BODIES = {
    "remainder": "out[t] = n % 3;",
    "conversion": "out[t] = int(n * 1e9);",
    "shuffle": "if (lane < 16) out[t] = simd_shuffle(int(t), n);",
    "varying": "out[t] = simd_shuffle_down(int(t), lane % n);",
    "barrier": "if (t < n) threadgroup_barrier(mem_flags::mem_none); out[t] = 1;",
    "bounds": "out[t] = clamp(int(t), n, 2);",
    "large": "threadgroup int tile[8000]; tile[t] = n; dynamic[t] = tile[t]; out[t] = dynamic[t] + other[0];",
    "spaces": "threadgroup int s[1]; s[0] = n; ((device Cell*)out)[t].get() = first(s) + first(other);",
    "vectors": "float4 v = float4(int4(1, 2, int2(n))); v.zw = v.yx * 2;"
    "out[t] = int(dot(v.xyz, v.wzy) + (1.5h + 2048.0h));",
    "shift": "out[t] = 1 << n;",
    "votes": "out[t] = uint(simd_vote::vote_t(simd_ballot(lane < n))) + simd_prefix_exclusive_sum(1);",
}
TEXT = """#include <metal_stdlib>
using namespace metal;
struct Cell { int x; device int& get() device { return x; } thread int& get() thread { return x; } };
int first(threadgroup int* p) { return 10 * p[0]; }
int first(const device int* p) { return p[0]; }
"""
TEXT += "".join(
    f"[[max_total_threads_per_threadgroup(64)]] kernel void {name}{HEAD} {{ {body} }}\n"
    for name, body in BODIES.items()
)


def load(text, names, bindings=(*BINDINGS, SHARED)):
    kernels = tuple(Kernel(name, name, PARAMETERS, bindings) for name in names)
    return Module(Program("metal", text, kernels), open_device("metal", "emulator"))


@pytest.fixture(scope="module")
def module():
    return load(TEXT, BODIES)


def run(module, name, n, threads=32, shared_mem=0):
    arguments = [np.zeros(threads, np.int32), np.full(1, 5, np.int32), n]
    return run_kernel(module, name, 1, threads, arguments, shared_mem)[0]


@pytest.mark.parametrize(
    ("name", "defined", "result", "undefined", "message"),
    [
        ("remainder", 7, 1, -7, "negative"),
        ("conversion", 2, 2_000_000_000, 3, "range"),
        ("shuffle", 15, 15, 16, "not active"),
        ("shuffle", 3, 3, 32, "does not exist"),
        ("varying", 1, 0, 2, "differ between lanes"),
        ("barrier", 32, 1, 5, "barrier"),
        ("bounds", 2, 2, 3, "wrong order"),
    ],
)
def test_undefined_behaviour_fails_the_launch(module, name, defined, result, undefined, message):
    assert run(module, name, defined)[0] == result
    with pytest.raises(LaunchFailed, match=message):
        run(module, name, undefined)


def test_results(module):
    assert run(module, "spaces", 2)[0] == 25
    assert run(module, "vectors", 3)[0] == 18 + 2050
    assert run(module, "shift", 33)[0] == 2
    assert run(module, "votes", 3).tolist() == list(range(7, 39))


def test_limits(module):
    assert run(module, "large", 1, threads=64, shared_mem=768)[63] == 6
    with pytest.raises(Unavailable, match="32,784 bytes of threadgroup memory"):
        run(module, "large", 1, shared_mem=769)
    with pytest.raises(Unavailable, match="allows it 64"):
        run(module, "shift", 1, threads=65)


def test_overlapping_buffers_fail(module):
    both = np.zeros(32, np.int32)
    with pytest.raises(LaunchFailed, match="E0731"):
        module.get_function("shift")(1, 32, (both, both[4:], 1))


def test_buffers_in_an_argument_buffer_may_overlap():
    text = "struct All { device int *out, *other; int n; };"
    text += "kernel void k(constant All& a) { a.out[0] = a.other[0] + a.n; }"
    packed = tuple(Binding(each.name, each.origin, 0, offset=8 * each.index) for each in BINDINGS)
    both = np.arange(4, dtype=np.int32)
    load(text, ["k"], packed).get_function("k")(1, 1, (both, both[3:], 10))
    assert both[0] == 13


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kernel void other() {}", "no kernel `k`"),
        ("kernel void k(device int* p [[buffer(7)]]) {}", "nothing is bound"),
        ("kernel void k(constant long& n [[buffer(2)]]) {}", "larger than its argument"),
    ],
)
def test_a_text_that_does_not_fit_its_bindings(text, message):
    with pytest.raises(BuildFailed, match=message):
        load(text, ["k"])
