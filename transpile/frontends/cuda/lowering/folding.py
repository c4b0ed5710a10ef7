"""Initial values of module variables, which the IR wants free of calls and variables."""

from transpile import ir
from transpile.frontends.cuda.lowering import initialisers, places, sequencing
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.tree import CType, Node


def initial_value(frame: Frame, init: Node, type_: CType) -> ir.Expr:
    value = sequencing.full(frame, lambda: initialisers.value(frame, init, type_))
    if not frame.body and _is_literal(value):
        return value
    Unsupported.INITIALISER.refuse(frame.span(init), "this initial value cannot be worked out before the kernel runs")


def _is_literal(value: ir.Expr) -> bool:
    return all(map(_is_literal, value.items)) if isinstance(value, ir.Construct) else places.is_constant(value)
