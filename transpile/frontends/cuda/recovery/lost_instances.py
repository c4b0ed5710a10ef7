"""The instances of kernel templates that a file means and that clang did not make.

Host code is read without most of its headers, and clang drops a launch that has an error in or near it.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from transpile.core.splicing import Change, edited
from transpile.frontends.cuda.clang import Cursor, CursorKind, headers, libclang
from transpile.frontends.cuda.clang.text import BRACKETS, SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.instances import instance_name
from transpile.frontends.cuda.index.kernel_index import KernelIndex

_GUESSES = f'#include "{(headers.FOLDER / "host_guesses.h").as_posix()}"\n'.encode()
_STAND_IN = "__transpile_unknown"
_COMPLETED = {"string", "vector"}
"""The types that those guesses define."""
_UNKNOWN_TYPE = re.compile(r"unknown type name '(\w+)'")
_TENSOR_DATA = re.compile(r"(?:\w+_cast < (.+?) > \( )?.*(?:\.|->) (?:\w+_)?data(?:_ptr)? < (.+?) > \( \)")
_ANYTHING = "{}"
"""An argument that fits any parameter and decides no template argument."""
_BEFORE_OPERAND = ("=", "+=", "<<", "return")
"""After these, a function's name cannot stand in for its call."""
_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)


def default_instances(kernel_index: KernelIndex, named: Sequence[str]) -> list[str]:
    """For each template that has no other instance, the one that its own default arguments make."""
    covered = {name.partition("<")[0] for name in named}
    return [
        f"{definition.name}<>"
        for definition in kernel_index.definitions
        if definition.cursor and definition.is_template and not definition.instances
        if definition.name not in covered and not _required_arguments(kernel_index.unit, definition.cursor)
    ]


def dropped_launches(kernel_index: KernelIndex) -> list[str]:
    """They come from a parse of the files with each launch, and each call of a host template, cut to the bone."""
    kernels = {d.cursor.spelling: d.cursor for d in kernel_index.definitions if d.cursor and d.is_template}
    if not kernels or not kernel_index.faults.errors:
        return []
    device_side = set(kernel_index.graph.device_side)
    hosts = [d for d in kernel_index.outline if d not in device_side and d.is_function]
    templates = kernels | {c.spelling: c for d in hosts for c in d.cursors if c.kind == CursorKind.FUNCTION_TEMPLATE}
    required = {name: _required_arguments(kernel_index.unit, cursor) for name, cursor in templates.items()}
    edits: dict[SourceFile, list[Change]] = {file: [] for file in kernel_index.preprocessed.files}
    for declaration in (*kernel_index.outline, *kernel_index.outline.macros):
        if declaration not in device_side and declaration.file in edits:
            file, start, tokens = declaration.file, declaration.start, declaration.tokens
            if declaration.is_macro:  # Its own tokens lack its parameters.
                body: Sequence[Token] = file.directives_between(start, start + 1)[0].operands
            else:
                body = tokens[next((i for i, token in enumerate(tokens) if token.text == "{"), len(tokens)) :]
            edits[file] += _bare_launches(body, required)
    types = {found[1] for error in kernel_index.faults.errors if (found := _UNKNOWN_TYPE.fullmatch(error.message))}
    for declaration in hosts:
        is_template = declaration.owner or declaration.cursors[0].kind == CursorKind.FUNCTION_TEMPLATE
        if is_template and not kernel_index.graph.expanded(declaration.tokens).isdisjoint(("<<<", *templates)):
            for file, change in _without_invalid_locals(kernel_index.unit, declaration.cursors[0], types | _COMPLETED):
                edits.get(file, []).append(change)
    texts = {file.name: edited(file.data, changes) for file, changes in edits.items() if changes}
    if not texts:
        return []
    text = _GUESSES + texts.pop(kernel_index.unit.main.name, kernel_index.unit.main.data).removeprefix(codecs.BOM_UTF8)
    dialect = kernel_index.unit.input.dialect
    guesses = (f"{name}={_STAND_IN}" for name in sorted(types - {"scalar_t"}))
    dialect = replace(dialect, defines=(*dialect.defines, *guesses))
    unit = Unit(replace(kernel_index.unit.input, text=text, overlay=tuple(texts.items()), dialect=dialect))
    known = {instance_name(cursor) for definition in kernel_index.definitions for cursor in definition.instances}
    made = (c for c in unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling in kernels)
    names = dict.fromkeys(map(instance_name, made))
    return [name for name in names if name not in known and name.endswith(">") and _STAND_IN not in name]


def _required_arguments(unit: Unit, template: Cursor) -> int:
    parameters = (child for child in template.get_children() if child.kind in _PARAMETERS)
    return sum(all(token.text != "=" for token in unit.tokens(parameter)) for parameter in parameters)


def _bare_launches(tokens: Sequence[Token], required: Mapping[str, int]) -> Iterator[Change]:
    """A macro may paste a kernel's name together or be handed it, so every launch counts, whatever its name."""
    launches = any(token.text == "<<<" for token in tokens)
    for index, token in enumerate(tokens[:-1]):
        if token.kind != "name" or not (launches or token.text in required):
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


def _without_invalid_locals(unit: Unit, template: Cursor, mended: set[str]) -> Iterator[tuple[SourceFile, Change]]:
    """Clang abandons a block of a template at the first declaration that it could not understand."""
    for cursor in libclang.descendants(template):
        if cursor.kind == CursorKind.DECL_STMT and any(map(libclang.is_invalid, cursor.get_children())):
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
            and mended.isdisjoint(token.text for token in unit.tokens(cursor))
        ):
            file, start, end = unit.extent(cursor)
            yield file, (start, end, f"int {cursor.spelling}".encode())
