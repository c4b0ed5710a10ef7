"""Implicit casts, value categories, and the many things that libclang calls a call."""

import codecs
from typing import NamedTuple

from transpile.frontends.cuda.clang import SourceRange, libclang
from transpile.frontends.cuda.clang.tree import FUNCTIONS, CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering.refusals import Unsupported

CASTS = frozenset(
    {
        Kind.CSTYLE_CAST_EXPR,
        Kind.CXX_STATIC_CAST_EXPR,
        Kind.CXX_REINTERPRET_CAST_EXPR,
        Kind.CXX_CONST_CAST_EXPR,
        Kind.CXX_FUNCTIONAL_CAST_EXPR,
    }
)
VARIABLES = frozenset({Kind.VAR_DECL, Kind.PARM_DECL, Kind.UNEXPOSED_DECL})
"""Structured bindings, and the object that they take apart, are unexposed."""
_UNEXPOSED, _PARENTHESES = Kind.UNEXPOSED_EXPR, Kind.PAREN_EXPR  # Reading a member of an `Enum` is slow.


def implicit_operand(node: Node) -> Node | None:
    return node.wrapped if node.kind is _UNEXPOSED else None


def bare(node: Node) -> Node:
    """Without parentheses and implicit casts."""
    while inner := node.operands[0] if node.kind is _PARENTHESES else implicit_operand(node):
        node = inner
    return node


def creation(node: Node) -> Node:
    """The expression that really makes an object, inside any parentheses, bookkeeping and casts to its own type."""
    while True:
        wraps = node.kind is Kind.PAREN_EXPR or (node.kind in CASTS and not casts_reference(node))
        inner = node.operands[-1] if wraps else implicit_operand(node)
        if inner is None or inner.type.plain is not node.type.plain:
            return node
        node = inner


def copied_array(node: Node) -> Node:
    """The array that a structured binding copies. The loop that does so has two children, and no kind of its own."""
    return node.operands[0] if node.kind is Kind.UNEXPOSED_EXPR and len(node.operands) == 2 else node


def mentions_this(node: Node) -> bool:
    return any(
        inner.kind is Kind.CXX_THIS_EXPR or (inner.kind is Kind.MEMBER_REF_EXPR and member_base(inner) is None)
        for inner in node.walk()
    )


def is_default_argument(node: Node) -> bool:
    """Such a node is nowhere in the text and has no children; the parameter has the expression."""
    return node.kind is Kind.UNEXPOSED_EXPR and not node.children and not node.extent.begin_int_data


def template_argument(node: Node) -> Node | None:
    """The value that stands for a template parameter. It shows as a nameless reference."""
    is_nameless = node.kind is Kind.DECL_REF_EXPR and not node.name and not node.has(Kind.OVERLOADED_DECL_REF)
    return node.operands[0] if is_nameless and node.operands else None


def is_part_of_template_argument(member: Node) -> bool:
    """As `Config.tile` is in `template <Settings Config>`. libclang shows nothing of the whole object."""
    while member.kind is Kind.MEMBER_REF_EXPR and (base := member_base(member)) and base.type.is_class:
        member = bare(base)
    whole = bare(template_argument(member) or member) if member.kind is Kind.DECL_REF_EXPR else None
    return bool(
        whole
        and whole.referenced
        and whole.referenced.kind is Kind.UNEXPOSED_DECL
        and whole.name.startswith("<template")
    )


def is_elvis(node: Node) -> bool:
    """GNU's `a ?: b` shows `a` three times: as itself, as the condition and as the result."""
    parts = node.operands
    return len(parts) == 4 and not node.type.is_class and bare(parts[0]).identity == bare(parts[1]).identity


def identifier(node: Node) -> str:
    """The word at a node's location, for nodes that libclang gives no name."""
    if node.token:
        return node.token.text
    pasted = node.tree.unit.translation_unit.get_tokens(extent=SourceRange.from_locations(node.location, node.location))
    return next((str(token.spelling) for token in pasted), "")


def string_bytes(node: Node) -> bytes:
    """A string literal's contents, which libclang gives only escaped."""
    if not node.name.startswith(('"', 'u8"')):
        Unsupported.TYPE.refuse(node.span, "wide strings are not supported")
    return codecs.decode(node.name[node.name.index('"') + 1 : -1], "unicode_escape").encode("latin-1")


def measured_type(size_of: Node) -> CType | str | None:
    """What `sizeof` measures. A built-in type has no node, so only its keywords can be told."""
    file, offset = size_of.spelled
    start = file.token_index(offset) + 1
    words = [token.text for token in file.tokens[start : start + 5]]
    if not size_of.children:
        return " ".join(words[1 : words.index(")")]) if words[:1] == ["("] and ")" in words else None
    only, *others = size_of.children
    return only.type if not others and (only.is_expression or words[:3:2] == ["(", ")"]) else None


def member_base(node: Node) -> Node | None:
    """The object or pointer before `.` or `->`. An implicit `this` and anonymous members are left out of the tree."""
    return next((child for child in reversed(node.operands) if not _follows_name(child, node)), None)


def _follows_name(child: Node, member: Node) -> bool:
    """Whether a child of `object.template get<N>` or `Base<N>::field` is a template argument."""
    type_ = child.type
    return not (type_.is_class or type_.is_array or type_.kind is TypeKind.POINTER) and member.referenced is not None


def is_object(node: Node) -> bool:
    """Whether an expression denotes an object that exists (a glvalue), rather than making a value."""
    kind = node.kind
    if inner := implicit_operand(node):
        if node.type.plain is inner.type.plain:
            return is_object(inner)
        return node.type.is_class and inner.type.is_class
    if kind is Kind.PAREN_EXPR:
        return is_object(node.operands[0])
    if kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR):
        declaration = None if template_argument(node) else node.referenced
        return declaration is not None and (declaration.kind in VARIABLES or declaration.kind is Kind.FIELD_DECL)
    if kind is Kind.UNARY_OPERATOR:
        return node.operator in ("*", "++", "--")
    if kind is Kind.BINARY_OPERATOR:
        return node.operator in ("=", ".*", "->*") or (node.operator == "," and is_object(node.operands[1]))
    if kind is Kind.CONDITIONAL_OPERATOR:
        return all(is_object(arm) for arm in node.operands[1:])
    if kind is Kind.CALL_EXPR:
        return call_result(node).is_reference
    if kind in CASTS:
        return casts_reference(node)
    return kind in (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.COMPOUND_ASSIGNMENT_OPERATOR)


def is_expiring(node: Node) -> bool:
    """Whether an object may be moved from."""
    node = bare(node)
    return not is_object(node) or (node.kind is Kind.CALL_EXPR and call_result(node).kind is TypeKind.RVALUEREFERENCE)


def casts_reference(cast: Node) -> bool:
    """Whether a cast is to `T&`, which shows as a cast to `T`. A cast to a scalar value first loads its operand."""
    operand = cast.operands[-1]
    if cast.type.kind is TypeKind.VOID or (implicit_operand(operand) and not operand.type.is_class):
        return False
    return is_object(operand)


def is_free_of_effects(node: Node) -> bool:
    """Whether an expression that clang has evaluated can be replaced by its value: clang skips over side effects."""
    variables = (inner.referenced for inner in node.walk() if inner.kind is Kind.DECL_REF_EXPR)
    return all(variable.type.const for variable in variables if variable and variable.kind in VARIABLES)


class CallParts(NamedTuple):
    function: Node | None
    """The function's declaration, or None for a call through a pointer."""
    target: Node | None
    """The object of a method, which is absent for an implicit `this`; or the pointer that is called."""
    arguments: list[Node]
    is_operator: bool = False


def call_parts(call: Node) -> CallParts:
    """Constructions, operators, methods and calls through pointers are all one kind."""
    function, arguments = call.referenced, call.arguments
    if function and function.kind is Kind.CONSTRUCTOR and function.parent.type.plain is call.type.innermost.plain:
        return CallParts(function, None, arguments)
    if function is None and (copy := _copy_from_braces(call)):
        return CallParts(copy, None, arguments)
    if len(call.operands) <= len(arguments):
        Unsupported.CONSTRUCT.refuse(call.span, "this kind of call is not supported")
    if (
        function
        and function.name.startswith("operator")
        and arguments
        and call.operands[0].identity == arguments[0].identity
    ):
        if function.kind is Kind.FUNCTION_DECL:
            return CallParts(function, None, arguments, is_operator=True)
        return CallParts(function, arguments[0], arguments[1:], is_operator=True)
    callee = bare(call.operands[0])
    while inner := template_argument(callee) or _designated(callee):
        callee = bare(inner)
    named = callee.referenced if callee.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR) else None
    if named is None or named.kind not in FUNCTIONS:
        return CallParts(None, call.operands[0], arguments)
    return CallParts(named, member_base(callee) if callee.kind is Kind.MEMBER_REF_EXPR else None, arguments)


def is_direct_call(call: Node, method: Node, target: Node | None, is_operator: bool) -> bool:
    """Whether a call of a virtual function names its class, as `Base::f()` does, or has a variable of just that."""
    variable = bare(target).referenced if target and bare(target).kind is Kind.DECL_REF_EXPR else None
    if variable and variable.kind is Kind.VAR_DECL and variable.type.plain is method.parent.type.plain:
        return True
    callee = bare(call.operands[0])
    return not is_operator and callee.kind is Kind.MEMBER_REF_EXPR and not libclang.is_dynamic_call(callee.cursor)


def _copy_from_braces(call: Node) -> Node | None:
    """The constructor in `T({a, b})`, which libclang does not name since it is marked as elidable."""
    if not call.type.is_class or len(call.operands) != 1 or len(call.arguments) != 1:
        return None
    if call.arguments[0].type.plain is not call.type.plain:
        return None
    constructors = (each for each in call.type.methods if each.kind is Kind.CONSTRUCTOR)
    copying = [each for each in constructors if each.cursor.is_copy_constructor() or each.cursor.is_move_constructor()]
    return copying[0] if copying and all(each.is_defaulted for each in copying) else None


def _designated(node: Node) -> Node | None:
    return node.operands[0] if node.kind is Kind.UNARY_OPERATOR and node.operator in ("&", "*") else None


def bound_method(callee: Node) -> tuple[Node, Node] | None:
    """The two sides of `(object.*method)` or `(pointer->*method)`."""
    inner = bare(callee)
    if (
        inner.kind is Kind.BINARY_OPERATOR
        and inner.operator in (".*", "->*")
        and inner.type.kind is not TypeKind.POINTER
    ):
        return inner.operands[0], inner.operands[1]
    return None


def call_result(call: Node) -> CType:
    """With the reference that the expression's own type has lost."""
    function, target, _, _ = call_parts(call)
    if function:
        return function.result
    assert target is not None
    target = bound[1] if (bound := bound_method(target)) else target
    signature = target.type.pointee if target.type.kind in (TypeKind.POINTER, TypeKind.MEMBERPOINTER) else target.type
    return call.tree.type(signature.plain.written.get_result())


def designator(item: Node) -> tuple[Node, Node] | None:
    """The field and value of `.field = value` in braces."""
    if item.kind is not Kind.UNEXPOSED_EXPR or item.type.kind is not TypeKind.VOID or len(item.children) < 2:
        return None
    field = item.children[0].referenced
    if len(item.children) > 2 or item.children[0].kind is not Kind.MEMBER_REF or field is None:
        Unsupported.CONSTRUCT.refuse(item.span, "only designators of the form `.field = value` are supported")
    return field, item.children[1]
