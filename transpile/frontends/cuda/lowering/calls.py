"""Calls of functions, methods and overloaded operators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from transpile import ir
from transpile.core.diagnostics import Refused, Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node
from transpile.frontends.cuda.lowering import (
    classes,
    constants,
    conversions,
    expansion,
    expressions,
    function_pointers,
    initialisers,
    intrinsics,
    members,
    objects,
    places,
    sequencing,
    syntax,
)
from transpile.frontends.cuda.lowering.effects import Effects, region
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee, Passing
from transpile.frontends.cuda.lowering.types import alike, is_half
from transpile.ir import build
from transpile.ir.validate import is_place

Operand = Node | ir.Expr
"""An argument still to be lowered, or an object of the parameter's type that already is."""

_ASSIGNMENTS = frozenset(f"operator{symbol}=" for symbol in ("", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"))


def call(frame: Frame, node: Node) -> ir.Expr:
    function, target, arguments, is_operator = syntax.call_parts(node)
    span = frame.span(node)
    if function is None:
        assert target is not None
        if (callee := syntax.bare(target)).kind is Kind.MEMBER_REF_EXPR and not callee.referenced and not arguments:
            # `p->~T()`, where `T` is no class.
            expressions.perform(frame, callee.operands[0])
            return places.NOTHING
        return function_pointers.call(frame, node, target, arguments)
    if function.kind is Kind.CONSTRUCTOR:
        return objects.construct(frame, function, arguments, node.type, span)
    if function.name.startswith("__builtin_"):
        return intrinsics.compiler_builtin(frame, node, function.name, arguments)
    owner = function.parent.type
    if function.kind is Kind.CONVERSION_FUNCTION and syntax.is_closure(function.parent):
        return function_pointers.of_closure(frame, owner, span)
    if function.name == "operator=" and _assigns_bytes(function):
        return _assign_bytes(frame, node, target, arguments[0], owner)
    is_direct = not function.cursor.is_virtual_method() or syntax.is_direct_call(node, function, target, is_operator)
    if function.kind is Kind.DESTRUCTOR:
        if not is_direct:
            Unsupported.VIRTUAL.refuse(span, "a virtual destructor is called by name")
        whole = places.place_of(frame, members.selected(frame, node, target, owner))
        frame.emit(*objects.cleanup(frame, places.pinned(frame, whole), owner).body)
        return places.NOTHING
    this = partial(members.selected, frame, node, target, owner) if function.has_this else None
    if target and not this:
        expressions.perform(frame, target)
    try:
        right_first = is_operator and function.name in _ASSIGNMENTS
        return invoke(frame, function, this, arguments, span, right_first=right_first, is_direct=is_direct)
    except Refused:
        # clang can compute a `constexpr` function that has no port, such as a recursive one.
        if target or node.evaluate() is None or not all(map(syntax.is_free_of_effects, arguments)):
            raise
        return constants.evaluated(frame, node)


def _assigns_bytes(operator: Node) -> bool:
    owner = operator.parent.type
    return is_half(owner) or (operator.is_defaulted and not classes.has_own_assignment(owner))


def _assign_bytes(frame: Frame, node: Node, target: Node | None, source: Node, owner: CType) -> ir.Expr:
    if classes.is_empty(owner):
        # An empty base shares its address with real data, which a store would damage.
        expressions.perform(frame, source)
        return members.selected(frame, node, target, owner)
    value, pointer = sequencing.in_order(
        frame,
        (
            lambda: _pass_reference(frame, objects.materialised(frame, source), Passing.COPY, "source"),
            lambda: places.locate(frame, members.selected(frame, node, target, owner)),
        ),
    )
    if isinstance(value.type, ir.Pointer):
        value, pointer = _read_last(frame, [value, pointer], [True, False])
    elif frame.effects.writes(value) and not isinstance(value, ir.Call):
        value = sequencing.saved(frame, value)
    return ir.Assign(build.deref(pointer), value, value.type, span=frame.span(node))


def invoke(
    frame: Frame,
    function: Node,
    this: sequencing.Step | None,
    arguments: Sequence[Operand],
    span: Span,
    *,
    right_first: bool = False,
    is_direct: bool = False,
) -> ir.Expr:
    """Call a function. `this` gives a method's object, or the storage for a constructor that needs it.

    A virtual function `is_direct` if no override of it can be meant.
    """
    is_virtual = function.has_this and not is_direct and function.cursor.is_virtual_method()
    callee = (
        frame.module.virtuals.dispatcher(function, span) if is_virtual else _callee(frame, function, arguments, span)
    )
    steps = [partial(_pass_object, frame, this, callee.passing[0], function.parent)] if this else []
    passing = callee.passing[len(steps) :]
    for position, parameter in enumerate(function.arguments):
        argument = arguments[position] if position < len(arguments) else None
        if argument is None or (isinstance(argument, Node) and syntax.is_default_argument(argument)):
            argument = _default(function, position, span)
        steps.append(partial(_pass, frame, argument, parameter, passing[position]))
    extra = [argument for argument in arguments[len(passing) :] if isinstance(argument, Node)]
    steps += [partial(_pass_promoted, frame, argument) for argument in extra]
    order = -1 if right_first else 1
    values = sequencing.in_order(frame, steps[::order])[::order]
    result = _apply(frame, callee, values, span)
    return build.deref(result) if function.result.is_reference else result


def _callee(frame: Frame, function: Node, arguments: Sequence[Operand], span: Span) -> Callee:
    try:
        return frame.module.callee(function, span)
    except Refused as refusal:
        from transpile.frontends.cuda.lowering.recursion import level_called

        is_recursive = all(each.code == Unsupported.RECURSION.value[0] for each in refusal.diagnostics)
        if is_recursive and (level := level_called(frame, function, arguments, span)):
            return level
        raise


def _default(function: Node, position: int, span: Span) -> Node:
    for declaration in filter(None, (function, function.definition)):
        if found := declaration.arguments[position].initialiser:
            return found
    Unsupported.HIDDEN.refuse(span, f"cannot find the default for argument {position + 1} of `{function.name}`")


def _pass_object(frame: Frame, this: sequencing.Step, passing: Passing, owner: Node) -> ir.Expr:
    return _pass_reference(frame, this(), passing, frame.module.naming.of_object(owner))


def _pass(frame: Frame, argument: Operand, parameter: Node, passing: Passing) -> ir.Expr:
    type_, name = parameter.type, parameter.name or "argument"
    if not isinstance(argument, Node):
        value = argument
    elif type_.is_reference:
        value = initialisers.referent(frame, argument, type_.pointee, name if passing is Passing.POINTER else None)
    elif classes.needs_destruction(type_) and not type_.is_array:
        # The caller owns such an argument, and destroys it with its other temporaries.
        value = objects.temporary(frame, argument, type_, name)
    else:
        value = initialisers.argument(frame, argument, type_)
    return value if passing is Passing.VALUE else _pass_reference(frame, value, passing, name)


def _pass_promoted(frame: Frame, argument: Node) -> ir.Expr:
    return places.decay(frame, expressions.value(frame, argument))


def _pass_reference(frame: Frame, value: ir.Expr, passing: Passing, name: str) -> ir.Expr:
    if passing is Passing.OMITTED:
        sequencing.discard(frame, value)
        return places.NOTHING
    if passing is Passing.POINTER:
        return places.address(frame, value, name)
    # The callee would read the object after all the arguments, so until then only its address counts.
    return places.locate(frame, value) if is_place(value) else value


def _apply(frame: Frame, callee: Callee, values: list[ir.Expr], span: Span) -> ir.Expr:
    kinds = [*callee.passing, *[Passing.VALUE] * (len(values) - len(callee.passing))]
    passed = [(value, kind) for value, kind in zip(values, kinds, strict=True) if kind is not Passing.OMITTED]
    if callee.function is None:
        return intrinsics.builtin(callee, [value for value, _ in passed], span)
    copied = [
        kind is Passing.COPY and not alike(value.type, parameter.type)
        for (value, kind), parameter in zip(passed, callee.function.params, strict=True)
    ]
    args = _read_last(frame, [value for value, _ in passed], copied)
    args = [
        conversions.convert(frame, arg, param.type) for arg, param in zip(args, callee.function.params, strict=True)
    ]
    expanded = expansion.expand(frame, callee, args, span)
    return expanded or ir.Call(callee.name, tuple(args), callee.returns, span=span)


def _read_last(frame: Frame, values: list[ir.Expr], located: list[bool]) -> list[ir.Expr]:
    """Replace addresses by what is there once every operand's effects have happened."""
    last = Effects(frozenset(region(build.deref(value)) for value, late in zip(values, located, strict=True) if late))
    result = []
    for value, late in zip(values, located, strict=True):
        if frame.effects.writes(value) and frame.effects.conflict(frame.effects.of(value), last):
            value = sequencing.saved(frame, value)
        result.append(build.deref(value) if late else value)
    return result
