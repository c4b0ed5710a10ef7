"""Recursion whose depth is known while porting. Each level becomes a function of its own.

The function is lowered again for the constants that a call passes, and keeps only the branches that they take.
"""

from __future__ import annotations

from collections.abc import Sequence

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering import constants, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee, Known
from transpile.ir.constants import converted, value_of

MAX_DEPTH = 64
MAX_CALLS = 512
"""In all the levels together. A GPU's compiler writes each call out."""


def level_called(frame: Frame, function: Node, arguments: Sequence[Node | ir.Expr], span: Span) -> Callee | None:
    """Of a recursive function, if any of these arguments is known."""
    module = frame.module
    if not (known := _known(frame, function, arguments)):
        return None
    if module.recursion_depth >= MAX_DEPTH:
        Unsupported.RECURSION.refuse(span, f"`{function.name}` may call itself more than {MAX_DEPTH} deep")
    module.recursion_depth += 1
    try:
        level = module.callee(function, span, known)
    finally:
        module.recursion_depth -= 1
    assert level.function
    if level.name not in module.calls_made:
        below = (module.calls_made.get(call.function, 0) for call in ir.find(ir.Call, level.function))
        module.calls_made[level.name] = 1 + sum(below)
    if module.calls_made[level.name] > MAX_CALLS:
        Unsupported.RECURSION.refuse(span, f"`{function.name}` may call itself more than {MAX_CALLS} times")
    return level


def _known(frame: Frame, function: Node, arguments: Sequence[Node | ir.Expr]) -> Known:
    """The integers that are constant in the call, and that the function only reads."""
    definition = function.definition
    if definition is None or definition.is_ours or definition.kind not in (Kind.FUNCTION_DECL, Kind.CXX_METHOD):
        return ()
    found = []
    for position, (parameter, argument) in enumerate(zip(definition.arguments, arguments, strict=False)):
        if parameter.type.is_reference or parameter.type.is_class or not isinstance(argument, Node):
            continue
        given = function.arguments[position].initialiser if syntax.is_default_argument(argument) else argument
        written = given and constants.as_written(frame, given)
        if not written or not isinstance(written.type, ir.Int | ir.Bool) or (value := value_of(written)) is None:
            continue
        if _is_only_read(parameter, definition):
            found.append((position, int(converted(value, written.type) or 0)))
    return tuple(found)


def _is_only_read(parameter: Node, function: Node) -> bool:
    nodes = list(function.walk())
    uses = {node.identity for node in nodes if node.kind is Kind.DECL_REF_EXPR and node.referenced is parameter}
    loads = {syntax.bare(node).identity for node in nodes if syntax.implicit_operand(node) and not node.type.volatile}
    return uses <= loads and parameter not in syntax.used_by_lambdas(function)
