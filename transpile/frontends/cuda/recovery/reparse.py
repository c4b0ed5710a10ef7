"""Parses the files again with each launch cut to the bone, and with a marker in place of each unknown type."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, dropwhile, pairwise, takewhile
from typing import NamedTuple

from transpile.core.diagnostics import Diagnostic
from transpile.core.splicing import Change, edited
from transpile.frontends.cuda.clang import Cursor, CursorKind, headers, libclang
from transpile.frontends.cuda.clang.errors import Problem
from transpile.frontends.cuda.clang.text import BRACKETS, SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Position, Unit
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.recovery.bare_bodies import bare_body, declared_in
from transpile.frontends.cuda.recovery.template_uses import Use, Uses, code_of

_MARKERS = headers.FOLDER / "unknown_types.h"
_MARKER = "__transpile_unknown"
MARKED = re.compile(rf"{_MARKER}<(\d+)>")
_TENSOR_DATA = re.compile(r"(?:\w+_cast < (.+?) > \( )?.*(?:\.|->) (?:\w+_)?data(?:_ptr)? < (.+?) > \( \)")
_ANYTHING = "{}"
"""An argument that fits any parameter and decides no template argument."""
_BEFORE_OPERAND = ("=", "+=", "<<", "return")
"""After these, a function's name cannot stand in for its call."""
TYPEDEFS = (CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL)
PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)


class Reparse(NamedTuple):
    unit: Unit
    changes: Mapping[SourceFile, Sequence[Change]]
    causes: list[tuple[str, Diagnostic]]
    """For each marker, the name that it stands for and the error that made that unknown."""


def parse_again(uses: Uses, unresolved: Sequence[Use]) -> Reparse:
    causes: list[tuple[str, Diagnostic]] = []
    index, input_ = uses.index, uses.index.unit.input

    def marker(name: str, error: Diagnostic) -> str:
        causes.append((name, error))
        return f"{_MARKER}<{len(causes) - 1}>"

    device_side = set(index.graph.device_side)
    hosts = [host for host in uses.hosts if host not in device_side]
    functions = [host for host in hosts if host.is_function]
    templates = uses.kernels | {
        c.spelling: c for host in functions for c in host.cursors if c.kind == CursorKind.FUNCTION_TEMPLATE
    }
    required = {name: required_arguments(index.unit, cursor) for name, cursor in templates.items()}
    edits: dict[SourceFile, list[Change]] = {file: [] for file in index.preprocessed.files}
    for host in (host for host in hosts if host.file in edits):
        tokens = code_of(host)
        body = 0 if host.is_macro else next((i for i, token in enumerate(tokens) if token.text == "{"), len(tokens))
        edits[host.file] += _bare_launches(tokens[body:], required, uses.leads_to)
    for use in (use for use in unresolved if use.name.text in uses.kernels and use.file in edits):
        edits[use.file] += _as_address(use, required[use.name.text], templates)
    unknown = {error.name: each for each, error in index.faults.causes.items() if error.kind is Problem.UNKNOWN_TYPE}
    aliases = "".join(f"using {name} = {marker(name, error)};\n" for name, error in sorted(unknown.items()))
    for (file, _), tokens, error in unknown_typedefs(index):
        name = _typedef_name(tokens)
        text = f"using {name} = {marker(name, error)}"
        edits.get(file, []).append((tokens[0].start, tokens[-1].end, text.encode()))
    for host in functions:
        is_template = host.owner or host.cursors[0].kind == CursorKind.FUNCTION_TEMPLATE
        if is_template and not index.graph.expanded(host.tokens).isdisjoint(("<<<", *templates)):
            edits.get(host.file, []).extend(_bare_template(uses, host, edits.get(host.file, ())))
            for file, change in _without_invalid_locals(index.unit, host.cursors[0], set(unknown)):
                edits.get(file, []).append(change)
    changes = {file: _applicable(found) for file, found in edits.items() if found}
    texts = dict(input_.overlay) | {file.name: edited(file.data, found) for file, found in changes.items()}
    texts[str(_MARKERS)] = _MARKERS.read_bytes() + aliases.encode()
    unit = Unit(
        replace(
            input_,
            text=texts.pop(index.unit.main.name, input_.text),
            overlay=tuple(texts.items()),
            options=replace(input_.options, forced_includes=(_MARKERS, *input_.options.forced_includes)),
        )
    )
    return Reparse(unit, changes, causes)


def _bare_template(uses: Uses, host: Declaration, cuts: Sequence[Change]) -> list[Change]:
    """`cuts` are the changes so far. What they take out of a launch is not needed."""
    index = uses.index
    if not host.faults and all(fault.declaration is not host for fault in index.faults.of_instances):
        return []
    body = list(dropwhile(lambda token: token.text != "{", host.tokens))
    needed: set[str] = set()
    for use in (use for use in uses.all if use.declaration is host):
        statement = takewhile(lambda token: token.text != ";", (t for t in body if t.start >= use.name.start))
        needed |= index.graph.expanded(t for t in statement if not any(a <= t.start < b for a, b, _ in cuts))
    declaring = (macro.name for macro in index.preprocessed.macros if needed & declared_in(macro.body))
    return list(bare_body(body, {*uses.leads_to, *declaring}, needed))


def _as_address(use: Use, required: int, templates: Collection[str]) -> Iterator[Change]:
    """An instance that is passed to an unknown function is not made, since no parameter gives it a type.

    One of the host's `templates` may launch it, so must get it as it is.
    """
    tokens = use.declaration.tokens
    if use.is_call and use.arguments and len(_listed(use.arguments[1:-1])) >= required:
        start, after = tokens.index(use.name), tokens[tokens.index(use.arguments[-1]) + 1]
        while tokens[start - 1].text == "::":
            start -= 2
        depths = accumulate(BRACKETS.get(token.text, 0) for token in reversed(tokens[:start]))
        opening = next((start - 1 - back for back, depth in enumerate(depths) if depth > 0), 0)
        if (
            after.text in (",", ")")
            and tokens[start - 1].text in (",", "(")
            and tokens[opening - 1].text not in templates
        ):
            yield tokens[start].start, tokens[start].start, b"(void *)"


def _applicable(changes: Sequence[Change]) -> list[Change]:
    """In order, without those that lie in another."""
    kept: list[Change] = []
    for change in sorted(set(changes), key=lambda change: (change[0], -change[1])):
        if not kept or change[0] >= kept[-1][1]:
            kept.append(change)
    return kept


def unknown_typedefs(index: KernelIndex) -> Iterator[tuple[Position, list[Token], Diagnostic]]:
    """Each `typedef` and alias that has an error whatever the template arguments, without its `;`."""
    seen: set[Position] = set()
    for diagnostic, error in index.faults.causes.items():
        places = (index.unit.written_position(error.location), index.unit.spelling_position(error.location))
        for file, offset in () if error.is_in_instance else places:
            tokens = _statement_at(file, offset)
            start = next((at for at, token in enumerate(tokens) if token.text in ("typedef", "using")), len(tokens))
            tokens = tokens[start:]
            if tokens and tokens[0].start < offset and _typedef_name(tokens):
                position = Position(file, tokens[0].start)
                yield from [(position, tokens, diagnostic)] if position not in seen else ()
                seen.add(position)


def _statement_at(file: SourceFile, offset: int) -> list[Token]:
    tokens = file.tokens
    start = end = file.token_index(offset)
    while start and tokens[start - 1].text not in (";", "{", "}"):
        start -= 1
    while end < len(tokens) and tokens[end].text not in (";", "{", "}"):
        end += 1
    is_whole = end < len(tokens) and tokens[end].text == ";"
    return [token for token in tokens[start:end] if token.kind != "comment"] if is_whole else []


def _typedef_name(tokens: Sequence[Token]) -> str:
    if tokens[0].text == "using":
        return tokens[1].text if len(tokens) > 2 and tokens[2].text == "=" else ""
    end = next((at for at, token in enumerate(tokens) if token.text == "["), len(tokens))
    return tokens[end - 1].text if tokens[end - 1].kind == "name" else ""


def required_arguments(unit: Unit, template: Cursor) -> int:
    parameters = (child for child in template.get_children() if child.kind in PARAMETERS)
    return sum(all(token.text != "=" for token in unit.tokens(parameter)) for parameter in parameters)


def _bare_launches(
    tokens: Sequence[Token], required: Mapping[str, int], launchers: Collection[str]
) -> Iterator[Change]:
    """A macro may paste a kernel's name together or be handed it, so every launch counts, whatever its name."""
    launches = any(token.text == "<<<" for token in tokens)
    for index, token in enumerate(tokens[:-1]):
        if token.kind != "name" or not (launches or token.text in required) or _is_instantiated(tokens, index):
            continue
        end = closing_index(tokens, index + 1) if tokens[index + 1].text == "<" else index
        if end is None or end + 1 == len(tokens):
            continue
        call = end + 1
        if tokens[call].text == "<<<":
            call = next(
                (i + 1 for i in range(call, len(tokens) - 1) if tokens[i].text == ">>>" and tokens[i + 1].text == "("),
                call,
            )
        elif token.text not in required:
            continue
        elif token.text not in launchers and tokens[index - 1].text not in _BEFORE_OPERAND:
            continue  # Its result may be a launch's argument, and decide the instance.
        if tokens[call].text != "(" or (close := closing_index(tokens, call)) is None:
            continue
        is_complete = end != index and len(_listed(tokens[index + 2 : end + 1])) >= required.get(token.text, 0)
        if is_complete and not (index and tokens[index - 1].text in _BEFORE_OPERAND):
            yield tokens[end].end, tokens[close].end, b""
            continue
        if call != end + 1:
            yield tokens[end].end, tokens[call].start, b"<<<1, 1>>>"
        # With something left to deduce, the arguments are what decides the instance.
        arguments = [_plain_argument(argument) for argument in _listed(tokens[call + 1 : close]) if argument]
        if is_complete or any(argument != _ANYTHING for argument in arguments):
            yield tokens[call].end, tokens[close].start, ", ".join(arguments).encode()


def _is_instantiated(tokens: Sequence[Token], index: int) -> bool:
    """Whether a name is that in `template void f<2>(int)`, whose brackets hold no arguments."""
    before = takewhile(
        lambda token: token.text not in (";", "{", "}", "("), reversed(tokens[max(index - 20, 0) : index])
    )
    words = [token.text for token in before]
    return any(word == "template" and after not in ("::", ".", "->") for word, after in pairwise([*words, ""]))


def _listed(tokens: Sequence[Token]) -> list[str]:
    """The texts that commas part."""
    items, depth = [""], 0
    for token in tokens:
        depth += BRACKETS.get(token.text, 0)
        if token.text == "," and not depth:
            items.append("")
        else:
            items[-1] += f"{token.text} "
    return items


def _plain_argument(text: str) -> str:
    """A null pointer of the type that PyTorch's `x.data_ptr<T>()` gives."""
    match = _TENSOR_DATA.match(text)
    return f"({match[1] or f'{match[2]} *'})0" if match else _ANYTHING


def _without_invalid_locals(unit: Unit, template: Cursor, marked: set[str]) -> Iterator[tuple[SourceFile, Change]]:
    """Clang abandons a block of a template at the first declaration that it could not understand."""
    for cursor in libclang.descendants(template):
        if cursor.kind == CursorKind.DECL_STMT and any(map(_is_invalid_variable, cursor.get_children())):
            file, start, end = unit.extent(cursor)
            # Of a macro that declares it, the rest is kept.
            macro_file, spelled = unit.spelling_position(cursor.extent.start)
            for macro in macro_file.directives_between(spelled, spelled + 1):
                if ends := [token.end for token in macro.operands if token.text == ";" and token.start > spelled]:
                    file, start, end = macro_file, spelled, ends[0]
            yield file, (start, end, b";")
        elif (
            cursor.kind == CursorKind.PARM_DECL
            and libclang.is_invalid(cursor)
            and marked.isdisjoint(token.text for token in unit.tokens(cursor))
        ):
            file, start, end = unit.extent(cursor)
            yield file, (start, end, f"int {cursor.spelling}".encode())


def _is_invalid_variable(cursor: Cursor) -> bool:
    return cursor.kind not in TYPEDEFS and libclang.is_invalid(cursor)
