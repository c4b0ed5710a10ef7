"""C's own operators."""

from __future__ import annotations

from transpile import ir
from transpile.frontends.cuda.clang.tree import Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    bit_fields,
    classes,
    conversions,
    dead_branches,
    effects,
    expressions,
    member_pointers,
    members,
    objects,
    places,
    sequencing,
    standard_library,
    syntax,
)
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import is_function_pointer
from transpile.ir import build
from transpile.ir.build import unrestricted

_OPS = {op.value: op for op in ir.Op}
_STEPS = {"++": (1, True), "--": (-1, True), "x++": (1, False), "x--": (-1, False)}


def binary(frame: Frame, node: Node) -> ir.Expr:
    symbol, (left, right) = node.operator, node.operands
    if symbol == "=":
        return assignment(frame, node)
    if symbol == ",":
        with frame.capture() as first:
            expressions.perform(frame, left)
        with frame.capture() as second:
            result = expressions.value(frame, right)
        if not second and not isinstance(result.type, ir.Array) and (joined := sequencing.as_expression(first)):
            return ir.Sequence(joined, result, result.type, span=joined.span)
        frame.emit(*first, *second)
        return result
    if symbol in (".*", "->*"):
        return member_pointers.access(frame, node)
    if symbol == "<=>":
        sides = sequencing.in_order(frame, (lambda: _operand(frame, left), lambda: _operand(frame, right)))
        return standard_library.three_way(frame, node, *sides)
    op = _OPS.get(symbol) or Unsupported.CONSTRUCT.refuse(frame.span(node), f"the operator `{symbol}` is not supported")
    if op in ir.LOGICAL:
        tested = expressions.condition(frame, left)
        if frame.is_level and dead_branches.known_truth(frame, tested) is (op is ir.Op.LOGICAL_OR):
            return tested
        return sequencing.short_circuit(frame, op, tested, lambda: expressions.condition(frame, right))
    operands = (lambda: _operand(frame, left), lambda: _operand(frame, right))
    return _combine(frame, op, *sequencing.in_order(frame, operands))


def _operand(frame: Frame, node: Node) -> ir.Expr:
    return places.decay(frame, expressions.value(frame, node))


def _combine(frame: Frame, op: ir.Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    if isinstance(right.type, ir.Pointer) and not isinstance(left.type, ir.Pointer):
        if op is ir.Op.ADD:
            left, right = right, left
        else:
            left = conversions.convert(frame, left, right.type)
    if not isinstance(left.type, ir.Pointer):
        return build.binary(op, left, right)
    if op in ir.COMPARISONS:
        return build.binary(op, left, conversions.convert(frame, right, left.type))
    if left.type.pointee == ir.VOID:
        Unsupported.CONSTRUCT.refuse(left.span, "arithmetic on `void *` is not supported")
    if isinstance(right.type, ir.Pointer):
        return build.binary(op, left, right)
    return ir.Binary(op, left, _integer(right), unrestricted(left.type), span=left.span)


def _integer(offset: ir.Expr) -> ir.Expr:
    return build.convert(offset, ir.I32) if offset.type == ir.BOOL else offset


def subscript(frame: Frame, node: Node) -> ir.Expr:
    left, right = node.operands
    steps = (lambda: _subscripted(frame, left), lambda: _subscripted(frame, right))
    base, index = sequencing.in_order(frame, steps)
    if isinstance(index.type, ir.Pointer):
        base, index = index, base
    return build.index(base, _integer(index))


def _subscripted(frame: Frame, node: Node) -> ir.Expr:
    inner = syntax.implicit_operand(node)
    value = expressions.value(frame, inner if inner and inner.type.is_array else node)
    if not isinstance(value.type, ir.Array):
        return value
    array = places.place_of(frame, value, "items")
    return ir.Decay(array, places.pointer_into(frame, array, value.type.element), span=array.span)


def unary(frame: Frame, node: Node) -> ir.Expr:
    symbol, operand, span = node.operator, node.operands[0], frame.span(node)
    if symbol in _STEPS:
        return _step(frame, operand, *_STEPS[symbol])
    if symbol == "!":
        return ir.Unary(ir.UnaryOp.NOT, expressions.condition(frame, operand), ir.BOOL, span=span)
    if symbol == "&" and (field := syntax.bare(operand).referenced) and field.kind is Kind.FIELD_DECL:
        if node.type.kind is TypeKind.MEMBERPOINTER:
            return member_pointers.position_of(frame, field, span)
        if operand.type.is_array and classes.is_flexible(field):
            Unsupported.TYPE.refuse(
                span, f"the address of `{field.name}`, an array of no fixed length, is not supported"
            )
    value = expressions.value(frame, operand)
    match symbol:
        case "+" | "__extension__":
            return value
        case "-" | "~":
            type_ = build.promoted(value.type)
            return ir.Unary(ir.UnaryOp(symbol), build.convert(value, type_), type_, span=span)
        case "*":
            return value if is_function_pointer(operand.type) else build.deref(places.decay(frame, value))
        case "&":
            return value if operand.type.kind is TypeKind.FUNCTIONPROTO else places.address(frame, value)
    Unsupported.CONSTRUCT.refuse(span, f"the operator `{symbol}` is not supported")


def _step(frame: Frame, operand: Node, delta: int, prefix: bool) -> ir.Expr:
    if field := members.bit_field(frame, operand):
        field = members.pinned(frame, field)
        old = bit_fields.read(field) if prefix else sequencing.saved(frame, bit_fields.read(field))
        new = members.write_bits(frame, field, build.binary(ir.Op.ADD, old, ir.Number(delta, ir.I32)))
        return new if prefix else ir.Sequence(new, old, old.type, span=old.span)
    target = places.place_of(frame, expressions.value(frame, operand))
    return ir.Step(target, delta, prefix, target.type, span=target.span)


def conditional(frame: Frame, node: Node) -> ir.Expr:
    test, then, otherwise = node.operands
    condition = expressions.condition(frame, test)
    if frame.is_ours and isinstance(condition, ir.Number):
        return expressions.value(frame, then if condition.value else otherwise)
    if frame.is_level and (truth := dead_branches.known_truth(frame, condition)) is not None:
        return expressions.value(frame, then if truth else otherwise)
    if node.type.is_array or not syntax.is_object(node):
        return sequencing.choose(frame, condition, lambda: _operand(frame, then), lambda: _operand(frame, otherwise))
    return sequencing.choose_object(
        frame, condition, lambda: expressions.value(frame, then), lambda: expressions.value(frame, otherwise)
    )


def assignment(frame: Frame, node: Node) -> ir.Expr:
    left, right = node.operands
    return assign(frame, left, lambda: _operand(frame, right), _OPS.get(node.operator[:-1]))


def assign(frame: Frame, left: Node, right: sequencing.Step, op: ir.Op | None = None) -> ir.Expr:
    """The value comes first, then the target's address, then any read of the target, and last the store."""
    fields: list[bit_fields.BitField] = []

    def locate() -> ir.Expr:
        if field := members.bit_field(frame, left):
            fields.append(field)
        return places.locate(frame, field.unit if field else objects.materialised(frame, left))

    value, location = sequencing.in_order(frame, (right, locate))
    target = build.deref(location)
    if frame.effects.writes(value):
        region = effects.region(target)
        changes = frame.effects.of(value)
        reread = (op or fields) and frame.effects.conflict(changes, effects.Effects(reads=frozenset({region})))
        if reread or (isinstance(target, ir.Local) and region in changes.writes and not isinstance(value, ir.Call)):
            value = sequencing.saved(frame, value)
    if fields:
        field = members.pinned(frame, fields[0]._replace(unit=target))
        if op:
            # clang has given the value the type to compute in, which for a narrow unsigned field is `int`.
            old = bit_fields.read(field)
            value = build.binary(op, old if op in ir.SHIFTS else build.convert(old, value.type), value)
        return members.write_bits(frame, field, value)
    if op is None:
        return ir.Assign(target, conversions.convert(frame, value, target.type), target.type, span=target.span)
    if isinstance(target.type, ir.Pointer):
        return ir.Update(op, target, _integer(value), target.type, target.type, span=target.span)
    if op in ir.SHIFTS:
        computed_in, value = build.promoted(target.type), _integer(value)
    else:
        computed_in = build.common_type(target.type, value.type)
        value = build.convert(value, computed_in)
    return ir.Update(op, target, value, computed_in, target.type, span=target.span)
