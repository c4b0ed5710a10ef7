"""Which part of a statement each child is, and the parts that are no child at all."""

import re
from typing import NamedTuple

from transpile.frontends.cuda.clang.text import BRACKETS, Token, split_at
from transpile.frontends.cuda.clang.tree import FUNCTIONS, Kind, Node
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.syntax.expressions import bare

LOOPS = frozenset({Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT, Kind.CXX_FOR_RANGE_STMT})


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
    if len(found) != len(split_at(init[0], ",")):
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


def plain_unroll_hint(statement: Node) -> str | None:
    """The argument of a `#pragma unroll` that stands in the code itself, unless that is more than a number."""
    file, offset = statement.written
    for directive in file.directives_between(offset, statement.children[0].written.offset)[-1:]:
        found = re.fullmatch(
            r"pragma unroll(?: \(? ?(\d+) ?\)?)?", " ".join((directive.name, *(t.text for t in directive.operands)))
        )
        if found and directive.start <= offset:
            return found[1] or ""
    return None


def unroll_hints(function: Node) -> dict[int, str]:
    """The argument of each `#pragma unroll`, by its statement's identity. Only clang's printer shows them."""
    hinted = [
        node.identity
        for node in function.statements()
        if node.kind is Kind.UNEXPOSED_STMT and node.children and node.children[0].kind in LOOPS
    ]
    pragmas = re.findall(r"#pragma (\w+)[ (]*([^()\n]*)", function.printed(whole=True))
    hints = ["1" if name == "nounroll" else argument.strip() if name == "unroll" else "?" for name, argument in pragmas]
    return dict(zip(hinted, hints, strict=True)) if len(hinted) == len(hints) else {}


def _clauses(statement: Node) -> list[list[Token]]:
    return split_at(_header(statement)[1], ";")


def _header(statement: Node) -> tuple[list[Token], list[Token]]:
    """A statement's keywords and the tokens in its parentheses, where they are spelled, even in a macro."""
    file, offset = statement.spelled
    keywords: list[Token] = []
    inside: list[Token] = []
    depth = 0
    for index in range(file.token_index(offset), len(file.tokens)):
        token = file.tokens[index]
        if token.kind != "comment":
            depth += BRACKETS.get(token.text, 0)
            if inside and not depth:
                return keywords, inside[1:]
            (inside if depth else keywords).append(token)
    Unsupported.HIDDEN.refuse(statement.span, "macros hide the parts of this statement")
