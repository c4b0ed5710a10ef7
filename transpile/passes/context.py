"""What a pass is told, besides the module."""

from collections.abc import Callable
from dataclasses import dataclass, field

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.target import Target
from transpile.options import Options


@dataclass(slots=True)
class Context:
    target: Target
    options: Options
    compile_library: Callable[[str, tuple[str, ...]], ir.Module]
    """Turns CUDA text of ours into IR: the named `__device__` functions and what they use."""
    notes: list[Diagnostic] = field(default_factory=list)
    """Warnings and notes. A pass raises `Refused` for an error, and the other kernels are then ported alone."""
    device_flushes: bool = False
    """The port is built to take subnormal floats for zero, so its code need not."""
    meets_in_one_place: bool = False
    """No threads meet at a barrier or warp operation from different places, whatever the block's shape."""


Pass = Callable[[ir.Module, Context], ir.Module]
