"""What a kernel's code does that the runtime must know of, and that its parameters do not show."""

from typing import Literal

from transpile import ir
from transpile.ir.graph import functions_reaching
from transpile.ir.places import holds
from transpile.passes.execution.progress import spin_waits

Trait = Literal["reaches_all", "hides_pointers", "polls"]
"""Each is a line of the manifest, which `manifest.h` describes."""


def traits_of(module: ir.Module, *, with_locks: bool) -> dict[str, tuple[Trait, ...]]:
    """By the names that users call the kernels."""
    structs = module.structs_by_name()
    spinning = {function for function, _ in spin_waits(module)} if with_locks else set()
    functions: dict[Trait, set[str]] = {
        "reaches_all": functions_reaching(module, lambda node: _makes_address(node, structs)),
        "hides_pointers": functions_reaching(
            module, lambda node: _makes_address(node, structs) and not any(map(_takes_address, ir.walk(node)))
        ),
        "polls": spinning | functions_reaching(module, lambda n: isinstance(n, ir.Call) and n.function in spinning),
    }
    return {
        kernel.entry.name: tuple(trait for trait, names in functions.items() if kernel.name in names)
        for kernel in module.kernels
        if kernel.entry
    }


def _makes_address(node: ir.Node, structs: ir.Structs) -> bool:
    """From an integer, or by reading memory as a type that holds pointers."""
    match node:
        case ir.PointerCast(operand, ir.Pointer() as pointer) if not isinstance(operand, ir.Number):
            return isinstance(operand.type, ir.Int) or holds(pointer.pointee, ir.Pointer, structs)
        case _:
            return False


def _takes_address(node: ir.Node) -> bool:
    return isinstance(node, ir.PointerCast) and isinstance(node.type, ir.Int)
