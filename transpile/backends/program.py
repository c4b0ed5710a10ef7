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
from transpile.core.diagnostics import NOWHERE
from transpile.core.program import Binding, Kernel, Program
from transpile.core.support_code import skeleton


def print_program(module: ir.Module, dialect: Dialect, support: str) -> Program:
    """Requires: the target's passes have run, so every name is final and every node has a spelling."""
    functions = FunctionPrinter(ExpressionPrinter(dialect, module.structs_by_name()))
    declarations = DeclarationPrinter(module, functions)
    for function in module.functions:
        functions.function(function)
    kernels = tuple(_describe(kernel, functions) for kernel in module.kernels)
    scalars = declarations.scalars()
    opening = skeleton(
        dialect.skeleton,
        headers=tuple(sorted({header for scalar in scalars if (header := dialect.scalar(scalar).header)})),
        doubles=ir.F64 in scalars or bool(re.search(r"^[^/\n]*\bdouble\d*\b", support, re.MULTILINE)),
        bit_casts=any("bit_cast<" in line for line in functions.lines),
    )
    comments = map("\n".join, (header_lines(module, kernels, dialect), comment_lines(module.comment)))
    sections = (*comments, opening, support.strip(), *declarations.sections())
    before = "\n\n".join(filter(None, sections))
    return Program(
        language=dialect.target,
        source="\n".join([before, *functions.lines, ""]),
        kernels=kernels,
        variables=module.host_variables,
        build_options=dialect.build_options(),
        lines=(*[NOWHERE] * (before.count("\n") + 1), *functions.spans),
    )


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
        may_overlap=True,
        messages=kernel.entry.messages,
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
