"""Argument types for a hint to start from, going by how a kernel uses its parameters."""

import itertools
import re

import libcst as cst

from transpile.core.diagnostics import Refused, Span
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import Elementwise, Function, KernelObject, RawKernel, Reduction
from transpile.frontends.python.translate.kernels import translate_kernel
from transpile.frontends.python.translate.unit import Unit
from transpile.frontends.python.ufunc_parameters import UfuncParameter, parameters_of, snippets

_MOST_TRIALS = 24


def example_types(kernel: KernelObject) -> list[t.Type]:
    if isinstance(kernel, Function):
        return _repaired(kernel, _by_use(kernel))
    assert not isinstance(kernel, RawKernel)
    return _ufunc_types(kernel)


def _ufunc_types(kernel: Elementwise | Reduction) -> list[t.Type]:
    inputs, outputs = parameters_of(kernel)
    text = snippets(kernel)
    # Outside the loop over the elements, only a number has a value.
    outside = re.findall(r"\w+", f"{kernel.loop_prep} {kernel.after_loop}") if isinstance(kernel, Elementwise) else ()

    def example(parameter: UfuncParameter) -> t.Type:
        element = parameter.type if isinstance(parameter.type, t.Number) else t.F32
        if parameter.is_output:
            return t.Array(element, 1) if isinstance(kernel, Elementwise) else t.Array(element, 0, "C")
        is_indexed = re.search(rf"\b{parameter.name}\s*[\[.]", text)
        is_number = not is_indexed if parameter.raw else parameter.name in outside
        return element if is_number else t.Array(element, 1)

    return list(map(example, (*inputs, *outputs)))


def _repaired(kernel: Function, types: list[t.Type]) -> list[t.Type]:
    """Change one type at a time, for as long as that takes the translation further."""
    reached, trials = _progress(kernel, types), itertools.count()
    while reached is not None:
        line = kernel.file.lines[reached.line - 1] if reached.file == str(kernel.file.path) else ""
        names = [param.name.value for param in syntax.parameters(kernel.node)]
        suspects = sorted(range(len(names)), key=lambda at: names[at] not in re.findall(r"\w+", line))
        for changed in ([*types[:at], other, *types[at + 1 :]] for at in suspects for other in _others(types[at])):
            if next(trials) == _MOST_TRIALS:
                return types
            further = _progress(kernel, changed)
            if further is None or further > reached:
                types, reached = changed, further
                break
        else:
            break
    return types


def _others(type_: t.Type) -> list[t.Type]:
    element, rank = (type_.element, type_.rank) if isinstance(type_, t.Array) else (type_, 0)
    assert isinstance(element, t.Number)
    other = t.F32 if element == t.I64 else t.I64
    return [t.Array(other, rank) if rank else other, t.Array(element, rank + 1), t.Array(other, rank + 1)]


def _progress(kernel: Function, types: list[t.Type]) -> Span | None:
    """Where the first error that other types might cure is."""
    try:
        translate_kernel(Unit(Assumptions()), kernel, types, kernel.name, kernel.name)
    except Refused as refused:
        return refused.diagnostics[0].span if refused.diagnostics[0].code in ("E0606", "E0608") else None
    return None


def _by_use(kernel: Function) -> list[t.Type]:
    names = [param.name.value for param in syntax.parameters(kernel.node)]
    ranks, integers = dict.fromkeys(names, 0), set[str]()
    for node in syntax.walk(kernel.node.body):
        name, rank = _least_rank(node)
        if name in ranks:
            ranks[name] = max(ranks[name], rank)
        if isinstance(node, cst.Index) or (isinstance(node, cst.Call) and syntax.dotted(node.func) == "range"):
            integers |= _values_in(node)
    elements = {name: t.I64 if name in integers else t.F32 for name in names}
    return [t.Array(elements[name], rank) if rank else elements[name] for name, rank in ranks.items()]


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
        case cst.Call(cst.Attribute(cst.Attribute(attr=cst.Name("atomic"))), [cst.Arg(owner), cst.Arg(index), *_]):
            return syntax.dotted(owner), len(index.elements) if isinstance(index, cst.Tuple) else 1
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
