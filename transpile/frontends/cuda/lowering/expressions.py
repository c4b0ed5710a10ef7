"""Lowers an expression of any kind. A kind that is not known here is refused, never unwrapped."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from transpile import ir
from transpile.frontends.cuda.clang.tree import FUNCTIONS, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    bit_fields,
    calls,
    constants,
    conversions,
    function_pointers,
    initialisers,
    intrinsics,
    members,
    objects,
    operators,
    places,
    sequencing,
    standard_library,
    statements,
    syntax,
    variables,
)
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build


def value(frame: Frame, node: Node) -> ir.Expr:
    if inner := syntax.implicit_operand(node):
        converted = standard_library.read_selection(frame, node, inner) or variables.read_string(frame, inner)
        converted = converted or conversions.implicit(frame, node, inner)
        return constants.folded(converted) if frame.is_ours else converted
    result = frame.module.macro_uses.located(node, _lowering(node.kind)(frame, node))
    return constants.named_by_macro(frame, node, constants.folded(result) if frame.is_ours else result)


def condition(frame: Frame, node: Node) -> ir.Expr:
    return conversions.convert(frame, value(frame, node), ir.BOOL)


def perform(frame: Frame, node: Node) -> None:
    """Evaluate an expression for its effects."""
    inner = syntax.bare(node)
    if inner.kind is Kind.BINARY_OPERATOR and inner.operator == ",":
        for operand in inner.operands:
            perform(frame, operand)
    elif inner.kind in syntax.CASTS and inner.type.kind is TypeKind.VOID:
        perform(frame, inner.operands[-1])
    elif inner.kind is not Kind.DECL_REF_EXPR or inner.type.kind is not TypeKind.FUNCTIONPROTO:
        sequencing.discard(frame, objects.materialised(frame, node))


@cache
def _lowering(kind: Kind) -> Callable[[Frame, Node], ir.Expr]:
    match kind:
        case Kind.DECL_REF_EXPR:
            return _name
        case Kind.BINARY_OPERATOR:
            return operators.binary
        case Kind.INTEGER_LITERAL | Kind.FLOATING_LITERAL | Kind.CHARACTER_LITERAL | Kind.CXX_BOOL_LITERAL_EXPR:
            return constants.literal
        case Kind.ARRAY_SUBSCRIPT_EXPR:
            return operators.subscript
        case Kind.MEMBER_REF_EXPR:
            return _member
        case Kind.PAREN_EXPR:
            return _parenthesized
        case Kind.CALL_EXPR:
            return calls.call
        case Kind.UNARY_OPERATOR:
            return operators.unary
        case Kind.COMPOUND_ASSIGNMENT_OPERATOR:
            return operators.assignment
        case Kind.CONDITIONAL_OPERATOR:
            return operators.conditional
        case _ if kind in syntax.CASTS:
            return conversions.explicit
        case Kind.BUILTIN_BIT_CAST_EXPR:
            return conversions.bit_cast
        case Kind.INIT_LIST_EXPR | Kind.CXX_PAREN_LIST_INIT_EXPR:
            return lambda frame, node: initialisers.value(frame, node, node.type)
        case Kind.COMPOUND_LITERAL_EXPR:
            return lambda frame, node: initialisers.value(frame, node.operands[-1], node.type)
        case Kind.LAMBDA_EXPR:
            return objects.closure
        case Kind.CXX_NEW_EXPR:
            return objects.placed
        case Kind.CXX_THIS_EXPR:
            return lambda frame, node: places.address(frame, members.selected(frame, node, None, node.type.pointee))
        case Kind.CXX_UNARY_EXPR:
            return constants.size_of
        case Kind.SIZE_OF_PACK_EXPR | Kind.CONCEPT_SPECIALIZATION_EXPR | Kind.REQUIRES_EXPR:
            return constants.evaluated
        case Kind.CXX_NULL_PTR_LITERAL_EXPR | Kind.GNU_NULL_EXPR:
            return lambda frame, node: ir.Number(0, frame.type(node), span=frame.span(node))
        case Kind.CXX_THROW_EXPR:
            return _throw
        case Kind.STRING_LITERAL:
            return _string
        case Kind.StmtExpr:
            return statements.statement_expression
        case Kind.UNEXPOSED_EXPR:
            return _unexposed
        case _:
            return _refuse


def _parenthesized(frame: Frame, node: Node) -> ir.Expr:
    inner = value(frame, node.operands[0])
    if isinstance(inner, ir.Binary) and not frame.is_ours and node.spelled == node.written:
        return replace(inner, parenthesized=True)
    return inner


def _name(frame: Frame, node: Node) -> ir.Expr:
    declaration, span = node.referenced, frame.span(node)
    if declaration and (found := frame.bindings.get(declaration)):
        return ir.Local(found.name, found.type, span=span) if type(found) is ir.Local else replace(found, span=span)
    if argument := syntax.template_argument(node):
        return constants.template_argument(frame, node, argument)
    if declaration is None:
        return _refuse(frame, node)
    if syntax.is_anonymous_union(declaration):
        declaration = declaration.type.declaration
    if declaration in frame.bindings:
        found = frame.bindings[declaration]
    elif declaration.kind is Kind.ENUM_CONSTANT_DECL:
        found = constants.enumerator(frame, declaration)
    elif declaration.kind in FUNCTIONS:
        found = function_pointers.number_of(frame, declaration, span)
    elif syntax.is_variable(declaration):
        found = constants.of_variable(frame, declaration) or variables.outside(frame, declaration, span)
    else:
        Unsupported.CONSTRUCT.refuse(span, f"this use of `{node.name}` is not supported")
    return replace(found, span=span)


def _member(frame: Frame, node: Node) -> ir.Expr:
    declaration = node.referenced
    if declaration and declaration.kind is Kind.FIELD_DECL:
        if syntax.is_part_of_template_argument(node) and node.evaluate() is not None:
            return constants.evaluated(frame, node)
        found = members.access(frame, node, declaration)
        return bit_fields.read(members.pinned(frame, found)) if isinstance(found, bit_fields.BitField) else found
    if base := syntax.member_base(node):
        perform(frame, base)
    return _name(frame, node)


def _string(frame: Frame, node: Node) -> ir.Expr:
    try:
        return ir.Text(syntax.string_bytes(node).decode(), span=frame.span(node))
    except UnicodeDecodeError:
        Unsupported.CONSTRUCT.refuse(frame.span(node), "this string is not valid UTF-8")


def _throw(frame: Frame, node: Node) -> ir.Expr:
    """Where the C++ library would throw, as `at` does, the thread stops."""
    return (
        intrinsics.trap(frame.span(node))
        if node.is_system and node.type.kind is TypeKind.VOID
        else _refuse(frame, node)
    )


def _unexposed(frame: Frame, node: Node) -> ir.Expr:
    operands = node.operands
    if node.type.kind is TypeKind.DEPENDENT:
        return _refuse(frame, node)
    if not operands:
        # `T()`, or a question about types such as `__is_same(A, B)`.
        if node.type.kind is TypeKind.VOID:
            return places.NOTHING
        if node.type.is_class or node.type.is_array:
            return objects.default_value(frame, node.type, frame.span(node))
        return build.zero(frame.type(node)) if node.type.kind is TypeKind.POINTER else constants.evaluated(frame, node)
    if standard_library.is_rewritten_comparison(node):
        return value(frame, operands[0])
    if syntax.is_elvis(node):
        tested = sequencing.saved(frame, places.decay(frame, value(frame, operands[0])))
        first = conversions.convert(frame, tested, frame.type(node))
        return sequencing.choose(
            frame, build.convert(tested, ir.BOOL), lambda: first, lambda: value(frame, operands[3])
        )
    if syntax.identifier(node) == "__builtin_offsetof":
        return constants.evaluated(frame, node)
    return _refuse(frame, node)


def _refuse(frame: Frame, node: Node) -> ir.Expr:
    if node.kind is Kind.CXX_DELETE_EXPR:
        Unsupported.ALLOCATION.refuse(frame.span(node), "`delete` is not supported in kernels")
    Unsupported.CONSTRUCT.refuse(frame.span(node), "this kind of expression is not supported")
