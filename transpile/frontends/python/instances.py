"""A kernel with the types that it is ported for, and where those types come from."""

from collections.abc import Sequence

from transpile.core.diagnostics import Refused, Span, refuse
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t
from transpile.frontends.python.example_types import example_types
from transpile.frontends.python.rules.numba import rate
from transpile.frontends.python.script import libraries, signatures, syntax
from transpile.frontends.python.script.evaluation import Evaluator
from transpile.frontends.python.script.objects import Function, KernelObject, Namespace, RawKernel, RawModule
from transpile.frontends.python.ufunc_parameters import parameters_of


@frozen
class Instance:
    name: str
    span: Span
    kernel: KernelObject | RawModule
    types: tuple[t.Type, ...] = ()
    """CUDA strings declare their own."""


def instances_of(
    name: str,
    span: Span,
    kernel: KernelObject | RawModule,
    script: Namespace,
    asked: Sequence[str],
    met: Sequence[tuple[t.Type, ...]] = (),
) -> list[Instance]:
    """Types come from `asked`, the decorator's signatures, those `met` in a run or annotations. None is guessed."""
    if isinstance(kernel, RawKernel | RawModule):
        return [Instance(name, span, kernel)]
    found = [_parse(text, span, kernel, script) for text in asked if text.partition("(")[0].strip() == name]
    if isinstance(kernel, Function):
        declared = [signature.parameters for signature in kernel.jit.signatures] if kernel.jit else []
        found = [fit_signature(kernel, types) for types in found] or declared or list(met) or _annotated(kernel)
    elif not (found := found or list(met)) and all(
        isinstance(parameter.type, t.Number) for side in parameters_of(kernel) for parameter in side
    ):
        found = [tuple(example_types(kernel))]  # It declares its dtypes, and one dimension serves any shape.
    if not found:
        example = ", ".join(map(str, example_types(kernel)))
        hint = f"give them as in `--instantiate '{name}({example})'`, in a launch file, or by `transpile run --learn`"
        refuse("E0603", span, f"the argument types of `{name}` are not known", hint)
    found = list(dict.fromkeys(found))
    if len(found) == 1:
        return [Instance(name, span, kernel, found[0])]
    return [Instance(f"{name}({', '.join(map(str, types))})", span, kernel, types) for types in found]


def fit_signature(kernel: Function, types: tuple[t.Type, ...]) -> tuple[t.Type, ...]:
    """Numba converts a launch's numbers to the signature that fits best. Arrays keep their own, more exact, layout."""
    if not (kernel.jit and kernel.jit.signatures):
        return types
    rated = [(rating, found.parameters) for found in kernel.jit.signatures if (rating := rate(types, found.parameters))]
    if not rated:
        listed = " or ".join(f"({', '.join(map(str, found.parameters))})" for found in kernel.jit.signatures)
        message = f"no signature of `{kernel.name}` takes ({', '.join(map(str, types))})"
        refuse("E0604", kernel.span, message, f"it takes {listed}")
    best = min(rated, key=lambda entry: entry[0])[1]
    return tuple(given if isinstance(given, t.Array) else wanted for given, wanted in zip(types, best, strict=True))


def _parse(text: str, span: Span, kernel: KernelObject, script: Namespace) -> tuple[t.Type, ...]:
    inside, closed, rest = text.partition("(")[2].rpartition(")")
    narrow = isinstance(kernel, Function) and kernel.jit is not None and kernel.jit.dialect == "cupyx"
    try:
        if not closed or rest.strip():
            raise TypeError("expected the types in parentheses")
        return signatures.parse_types(inside, script, narrow=narrow)
    except TypeError as error:
        hint = "write the types as Numba does: `float32`, `int64[:]`, `float64[:, ::1]`"
        refuse("E0604", span, f"`{text}` cannot be read: {error}", hint)


def _annotated(kernel: Function) -> list[tuple[t.Type, ...]]:
    evaluator = Evaluator(kernel.file, kernel.scope)
    types: list[t.Type] = []
    for param in syntax.parameters(kernel.node):
        if param.annotation is None:
            return []
        try:
            value = evaluator.value(param.annotation.annotation)
            types += (
                signatures.parse_types(value, kernel.scope) if isinstance(value, str) else [libraries.as_type(value)]
            )
        except (Refused, TypeError):
            return []
    return [tuple(types)]
