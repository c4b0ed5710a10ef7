"""Finds the `asm` statements among a file's tokens, in its macros too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from transpile.frontends.cuda.clang.text import Directive, SourceFile, Token, closing_index, split_at
from transpile.frontends.cuda.index.preprocessor import BRANCHING, OPENING, Preprocessed

Run = tuple[Directive | None, Sequence[Token]]
"""Code, or the definition of a macro."""

KEYWORDS = ("asm", "__asm", "__asm__")
_QUALIFIERS = ("volatile", "__volatile", "__volatile__")
_WRITES = re.compile(r"\+\+|--|([-+*/%&|^]|<<|>>)?=")
_ESCAPES = {"n": "\n", "t": " ", "r": " ", "\n": ""}
_MAX_MACRO_DEPTH = 8


class Operand(NamedTuple):
    constraint: str
    tokens: tuple[Token, ...]
    code: str
    """On one line, without comments."""

    @property
    def has_effect(self) -> bool:
        """As far as its tokens show. A call may have one too."""
        return any(_WRITES.fullmatch(token.text) for token in self.tokens)


class Statement(NamedTuple):
    file: SourceFile
    tokens: tuple[Token, ...]
    """From the keyword to the closing bracket."""
    semicolon: Token | None
    """A macro may leave it to its user."""
    macro: Directive | None
    """The definition that it is in."""
    text: str | None
    """The PTX, unless the statement cannot be read without expanding a macro's arguments."""
    outputs: tuple[Operand, ...] = ()
    inputs: tuple[Operand, ...] = ()

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return (self.semicolon or self.tokens[-1]).end


def mentions_assembly(file: SourceFile) -> bool:
    """A quick test, before the file is cut into tokens."""
    return bool(re.search(rb"\b(?:__)?asm(?:__)?\b", file.data))


def statements_in(preprocessed: Preprocessed, file: SourceFile) -> Iterator[Statement]:
    """Those that no conditional left out."""
    if not mentions_assembly(file):
        return
    strings = _string_macros(preprocessed)
    for macro, tokens in token_runs(preprocessed, file):
        for index in (index for index, token in enumerate(tokens) if token.text in KEYWORDS):
            if statement := _statement(file, (macro, tokens), index, strings):
                yield statement if _can_be_replaced(preprocessed, statement) else statement._replace(text=None)


def token_runs(preprocessed: Preprocessed, file: SourceFile) -> Iterator[Run]:
    """The file's code, and then the definition of each of its macros."""
    yield None, preprocessed.code(file)
    for directive in file.directives:
        if directive.name == "define" and not preprocessed.is_skipped(file, directive.start):
            yield directive, directive.operands


def macro_definitions(preprocessed: Preprocessed) -> list[Directive]:
    return [macro.file.directives_between(macro.start, macro.start + 1)[-1] for macro in preprocessed.macros]


def one_line(tokens: Sequence[Token]) -> str:
    gaps = ("", *(" " * (token.start != before.end) for before, token in pairwise(tokens)))
    return "".join(gap + token.text.replace("\\\n", "") for gap, token in zip(gaps, tokens, strict=False))


def _statement(file: SourceFile, run: Run, index: int, strings: Mapping[str, str]) -> Statement | None:
    macro, tokens = run
    opening = index + 1 + (index + 1 < len(tokens) and tokens[index + 1].text in _QUALIFIERS)
    closing = closing_index(tokens, opening) if opening < len(tokens) and tokens[opening].text == "(" else None
    if closing is None or (macro and index == 0):
        return None
    semicolon = next((token for token in tokens[closing + 1 : closing + 2] if token.text == ";"), None)
    statement = Statement(file, tuple(tokens[index : closing + 1]), semicolon, macro, None)
    template, *clauses = split_at(_with_single_colons(tokens[opening + 1 : closing]), ":")
    lists = [[_operand(each, strings) for each in split_at(clause, ",") if each] for clause in clauses[:2]]
    outputs, inputs = (tuple(filter(None, operands)) for operands in (*lists, [], [])[:2])
    text = _string(template, strings)
    if text is None or any(None in operands for operands in lists):
        return statement
    return statement._replace(text=text.replace("%=", "").replace("%%", "%"), outputs=outputs, inputs=inputs)


def _with_single_colons(tokens: Sequence[Token]) -> list[Token]:
    pieces = split_at(list(tokens), "::")
    colon = tokens[0]._replace(kind="punctuation", text=":") if tokens else None
    return [token for piece in pieces for token in (*piece, colon, colon) if token][:-2]


def _operand(tokens: list[Token], strings: Mapping[str, str]) -> Operand | None:
    opening = closing_index(tokens, len(tokens) - 1, -1) if tokens[-1].text == ")" else None
    constraint = _string(tokens[:opening], strings) if opening else None
    if opening is None or constraint is None:
        return None
    inside = tokens[opening + 1 : -1]
    code = one_line(inside)
    return Operand(constraint, tuple(inside), f"({code})" if len(split_at(inside, ",")) > 1 else code)


def _string(tokens: Sequence[Token], macros: Mapping[str, str]) -> str | None:
    """The value of adjacent string literals, and of macros that stand for some."""
    parts = []
    for token in tokens:
        if token.text.startswith('R"'):
            parts.append(token.text[token.text.index("(") + 1 : token.text.rindex(")")])
        elif token.text.startswith('"'):
            parts.append(re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), token.text[1:-1], flags=re.DOTALL))
        elif token.text in macros:
            parts.append(macros[token.text])
        else:
            return None
    return "".join(parts)


def _string_macros(preprocessed: Preprocessed) -> dict[str, str]:
    """The macros without parameters that stand for a string, and the same one wherever they are defined."""
    bodies: dict[str, list[Sequence[Token]]] = defaultdict(list)
    for definition in macro_definitions(preprocessed):
        bodies[definition.operands[0].text].append(definition.operands[1:])
    strings: dict[str, str] = {}
    for _ in range(_MAX_MACRO_DEPTH):
        values = {name: {_string(body, strings) for body in each} for name, each in bodies.items()}
        found = {name: text for name, (text, *others) in values.items() if text is not None and not others}
        if found == strings:
            break
        strings = found
    return strings


def _can_be_replaced(preprocessed: Preprocessed, statement: Statement) -> bool:
    """The directives inside it go with it, so they must be whole conditionals whose outcome is sure."""
    if statement.macro:
        return True
    file, start, end = statement.file, statement.start, statement.end
    if any(each.name not in (*OPENING, *BRANCHING, "endif") for each in file.directives_between(start, end)):
        return False
    return all(
        start < each.start and each.end < end and not (each.doubt and each.undefined)
        for each in preprocessed.conditionals
        if each.file is file and any(start < at < end for at in (each.end, *(part.start for part in each.branches)))
    )
