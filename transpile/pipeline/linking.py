"""Joins the parts of a module once the passes have run on each.

What several parts have made alike comes once. What they have made differently gets different names. That is safe since
the only module variables left are tables that never change: the host's have become buffers, which go by its names.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from transpile import ir
from transpile.core.reachability import closure
from transpile.ir.build import Names, spelling
from transpile.ir.constants import file_constants, rewrite_with_extents
from transpile.ir.graph import callees
from transpile.ir.text import dump
from transpile.passes.merging import are_twins

_Named = TypeVar("_Named", ir.Constant, ir.Global, ir.Variable)


def link(whole: ir.Module, parts: Sequence[ir.Module]) -> ir.Module:
    structs, variables, constants = _Definitions(), _Definitions(), _Definitions()
    parts = [_with_struct_names(part, structs) for part in parts]
    parts = [_with_variable_names(_with_constant_names(part, constants), variables) for part in parts]
    return replace(
        whole,
        functions=_in_source_order(whole, _functions(parts)),
        structs=tuple({each.name: each for part in parts for each in part.structs}.values()),
        variables=tuple({each.variable.name: each for part in parts for each in part.variables}.values()),
        host_variables=tuple({each.name: each for part in parts for each in part.host_variables}.values()),
        support=tuple(dict.fromkeys(each for part in parts for each in part.support)),
    )


class _Definitions:
    """Gives each definition of one kind a name of its own."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def changes(self, definitions: Iterable[tuple[str, Hashable]]) -> dict[str, str]:
        """The names in one part that must change."""
        changed = {}
        for name, definition in definitions:
            if definition not in self._names:
                self._names[definition] = f"{name}#linked{len(self._names)}" if name in self._taken else name
                self._taken.add(name)
            if self._names[definition] != name:
                changed[name] = self._names[definition]
        return changed


def _with_struct_names(part: ir.Module, known: _Definitions) -> ir.Module:
    """A struct is the same as another only if all that it holds or points to is."""
    by_name = part.structs_by_name()
    inner = {
        name: {t.name for field in struct.fields for t in ir.walk_type(field.type) if isinstance(t, ir.Struct)}
        for name, struct in by_name.items()
    }
    names = known.changes((name, (name, frozenset(map(by_name.get, closure([name], inner))))) for name in by_name)
    if not names:
        return part
    renamed = {ir.Struct(old): ir.Struct(new) for old, new in names.items()}
    part = ir.retype(part, lambda type_: renamed.get(type_, type_) if isinstance(type_, ir.Struct) else type_)
    return replace(part, structs=tuple(replace(each, name=names.get(each.name, each.name)) for each in part.structs))


def _with_constant_names(part: ir.Module, known: _Definitions) -> ir.Module:
    def rename(node: ir.Node) -> ir.Node:
        return _renamed(node, names) if isinstance(node, ir.Constant) else node

    names = known.changes((name, (name, each, dump(each.value))) for name, each in file_constants(part).items())
    return rewrite_with_extents(part, rename) if names else part


def _with_variable_names(part: ir.Module, known: _Definitions) -> ir.Module:
    def definition(table: ir.ModuleVariable) -> Hashable:
        return replace(table.variable, name=spelling(table.variable.name)), table.init and dump(table.init)

    if not (names := known.changes((each.variable.name, definition(each)) for each in part.variables)):
        return part
    part = ir.rewrite_module(part, lambda node: _renamed(node, names), only=ir.Global)
    return replace(part, variables=tuple(replace(v, variable=_renamed(v.variable, names)) for v in part.variables))


def _renamed(node: _Named, names: dict[str, str]) -> _Named:
    return replace(node, name=names[node.name]) if node.name in names else node


def _functions(parts: Sequence[ir.Module]) -> dict[str, ir.Function]:
    names = Names(kernel.name for part in parts for kernel in part.kernels)
    namesakes: dict[str, list[ir.Function]] = defaultdict(list)
    linked: dict[str, str] = {}
    """The new name of each of this part's functions so far."""

    def redirect(call: ir.Call) -> ir.Call:
        return call if linked[call.function] == call.function else replace(call, function=linked[call.function])

    # A part keeps a long function of the library out of line if it has many calls of it. Then so does the whole.
    outlined = {each.name for part in parts for each in part.functions if each.support and each.inline is False}
    for function in (function for part in parts for function in part.functions):
        function = replace(function, inline=False) if function.support and function.name in outlined else function
        function, rivals = ir.rewrite(function, redirect, only=ir.Call), namesakes[spelling(function.name)]
        if not (twin := next((each for each in rivals if are_twins(each, function)), None)):
            rivals.append(twin := function if function.entry else replace(function, name=names.fresh(function.name)))
        linked[function.name] = twin.name
    return {function.name: function for rivals in namesakes.values() for function in rivals}


def _in_source_order(whole: ir.Module, functions: dict[str, ir.Function]) -> tuple[ir.Function, ...]:
    """As far as definition before use allows. What the passes have added comes first."""
    ranks = {each.span: rank for rank, each in reversed(list(enumerate(whole.functions)))}
    ordered: dict[str, ir.Function] = {}

    def add(function: ir.Function) -> None:
        if function.name not in ordered:
            for name in callees(function):
                add(functions[name])
            ordered[function.name] = function

    for function in sorted(functions.values(), key=lambda each: ranks.get(each.span, -1)):
        add(function)
    return tuple(ordered.values())
