"""Prints a module as one file, and describes its kernels to the runtimes."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from transpile import ir
from transpile.backends.comments import comment_lines
from transpile.backends.declarations import DeclarationPrinter
from transpile.backends.dialect import Dialect
from transpile.backends.expressions import ExpressionPrinter
from transpile.backends.header import header_lines
from transpile.backends.layout import Line, as_text, lay_out, lines_of
from transpile.backends.optional_doubles import functions_to_guard
from transpile.backends.sharing import SHARERS, has_instances
from transpile.backends.statements import FunctionPrinter, Printed
from transpile.backends.support_layout import divide_support
from transpile.backends.variants import describe_variant
from transpile.core.program import Binding, Kernel, Program
from transpile.core.support_code import skeleton

_PROTOTYPES = "// Defined in the support code, at the end of this file."
_SUPPORT = "Support code: CUDA's operations that this language lacks. It needs no editing."
_PREAMBLE, _OWN = "Definitions and drivers' workarounds, which need no editing.", "The ported code."
_SHORT_PREAMBLE = 16
"""Lines that a reader gets past without headings."""
_SHORT_SUPPORT = 24
"""Support code of no more lines than this stands before the user's code, and so needs no prototypes."""


def print_program(module: ir.Module, dialect: Dialect, support: str) -> Program:
    """The user's code comes first, after prototypes of the support code that it calls.

    Requires: the target's passes have run, so every name is final and every node has a spelling.
    """
    printer = FunctionPrinter(ExpressionPrinter(dialect, module.structs_by_name(), module.macros))
    printed = list(map(printer.function, module.functions))
    if printer.macros.start_again():
        printed = list(map(printer.function, module.functions))
    own, ours = ([each for each in printed if each.function.support is wanted] for wanted in (False, True))
    kernels = tuple(_describe(kernel, printer) for kernel in module.kernels)
    declarations = DeclarationPrinter(module, printer)
    early, late = declarations.early_sections(), declarations.late_sections()
    guarded = functions_to_guard(module, support) if dialect.is_c else set()
    prototypes = _prototypes(module, printer, guarded)
    code = "\n".join([*early, prototypes, as_text(_functions(own))])
    first, more, rest = divide_support(support, code, declarations.early_macros())
    support_lines = [*_sections(rest, *late), *_functions(ours, guarded)]
    if dialect.sharing and has_instances(module):
        before = "\n".join([first, *early])
        # A variable of the support code hides a function of the user's harmlessly, unless that code calls it.
        shared_names = as_text(support_lines) if _support_calls_user(module) else ""
        sharer = SHARERS[dialect.sharing](module, printer, before, "\n".join([before, code, *late, shared_names]))
        own, early = list(sharer.share(own)), list(map(sharer.renamed, early))
        support_lines = [line._replace(text=sharer.renamed(line.text)) for line in support_lines]
    comments = map("\n".join, (header_lines(module, kernels, dialect), comment_lines(module.comment)))
    preamble = [_opening(module, declarations, support, bool(guarded)), first]
    if dialect.is_c and first.count("\n") > _SHORT_PREAMBLE:
        preamble = [_heading(_PREAMBLE), *preamble, _heading(_OWN)]
    start = _sections(*comments, *preamble, *early)
    own_lines, support_lines = lay_out(_functions(own, guarded)), lay_out(support_lines)
    if len(support_lines) <= _SHORT_SUPPORT and not _support_calls_user(module):
        lines = [*start, *support_lines, *own_lines][1:]
    else:
        declared = "\n".join(filter(None, (more, prototypes)))
        start += _sections(declared and f"{_PROTOTYPES}\n{declared}")
        lines = [*start, *own_lines, *_sections(_heading(_SUPPORT)), *support_lines][1:]
    return Program(
        language=dialect.target,
        source=as_text(lines) + "\n",
        kernels=kernels,
        variables=module.host_variables,
        build_options=dialect.build_options(),
        lines=tuple(line.span for line in lines),
    )


def _sections(*sections: str) -> list[Line]:
    """Each after a blank line."""
    return [line for section in sections if section for line in lines_of(f"\n{section}")]


def _opening(module: ir.Module, declarations: DeclarationPrinter, support: str, guards_doubles: bool) -> str:
    scalars, dialect = declarations.scalars(), declarations.dialect
    types = set(re.findall(r"\b(float|double|half)\d*\b", re.sub(r"//.*", "", support)))
    return skeleton(
        dialect.skeleton,
        headers=tuple(sorted({header for scalar in scalars if (header := dialect.scalar(scalar).header)})),
        floats=bool(types) or any(isinstance(scalar, ir.Float | ir.Half) for scalar in scalars),
        doubles=ir.F64 in scalars or "double" in types,
        guards_doubles=guards_doubles,
        usings=module.usings,
        bit_casts=ir.contains(ir.BitCast, *module.variables, *module.functions),
    )


def _functions(functions: Sequence[Printed], guarded: Container[str] = ()) -> list[Line]:
    """Instances have their template's comment once."""
    paragraphs: list[tuple[bool, list[Line]]] = []
    described = None
    for function, head, body, before, after in functions:
        is_repeated = described == (function.span, function.comment) and not function.support
        described, comment = (function.span, function.comment), [] if is_repeated else comment_lines(function.comment)
        if before:
            paragraphs.append((False, [*map(Line, comment), *[Line("//")] * bool(comment), *before]))
        opening, closing = ([Line(text, function.span) for text in part] for part in ((*head, "{"), ("}", *after)))
        paragraphs.append(
            (function.name in guarded, [*map(Line, () if before else comment), *opening, *body, *closing])
        )
    lines = []
    for is_guarded, run in groupby(paragraphs, lambda paragraph: paragraph[0]):
        _, *own = (line for _, paragraph in run for line in (Line(""), *paragraph))
        lines += [Line(""), *([Line("#ifdef cl_khr_fp64"), *own, Line("#endif")] if is_guarded else own)]
    return lines


def _support_calls_user(module: ir.Module) -> bool:
    own = {function.name for function in module.functions if not function.support}
    return any(call.function in own for call in ir.find(ir.Call, *(f for f in module.functions if f.support)))


def _heading(text: str) -> str:
    return f"// {'-' * 77}\n// {text}\n// {'-' * 77}"


def _prototypes(module: ir.Module, printer: FunctionPrinter, guarded: set[str]) -> str:
    own = (function for function in module.functions if not function.support)
    calls = {(node.function, *map(_overload, node.args)) for node in ir.find(ir.Call, *own)}
    called = [f for f in module.functions if f.support and (f.name, *map(_overload, f.params)) in calls]
    plain, doubles = (
        ["\n".join(printer.head(f)) + ";" for f in called if (f.name in guarded) is it] for it in (False, True)
    )
    return "\n".join([*plain, *(["#ifdef cl_khr_fp64", *doubles, "#endif"] if doubles else [])])


def _overload(value: ir.Expr | ir.Variable) -> ir.Type | None:
    """What tells operators of one name apart."""
    return None if isinstance(value.type, ir.Pointer) else value.type


def _describe(kernel: ir.Function, printer: FunctionPrinter) -> Kernel:
    assert kernel.entry
    bindings = tuple(_bindings(kernel, printer))
    return Kernel(
        name=kernel.entry.name,
        entry=kernel.name,
        parameters=kernel.entry.parameters,
        bindings=bindings,
        span=kernel.span,
        max_threads=kernel.entry.max_threads,
        variables=tuple(binding.origin.name for binding in bindings if binding.origin.kind == "variable"),
        distinct=kernel.entry.distinct,
        may_overlap=True,
        messages=kernel.entry.messages,
        variant=describe_variant(kernel, printer),
    )


def _bindings(kernel: ir.Function, printer: FunctionPrinter) -> Iterator[Binding]:
    structs = printer.expressions.structs
    for param, slot, text in zip(kernel.params, printer.dialect.slots(kernel), printer.parameters(kernel), strict=True):
        fields = structs[param.type.name].fields if isinstance(param.type, ir.Struct) else ()
        if fields and fields[0].origin:
            for field, offset in zip(fields, ir.layout_of(param.type, structs).offsets, strict=True):
                assert field.origin
                yield Binding(
                    field.name, field.origin, slot, printer.expressions.declare(field.type, field.name), offset
                )
        elif param.origin:
            yield Binding(param.name, param.origin, slot, text)
