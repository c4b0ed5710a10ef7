"""Default members, constructors' lists, attributes and captures."""

import re
from typing import NamedTuple

from transpile.frontends.cuda.clang.tree import FUNCTIONS, CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering.syntax.expressions import VARIABLES, bare, identifier


def is_variable(declaration: Node) -> bool:
    """Not a parameter or a structured binding. An instance of a variable template is unexposed."""
    return declaration.kind is Kind.VAR_DECL or (declaration.kind is Kind.UNEXPOSED_DECL and not declaration.is_local)


def is_anonymous_union(variable: Node) -> bool:
    """Whether it is the nameless variable behind `union { ... };` in a function, with nothing to initialise."""
    if variable.kind is not Kind.VAR_DECL or variable.name or variable.is_static:
        return False
    return not any(map(default_member_value, variable.type.fields))


def default_member_value(field: Node) -> Node | None:
    """A field's own initialiser. Its other children are a bit-field's width and the expressions in its type."""
    if field.kind is not Kind.FIELD_DECL or not field.operands:
        return None
    has_value = field.printed(whole=True) != field.printed()
    return field.operands[-1] if has_value else None


def member_initialisers(constructor: Node) -> dict[Node | CType, Node]:
    """What a constructor's list gives to fields, to bases, or in delegating to its own class. The rest is not shown."""
    owner = constructor.parent.type.plain
    classes = {owner, *(base.type.plain for base in owner.bases)}
    found: dict[Node | CType, Node] = {}
    field = None
    for child in constructor.children:
        if child.kind is Kind.MEMBER_REF:
            field = child.referenced
        elif child.is_expression and (field or child.type.plain in classes):
            found[field or child.type.plain] = child
            field = None
    return found


def is_inherited(constructor: Node) -> bool:
    """One that `using Base::Base` brings looks like a constructor with an empty body and no written parameters."""
    return bool(constructor.arguments) and not constructor.is_defaulted and not constructor.has(Kind.PARM_DECL)


def is_left_undefined(variable: Node) -> bool:
    """`T x;` shows the same call of a default constructor as `T x{};` and `T x = T();`, which zero it first."""
    value = variable.initialiser
    if value is None or value.kind is not Kind.CALL_EXPR or value.arguments:
        return value is None
    return variable.printed(whole=True) == variable.printed()


def is_pointer_shown_as_array(variable: Node) -> bool:
    """As `p` is in `auto p = a`, where `a` is a parameter that was written as an array."""
    if not variable.type.is_array or variable.kind is not Kind.VAR_DECL or variable.initialiser is None:
        return False
    init = bare(variable.initialiser)
    return init.kind not in (Kind.INIT_LIST_EXPR, Kind.STRING_LITERAL, Kind.CALL_EXPR, Kind.CXX_PAREN_LIST_INIT_EXPR)


def alignment(variable: Node) -> int:
    """An attribute's argument has no node. Unless it is a number, 16 serves: no access needs more."""
    if not variable.has(Kind.ALIGNED_ATTR):
        return 0
    return max(map(int, re.findall(r"align(?:ed|as)\((\d+)\w*\)", variable.printed())), default=16)


def template_parameters(function: Node) -> list[str]:
    """The names of the values that a function's class, and then the function itself, are templates over."""
    templates = filter(None, (function.parent.template, function.template))
    return [c.name for template in templates for c in template.children if c.kind is Kind.TEMPLATE_NON_TYPE_PARAMETER]


def is_volatile(method: Node) -> bool:
    return "volatile" in method.type.spelling.rpartition(")")[2]


def inlining(function: Node) -> bool | None:
    if not function.has(Kind.UNEXPOSED_ATTR):
        return None
    head = function.printed()
    return True if "always_inline" in head else False if "noinline))" in head or "__noinline__" in head else None


class Capture(NamedTuple):
    variable: Node | None
    """None for `this`."""
    by_reference: bool
    type: CType
    """Of the object that is copied or referred to."""


def captures(closure: CType) -> list[Capture]:
    """A closure's fields have no names, but each is located at the first mention of what it captures."""
    code = [node for child in closure.declaration.children if child.name == "operator()" for node in child.walk()]
    own = {node for node in code if node.kind in VARIABLES}
    outer: dict[str, dict[Node, None]] = {}
    for node in code:
        variable = node.referenced if node.kind in (Kind.DECL_REF_EXPR, Kind.VARIABLE_REF) else None
        if variable and variable.kind in VARIABLES and variable not in own and variable.is_local:
            outer.setdefault(variable.name, {})[variable] = None
    enclosing = closure.declaration.parent
    while enclosing.kind in FUNCTIONS and is_closure(enclosing.parent):
        enclosing = enclosing.parent.parent
    owner = enclosing.parent.type.plain if enclosing.has_this else None
    found: dict[Capture, None] = {}
    for field in closure.fields:
        pointer = field.type.kind is TypeKind.POINTER
        if variables := outer.get(identifier(field)):
            for variable in variables:
                # A constant number may as well be copied.
                type_ = variable.type
                fixed = type_.const and not (type_.is_class or type_.is_array or type_.volatile)
                fixed = fixed and variable.kind is not Kind.UNEXPOSED_DECL
                found[Capture(variable, field.type.is_reference and not fixed, type_.referent)] = None
        elif (held := field.type.pointee if pointer else field.type).plain is owner:
            found[Capture(None, pointer, held)] = None
    return list(found)


def initialised_captures(lambda_: Node) -> list[Node]:
    """The variables that `[name = value]` declares. Each is located in the list, where others are only named."""
    named = (child for child in lambda_.children if child.kind is Kind.VARIABLE_REF)
    return [name.referenced for name in named if name.referenced and name.referenced.location == name.location]


def used_by_lambdas(function: Node) -> set[Node]:
    """What the lambdas and local classes in a function refer to."""
    if not function.has_nested_code:
        return set()
    nested = (
        node for child in function.children for node in child.walk() if node.kind in (Kind.LAMBDA_EXPR, *FUNCTIONS)
    )
    uses = (node for inner in nested for node in inner.walk() if node.kind is Kind.DECL_REF_EXPR)
    return {use.referenced for use in uses if use.referenced}


def is_closure(declaration: Node) -> bool:
    return declaration.kind is Kind.CLASS_DECL and declaration.name.startswith("(lambda")
