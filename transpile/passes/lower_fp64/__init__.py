"""Makes `double` out of integers and floats, where the target has none."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.options import Fp64
from transpile.passes.apply_rules import expand_builtins, has_software_doubles, use_fast_math
from transpile.passes.context import Context
from transpile.passes.lower_fp64.approximation import approximate
from transpile.passes.lower_fp64.narrowing import fold_constants, narrow
from transpile.passes.lower_fp64.software import use_software
from transpile.passes.updates import expand_updates
from transpile.rulebook.library import ir_name
from transpile.rulebook.rule import holds_double

_MOST_INLINED = 64
_NOTES: dict[Fp64, tuple[str, str]] = {
    "exact": (
        "`double` arithmetic is done in software from here on: exactly, but many times slower than `float`",
        "if only `float` was meant, write `1.0f` for `1.0` in CUDA C++, and `float32(1)` for `1.0` or `1` in Numba; "
        "or pass `--fp64 pair` (13 digits, a float's range) or `--fp64 float` (7 digits)",
    ),
    "pair": (
        "`double` arithmetic is done in pairs of floats from here on, with 13 digits and the range of a `float`",
        "`--fp64 exact` gives the original's 16 digits and range, more slowly",
    ),
    "float": (
        "`double` arithmetic is done in `float` from here on, with 7 digits",
        "`--fp64 exact` gives the original's 16 digits and range, more slowly",
    ),
}


def lower_fp64(module: ir.Module, context: Context) -> ir.Module:
    """Requires: pointers have their memory spaces.

    Ensures: where doubles are made in software, none remains, nor any `Builtin`. Memory holds IEEE doubles as before.
    """
    if not has_software_doubles(context):
        return module
    module = use_fast_math(module, context)
    if not _mentions_double(module):
        module = expand_builtins(module, context)
        if not _mentions_double(module):
            return module
    module = _without_updates(narrow(module))
    _note_first_use(module, context)
    if context.options.fp64 != "exact":
        module = approximate(module, context)
    module = _without_updates(fold_constants(expand_builtins(module, context)))
    return _outline_operations(expand_builtins(use_software(module), context))


def _outline_operations(module: ir.Module) -> ir.Module:
    """An operation is inlined only where it has few uses. Hundreds of copies take a compiler minutes."""
    uses = Counter(node.function for node in ir.walk(*module.functions) if isinstance(node, ir.Call))
    operations = {ir_name(f"f64_{name}") for name in ("add", "sub", "mul", "div", "sqrt")}
    if sum(uses[name] for name in operations) <= _MOST_INLINED:
        return module
    functions = tuple(replace(f, inline=False) if f.name in operations else f for f in module.functions)
    return replace(module, functions=functions)


def _without_updates(module: ir.Module) -> ir.Module:
    return replace(module, functions=tuple(expand_updates(function, ir.F64) for function in module.functions))


def _mentions_double(module: ir.Module) -> bool:
    fields = (field.type for struct in module.structs for field in struct.fields)
    return any(map(holds_double, (*fields, *ir.types_in(ir.walk(*module.functions, *module.variables)))))


def _note_first_use(module: ir.Module, context: Context) -> None:
    """Copying a double costs nothing, so only arithmetic counts."""
    spans = [
        node.span
        for node in ir.walk(*module.functions)
        if isinstance(node, ir.Binary | ir.Convert | ir.Builtin)
        and node.span.line
        and any(part.type == ir.F64 for part in (node, *ir.children(node)) if isinstance(part, ir.Expr))
    ]
    if spans:
        first = min(spans, key=lambda span: (span.file != module.span.file, span))
        context.notes.append(Diagnostic("N0304", first, *_NOTES[context.options.fp64]))
