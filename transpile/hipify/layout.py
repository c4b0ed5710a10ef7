"""The one way in which HIP lays out data otherwise than CUDA: a 32-byte vector is aligned to 32 bytes, not 16."""

from collections.abc import Iterator

from transpile.diagnostics import Diagnostic
from transpile.program import DataType, Kernel

_WIDE = 32


def layout_faults(kernel: Kernel) -> Iterator[Diagnostic]:
    """For each parameter whose bytes the port would read otherwise than the original."""
    for parameter in kernel.parameters:
        if _moves(parameter.type):
            message = f"`{parameter.name}` has a 32-byte vector at a place where HIP, which aligns it to 32, has none"
            yield Diagnostic("E0706", kernel.span, message, "put the vector first, and give its struct `__align__(32)`")


def _is_wide(type_: DataType) -> bool:
    """Whether HIP aligns it to 32 bytes."""
    if type_.kind == "array" and type_.element:
        return _is_wide(type_.element)
    is_vector = [field.name for field in type_.fields] == list("xyzw") and type_.align == 16
    return (is_vector and type_.size == _WIDE) or any(_is_wide(field.type) for field in type_.fields)


def _moves(type_: DataType) -> bool:
    if type_.element:
        return _moves(type_.element)
    misplaced = any(_moves(field.type) or (_is_wide(field.type) and field.offset % _WIDE) for field in type_.fields)
    return misplaced or (_is_wide(type_) and type_.size % _WIDE != 0)
