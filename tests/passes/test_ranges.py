"""The bounds that let a guard be left out hold for every thread."""

from hypothesis import given, settings
from hypothesis import strategies as st

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.passes.ranges import Ranges

OPS = [ir.Op.ADD, ir.Op.SUB, ir.Op.MUL, ir.Op.DIV, ir.Op.REM, ir.Op.SHL, ir.Op.SHR, ir.Op.AND, ir.Op.OR, ir.Op.XOR]
THREAD = ir.ThreadIndex("threadIdx", 0)

EXPRESSIONS = st.recursive(
    st.just(THREAD) | st.sampled_from([-3, 0, 1, 5, 31, 32, 1000]).map(lambda n: ir.Number(n, ir.I32)),
    lambda inner: (
        st.builds(build.binary, st.sampled_from(OPS), inner, inner)
        | st.builds(build.convert, inner, st.sampled_from([ir.I8, ir.U8, ir.I32, ir.U32, ir.I64, ir.BOOL]))
    ),
    max_leaves=6,
)


def overflows(expr):
    for node in ir.walk(expr):
        if isinstance(node, ir.Binary) and node.type.signed and node.op in (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL):
            wide = ir.Int(256, signed=True)
            exact = ir.Binary(node.op, build.convert(node.left, wide), build.convert(node.right, wide), wide)
            if value_of(exact) != value_of(node):
                return True
    return False


@settings(max_examples=400)
@given(EXPRESSIONS, st.sampled_from([0, 1, 31, 32, 128, 1023]))
def test_every_value_is_within_its_range(expr, thread):
    low, high = Ranges(ir.Function("f", (), ir.VOID, ())).of(expr)
    run = ir.rewrite(expr, lambda node: ir.Number(thread, ir.U32) if node == THREAD else node)
    value = value_of(run)
    assert value is None or overflows(run) or low <= value <= high
