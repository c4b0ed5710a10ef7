"""What a module does that C++ leaves undefined, and that works under nvcc all the same."""

from collections import defaultdict

from transpile import ir
from transpile.core.reachability import closure
from transpile.ir.graph import recast_types
from transpile.ir.places import locals_in
from transpile.passes.context import Context
from transpile.passes.execution.effects import flows
from transpile.passes.unset_values import define_unset_values

KINDS = frozenset({"punning", "unset", "overflow"})
"""The last is a float that its integer may not hold."""

_BYTES = {ir.VOID, ir.I8, ir.U8}


def undefined_behaviour(module: ir.Module, context: Context) -> frozenset[str]:
    defined = define_unset_values(module, context).functions
    conversions = ir.find(ir.Convert, *module.functions)
    found = {
        "punning": _puns(module),
        "unset": any(map(_passes_unset, module.functions, defined)),
        "overflow": any(isinstance(c.type, ir.Int) and isinstance(c.operand.type, ir.Float) for c in conversions),
    }
    return frozenset(name for name, holds in found.items() if holds)


def _passes_unset(function: ir.Function, defined: ir.Function) -> bool:
    """Whether a value that `defined` sets, or one made from it, may go to a call or be returned."""
    if defined is function:
        return False
    declarations = zip(ir.find(ir.Declare, function), ir.find(ir.Declare, defined), strict=True)
    into = defaultdict(list)
    for name, value in flows(function):
        for source in locals_in(value):
            into[source].append(name)
    unset = closure((old.variable.name for old, new in declarations if new.init and not old.init), into)
    return not unset.isdisjoint(locals_in(*ir.find(ir.Call | ir.Builtin | ir.Return, function)))


def _puns(module: ir.Module) -> bool:
    variables = ir.find(ir.Variable, *module.variables, *module.functions)
    dynamic = {each.type for each in variables if isinstance(each.type, ir.Array) and each.type.count is None}
    return (
        len(dynamic) > 1
        or len({side for sides in recast_types(module) if len(sides) > 1 for side in sides} - _BYTES) > 1
        or any(struct.union for struct in module.structs)
        or any(map(_is_stepped_from, ir.find(ir.Index | ir.Binary, *module.functions)))
    )


def _is_stepped_from(node: ir.Index | ir.Binary) -> bool:
    """As in `(&s.x)[i]`, which reaches other fields."""
    first = node.base if isinstance(node, ir.Index) else node.left
    return isinstance(first, ir.AddressOf) and isinstance(first.place, ir.Member)
