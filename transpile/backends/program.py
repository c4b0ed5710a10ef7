"""Prints a module as one file, and describes its kernels to the runtimes."""

import re
from collections.abc import Iterator

from transpile import ir
from transpile.backends.comments import comment_lines
from transpile.backends.declarations import DeclarationPrinter
from transpile.backends.dialect import Dialect
from transpile.backends.expressions import ExpressionPrinter
from transpile.backends.header import header_lines
from transpile.backends.statements import FunctionPrinter
from transpile.backends.support_layout import divide_support
from transpile.backends.templates import Printed, Templates, has_families
from transpile.backends.variants import describe_variant
from transpile.backends.wrapping import WIDTH
from transpile.core.diagnostics import NOWHERE
from transpile.core.program import Binding, Kernel, Program
from transpile.core.support_code import skeleton

_DIVIDER = "// " + "-" * (WIDTH - 3) + "\n// Support code"


def print_program(module: ir.Module, dialect: Dialect, support: str) -> Program:
    """The user's code comes first, after prototypes of the support code that it calls.

    Requires: the target's passes have run, so every name is final and every node has a spelling.
    """
    expressions = ExpressionPrinter(dialect, module.structs_by_name(), module.macros)
    own, ours = FunctionPrinter(expressions), FunctionPrinter(expressions)
    printed = []
    for function in module.functions:
        start = len(own.lines)
        (ours if function.support else own).function(function)
        if not function.support:
            printed.append(Printed(function, own.lines[start:], own.spans[start:]))
    kernels = tuple(_describe(kernel, own) for kernel in module.kernels)
    declarations = DeclarationPrinter(module, own)
    scalars = declarations.scalars()
    opening = skeleton(
        dialect.skeleton,
        headers=tuple(sorted({header for scalar in scalars if (header := dialect.scalar(scalar).header)})),
        doubles=ir.F64 in scalars or bool(re.search(r"^[^/\n]*\bdouble\d*\b", support, re.MULTILINE)),
        usings=module.usings,
        bit_casts=ir.contains(ir.BitCast, *module.variables, *module.functions),
    )
    early, prototypes = declarations.early_sections(), _prototypes(module, own)
    first, more, rest = divide_support(
        support, "\n".join([*early, prototypes, *own.lines]), declarations.early_macros()
    )
    if prototypes := "\n".join(filter(None, (more, prototypes))):
        early.append(f"// These are defined with the support code, at the end of this file.\n{prototypes}")
    comments = map("\n".join, (header_lines(module, kernels, dialect), comment_lines(module.comment)))
    before = _paragraphs(*comments, opening, first, *early)
    if dialect.has_templates and has_families(module):
        early_text = "\n".join(before)
        templates = Templates(module, expressions, early_text, "\n".join([early_text, *own.lines, rest, *ours.lines]))
        printed = list(templates.restore(printed))
        own.lines = [line for function in printed for line in function.lines]
        own.spans = [span for function in printed for span in function.spans]
        before, ours.lines = templates.renamed(before), templates.renamed(ours.lines)
    between = ["", *_paragraphs(_DIVIDER, rest, *declarations.late_sections())] if rest or ours.lines else []
    return Program(
        language=dialect.target,
        source="\n".join([*before, *own.lines, *between, *ours.lines, ""]),
        kernels=kernels,
        variables=module.host_variables,
        build_options=dialect.build_options(),
        lines=(*[NOWHERE] * len(before), *own.spans, *[NOWHERE] * len(between), *ours.spans),
    )


def _paragraphs(*sections: str) -> list[str]:
    return "\n\n".join(filter(None, sections)).split("\n")


def _prototypes(module: ir.Module, printer: FunctionPrinter) -> str:
    own = (function for function in module.functions if not function.support)
    calls = {(node.function, *map(_overload, node.args)) for node in ir.find(ir.Call, *own)}
    called = (f for f in module.functions if f.support and (f.name, *map(_overload, f.params)) in calls)
    return "\n".join("\n".join(printer.head(function)) + ";" for function in called)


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
