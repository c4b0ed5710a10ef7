"""Argument types for a hint to start from, going by how a kernel uses its parameters. No port relies on them."""

import re

import libcst as cst

from transpile.frontends.python import types as t
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import Elementwise, Function, KernelObject, RawKernel
from transpile.frontends.python.ufunc_parameters import parameters_of


def example_types(kernel: KernelObject) -> list[str]:
    if not isinstance(kernel, Function):
        assert not isinstance(kernel, RawKernel)
        inputs, outputs = parameters_of(kernel)
        output = "[:]" if isinstance(kernel, Elementwise) else "[()]"
        types = [str(p.type) if isinstance(p.type, t.Number) else "float32" for p in (*inputs, *outputs)]
        # Outside the loop over the elements, only a number has a value.
        outside = (
            re.findall(r"\w+", f"{kernel.loop_prep} {kernel.after_loop}") if isinstance(kernel, Elementwise) else ()
        )
        axes = ["" if p.name in outside and not p.raw else "[:]" for p in inputs] + [output] * len(outputs)
        return [type_ + axis for type_, axis in zip(types, axes, strict=True)]
    names = [param.name.value for param in syntax.parameters(kernel.node)]
    ranks, integers = dict.fromkeys(names, 0), set[str]()
    for node in syntax.walk(kernel.node.body):
        name, rank = _least_rank(node)
        if name in ranks:
            ranks[name] = max(ranks[name], rank)
        if isinstance(node, cst.Index) or (isinstance(node, cst.Call) and syntax.dotted(node.func) == "range"):
            integers |= _values_in(node)
    elements = {name: t.I64 if name in integers else t.F32 for name in names}
    return [str(t.Array(elements[name], rank) if rank else elements[name]) for name, rank in ranks.items()]


def _least_rank(node: cst.CSTNode) -> tuple[str, int]:
    """The name that this uses as an array, and the dimensions that it needs."""
    match node:
        case cst.Subscript(
            cst.Attribute(owner, cst.Name("shape")), [cst.SubscriptElement(cst.Index(cst.Integer() as axis))]
        ):
            return syntax.dotted(owner), axis.evaluated_value + 1
        case cst.Subscript(cst.Subscript() as row):
            name, rank = _least_rank(row)
            return name, rank + len(node.slice)
        case cst.Subscript(owner):
            return syntax.dotted(owner), len(node.slice)
        case cst.Attribute(owner, cst.Name("shape" | "size")) | cst.Call(cst.Name("len"), [cst.Arg(owner)]):
            return syntax.dotted(owner), 1
    return "", 0


def _values_in(node: cst.CSTNode) -> set[str]:
    """The names whose values or elements go into this unconverted."""
    if isinstance(node, cst.Name):
        return {node.value}
    if isinstance(node, cst.Attribute) or (isinstance(node, cst.Call) and syntax.dotted(node.func) != "range"):
        return set()
    return {name for child in node.children for name in _values_in(child)}
