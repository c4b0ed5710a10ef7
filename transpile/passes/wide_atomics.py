"""64-bit atomics, on a target that has only a minimum and a maximum that give no result.

An add or a bitwise operation whose result is unused is done on the two 32-bit halves. The rest need a lock.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.passes.context import Context
from transpile.passes.helpers import in_order
from transpile.passes.link_library import link_library
from transpile.rulebook.library import library_call

_NAME = re.compile(r"atomic(Add|And|Or|Xor|Exch|CAS|Min|Max)(_block|_system)?")
_BY_HALVES = ("add", "and", "or", "xor")
_LOCKS = ir.Array(ir.U32, 1024)
_HINT = "pass `--allow-locks` to use one, at the risk of a hang; or use 32 bits, or combine per-block results later"


def lower_wide_atomics(module: ir.Module, context: Context) -> ir.Module:
    """Requires: barriers and fences are not yet lowered, nor variables hoisted."""
    if context.target.wide_atomics or not any(map(_operation, ir.walk(*module.functions))):
        return module
    unused = _unused_values(module)
    lock_free = {id(n) for n in ir.walk(*module.functions) if id(n) in unused and _needs_no_lock(n)}
    if context.options.allow_locks:
        locked = _functions_that_lock(module, lock_free)
    elif calls := [n for n in _atomics(*module.functions) if id(n) not in lock_free]:
        raise Refused(*dict.fromkeys(_refusal(call, id(call) in unused, context) for call in calls))
    else:
        locked = set()
    name = build.Names(entry.variable.name for entry in module.variables).fresh("atomic_locks")
    locks = ir.Decay(ir.Global(name, _LOCKS), ir.Pointer(ir.U32))

    def lower(function: ir.Function) -> ir.Function:
        def change(call: ir.Builtin) -> ir.Expr:
            if not _operation(call):
                return call
            return _locked(call, locks) if function.name in locked else _by_halves(call)

        return ir.rewrite(function, change, only=ir.Builtin)

    table = (ir.ModuleVariable(ir.Variable(name, _LOCKS, ir.Space.GLOBAL)),) if locked else ()
    lowered = replace(module, functions=tuple(map(lower, module.functions)), variables=(*module.variables, *table))
    return link_library(lowered, context)


def _operation(node: ir.Node) -> str:
    """Which 64-bit atomic it is, or nothing."""
    if isinstance(node, ir.Builtin) and node.type in (ir.I64, ir.U64, ir.F64) and (found := _NAME.fullmatch(node.name)):
        return found[1].lower()
    return ""


def _atomics(*functions: ir.Function) -> Iterator[ir.Builtin]:
    return (node for node in ir.walk(*functions) if isinstance(node, ir.Builtin) and _operation(node))


def _needs_no_lock(node: ir.Node) -> bool:
    """Given that its result is unused."""
    operation = _operation(node)
    if not operation or not isinstance(node, ir.Builtin) or node.type == ir.F64:
        return False
    return operation in _BY_HALVES or (operation in ("min", "max") and node.type == ir.U64)


def _unused_values(module: ir.Module) -> set[int]:
    """The `id` of each expression whose value is dropped, at once or by every caller that it is returned to."""
    unused: set[int] = set()
    wanted: set[str] = set()

    def drop(expr: ir.Expr) -> None:
        unused.add(id(expr))
        match expr:
            case ir.Convert(inner) | ir.BitCast(inner) | ir.Sequence(_, inner):
                drop(inner)
            case ir.Select(_, then, otherwise):
                drop(then)
                drop(otherwise)
            case ir.Binary(op, left, right) if op not in ir.LOGICAL:
                drop(left)
                drop(right)

    for function in reversed(module.functions):
        nodes = list(ir.walk(function))
        read = {node.name for node in nodes if isinstance(node, ir.Local)}
        for node in nodes:
            match node:
                case ir.Evaluate(value) | ir.Sequence(value) | ir.For(step=value) if value:
                    drop(value)
                case ir.Declare(variable, value) if value and variable.name not in read:
                    drop(value)
                case ir.Return(value) if value and function.name not in wanted:
                    drop(value)
        wanted.update(node.function for node in nodes if isinstance(node, ir.Call) and id(node) not in unused)
    return unused


def _functions_that_lock(module: ir.Module, lock_free: set[int]) -> set[str]:
    """A lock excludes only those who take it, so in one kernel either all 64-bit atomics do or none."""
    shared = any(entry.variable.space is ir.Space.SHARED for entry in module.variables)
    groups: list[set[str]] = []
    locked: set[str] = set()
    for kernel in module.kernels:
        functions = reachable(module, [kernel.name])
        groups.append({function.name for function in functions if any(_atomics(function))})
        # The target's own minimum and maximum work in global memory alone.
        has_shared = shared or any(isinstance(n, ir.Variable) and n.space is ir.Space.SHARED for n in ir.walk(kernel))
        if any(
            id(n) not in lock_free or (has_shared and _operation(n) in ("min", "max")) for n in _atomics(*functions)
        ):
            locked |= groups[-1]
    while joining := [group for group in groups if group & locked and not group <= locked]:
        locked = locked.union(*joining)
    return locked


def _refusal(call: ir.Builtin, unused: bool, context: Context) -> Diagnostic:
    what = "a `double`" if call.type == ir.F64 else "64 bits"
    when = " when its result is used" if _needs_no_lock(call) and not unused else ""
    return Diagnostic(
        "E0431", call.span, f"`{call.name}` on {what} needs a lock on {context.target.title}{when}", _HINT
    )


def _arguments(call: ir.Builtin, type_: ir.Type) -> tuple[ir.Expr, ...]:
    address, *values = call.args
    pointer = ir.Pointer(type_)
    plain = isinstance(address.type, ir.Pointer) and address.type.pointee == type_ and not address.type.volatile
    return address if plain else ir.PointerCast(address, pointer), *(build.convert(value, type_) for value in values)


def _by_halves(call: ir.Builtin) -> ir.Expr:
    if (operation := _operation(call)) in _BY_HALVES:
        effect = library_call(f"atomic_{operation}_halves", _arguments(call, ir.U64), ir.VOID, call.span)
    else:
        effect = replace(call, type=ir.VOID)
    return in_order([effect], build.zero(call.type))


def _locked(call: ir.Builtin, locks: ir.Expr) -> ir.Expr:
    name, type_ = _operation(call), call.type
    if type_ == ir.F64 or (type_ == ir.I64 and name in ("min", "max")):
        name += "_double" if type_ == ir.F64 else "_signed"
    else:
        type_ = ir.U64
    result = library_call(f"locked_{name}", (locks, *_arguments(call, type_)), type_, call.span)
    return build.convert(result, call.type)
