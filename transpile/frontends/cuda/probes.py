"""Questions that only clang can answer, asked by parsing a file again with code of ours at its end."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clang.cindex import Cursor, CursorKind

from transpile.diagnostics import Span, reject
from transpile.frontends.cuda import describe, headers, libclang
from transpile.frontends.cuda.instances import Instance, instance_name, template_arguments
from transpile.frontends.cuda.reach import head_of
from transpile.frontends.cuda.survey import Survey
from transpile.frontends.cuda.text import SourceFile, Token, closing_index, tokens_of
from transpile.frontends.cuda.unit import Unit
from transpile.splicing import Change, edited

_PREFIX = "__transpile_probe"
_GUESSES = f'#include "{(headers.FOLDER / "host_guesses.h").as_posix()}"\n'.encode()
_STAND_IN = "__transpile_unknown"
_UNKNOWN_TYPE = re.compile(r"unknown type name '(\w+)'")


def instantiations(names: Sequence[str]) -> str:
    """Code that makes clang instantiate each of these, on a line of its own."""
    return "".join(f"void {_PREFIX}{index}() {{ (void)&{name}; }}\n" for index, name in enumerate(names))


def check_request(name: str) -> None:
    """What `--instantiate` gives becomes code, so it has to be one name and nothing more."""
    tokens = tokens_of(name)
    opening = next((index for index, token in enumerate(tokens) if token.text == "<"), None)
    is_name = all(token.kind == "name" or token.text == "::" for token in tokens[:opening])
    is_closed = opening is None or closing_index(tokens, opening) == len(tokens) - 1
    if not tokens or not is_name or not is_closed or re.search(r"[;{}#\\\n\r\"]|/[/*]", name):
        reject(
            "E0115", Span(), f"`{name}` does not name an instance", "write it as in --instantiate 'reduce<float, 128>'"
        )


def probed_instances(unit: Unit) -> dict[int, Cursor]:
    """What each of `instantiations` came to mean, by its position."""
    found = {}
    for probe in _probes(unit):
        for cursor in libclang.descendants(probe):
            target = cursor.referenced if cursor.kind == CursorKind.DECL_REF_EXPR else None
            if target is not None and target.kind == CursorKind.FUNCTION_DECL:
                found[int(probe.spelling.removeprefix(_PREFIX))] = target
                break
    return found


def dropped_launches(survey: Survey) -> list[str]:
    """The instances that host code launches but that clang did not make, because of errors around the launch.

    They come from a parse of the files with each launch, and each call of a host template, cut down to its name.
    """
    kernels = {definition.name.rpartition(":")[2] for definition in survey.definitions if definition.is_template}
    if not kernels or not survey.faults.errors:
        return []
    device_side = set(survey.graph.device_side)
    hosts = [d for d in survey.outline if d not in device_side and d.is_function]
    templates = kernels | {c.spelling for d in hosts for c in d.cursors if c.kind == CursorKind.FUNCTION_TEMPLATE}
    edits: dict[SourceFile, list[Change]] = {file: [] for file in survey.preprocessed.files}
    for declaration in (*survey.outline, *survey.outline.macros):
        if declaration not in device_side and declaration.file in edits:
            # A macro's own tokens lack its parameters.
            file, start = declaration.file, declaration.start
            tokens = (
                file.directives_between(start, start + 1)[0].operands if declaration.is_macro else declaration.tokens
            )
            body = (
                0
                if declaration.is_macro
                else next((i for i, token in enumerate(tokens) if token.text == "{"), len(tokens))
            )
            edits[file] += _bare_launches(tokens[body:], templates)
    if not any(edits.values()):
        return []
    types = {found[1] for error in survey.faults.errors if (found := _UNKNOWN_TYPE.fullmatch(error.message))}
    for declaration in hosts:
        is_template = declaration.owner or declaration.cursors[0].kind == CursorKind.FUNCTION_TEMPLATE
        if is_template and not templates.isdisjoint(survey.graph.expanded(declaration.tokens)):
            edits[declaration.file] += _without_invalid_locals(survey.unit, declaration.cursors[0], types)
    texts = {file.name: edited(file.data, changes) for file, changes in edits.items() if changes}
    text = _GUESSES + texts.pop(survey.unit.main.name, survey.unit.main.data).removeprefix(codecs.BOM_UTF8)
    dialect = survey.unit.input.dialect
    guesses = (f"{name}={_STAND_IN}" for name in sorted(types - {"scalar_t"}))
    dialect = replace(dialect, defines=(*dialect.defines, *guesses))
    unit = Unit(replace(survey.unit.input, text=text, overlay=tuple(texts.items()), dialect=dialect))
    known = {instance_name(cursor) for definition in survey.definitions for cursor in definition.instances}
    made = (c for c in unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling in kernels)
    names = dict.fromkeys(map(instance_name, made))
    return [name for name in names if name not in known and name.endswith(">") and _STAND_IN not in name]


def _bare_launches(tokens: Sequence[Token], templates: set[str]) -> Iterator[Change]:
    for index, token in enumerate(tokens[:-1]):
        if token.text not in templates:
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
        if tokens[call].text != "(" or (close := closing_index(tokens, call)) is None:
            continue
        if end != index:
            yield tokens[end].end, tokens[close].end, b""
        elif call != end + 1:
            # With nothing spelled out, the arguments are what decides the instance.
            yield tokens[end].end, tokens[call].start, b"<<<1, 1>>>"


def _without_invalid_locals(unit: Unit, template: Cursor, mended: set[str]) -> Iterator[Change]:
    """Clang abandons a block of a template at the first declaration that it could not understand."""
    for cursor in libclang.descendants(template):
        if cursor.kind == CursorKind.DECL_STMT and any(map(libclang.is_invalid, cursor.get_children())):
            yield *unit.extent(cursor)[1:], b";"
        elif (
            cursor.kind == CursorKind.PARM_DECL
            and libclang.is_invalid(cursor)
            and mended.isdisjoint(token.text for token in unit.tokens(cursor))
        ):
            yield *unit.extent(cursor)[1:], f"int {cursor.spelling}".encode()


def with_launch_bounds(survey: Survey, instances: Sequence[Instance]) -> list[Instance]:
    """Fill in `max_threads` for instances of templates, whose attributes libclang does not show."""
    lines = [line for index, instance in enumerate(instances) if (line := _bound_probe(survey, index, instance.cursor))]
    if not lines:
        return list(instances)
    appendix = survey.unit.input.appendix + "#define __transpile_first(first, ...) (first)\n" + "".join(lines)
    probed = Unit(replace(survey.unit.input, appendix=appendix))
    bounds = {
        probe.spelling: libclang.evaluate(probe)
        for probe in probed.declarations
        if probe.spelling.startswith(f"{_PREFIX}_bound")
    }
    return [
        replace(instance, kernel=replace(instance.kernel, max_threads=int(bound)))
        if (bound := bounds.get(f"{_PREFIX}_bound{index}"))
        else instance
        for index, instance in enumerate(instances)
    ]


def _bound_probe(survey: Survey, index: int, instance: Cursor) -> str:
    """A constant that has the value of the template's `__launch_bounds__` for this instance's arguments."""
    template, declaration = instance.specialized_template, survey.outline.at(survey.unit.position(instance.location))
    written = head_of(declaration) if declaration else []
    opening = next((place + 1 for place, token in enumerate(written[:-1]) if token.text == "__launch_bounds__"), None)
    if template is None or opening is None:
        return ""
    arguments = written[opening : (closing_index(written, opening) or opening) + 1]
    words = survey.graph.expanded(arguments)
    macros = [macro.name for macro in survey.preprocessed.macros if macro.name in words]
    if len(macros) != len(set(macros)):
        return ""  # A macro that is redefined may mean something else at the end of the file.
    bound = "__transpile_first" + " ".join(token.text for token in arguments)
    head = describe.declaration_text(template.get_definition() or template)
    tokens = tokens_of(head)
    parameters = head.encode()[: tokens[closing_index(tokens, 1) or 0].end].decode()
    scope = describe.qualified_name(instance).rpartition("::")[0]
    variable = f"{parameters} constexpr int __bound{index} = {bound};"
    variable = f"namespace {scope} {{ {variable} }}" if scope else variable
    return f"{variable} constexpr int {_PREFIX}_bound{index} = {scope}::__bound{index}{template_arguments(instance)};\n"


def _probes(unit: Unit) -> Iterator[Cursor]:
    return (c for c in unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling.startswith(_PREFIX))
