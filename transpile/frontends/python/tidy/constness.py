"""Makes `const` the pointers that nothing is written through, so that hosts need not copy those arrays back."""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.core.reachability import closure
from transpile.frontends.python.assumptions import Assumptions


def mark_read_only(module: ir.Module, assumptions: Assumptions) -> ir.Module:
    """A read-only array that overlaps no other argument is `restrict` too, which lets its loads be reordered."""
    written_params: dict[str, list[bool]] = {}
    functions = []
    for function in module.functions:
        written = _written(function, written_params)
        written_params[function.name] = [param.name in written for param in function.params]
        functions.append(_qualified(function, written, restrict=assumptions.disjoint))
    return replace(module, functions=tuple(functions))


def _roots(expr: ir.Expr) -> list[str]:
    """The pointer variables that a pointer or place is derived from."""
    match expr:
        case ir.Local(name, ir.Pointer()):
            return [name]
        case ir.Select():
            return _roots(expr.then) + _roots(expr.otherwise)
        case ir.Index() | ir.Member() | ir.Deref() | ir.AddressOf() | ir.Decay() | ir.PointerCast() | ir.Binary():
            base = ir.children(expr)[0]
            assert isinstance(base, ir.Expr)
            return _roots(base)
    return []


def _written(function: ir.Function, callees: dict[str, list[bool]]) -> set[str]:
    sources: defaultdict[str, list[str]] = defaultdict(list)
    written: list[str] = []
    for node in ir.walk(function):
        escaping: list[ir.Expr] = []
        match node:
            case ir.Assign(ir.Local(name), value) | ir.Declare(ir.Variable(name), value):
                sources[name] += _roots(value) if value and isinstance(value.type, ir.Pointer) else ()
            case ir.Assign(target) | ir.Update(target=target) if not isinstance(target, ir.Local):
                written += _roots(target)
            case ir.Call(name, args):
                escaping = [arg for arg, writes in zip(args, callees[name], strict=True) if writes]
            case ir.Builtin(args=args) | ir.Construct(args):
                escaping = list(args)
            case ir.Return(value) | ir.PointerCast(value) if value:
                escaping = [value]
        written += (root for expr in escaping if isinstance(expr.type, ir.Pointer) for root in _roots(expr))
    return closure(written, sources)


def _qualified(function: ir.Function, written: set[str], *, restrict: bool) -> ir.Function:
    buffers = {
        param.name: param.origin.argument for param in function.params if param.origin and param.origin.kind == "buffer"
    }

    def qualify(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Local | ir.Variable) and isinstance(node.type, ir.Pointer) and node.name not in written:
            return replace(node, type=replace(node.type, const=True, restrict=restrict and node.name in buffers))
        if isinstance(node, ir.Binary | ir.AddressOf | ir.Decay | ir.Select) and isinstance(node.type, ir.Pointer):
            return replace(node, type=replace(node.type, const=any(root not in written for root in _roots(node))))
        return node

    function = ir.rewrite(function, qualify)
    if not function.entry:
        return function
    read_only = {position for name, position in buffers.items() if name not in written}
    parameters = tuple(
        replace(parameter, type=replace(parameter.type, const=True)) if position in read_only else parameter
        for position, parameter in enumerate(function.entry.parameters)
    )
    return replace(function, entry=replace(function.entry, parameters=parameters))
