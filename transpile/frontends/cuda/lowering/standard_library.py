"""The parts of the C++ library that are not simply lowered from libc++'s text."""

from functools import partial

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import initialisers, members, places, sequencing, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.ir import build
from transpile.ir.validate import is_place

_SELECTIONS = {"min": ("a", "b"), "max": ("a", "b"), "clamp": ("value", "low", "high")}
_UNORDERED = -127


def tuple_leaves(frame: Frame, whole: ir.Expr, type_: CType, span: Span) -> list[tuple[ir.Expr, CType]]:
    """The objects that each hold one element of a `std::tuple` or a `thrust::tuple` as their only field, in order."""
    (holder,) = type_.fields or type_.bases
    if type_.fields:
        inner = members.slot(frame, whole, type_, holder, span)
    else:
        inner = members.part_of(frame, whole, type_, holder.type, span)
    return [(members.part_of(frame, inner, holder.type, leaf.type, span), leaf.type) for leaf in holder.type.bases]


def read_selection(frame: Frame, cast: Node, operand: Node) -> ir.Expr | None:
    """The number that `std::min`, `std::max` or `std::clamp` selects, if `cast` only reads it.

    They take and return references, which a port would have to keep as pointers into several address spaces.
    """
    return None if cast.type.const or cast.type.plain is not operand.type.plain else _selection(frame, operand)


def _selection(frame: Frame, node: Node) -> ir.Expr | None:
    call = syntax.bare(node)
    if call.kind is not Kind.CALL_EXPR or not call.type.const or not _is_number(call.type):
        return None
    function, target, arguments, _ = syntax.call_parts(call)
    if target or not function or not function.is_system or len(_SELECTIONS.get(function.name, ())) != len(arguments):
        return None
    if any(not each.type.is_reference or each.type.pointee.plain is not call.type.plain for each in function.arguments):
        return None
    names = _SELECTIONS[function.name]
    values = sequencing.in_order(frame, (partial(_argument, frame, argument, call.type) for argument in arguments))
    values = [sequencing.saved(frame, value) if frame.effects.writes(value) else value for value in values]
    # Objects are read once every argument has been evaluated.
    values = [build.deref(value) if isinstance(value.type, ir.Pointer) else value for value in values]
    values = [v if places.is_simple(v) else frame.temporary(name, v) for name, v in zip(names, values, strict=True)]

    def either(less: int, greater: int, then: int, otherwise: ir.Expr) -> ir.Expr:
        is_less = build.binary(ir.Op.LT, values[less], values[greater])
        return ir.Select(is_less, values[then], otherwise, otherwise.type, span=frame.span(call))

    match function.name:
        case "min":
            return either(1, 0, 1, values[0])
        case "max":
            return either(0, 1, 1, values[0])
        case _:
            return either(0, 1, 1, either(2, 0, 2, values[0]))


def _argument(frame: Frame, argument: Node, type_: CType) -> ir.Expr:
    """A number, or the address of the object that holds it."""
    if syntax.bare(argument).type.plain is type_.plain and (nested := _selection(frame, argument)):
        return nested
    value = initialisers.referent(frame, argument, type_, None)
    return places.locate(frame, value) if is_place(value) else value


def _is_number(type_: CType) -> bool:
    others = (TypeKind.POINTER, TypeKind.ENUM, TypeKind.MEMBERPOINTER, TypeKind.NULLPTR)
    return not (type_.is_class or type_.is_array or type_.volatile or type_.kind in others)


def is_rewritten_comparison(node: Node) -> bool:
    """Whether it is C++20's `a != b` or `a < b`, whose one operand is the `!(a == b)` or `(a <=> b) < 0` meant."""
    if len(node.children) != 1 or node.type.kind is not TypeKind.BOOL:
        return False
    meant = syntax.bare(node.children[0])
    parts = (meant, *map(syntax.bare, meant.operands))
    calls = (syntax.bare(inner) for part in parts for inner in (part, *part.operands))
    return any(call.kind is Kind.CALL_EXPR and call.name in ("operator==", "operator<=>") for call in calls)


def three_way(frame: Frame, node: Node, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    """The built-in `<=>`. Its result holds -1, 0 or 1, or `_UNORDERED` beside a NaN."""
    span = frame.span(node)
    left, right = (each if places.is_simple(each) else frame.temporary("side", each) for each in (left, right))
    order = frame.types.of(node.type, span)
    assert isinstance(order, ir.Struct)
    (number,) = frame.types.fields(order).values()
    result: ir.Expr = ir.Number(_UNORDERED if node.type.declaration.name == "partial_ordering" else 0, number)
    for op, value in ((ir.Op.EQ, 0), (ir.Op.GT, 1), (ir.Op.LT, -1)):
        result = ir.Select(build.binary(op, left, right), ir.Number(value, number), result, number, span=span)
    return ir.Construct((result,), order, span=span)
