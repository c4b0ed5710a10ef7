"""The parts of a declaration, from its tokens alone. The code is valid C++, or the host compiler will say where not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transpile.frontends.cuda.syntax import Token, closing_index

_ATTRIBUTES = {
    "__attribute__",
    "__declspec",
    "alignas",
    "__launch_bounds__",
    "__align__",
    "__maxnreg__",
    "__asm__",
    "asm",
}
_WITH_OPERAND = {*_ATTRIBUTES, "decltype", "__typeof__", "typeof", "sizeof", "noexcept", "explicit", "requires"}
_QUALIFIERS = {"const", "volatile", "__restrict__", "__restrict", "register", "__grid_constant__"}
_BEFORE_TYPE = {
    *_QUALIFIERS,
    *("struct", "class", "union", "enum", "typename", "static", "extern", "inline", "constexpr", "explicit", "virtual"),
    *("__inline__", "__inline", "__forceinline__", "__noinline__", "__device__", "__constant__", "__managed__"),
}
_BASIC_TYPES = {
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "signed",
    "unsigned",
    "auto",
    "__int128",
}
_BEFORE_EXPRESSION = {"return", "else", "do", "if", "while", "for", "switch", "constexpr", "co_return", "case"}
_KEYWORDS = _BEFORE_TYPE | _BASIC_TYPES | _BEFORE_EXPRESSION


class Name(NamedTuple):
    """A declared name. Without a `token`, one could be put at `offset`."""

    token: Token | None
    offset: int
    is_pack: bool = False


class Function(NamedTuple):
    """Positions in the list of tokens."""

    name: int
    """Where its qualified name starts."""
    parameters: int
    body: int | None
    end: int


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[tuple[int, int]]:
    """The first and last position of each token or bracketed group, template arguments included."""
    index = start
    while index < len(tokens):
        text, last = tokens[index].text, None
        if text in ("(", "[", "{") or (text == "<" and index and _is_template_name(tokens[index - 1])):
            last = closing_index(tokens, index)
        yield index, last or index
        index = (last or index) + 1


def _is_template_name(token: Token) -> bool:
    return token.kind == "name" and token.text != "operator"


def listed(tokens: Sequence[Token]) -> list[list[Token]]:
    """The items that commas separate."""
    items: list[list[Token]] = [[]]
    for first, last in outermost(tokens):
        if tokens[first].text == ",":
            items.append([])
        else:
            items[-1] += tokens[first : last + 1]
    return items if tokens else []


def declaration_start(tokens: Sequence[Token], index: int) -> int:
    while index and tokens[index - 1].text not in (";", "{", "}", ":"):
        index = (closing_index(tokens, index - 1, -1) if tokens[index - 1].text == ")" else None) or index - 1
    return index


def template_head(tokens: Sequence[Token], start: int) -> tuple[list[list[Token]] | None, int]:
    """The parameters of the last `template <...>` that a declaration opens with, and the position after it."""
    parameters = None
    while tokens[start].text == "template" and tokens[start + 1].text == "<":
        end = closing_index(tokens, start + 1) or start + 1
        inner = list(tokens[start + 2 : end])
        if (closer := tokens[end]).text != ">":  # `>>` ends a default argument too.
            inner.append(closer._replace(text=closer.text[1:], end=closer.end - 1))
        parameters, start = listed(inner), end + 1
    return parameters, start


def name_start(tokens: Sequence[Token], end: int) -> int:
    """Where the name that ends before `end` starts, with its qualifiers and template arguments."""
    start = end - 1
    if tokens[start].text in (">", ">>", ">>>"):
        start = (closing_index(tokens, start, -1) or start) - 1
    while start > 1 and tokens[start - 1].text == "##":
        start -= 2
    if start > 0 and tokens[start - 1].text in ("template", "~"):
        start -= 1
    if start <= 0 or tokens[start - 1].text != "::":
        return max(start, 0)
    if start == 1:
        return 0
    scope = tokens[start - 2]
    is_scope = scope.kind == "name" and scope.text not in _KEYWORDS
    return name_start(tokens, start - 1) if is_scope or scope.text in (">", ">>") else start - 1


def operand_start(tokens: Sequence[Token], end: int) -> int:
    """Where the postfix expression that ends before `end` starts: `table[i].kernel`, `pick(n)`, `(*pointer)`."""
    if tokens[end - 1].text in (")", "]"):
        start = closing_index(tokens, end - 1, -1) or 0
        before = tokens[start - 1]
        if before.text == ")" and tokens[(closing_index(tokens, start - 1, -1) or 1) - 1].text in _BEFORE_EXPRESSION:
            return start
        continues = before.text in (")", "]", ">", ">>") or (
            before.kind == "name" and before.text not in _BEFORE_EXPRESSION
        )
        return operand_start(tokens, start) if continues else start
    start = name_start(tokens, end)
    return operand_start(tokens, start - 1) if tokens[start - 1].text in (".", "->") else start


def function_at(tokens: Sequence[Token], start: int) -> Function | None:
    """None if the declaration that starts here, after any `template <...>`, is of a variable."""
    for first, _ in outermost(tokens, start):
        text, before = tokens[first].text, tokens[first - 1]
        if text == "operator":
            after = first + (3 if tokens[first + 1].text == "(" else 2)
            opening = next((index for index in range(after, len(tokens)) if tokens[index].text == "("), None)
            return None if opening is None else _function(tokens, first, opening)
        if text in (";", "=", "{"):
            return None
        if text == "(" and before.text not in _WITH_OPERAND:
            return None if tokens[first + 1].text in ("*", "&") else _function(tokens, name_start(tokens, first), first)
    return None


def _function(tokens: Sequence[Token], name: int, parameters: int) -> Function:
    initializes = False
    for first, last in outermost(tokens, parameters):
        text = tokens[first].text
        initializes |= text == ":"
        if text in (";", "}"):
            return Function(name, parameters, None, last)
        if text == "{" and (not initializes or tokens[first - 1].text in (")", "}", "...")):
            return Function(name, parameters, first, last)
    return Function(name, parameters, None, len(tokens) - 1)


def has_type(tokens: Sequence[Token]) -> bool:
    """Whether there is more here than specifiers, qualifiers and attributes."""
    return any(token.text not in _BEFORE_TYPE for token in _without_attributes(tokens))


def _without_attributes(tokens: Sequence[Token]) -> list[Token]:
    kept: list[Token] = []
    for first, last in outermost(tokens):
        if kept and kept[-1].text in _ATTRIBUTES:
            kept.pop()
        elif [token.text for token in tokens[first : first + 2]] != ["[", "["]:
            kept += tokens[first : last + 1]
    return kept


def declared_name(declaration: Sequence[Token], *, typed: bool = True) -> Name:
    """Of a parameter, a template parameter or a variable. A later one of several variables is not `typed`."""
    tokens = _without_attributes(declaration)
    groups = []
    for first, last in outermost(tokens):
        if tokens[first].text == "=" or (tokens[first].text == "{" and last + 1 == len(tokens)):
            break
        groups.append((first, last))
    for first, last in groups:
        nests = tokens[first].text == "(" and tokens[first + 1].text in ("*", "&", "&&")
        if nests and tokens[first - 1].text not in _WITH_OPERAND:
            return declared_name(tokens[first + 1 : last], typed=False)
    while (
        len(groups) > 1 and tokens[groups[-1][0]].text in ("[", "(") and tokens[groups[-2][0]].text not in _WITH_OPERAND
    ):
        groups.pop()
    end = groups[-1][1] + 1
    last_token = tokens[end - 1]
    is_pack = any(tokens[first].text == "..." for first, _ in groups)
    is_name = last_token.kind == "name" and last_token.text not in _KEYWORDS
    if is_name and (not typed or has_type(tokens[: name_start(tokens, end)])):
        return Name(last_token, last_token.start, is_pack)
    return Name(None, last_token.end, is_pack)


def is_type_parameter(parameter: Sequence[Token]) -> bool:
    """`typename T`, and not `typename Traits<T>::size N`."""
    rest = [token.text for token in parameter[1:] if token.text != "..."]
    return parameter[0].text in ("typename", "class") and (len(rest) < 2 or "=" in rest[:2])
