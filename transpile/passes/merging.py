"""Lets the instances of a template share one function where their code is the same."""

from dataclasses import replace

from transpile import ir
from transpile.ir.text import dump
from transpile.passes.context import Context


def merge_instances(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no two helpers have one definition and the same code."""
    kept: dict[object, list[ir.Function]] = {}
    same: dict[str, str] = {}
    functions: list[ir.Function] = []

    def redirect(call: ir.Call) -> ir.Call:
        return replace(call, function=same[call.function]) if call.function in same else call

    for function in module.functions:
        function = ir.rewrite(function, redirect, only=ir.Call) if same else function
        # The span of a function of ours is that of its first call.
        origin = function.name.partition("_")[0] if function.support else function.span
        rivals = kept.setdefault((origin, function.params, function.returns, len(function.body)), [])
        if twin := None if function.entry else next((f for f in rivals if are_twins(f, function)), None):
            same[function.name] = twin.name
        else:
            rivals.append(function)
            functions.append(function)
    return replace(module, functions=tuple(functions)) if same else module


def are_twins(first: ir.Function, second: ir.Function) -> bool:
    # Only their text tells 0.0 from -0.0.
    renamed = replace(second, name=first.name)
    return first == renamed and dump(first) == dump(renamed)
