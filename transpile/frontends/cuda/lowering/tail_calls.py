"""A function that returns the result of calling itself, as Euclid's algorithm does, is a loop."""

from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering import expressions, initialisers, places, sequencing, statements, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build
from transpile.ir.places import locals_in

_AGAIN = "call_again"


def is_tail_call(frame: Frame, result: Node) -> bool:
    """Whether a returned value is such a call, or chooses between values of which one is."""
    function, node = frame.function, syntax.bare(result)
    if function is None or function.kind is not Kind.FUNCTION_DECL or node.type.plain is not function.result.plain:
        return False
    if frame.is_level or function.result.is_class or function.result.is_reference:
        return False
    if node.kind is Kind.CONDITIONAL_OPERATOR:
        return any(is_tail_call(frame, arm) for arm in node.operands[1:])
    callee = node.referenced if node.kind is Kind.CALL_EXPR else None
    if callee is None or callee.first_declaration is not function.first_declaration:
        return False
    by_value = not any(each.type.is_reference or each.type.is_class for each in function.arguments)
    has_cleanups = any(scope.cleanups for scope in frame.scopes)
    return by_value and not has_cleanups and not any(map(syntax.is_default_argument, node.arguments))


def lower(frame: Frame, result: Node) -> None:
    """`return result;`, where that `is_tail_call`."""
    assert frame.function
    node, span = syntax.bare(result), frame.span(result)
    if node.kind is Kind.CONDITIONAL_OPERATOR:
        condition, arms = sequencing.full(frame, partial(expressions.condition, frame, node.operands[0])), []
        for arm in node.operands[1:]:
            with frame.capture() as body:
                statements.return_value(frame, arm, span)
            arms.append(tuple(body))
        frame.emit(ir.If(condition, arms[0], arms[1], span=span))
        return
    parameters = frame.function.arguments
    places_ = [frame.bindings[parameter] for parameter in parameters]

    def pass_arguments() -> None:
        pairs = zip(node.arguments, parameters, strict=True)
        values = sequencing.in_order(frame, (partial(initialisers.argument, frame, a, p.type) for a, p in pairs))
        changed = [(place, value) for place, value in zip(places_, values, strict=True) if place != value]
        held = [
            value
            if len(changed) == 1 or places.is_constant(value)
            else frame.temporary(f"next_{build.spelling(locals_in(place)[0])}", value)
            for place, value in changed
        ]
        for (place, _), value in zip(changed, held, strict=True):
            places.store(frame, place, value)

    with frame.capture() as body:
        sequencing.perform(frame, pass_arguments)
    frame.again = frame.again or frame.names.fresh(frame.unused(_AGAIN))
    frame.emit(*statements.enclosed([*body, ir.Goto(frame.again, span=span)]))


def as_loop(frame: Frame, function: ir.Function) -> ir.Function:
    if not frame.again:
        return function
    # Each call has its own variables, which a later one could tell by their addresses.
    if not frame.effects.exposed.isdisjoint(frame.variables):
        Unsupported.RECURSION.refuse(function.span, f"`{frame.function and frame.function.name}` is recursive")
    constants = [
        each for each in function.body if isinstance(each, ir.DeclareConstant) and each.constant.name in frame.constants
    ]
    code = statements.tidied([each for each in function.body if each not in constants])
    ending = (ir.Return(),) if function.returns == ir.VOID else ()
    loop = ir.While(
        ir.Number(1, ir.BOOL), (*statements.enclosed((*code, *ending)), ir.Label(frame.again)), span=function.span
    )
    params = tuple(replace(param, const=False) for param in function.params)
    return replace(function, params=params, body=(*constants, loop))
