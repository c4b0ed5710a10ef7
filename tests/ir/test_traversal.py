"""What statements remember of their contents never differs from what a plain recursion finds."""

from dataclasses import replace
from pathlib import Path

import pytest

from transpile import ir
from transpile.options import Options
from transpile.pipeline import porting

SOURCE = b"""
struct Pair { float a; int b[2]; };
__device__ float pick(const Pair& p, int i) { return i ? p.a : p.b[i]; }
__global__ void kernel(Pair* pairs, float* out, int n) {
    for (int i = threadIdx.x; i < n; ++i) {
        switch (i % 3) { case 0: out[i] += pick(pairs[i], n); break; default: if (n > 4) continue; }
        do { __syncwarp(); } while (--n > 8);
    }
}
"""
KINDS = [ir.Call, ir.Goto, ir.Variable, ir.Write, ir.Loop, ir.Expr, ir.Stmt, ir.Case | ir.Number, ir.Function]


@pytest.fixture(scope="module")
def module():
    return porting.lower(porting.read(Path("k.cu"), Options(), SOURCE)).module


def recursively(node):
    return [node, *(inner for child in ir.children(node) for inner in recursively(child))]


def assert_remembered(function):
    for root in recursively(function):
        nodes = recursively(root)
        assert list(map(id, ir.walk(root))) == list(map(id, nodes))
        assert list(ir.types_below(root)) == list(ir.types_in(nodes))
        for kinds in KINDS:
            expected = [id(node) for node in nodes if isinstance(node, kinds)]
            assert list(map(id, ir.find(kinds, root))) == expected
            assert ir.contains(kinds, root) == bool(expected)


@pytest.mark.parametrize("kinds", KINDS, ids=str)
def test_rewrite_meets_every_node_of_the_kinds_and_no_other(module, kinds):
    (kernel,), met = module.kernels, []
    ir.rewrite(kernel, lambda node: met.append(node) or node, only=kinds)
    assert sorted(map(id, met)) == sorted(id(node) for node in recursively(kernel) if isinstance(node, kinds))


def test_a_changed_copy_forgets(module):
    (kernel,) = module.kernels
    assert_remembered(kernel)
    jumping = ir.rewrite(kernel, lambda _: ir.Goto("end"), only=ir.Continue)
    assert ir.contains(ir.Goto, jumping) and not ir.contains(ir.Goto, kernel)
    assert_remembered(jumping)
    assert_remembered(replace(kernel, body=()))
    (wide,) = ir.retype(module, lambda type_: ir.F64 if type_ == ir.F32 else type_).kernels
    assert ir.F32 not in ir.types_in(recursively(wide))
    assert_remembered(wide)
