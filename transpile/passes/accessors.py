"""Folds away the C++ that only names a part of an object, so that `m[0][1]` is `m.rows[0].y` and not two calls."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.graph import prune
from transpile.ir.places import has_effects, locals_in, root_of
from transpile.ir.validate import is_place
from transpile.passes.context import Context

_PATH = ir.Local | ir.Member | ir.Index | ir.Deref | ir.AddressOf | ir.Decay | ir.Convert | ir.Number | ir.Constant


def fold_accessors(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: each argument is still evaluated once, and none is read after something that the call would precede."""
    if not module.structs:
        return module
    done: dict[str, ir.Function] = {}
    accessors: dict[str, ir.Function] = {}
    empty: set[str] = set()

    def change(node: ir.Node) -> ir.Node | ir.Body:
        match node:
            case ir.Call(name, args) if name in accessors:
                return _folded(accessors[name], args, done) or node
            case ir.Deref(pointer):
                return build.deref(pointer) if isinstance(pointer, ir.AddressOf) else node
            case ir.Index(ir.Decay(array)):
                return replace(node, base=array)
            case ir.Declare(_, ir.Call(name)) if name in empty:
                return replace(node, init=None)
            case ir.Evaluate(ir.Assign(target, ir.Call(name))) if name in empty and not has_effects(target):
                return ()
            case ir.For((ir.Declare(_, ir.Number()),), ir.Binary(ir.Op.LT, ir.Local(), ir.Number()), ir.Step(), ()):
                return () if _only_counts(node) else node
        return node

    for function in module.functions:
        calls = (node.function for node in ir.find(ir.Call, function))
        if any(name in accessors or name in empty for name in calls):
            function = ir.rewrite(
                function, change, only=ir.Call | ir.Deref | ir.Index | ir.Declare | ir.Evaluate | ir.For
            )
        done[function.name] = function
        if _may_be_accessor(function):
            accessors[function.name] = function
        elif _initializes_nothing(function):
            empty.add(function.name)
    return prune(replace(module, functions=tuple(done.values()))) if accessors or empty else module


def _only_counts(loop: ir.For) -> bool:
    match loop:
        case ir.For((ir.Declare(counter),), ir.Binary(left=tested), ir.Step(stepped, 1)):
            return tested == stepped == build.local(counter)
    return False


def _code(body: ir.Body) -> list[ir.Stmt]:
    return [statement for statement in body if not isinstance(statement, ir.Comment | ir.DeclareConstant)]


def _may_be_accessor(function: ir.Function) -> bool:
    if not function.params or function.returns == ir.VOID or function.inline is False or function.instruction:
        return False
    first = function.params[0]
    if isinstance(first.type, ir.Pointer) and first.type.volatile:
        return False
    whole = first.type.pointee if isinstance(first.type, ir.Pointer) else first.type
    return build.spelling(first.name) == "self" and isinstance(whole, ir.Struct) and len(_code(function.body)) <= 3


def _initializes_nothing(constructor: ir.Function) -> bool:
    match _code(constructor.body):
        case [ir.Declare(variable, None), ir.Return(ir.Local(name))]:
            return not constructor.params and name == variable.name
    return False


def _folded(accessor: ir.Function, args: tuple[ir.Expr, ...], functions: dict[str, ir.Function]) -> ir.Expr | None:
    given = {param.name: arg for param, arg in zip(accessor.params, args, strict=True)}
    own = {node.constant.name for node in ir.walk(accessor) if isinstance(node, ir.DeclareConstant)}

    def substitute(node: ir.Expr) -> ir.Expr:
        match node:
            case ir.Local(name):
                return given.get(name, node)
            case ir.Constant(name, value) if name in own:
                return value
            case ir.Deref(pointer):
                return build.deref(pointer)
            case ir.Call(name, ()):
                return _constant_result(functions[name]) or node
        return node

    def known(value: ir.Expr) -> float | None:
        return value_of(ir.rewrite_expressions(value, substitute))

    path = _result(accessor.body, known)
    if path is None or not all(isinstance(node, _PATH) for node in ir.walk(path)):
        return None
    uses = Counter(locals_in(path))
    if uses[accessor.params[0].name] != 1 or not uses.keys() <= given.keys() or _needs_variable(path):
        return None
    # A call reads the object after all its arguments are evaluated, and an expression reads it at any time.
    if any(uses[name] != 1 and value_of(arg) is None for name, arg in given.items()) or _changes_object(args):
        return None
    folded = ir.rewrite_expressions(path, substitute)
    indexes_value = any(isinstance(node, ir.Index) and not is_place(node) for node in ir.walk(folded))
    return None if indexes_value else folded


def _constant_result(function: ir.Function) -> ir.Expr | None:
    match _code(function.body):
        case [ir.Return(value)] if value and (number := value_of(value)) is not None:
            return ir.Number(number, value.type)
    return None


def _result(body: ir.Body, known: Callable[[ir.Expr], float | None]) -> ir.Expr | None:
    """What is returned, if nothing else is done on the way and the known values decide the way."""
    match _code(body):
        case [ir.Return(ir.Select(condition, then, otherwise)), *_] if (holds := known(condition)) is not None:
            return _result((ir.Return(then if holds else otherwise),), known)
        case [ir.Return(value), *_]:
            return value
        case [
            ir.Evaluate(ir.Builtin("assert", (condition, *_)) | ir.Convert(ir.Builtin("assert", (condition, *_)))),
            *rest,
        ]:
            return _result(tuple(rest), known) if known(condition) else None
        case [ir.Block(inner), *rest]:
            return _result((*inner, *rest), known)
        case [ir.If(condition, then, otherwise), *rest] if (holds := known(condition)) is not None:
            return _result((*(then if holds else otherwise), *rest), known)
        case [ir.Switch(value, cases), *_] if (chosen := known(value)) is not None:
            labels = [value_of(case.label) if case.label else None for case in cases]
            if (label := chosen if chosen in labels else None) in labels:
                return _result(tuple(s for case in cases[labels.index(label) :] for s in case.body), known)
    return None


def _needs_variable(path: ir.Expr) -> bool:
    places = (ir.children(node)[0] for node in ir.walk(path) if isinstance(node, ir.AddressOf | ir.Decay))
    return any(isinstance(place, ir.Expr) and isinstance(root_of(place), ir.Local) for place in places)


def _changes_object(args: tuple[ir.Expr, ...]) -> bool:
    return any(map(has_effects, args[1:]))
