"""Function pointers, which the targets lack. Each is a number, and a call through one is a `switch`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    expressions,
    initialisers,
    places,
    sequencing,
    statements,
    syntax,
)
from transpile.frontends.cuda.lowering.effects import Summary
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import FUNCTION_ID
from transpile.ir import build

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder

Signature = tuple[CType, ...]
"""The result and then the parameters."""


@dataclass
class Dispatcher:
    """All that is known of the pointers to functions of one signature."""

    name: str = ""
    span: Span | None = None
    candidates: dict[Node, ir.Constant] = field(default_factory=dict)


def number_of(frame: Frame, function: Node, span: Span) -> ir.Expr:
    if function.has_this and not syntax.is_closure(function.parent):
        Unsupported.FUNCTION_POINTER.refuse(span, "pointers to methods are not supported")
    module, function = frame.module, function.definition or function
    name = build.spelling(module.callee(function, span).name)
    candidates = module.dispatchers[_signature(function.type)].candidates
    if function not in candidates:
        number = ir.Number(len(candidates) + 1, FUNCTION_ID)
        candidates[function] = module.constant(f"{name}_function", number, defined_at=span)
    return candidates[function]


def of_closure(frame: Frame, closure: CType, span: Span) -> ir.Expr:
    if not (operators := classes.methods_named(closure, "operator()")):
        Unsupported.FUNCTION_POINTER.refuse(span, "a generic lambda cannot become a function pointer")
    return number_of(frame, operators[0], span)


def call(frame: Frame, node: Node, pointer: Node, arguments: list[Node]) -> ir.Expr:
    module, span = frame.module, frame.span(node)
    type_ = pointer.type.pointee if pointer.type.kind is TypeKind.POINTER else pointer.type
    if type_.kind is not TypeKind.FUNCTIONPROTO:
        Unsupported.FUNCTION_POINTER.refuse(span, "pointers to methods are not supported")
    result, *parameters = signature = _signature(type_)
    if any(map(classes.needs_destruction, parameters)):
        Unsupported.FUNCTION_POINTER.refuse(span, "an object with a destructor is passed through a function pointer")
    dispatcher = module.dispatchers[signature]
    if not dispatcher.name:
        dispatcher.name, dispatcher.span = module.names.fresh(f"call_{syntax.bare(pointer).name or 'function'}"), span
        module.summaries[dispatcher.name] = Summary(frozenset(), True, frozenset())
    steps = [partial(initialisers.argument, frame, *pair) for pair in zip(arguments, parameters, strict=True)]
    args = sequencing.in_order(frame, (partial(expressions.value, frame, pointer), *steps))
    value = ir.Call(dispatcher.name, tuple(args), frame.types.of(result, span), span=span)
    return build.deref(value) if result.is_reference else value


def dispatch(module: ModuleBuilder, signature: Signature, dispatcher: Dispatcher) -> ir.Function:
    """The function that calls whichever candidate a number stands for."""
    assert dispatcher.span
    frame, span, (result, *parameters) = Frame(module), dispatcher.span, signature
    returns = module.types.of(result, span)
    chosen = frame.invent("function", FUNCTION_ID, span)
    params = [frame.invent(f"argument{at}", module.types.of(type_, span), span) for at, type_ in enumerate(parameters)]
    arguments = [
        build.deref(build.local(param)) if type_.is_reference else build.local(param)
        for param, type_ in zip(params, parameters, strict=True)
    ]
    cases = []
    for function, number in dispatcher.candidates.items():
        closure = partial(build.zero, module.types.of(function.parent.type, span)) if function.has_this else None
        with frame.capture() as body:
            value = calls.invoke(frame, function, closure, arguments, span)
            if returns == ir.VOID:
                sequencing.discard(frame, value)
                frame.emit(ir.Return())
            else:
                frame.emit(ir.Return(places.address(frame, value) if result.is_reference else value))
        cases.append(ir.Case(number, statements.enclosed(body)))
    ending = () if returns == ir.VOID else (ir.Return(build.zero(returns)),)
    switch = ir.Switch(build.local(chosen), tuple(cases), span=span)
    return ir.Function(dispatcher.name, (chosen, *params), returns, (switch, *ending), span=span)


def _signature(function: CType) -> Signature:
    written = function.plain.written
    return tuple(function.tree.type(type_).plain for type_ in (written.get_result(), *written.argument_types()))
