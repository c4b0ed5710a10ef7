"""What a kernel's code does that the runtime must know of, and that its parameters do not show."""

from typing import Literal

from transpile import ir
from transpile.ir.graph import reachable
from transpile.ir.places import holds
from transpile.ir.traversal import find
from transpile.passes.execution.progress import spin_waits

Trait = Literal["reaches_all", "hides_pointers", "polls"]
"""Each is a line of the manifest, which `manifest.h` describes."""


def traits_of(module: ir.Module, *, with_locks: bool) -> dict[str, tuple[Trait, ...]]:
    """By the names that users call the kernels."""
    structs = module.structs_by_name()
    spinning = {function for function, _ in spin_waits(module)} if with_locks else set()
    own: dict[str, set[Trait]] = {}
    for function in module.functions:
        made = [cast for cast in find(ir.PointerCast, function) if _makes_address(cast, structs)]
        found: dict[Trait, bool] = {
            "reaches_all": bool(made),
            "hides_pointers": not all(map(_starts_from_pointer, made)),
            "polls": function.name in spinning,
        }
        own[function.name] = {trait for trait, is_true in found.items() if is_true}
    return {
        kernel.entry.name: tuple(
            sorted({t for function in reachable(module, [kernel.name]) for t in own[function.name]})
        )
        for kernel in module.kernels
        if kernel.entry and any(own.values())
    }


def _makes_address(cast: ir.PointerCast, structs: ir.Structs) -> bool:
    """From an integer, or by reading memory as a type that holds pointers."""
    if not isinstance(cast.type, ir.Pointer) or isinstance(cast.operand, ir.Number):
        return False
    return isinstance(cast.operand.type, ir.Int) or holds(cast.type.pointee, ir.Pointer, structs)


def _starts_from_pointer(cast: ir.PointerCast) -> bool:
    """As one that aligns an address does."""
    return any(isinstance(node, ir.PointerCast) and isinstance(node.type, ir.Int) for node in ir.walk(cast))
