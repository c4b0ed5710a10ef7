"""Reads `"cp.async.wait_group " #n ";"` in a macro as a statement with the immediate operand `n`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from transpile.frontends.cuda.clang.text import Directive, Token, closing_index, split_at

Run = tuple[Directive | None, Sequence[Token]]
"""Code, or the definition of a macro."""

_INTEGER = re.compile(r"0[xX][\da-fA-F]+|\d+")
_BETWEEN_OPERANDS = re.compile(r'[ ,+]"#"[ ,;\]]')


def with_immediates(
    template: list[Token], macro: Directive, runs: Iterable[Run], operand_count: int
) -> tuple[list[Token], list[Token]]:
    """The template with a further operand for each `#parameter` that is always an integer, and those parameters."""
    parameters, uses = _parameters(macro), list(_uses(macro, runs))
    integers = {
        name
        for place, name in enumerate(parameters)
        if all(len(use) == len(parameters) and _INTEGER.fullmatch(use[place]) for use in uses)
    }
    tokens: list[Token] = []
    immediates: list[Token] = []
    for token, following in zip_longest(template, template[1:]):
        around = "".join(each.text for each in (*tokens[-2:], following) if each)
        if token.text in integers and _BETWEEN_OPERANDS.search(around):
            tokens[-1] = token._replace(text=f'"%{operand_count + len(immediates)}"')
            immediates.append(token)
        else:
            tokens.append(token)
    return tokens, immediates


def _parameters(macro: Directive) -> list[str]:
    words = [token.text for token in macro.operands]
    return words[2 : words.index(")") : 2] if words[1] == "(" and ")" in words else []


def _uses(macro: Directive, runs: Iterable[Run]) -> Iterator[list[str]]:
    """The arguments of each. One with no brackets has none."""
    for outer, tokens in runs:
        for index, token in enumerate(tokens):
            if token.text == macro.operands[0].text and not (outer and index == 0):
                is_call = index + 1 < len(tokens) and tokens[index + 1].text == "("
                closing = closing_index(tokens, index + 1) if is_call else None
                arguments = split_at(list(tokens[index + 2 : closing]), ",") if closing else []
                yield ["".join(token.text for token in argument) for argument in arguments]
