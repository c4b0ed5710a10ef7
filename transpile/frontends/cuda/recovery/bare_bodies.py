"""Cuts a host template's body down to what decides the instances that it launches.

Clang gives up instantiating a block at a declaration with an error, and a statement at a condition with one.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile, pairwise

from transpile.core.splicing import Change
from transpile.frontends.cuda.clang.text import BRACKETS, Token, closing_index

_PLAIN_HEADS = {"if": b"if (1)", "switch": b"switch (0)", "for": b"while (1)", "while": b"while (1)"}
_ALWAYS_KEPT = {"typedef", "using", "struct", "class", "enum", "constexpr", "return"}


def bare_body(body: Sequence[Token], launchers: Collection[str], needed: set[str]) -> Iterator[Change]:
    """`launchers` are the names that lead to a kernel, and `needed` those that their uses depend on."""
    heads: list[Sequence[Token]] = []
    statements = list(_statements(body, heads))
    for head in heads:
        if head[1].text == "constexpr":
            needed |= _names(head)
        elif needed.isdisjoint(declared_in(head)) and _names(head).isdisjoint(launchers):
            yield head[0].start, head[-1].end, _PLAIN_HEADS[head[0].text]
    for statement in reversed(statements):
        if not _names(statement).isdisjoint(launchers):
            continue
        if needed & declared_in(statement) or statement[0].text in _ALWAYS_KEPT:
            needed |= _names(statement)
        else:
            yield statement[0].start, statement[-1].end, b";"


def dependencies(function: Sequence[Token], names: set[str]) -> tuple[set[str], list[Sequence[Token]]]:
    """The statements of a function that declare these names and what those use, and the names that none declares."""
    found = []
    local: set[str] = set()
    for statement in reversed(list(_statements(list(dropwhile(lambda token: token.text != "{", function)), []))):
        if declared := names & declared_in(statement):
            found.append(statement)
            names, local = names | _names(statement), local | (declared & _certainly_declared(statement))
    return names - local, found


def _certainly_declared(tokens: Sequence[Token]) -> set[str]:
    return {name.text for name, after in pairwise(tokens) if after.text == "="}


def _statements(tokens: Sequence[Token], heads: list[Sequence[Token]]) -> Iterator[Sequence[Token]]:
    """Those that hold no others, with their `;`. `heads` gets each `if (...)`, `for (...)` and their like."""
    at = 0
    while at < len(tokens):
        text, start = tokens[at].text, at
        if text in ("{", "}", ";", "else", "do", "try"):
            at += 1
        elif text in (*_PLAIN_HEADS, "catch"):
            opening = next((place for place in range(at, len(tokens)) if tokens[place].text == "("), at)
            at = (closing_index(tokens, opening) or len(tokens)) + 1
            heads += [tokens[start:at]] if text != "catch" and tokens[start + 1 : at] else []
        elif text in ("case", "default"):
            at = next((place for place in range(at, len(tokens)) if tokens[place].text == ":"), at) + 1
        else:
            while at < len(tokens) and tokens[at].text not in (";", "}"):
                at = (closing_index(tokens, at) or at) + 1 if tokens[at].text in ("(", "[", "{") else at + 1
            if at < len(tokens) and tokens[at].text == ";":
                yield tokens[start : at + 1]
            at += 1


def _names(tokens: Sequence[Token]) -> set[str]:
    return {token.text for token in tokens if token.kind == "name"}


def _is_call_of_template(tokens: Sequence[Token]) -> bool:
    close = closing_index(tokens, 1) if len(tokens) > 2 and tokens[1].text == "<" else None
    is_called = close is not None and close + 1 < len(tokens) and tokens[close + 1].text in ("(", "<<<")
    return is_called and [token.text for token in tokens[-2:]] == [")", ";"]


def declared_in(tokens: Sequence[Token]) -> set[str]:
    """The names that a statement declares, and perhaps more."""
    declared: set[str] = set()
    if _is_call_of_template(tokens):
        return declared
    depth = 0 if not tokens or tokens[0].text not in _PLAIN_HEADS else -1
    is_enum = bool(tokens) and tokens[0].text == "enum"
    for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += 0 if is_enum else BRACKETS.get(before.text, 0)
        follows_type = before.kind == "name" or before.text in ("*", "&", ">", ">>", ",", "{")
        if (
            name.kind == "name"
            and follows_type
            and depth <= 0
            and after.text in ("=", ";", ",", "(", "[", "{", "}", ":")
        ):
            declared.add(name.text)
    return declared
