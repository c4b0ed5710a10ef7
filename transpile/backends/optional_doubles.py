"""Keeps a template's `double` instance from costing an OpenCL device without doubles the other instances."""

import re
from collections import defaultdict
from collections.abc import Iterable

from transpile import ir
from transpile.ir.constants import types_of
from transpile.ir.graph import callees


def functions_to_guard(module: ir.Module, support: str) -> set[str]:
    """Those to put under `#ifdef cl_khr_fp64`. None are if doubles also stand outside functions."""
    instances = defaultdict(list)
    for kernel in module.kernels:
        instances[kernel.span].append(kernel.name)
    if len(instances) == len(module.kernels) or not (doubles := _doubles_in(module)):
        return set()
    outside = ir.Module(structs=module.structs, variables=module.variables)
    if any(type_.alias for type_ in doubles) or _doubles_in(outside) or re.search(r"^[^/\n]*\bdouble", support, re.M):
        return set()
    pointers = (type_ for type_ in types_of(module) if isinstance(type_, ir.Pointer) and type_.may_alias)
    guarded: set[str] = set()
    for function in module.functions:
        if _doubles_in(ir.Module((_with_float_literals(function),))) or not guarded.isdisjoint(callees(function)):
            guarded.add(function.name)
    is_mixed = any(0 < len(guarded.intersection(names)) < len(names) for names in instances.values())
    return guarded if is_mixed and not any(_doubles_among(ir.walk_type(each)) for each in pointers) else set()


def _with_float_literals(function: ir.Function) -> ir.Function:
    """A device without doubles rounds `0.4` to a float, so `(float)0.4` needs none."""

    def change(node: ir.Convert) -> ir.Expr:
        literal = node.operand.value if isinstance(node.operand, ir.Constant) else node.operand
        return ir.Number(0.0, ir.F32) if node.type == ir.F32 and isinstance(literal, ir.Number) else node

    return ir.rewrite(function, change, only=ir.Convert)


def _doubles_in(module: ir.Module) -> list[ir.Float | ir.Vector]:
    return _doubles_among(types_of(module))


def _doubles_among(types: Iterable[ir.Type]) -> list[ir.Float | ir.Vector]:
    numbers = (type_ for type_ in types if isinstance(type_, ir.Float | ir.Vector))
    return [type_ for type_ in numbers if (type_.element if isinstance(type_, ir.Vector) else type_) == ir.F64]
