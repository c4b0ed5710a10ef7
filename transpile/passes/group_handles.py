"""Removes what cooperative groups leave behind: wrappers of one operation, and handles that nothing reads."""

from dataclasses import replace

from transpile import ir
from transpile.core.storage import data_folder
from transpile.ir.graph import prune
from transpile.ir.places import has_effects, locals_in
from transpile.passes.context import Context

_OURS = str(data_folder("templates") / "device" / "cooperative_groups")


def drop_group_handles(module: ir.Module, context: Context) -> ir.Module:
    """`sync(tile)` is just the barrier, and `tile.thread_rank()` a remainder. Then the tile itself may be unused."""
    wrapped = {f.name: inner for f in module.functions if f.support and not f.instruction and (inner := _wrapped(f))}
    handles = {ir.Struct(struct.name) for struct in module.structs if struct.span.file.startswith(_OURS)}
    if not wrapped and not handles:
        return module

    def simplified(function: ir.Function) -> ir.Function:
        def unwrap(call: ir.Call) -> ir.Expr:
            inner = wrapped.get(call.function)
            if not inner or any(map(has_effects, call.args)) or (function.support and call.type != ir.VOID):
                return call
            return replace(inner, span=call.span)

        function = ir.rewrite(function, unwrap, only=ir.Call)
        return function if function.support else _without_unused(function, handles)

    return prune(replace(module, functions=tuple(map(simplified, module.functions))))


def _wrapped(function: ir.Function) -> ir.Builtin | ir.Binary | None:
    """All that a function does, if that needs none of its own names."""
    match [statement for statement in function.body if not isinstance(statement, ir.Comment | ir.DeclareConstant)]:
        case [ir.Evaluate(ir.Builtin() as call)] | [ir.Evaluate(ir.Builtin() as call), ir.Return(None)]:
            return None if ir.contains(ir.Local | ir.Constant, call) else call
        case [ir.Return(ir.Binary(ir.Op.REM, rank, ir.Number()) as remainder)]:
            return None if ir.contains(ir.Local | ir.Constant | ir.Call, rank) else remainder
    return None


def _without_unused(function: ir.Function, handles: set[ir.Struct]) -> ir.Function:
    declared = [node for node in ir.find(ir.Declare, function) if node.variable.type in handles]
    mentioned = set(locals_in(function)) if declared else set()
    unused = {
        node.variable.name
        for node in declared
        if node.variable.name not in mentioned and isinstance(node.init, ir.Construct) and not has_effects(node.init)
    }

    def without(body: ir.Body) -> ir.Body:
        kept: list[ir.Stmt] = []
        for before, statement in zip((None, *body), body, strict=False):
            if is_unused(statement):
                if isinstance(before, ir.Comment) and before.text and not before.trailing:
                    kept.pop()
            elif not (isinstance(statement, ir.Comment) and statement.trailing and is_unused(before)):
                kept.append(ir.map_bodies(statement, without))
        return tuple(kept)

    def is_unused(statement: ir.Stmt | None) -> bool:
        return isinstance(statement, ir.Declare) and statement.variable.name in unused

    return replace(function, body=without(function.body)) if unused else function
