"""The parameter lists of CuPy's `ElementwiseKernel` and `ReductionKernel`, and how arguments give them their types."""

from collections.abc import Sequence

import numpy as np

from transpile.core.diagnostics import refuse
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Elementwise, Reduction

REDUCTION_THREADS = 512
"""The largest block in which a reduction can run."""
_SPELLINGS = (
    *("bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned int", "long long"),
    *("unsigned long long", "float16", "float", "double", "complex<float>", "complex<double>"),
)
C_TYPES = dict(zip(t.NUMBERS, _SPELLINGS, strict=True))


@frozen
class UfuncParameter:
    name: str
    type: t.Number | str
    """A single letter stands for whatever type the arrays have."""
    raw: bool
    is_output: bool


def parameters_of(kernel: Elementwise | Reduction) -> tuple[list[UfuncParameter], list[UfuncParameter]]:
    """The inputs and the outputs."""

    def parse(text: str, is_output: bool) -> UfuncParameter:
        try:
            *keywords, spelled, name = text.split()
            type_ = spelled if len(spelled) == 1 else t.element_of(np.dtype(spelled))
            is_free = name != "i" or isinstance(kernel, Reduction)
            if keywords in ([], ["raw"]) and name.isidentifier() and is_free and not isinstance(type_, t.Record):
                return UfuncParameter(name, type_, bool(keywords), is_output)
        except (TypeError, ValueError, SyntaxError):
            pass
        hint = "write `[raw] TYPE NAME`, where TYPE is a dtype or one letter, and NAME is not `i`"
        refuse("E0614", kernel.span, f"`{text.strip()}` is not a parameter", hint)

    inputs, outputs = (
        [part for part in text.split(",") if text.strip()] for text in (kernel.in_params, kernel.out_params)
    )
    return [parse(text, False) for text in inputs], [parse(text, True) for text in outputs]


def snippets(kernel: Elementwise | Reduction) -> str:
    """All the C++ that the user wrote."""
    if isinstance(kernel, Elementwise):
        return "\n".join((kernel.preamble, kernel.loop_prep, kernel.operation, kernel.after_loop))
    parts = (kernel.preamble, kernel.reduce_type, kernel.identity, kernel.map_expr, kernel.reduce_expr)
    return "\n".join(filter(None, (*parts, kernel.post_map_expr)))


def bind_types(kernel: Elementwise | Reduction, given: Sequence[t.Type]) -> tuple[dict[str, t.Number], list[t.Number]]:
    """What each letter stands for, and each parameter's type. Only arrays bind letters, and they are never cast."""
    inputs, outputs = parameters_of(kernel)
    letters: dict[str, t.Number] = {}
    for parameter, type_ in reversed(list(zip((*inputs, *outputs), given, strict=False))):
        element = type_.element if isinstance(type_, t.Array) else type_
        if not isinstance(element, t.Number) or (parameter.is_output and element is type_):
            refuse("E0614", kernel.span, f"`{parameter.name}` cannot be a `{type_}`", "pass an array of numbers")
        if isinstance(type_, t.Array):
            wanted = letters.setdefault(parameter.type, element) if isinstance(parameter.type, str) else parameter.type
            if wanted != element:
                message = f"`{parameter.name}` must hold {wanted}, not {element}"
                refuse("E0614", kernel.span, message, "convert the array with `.astype(...)`")
    declared = [parameter.type for parameter in (*inputs, *outputs)]
    if free := [letter for letter in declared if isinstance(letter, str) and letter not in letters]:
        refuse("E0614", kernel.span, f"no array gives the type `{free[0]}`", "pass the output arrays too")
    return letters, [letters[type_] if isinstance(type_, str) else type_ for type_ in declared]
