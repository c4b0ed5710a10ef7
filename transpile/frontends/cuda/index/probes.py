"""Questions that only clang can answer, asked by parsing a file again with code of ours at its end."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from transpile.core.diagnostics import Span, reject
from transpile.frontends.cuda.clang import Cursor, CursorKind, describe, libclang
from transpile.frontends.cuda.clang.text import closing_index, tokens_of
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.instances import Instance, template_arguments
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.index.reachable import head_of

_PREFIX = "__transpile_probe"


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


def with_launch_bounds(kernel_index: KernelIndex, instances: Sequence[Instance]) -> list[Instance]:
    """Fill in `max_threads` for instances of templates, whose attributes libclang does not show."""
    lines = [
        line for index, instance in enumerate(instances) if (line := _bound_probe(kernel_index, index, instance.cursor))
    ]
    if not lines:
        return list(instances)
    appendix = kernel_index.unit.input.appendix + "#define __transpile_first(first, ...) (first)\n" + "".join(lines)
    probed = Unit(replace(kernel_index.unit.input, appendix=appendix, heads_only=True))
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


def _bound_probe(kernel_index: KernelIndex, index: int, instance: Cursor) -> str:
    """A constant that has the value of the template's `__launch_bounds__` for this instance's arguments."""
    template, declaration = (
        instance.specialized_template,
        kernel_index.outline.at(kernel_index.unit.position(instance.location)),
    )
    written = head_of(declaration) if declaration else []
    opening = next((place + 1 for place, token in enumerate(written[:-1]) if token.text == "__launch_bounds__"), None)
    if template is None or opening is None:
        return ""
    arguments = written[opening : (closing_index(written, opening) or opening) + 1]
    words = kernel_index.graph.expanded(arguments)
    macros = [macro.name for macro in kernel_index.preprocessed.macros if macro.name in words]
    if len(macros) != len(set(macros)):
        return ""  # A macro that is redefined may mean something else at the end of the file.
    bound = "__transpile_first" + " ".join(token.text for token in arguments)
    head = describe.declaration_text(template.get_definition() or template)
    tokens = tokens_of(head)
    parameters = head.encode()[: tokens[closing_index(tokens, 1) or 0].end].decode()
    scope = describe.qualified_name(instance).rpartition("::")[0]
    variable = f"{parameters} __device__ constexpr int __bound{index} = {bound};"
    variable = f"namespace {scope} {{ {variable} }}" if scope else variable
    return f"{variable} constexpr int {_PREFIX}_bound{index} = {scope}::__bound{index}{template_arguments(instance)};\n"


def _probes(unit: Unit) -> Iterator[Cursor]:
    return (c for c in unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling.startswith(_PREFIX))
