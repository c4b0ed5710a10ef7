"""Lets the instances of a template share one function where their code is the same."""

from dataclasses import replace
from itertools import takewhile

from transpile import ir
from transpile.ir import build
from transpile.ir.text import dump
from transpile.passes.context import Context


def merge_instances(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no two helpers have one definition and the same code. Merged ones keep what their names share."""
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
        if twin := None if function.entry else next((f for f in rivals if _are_twins(f, function)), None):
            same[function.name] = twin.name
        else:
            rivals.append(function)
            functions.append(function)
    return _with_common_names(replace(module, functions=tuple(functions)), same) if same else module


def _are_twins(first: ir.Function, second: ir.Function) -> bool:
    # Only their text tells 0.0 from -0.0.
    renamed = replace(second, name=first.name)
    return first == renamed and dump(first) == dump(renamed)


def _common_start(names: list[list[str]]) -> str:
    return "_".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False)))


def _with_common_names(module: ir.Module, same: dict[str, str]) -> ir.Module:
    groups: dict[str, list[list[str]]] = {}
    for dropped, kept in same.items():
        groups.setdefault(kept, [build.spelling(kept).split("_")]).append(build.spelling(dropped).split("_"))
    fresh = build.Names(function.name for function in module.functions if function.name not in groups).fresh
    names = {kept: fresh(_common_start(words) or kept) for kept, words in groups.items()}

    def rename(node: ir.Call | ir.Function) -> ir.Node:
        if isinstance(node, ir.Function):
            return replace(node, name=names.get(node.name, node.name))
        return replace(node, function=names[node.function]) if node.function in names else node

    return ir.rewrite_module(module, rename, only=ir.Call | ir.Function)
