"""What several passes need: small functions to add to a port, and short ways to build and change code."""

from collections.abc import Callable
from dataclasses import replace
from types import UnionType

from transpile import ir
from transpile.ir import build

NOTHING = ir.Convert(ir.Number(0, ir.I32), ir.VOID)


class Helpers:
    """Each helper is defined once, however often it is asked for."""

    def __init__(self, module: ir.Module) -> None:
        self._names = build.Names(function.name for function in module.functions)
        self._made: dict[ir.Function, ir.Function] = {}

    def call(self, helper: ir.Function, *args: ir.Expr) -> ir.Expr:
        if helper not in self._made:
            self._made[helper] = replace(helper, name=self._names.fresh(helper.name), support=True)
        return ir.Call(self._made[helper].name, args, helper.returns, span=args[0].span)

    def add_to(self, module: ir.Module) -> ir.Module:
        return replace(module, functions=(*self._made.values(), *module.functions))


def counting_loop(counter: ir.Variable, end: ir.Expr, *body: ir.Stmt) -> ir.For:
    """`for (counter = 0; counter < end; ++counter) body`."""
    value = build.local(counter)
    start = ir.Declare(counter, build.convert(ir.Number(0, ir.I32), counter.type))
    return ir.For((start,), build.binary(ir.Op.LT, value, end), ir.Step(value, 1, True, counter.type), body)


def in_order(effects: list[ir.Expr], value: ir.Expr) -> ir.Expr:
    """`effects..., value`."""
    for effect in reversed(effects):
        value = ir.Sequence(effect, value, value.type, span=effect.span)
    return value


def change_functions(
    module: ir.Module,
    matches: Callable[[ir.Node], bool],
    change: Callable[[ir.Function], ir.Function],
    among: type | UnionType = ir.Node,
) -> ir.Module:
    """Change the functions that hold a matching node. Looking is much cheaper than rebuilding, if `among` few kinds."""
    functions = tuple(change(f) if any(map(matches, ir.find(among, f))) else f for f in module.functions)
    return replace(module, functions=functions)


def calls_builtin(*names: str) -> Callable[[ir.Node], bool]:
    return lambda node: isinstance(node, ir.Builtin) and node.name in names
