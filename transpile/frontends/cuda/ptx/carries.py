"""Where the carry flag is kept when it passes from one `asm` statement to another."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from transpile.frontends.cuda.clang.text import SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.ptx.syntax import Instruction, Item
from transpile.frontends.cuda.ptx.values import NAMESPACE

VARIABLE = "ptx_carry"


class Carry(NamedTuple):
    code: str = ""
    """Empty if no statement reads what another has set."""
    declared_at: tuple[Position, ...] = ()


def place_carry(kernel_index: KernelIndex, statements: Mapping[Position, list[Item]]) -> Carry:
    """In a variable of each function if it passes through no call, and else in shared memory."""
    reads_first = {}
    for position, items in statements.items():
        users = [item for item in items if isinstance(item, Instruction) and (item.reads_carry or item.sets_carry)]
        if users:
            reads_first[position] = users[0].reads_carry
    if not any(reads_first.values()):
        return Carry()
    macros = {macro.name: macro for macro in kernel_index.preprocessed.macros}

    def uses(file: SourceFile, tokens: Sequence[Token], expanding: frozenset[str]) -> Iterator[bool]:
        for token in tokens:
            if (position := Position(file, token.start)) in reads_first:
                yield reads_first[position]
            elif token.text in macros and token.text not in expanding:
                yield from uses(macros[token.text].file, macros[token.text].body, expanding | {token.text})

    found = {each: list(uses(each.file, each.tokens, frozenset())) for each in kernel_index.outline}
    functions = {each: reads for each, reads in found.items() if reads}
    bodies = [body_start(each) for each in functions]
    crosses_calls = any(
        reads[0] or any(other in functions for other in kernel_index.graph.reach([each])[1:])
        for each, reads in functions.items()
        if any(reads)
    )
    if crosses_calls or None in bodies:
        return Carry(f"{NAMESPACE}carry()")
    return Carry(VARIABLE, tuple(filter(None, bodies)))


def body_start(function: Declaration) -> Position | None:
    tokens = function.tokens
    opening = closing_index(tokens, len(tokens) - 1, -1) if function.is_function and tokens[-1].text == "}" else None
    return Position(function.file, tokens[opening].end) if opening else None
