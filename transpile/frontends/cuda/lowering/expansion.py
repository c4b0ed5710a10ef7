"""Writes out the one-line functions of our own headers, such as `make_float4`, `std::min` and `__half`'s operators."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.lowering import effects, places, sequencing
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.signatures import Callee
from transpile.ir import build
from transpile.ir.places import locals_in, root_of

MAX_NODES = 10
"""Beyond its arguments. A longer expression reads better under its name."""


def expand(frame: Frame, callee: Callee, args: list[ir.Expr], span: Span) -> ir.Expr | None:
    """The callee's expression with the arguments in it, if that evaluates each of them as a call would."""
    assert callee.function
    body = _only_expression(callee.function) if callee.expands else None
    if body is None or sum(1 for _ in ir.walk(body)) > MAX_NODES + len(args):
        return None
    values = {parameter.name: arg for parameter, arg in zip(callee.function.params, args, strict=True)}
    if any(_is_storage(node) for node in ir.walk(body)) or _writes_early(frame, body):
        return None
    uses = Counter(locals_in(body))
    certain = set(effects.always_evaluated(body))
    follows = any(isinstance(node, ir.Deref | ir.Index) for node in ir.walk(body))
    for name, arg in values.items():
        if not uses[name]:
            sequencing.discard(frame, arg)
        elif not places.is_simple(arg) and (
            uses[name] > 1 or name not in certain or (follows and frame.effects.writes(arg))
        ):
            values[name] = frame.temporary(build.spelling(name), arg)

    def substitute(expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Local(name):
                return values[name]
            case ir.Deref(pointer):
                return build.deref(pointer)
            case ir.Member(base, name, type_):
                return places.member(frame, base, name, type_)
            case _:
                return replace(expr, span=span)

    return ir.rewrite_expressions(body, substitute)


def _only_expression(function: ir.Function) -> ir.Expr | None:
    match function.body:
        case ():
            return places.NOTHING if function.returns == ir.VOID else None
        case (ir.Return(value),):
            return value
        case (ir.Evaluate(value),) if function.returns == ir.VOID:
            return value if value.type == ir.VOID else ir.Convert(value, ir.VOID)
        case (ir.Evaluate(ir.Assign(ir.Deref(target)) as store), ir.Return(result)) if target == result:
            # `a = a + b; return a;` is that assignment, as an object.
            return ir.AddressOf(store, target.type)
        case _:
            return None


def _is_storage(node: ir.Node) -> bool:
    """Whether a node needs a parameter to be a variable."""
    match node:
        case ir.AddressOf(place) | ir.Decay(place) | ir.Assign(place) | ir.Update(target=place) | ir.Step(place):
            return isinstance(root_of(place), ir.Local)
        case _:
            return False


def _writes_early(frame: Frame, body: ir.Expr) -> bool:
    """Whether anything but the last operation writes, which might then come before an argument is read."""
    while isinstance(body, ir.Convert | ir.AddressOf):
        body = body.operand if isinstance(body, ir.Convert) else body.place
    return any(map(frame.effects.writes, ir.children(body)))
