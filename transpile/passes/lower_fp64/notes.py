"""Tells the user where doubles cost time or digits, and what to type if they were not meant."""

from collections.abc import Iterable

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.ir.graph import reachable
from transpile.ir.places import stored_types
from transpile.options import Fp64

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


def notes_on_doubles(module: ir.Module, mode: Fp64) -> list[Diagnostic]:
    """One for each kernel that takes no double and so may not mean to use any, and one for all the others."""
    structs = module.structs_by_name()
    meant, notes = [], []
    for kernel in module.kernels:
        given = (part for param in kernel.params for part in ir.walk_type(param.type))
        if mode != "exact" or any(ir.F64 in stored_types(type_, structs) for type_ in given):
            meant.append(kernel.name)
        elif first := _first_arithmetic(module, [kernel.name]):
            notes.append(Diagnostic("N0304", first.span, _NOTES[mode][0], _what_to_type(first)))
    if first := _first_arithmetic(module, meant):
        notes.append(Diagnostic("N0304", first.span, *_NOTES[mode]))
    return list({note.span: note for note in notes}.values())


def _first_arithmetic(module: ir.Module, kernels: Iterable[str]) -> ir.Expr | None:
    """Copying a double costs nothing."""
    found = (
        node
        for node in ir.walk(*reachable(module, kernels))
        if isinstance(node, ir.Binary | ir.Convert | ir.Builtin)
        and node.span.line
        and any(part.type == ir.F64 for part in (node, *ir.children(node)) if isinstance(part, ir.Expr))
    )
    return min(found, key=lambda node: (node.span.file != module.span.file, node.span.line), default=None)


def _what_to_type(arithmetic: ir.Expr) -> str:
    literals = (node.text for node in ir.walk(arithmetic) if isinstance(node, ir.Number) and node.type == ir.F64)
    if not (text := next((text for text in literals if text and " " not in text), "")):
        return _NOTES["exact"][1]
    return f"the kernel takes no `double`, but `{text}` is one: write `{text}f`, or `float32({text})` in Python"
