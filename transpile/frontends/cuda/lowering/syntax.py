"""What libclang's C API hides or blurs, recovered. Each hole here would be a silently wrong port if it were missed.

It gives one kind to many nodes, tells no value categories, leaves no gap for a statement's absent parts, and skips
whatever the user did not write. Where the answer cannot be recovered with certainty, the code is refused.
"""

import codecs
import re
from typing import NamedTuple

from clang.cindex import SourceRange

from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.tree import FUNCTIONS, CType, Kind, Node, TypeKind
from transpile.frontends.cuda.text import Token

CASTS = frozenset(
    {
        Kind.CSTYLE_CAST_EXPR,
        Kind.CXX_STATIC_CAST_EXPR,
        Kind.CXX_REINTERPRET_CAST_EXPR,
        Kind.CXX_CONST_CAST_EXPR,
        Kind.CXX_FUNCTIONAL_CAST_EXPR,
    }
)
LOOPS = frozenset({Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT, Kind.CXX_FOR_RANGE_STMT})
VARIABLES = frozenset({Kind.VAR_DECL, Kind.PARM_DECL, Kind.UNEXPOSED_DECL})
"""Structured bindings, and the object that they take apart, are unexposed."""

_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


# Expressions.


def implicit_operand(node: Node) -> Node | None:
    """What an implicit cast or a temporary's bookkeeping wraps. Only they cover exactly the text of their one child."""
    if node.kind is not Kind.UNEXPOSED_EXPR or len(node.children) != 1 or not node.operands:
        return None
    outer, inner = node.extent, node.operands[0].extent
    same = outer.begin_int_data == inner.begin_int_data and outer.end_int_data == inner.end_int_data
    return node.operands[0] if same else None


def bare(node: Node) -> Node:
    """Without parentheses and implicit casts."""
    while inner := node.operands[0] if node.kind is Kind.PAREN_EXPR else implicit_operand(node):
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
    return node.operands[0] if node.kind is Kind.DECL_REF_EXPR and not node.name and node.operands else None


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
    """What `sizeof` measures. A built-in type has no node, so only its keyword can be told."""
    file, offset = size_of.spelled
    start = file.token_index(offset) + 1
    words = [token.text for token in file.tokens[start : start + 3]]
    if not size_of.children:
        return words[1] if words[::2] == ["(", ")"] else None
    only, *others = size_of.children
    return only.type if not others and (only.is_expression or words[::2] == ["(", ")"]) else None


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
        return node.operator == "=" or (node.operator == "," and is_object(node.operands[1]))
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


def _designated(node: Node) -> Node | None:
    return node.operands[0] if node.kind is Kind.UNARY_OPERATOR and node.operator in ("&", "*") else None


def call_result(call: Node) -> CType:
    """With the reference that the expression's own type has lost."""
    function, target, _, _ = call_parts(call)
    if function:
        return function.result
    assert target is not None
    signature = target.type.pointee if target.type.kind is TypeKind.POINTER else target.type
    return call.tree.type(signature.plain.written.get_result())


def designator(item: Node) -> tuple[Node, Node] | None:
    """The field and value of `.field = value` in braces."""
    if item.kind is not Kind.UNEXPOSED_EXPR or item.type.kind is not TypeKind.VOID or len(item.children) < 2:
        return None
    field = item.children[0].referenced
    if len(item.children) > 2 or item.children[0].kind is not Kind.MEMBER_REF or field is None:
        Unsupported.CONSTRUCT.refuse(item.span, "only designators of the form `.field = value` are supported")
    return field, item.children[1]


# Declarations.


def is_variable(declaration: Node) -> bool:
    """Not a parameter or a structured binding. An instance of a variable template is unexposed."""
    return declaration.kind is Kind.VAR_DECL or (declaration.kind is Kind.UNEXPOSED_DECL and not declaration.is_local)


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
    return True if "always_inline" in head else False if "noinline))" in head else None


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
    nested = (
        node for child in function.children for node in child.walk() if node.kind in (Kind.LAMBDA_EXPR, *FUNCTIONS)
    )
    uses = (node for inner in nested for node in inner.walk() if node.kind is Kind.DECL_REF_EXPR)
    return {use.referenced for use in uses if use.referenced}


def is_closure(declaration: Node) -> bool:
    return declaration.kind is Kind.CLASS_DECL and declaration.name.startswith("(lambda")


# Statements.


class Control(NamedTuple):
    """The parts of `if`, `while`, `for` or `switch`. `variable` is one that the condition declares."""

    init: list[Node]
    variable: Node | None
    condition: Node | None
    step: Node | None
    body: Node
    otherwise: Node | None = None


def control(statement: Node) -> Control:
    variable = next((child for child in statement.children if child.kind is Kind.VAR_DECL), None)
    parts = [child for child in statement.children if child is not variable]
    if statement.kind is Kind.FOR_STMT:
        init, condition, step = _for_clauses(statement, parts[:-1])
        return Control([init] if init else [], variable, condition, step, parts[-1])
    if statement.kind is Kind.SWITCH_STMT:
        return Control(hidden_declarations(statement), variable, parts[0], None, parts[1])
    has_init = len(parts) == 4 or not parts[0].is_expression
    if len(parts) == 3 and parts[0].is_expression and parts[1].is_expression:
        has_init = len(_clauses(statement)) == 2
    condition, then, *otherwise = parts[has_init:]
    return Control(parts[:has_init], variable, condition, None, then, *otherwise)


def _for_clauses(loop: Node, parts: list[Node]) -> list[Node | None]:
    if len(parts) in (0, 3):
        return list(parts) or [None] * 3
    present = [bool(clause) for clause in _clauses(loop)]
    if len(present) != 3 or sum(present) != len(parts):
        Unsupported.HIDDEN.refuse(loop.span, "macros hide which parts of this `for` are empty")
    remaining = iter(parts)
    return [next(remaining) if there else None for there in present]


def hidden_declarations(statement: Node) -> list[Node]:
    """The variables of `switch (init; x)` and `for (init; x : range)`, which can be found only from their uses."""
    *init, _ = _clauses(statement)
    if not init or not init[0]:
        return []
    file, start, end = statement.spelled.file, init[0][0].start, init[0][-1].end
    used = (node.referenced for node in statement.walk() if node.kind is Kind.DECL_REF_EXPR)
    found = {
        v for v in used if v and v.kind is Kind.VAR_DECL and v.spelled.file is file and start <= v.spelled.offset < end
    }
    if len(found) != len(_split(init[0], ",")):
        Unsupported.HIDDEN.refuse(statement.span, "this statement's initialiser must declare variables that it uses")
    return sorted(found, key=lambda variable: variable.spelled.offset)


def range_variables(item: Node) -> tuple[Node, Node]:
    """The iterator and the range of a range-`for`, reached through the initialisers of its item and that iterator."""

    def source(variable: Node, prefix: str) -> Node:
        assert variable.initialiser
        uses = (node for node in variable.initialiser.walk() if node.kind is Kind.DECL_REF_EXPR)
        return next(use.referenced for use in uses if use.referenced and use.name.startswith(prefix))

    iterator = source(item, "__begin")
    return iterator, source(iterator, "__range")


def returned_variable(function: Node) -> Node | None:
    """The local variable that every `return` names, if there is one. Compilers build it in the caller's object."""
    found = set()
    pending = list(function.children)
    while pending:
        node = pending.pop()
        if node.kind is Kind.RETURN_STMT and node.operands:
            copy = bare(node.operands[0])
            named = bare(copy.arguments[0]) if copy.kind is Kind.CALL_EXPR and copy.arguments else copy
            same = named.kind is Kind.DECL_REF_EXPR and named.extent == node.operands[0].extent
            found.add(named.referenced if same else None)
        elif node.kind not in (Kind.LAMBDA_EXPR, *FUNCTIONS):
            pending += node.children
    only = found.pop() if len(found) == 1 else None
    local = only and only.kind is Kind.VAR_DECL and not only.is_static and only.parent is function
    return only if only and local and only.type.plain is function.result.plain else None


def is_constexpr_if(statement: Node) -> bool:
    return "constexpr" in (token.text for token in _header(statement)[0])


def unroll_hints(function: Node) -> dict[int, str]:
    """The argument of each `#pragma unroll`, by its statement's identity. Only clang's printer shows them."""
    hinted = [
        node.identity
        for node in function.walk()
        if node.kind is Kind.UNEXPOSED_STMT and node.children and node.children[0].kind in LOOPS
    ]
    pragmas = re.findall(r"#pragma (\w+)[ (]*([^()\n]*)", function.printed(whole=True))
    hints = ["1" if name == "nounroll" else argument.strip() if name == "unroll" else "?" for name, argument in pragmas]
    return dict(zip(hinted, hints, strict=True)) if len(hinted) == len(hints) else {}


def assembly_text(statement: Node) -> str:
    code = _split(_header(statement)[1], ":", "::")[0]
    return "".join(token.text[1:-1] if token.kind == "string" else "?" for token in code)


def _clauses(statement: Node) -> list[list[Token]]:
    return _split(_header(statement)[1], ";")


def _header(statement: Node) -> tuple[list[Token], list[Token]]:
    """A statement's keywords and the tokens in its parentheses, where they are spelled, even in a macro."""
    file, offset = statement.spelled
    keywords: list[Token] = []
    inside: list[Token] = []
    depth = 0
    for index in range(file.token_index(offset), len(file.tokens)):
        token = file.tokens[index]
        if token.kind != "comment":
            depth += _DEPTH.get(token.text, 0)
            if inside and not depth:
                return keywords, inside[1:]
            (inside if depth else keywords).append(token)
    Unsupported.HIDDEN.refuse(statement.span, "macros hide the parts of this statement")


def _split(tokens: list[Token], *separators: str) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += _DEPTH.get(token.text, 0)
        if token.text in separators and not depth:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces
