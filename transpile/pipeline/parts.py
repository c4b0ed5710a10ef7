"""Runs the passes on a large module in parts, each a module with some of the kernels, and links the results.

The parts can go to different cores. They depend on the module alone, so the port is the same on any number of cores.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.forks import map_in_forks
from transpile.ir.build import Names, spelling
from transpile.ir.constants import file_constants
from transpile.ir.graph import callees, prune, reachable
from transpile.ir.places import holds
from transpile.passes.context import Context, Pass
from transpile.passes.merging import are_twins, merge_instances

T = TypeVar("T")

PART_STATEMENTS = 2000
"""About a quarter of a second of work."""
_MAX_PARTS = 16
_MAX_REPEATED = 0.08
"""The share of the work that may be added by doing a helper in each part that calls it."""
_MAX_VARIABLE_BYTES = 48 << 10
"""Each part takes all of the target's constant memory for its own, which is harmless while they all fit."""


class _Clash(Exception):
    """Two parts have made different things of one name."""


def in_parts(run: Pass, module: ir.Module, context: Context) -> ir.Module:
    def run_part(part: ir.Module) -> tuple[ir.Module, list[Diagnostic], dict[str, ir.Constant]]:
        own = replace(context, notes=[])
        return (done := run(part, own)), own.notes, file_constants(done)

    if len(parts := _split(module)) < 2:
        return run(module, context)
    done, notes, constants = zip(*map_in_forks(run_part, parts, f"porting to {context.target.name}, part"), strict=True)
    try:
        _agreed(pair for each in constants for pair in each.items())
        linked = _linked(module, done)
    except _Clash:
        return run(module, context)
    context.notes += dict.fromkeys(note for each in notes for note in each)
    return merge_instances(linked, context)


def _split(module: ir.Module) -> list[ir.Module]:
    """Into runs of kernels, as neighbours share the most helpers."""
    sizes = {function.name: len(ir.find(ir.Stmt, function)) for function in module.functions}
    total = sum(sizes.values())
    count = min(total // PART_STATEMENTS, _MAX_PARTS)
    if count < 2 or not _can_be_split(module):
        return []
    needs = [{each.name for each in reachable(module, [kernel.name])} for kernel in module.kernels]
    for wanted in range(count, 1, -1):
        groups: list[set[str]] = [set()]
        for needed in needs:
            if sum(map(sizes.__getitem__, groups[-1])) >= total / wanted:
                groups.append(set())
            groups[-1] |= needed
        if sum(sizes[name] for group in groups for name in group) <= total * (1 + _MAX_REPEATED):
            chosen = (tuple(each for each in module.functions if each.name in group) for group in groups)
            return [prune(replace(module, functions=functions)) for functions in chosen]
    return []


def _can_be_split(module: ir.Module) -> bool:
    """A variable that needs a buffer and has no name for the host gets one from a pass, which must see them all."""
    structs = module.structs_by_name()
    stored = [each for each in module.variables if each.variable.space is not ir.Space.SHARED]
    nameless = (each.variable for each in stored if not each.host_name)
    are_tables = all(each.const and not holds(each.type, ir.Pointer, structs) for each in nameless)
    return are_tables and sum(ir.layout_of(each.variable.type, structs).size for each in stored) <= _MAX_VARIABLE_BYTES


def _linked(whole: ir.Module, parts: Sequence[ir.Module]) -> ir.Module:
    return replace(
        whole,
        functions=_in_source_order(whole, _functions(parts)),
        structs=_agreed((each.name, each) for part in parts for each in part.structs),
        variables=_agreed((each.variable.name, each) for part in parts for each in part.variables),
        host_variables=_agreed((each.name, each) for part in parts for each in part.host_variables),
        support=_agreed((each, each) for part in parts for each in part.support),
    )


def _agreed(named: Iterable[tuple[str, T]]) -> tuple[T, ...]:
    found: dict[str, T] = {}
    for name, each in named:
        if found.setdefault(name, each) != each:
            raise _Clash
    return tuple(found.values())


def _functions(parts: Sequence[ir.Module]) -> dict[str, ir.Function]:
    """A helper that several parts have made alike comes once. Those that differ get different names."""
    names = Names(kernel.name for part in parts for kernel in part.kernels)
    namesakes: dict[str, list[ir.Function]] = defaultdict(list)
    linked: dict[str, str] = {}
    """The new name of each of this part's functions so far."""

    def redirect(call: ir.Call) -> ir.Call:
        return call if linked[call.function] == call.function else replace(call, function=linked[call.function])

    for function in (function for part in parts for function in part.functions):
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
