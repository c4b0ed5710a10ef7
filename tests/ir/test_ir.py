import ctypes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transpile import ir
from transpile.ir import build
from transpile.ir.graph import prune
from transpile.ir.text import dump
from transpile.ir.validate import InvalidIR, validate

X, Y = ir.Variable("x", ir.I32), ir.Variable("y", ir.F32)
x, y = build.local(X), build.local(Y)
C_TYPES = {ir.I8: ctypes.c_int8, ir.U16: ctypes.c_uint16, ir.F32: ctypes.c_float, ir.I64: ctypes.c_int64}


def module_of(*body):
    return ir.Module((ir.Function("f", (X, Y), ir.VOID, body),))


def test_text_shows_each_conversion():
    module = module_of(ir.If(build.binary(ir.Op.LT, x, y), (ir.Return(),)))
    validate(module, "a test")
    assert dump(module) == "function f(x: i32, y: f32) -> void:\n  if (lt:bool (convert:f32 x) y):\n    return"


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        (ir.Evaluate(ir.Binary(ir.Op.ADD, x, y, ir.I32)), "found f32 where i32"),
        (ir.Evaluate(ir.Binary(ir.Op.REM, y, y, ir.F32)), "not done in f32"),
        (ir.Evaluate(ir.Local("z", ir.I32)), "not declared"),
        (ir.Evaluate(ir.Assign(ir.Number(1, ir.I32), x, ir.I32)), "cannot be assigned"),
        (ir.Evaluate(ir.Number(256, ir.U8)), "out of range"),
        (ir.Evaluate(ir.Call("f", (x, y), ir.VOID)), "not defined before its use"),
        (ir.If(x, ()), "where bool is wanted"),
        (ir.Break(), "nothing to leave"),
        (ir.Block((ir.Label("back"), ir.Goto("back"))), "no such label ahead"),
        (ir.Declare(X), "hides another"),
        (ir.Return(x), "where void is wanted"),
    ],
)
def test_validator_names_the_stage_and_the_fault(statement, problem):
    with pytest.raises(InvalidIR, match=f"after a test in f.*{problem}"):
        validate(module_of(statement), "a test")


@given(st.lists(st.tuples(st.sampled_from(list(C_TYPES)), st.integers(1, 3)), min_size=1, max_size=6), st.booleans())
def test_layout_is_that_of_c(parts, union):
    fields = tuple(ir.Field(f"f{n}", ir.Array(type_, count)) for n, (type_, count) in enumerate(parts))
    c_fields = [(f"f{n}", C_TYPES[type_] * count) for n, (type_, count) in enumerate(parts)]
    c_type = type("S", (ctypes.Union if union else ctypes.Structure,), {"_fields_": c_fields})
    offsets = tuple(getattr(c_type, name).offset for name, _ in c_fields)
    found = ir.layout_of(ir.Struct("S"), {"S": ir.StructDef("S", fields, union)})
    assert found == (ctypes.sizeof(c_type), ctypes.alignment(c_type), offsets)


@pytest.mark.parametrize(("vector", "size", "align"), [((ir.F32, 3), 12, 4), ((ir.I64, 4), 32, 16), ((ir.U8, 2), 2, 2)])
def test_vectors_have_cudas_layout(vector, size, align):
    assert ir.layout_of(ir.Vector(*vector), {})[:2] == (size, align)


@given(st.lists(st.sampled_from(["i", "j", "i#2"])))
def test_fresh_names_differ_and_keep_their_spelling(wanted):
    names = build.Names(["i"])
    issued = [names.fresh(name) for name in wanted]
    assert len({"i", *issued}) == len(issued) + 1
    assert list(map(build.spelling, issued)) == list(map(build.spelling, wanted))


def test_pruning_keeps_only_what_is_reached():
    def function(name, *callees):
        return ir.Function(name, (), ir.VOID, tuple(ir.Evaluate(ir.Call(callee, (), ir.VOID)) for callee in callees))

    module = ir.Module((function("a"), function("b"), function("c", "a"), function("d", "c")))
    assert [f.name for f in prune(module, ["d"]).functions] == ["a", "c", "d"]
