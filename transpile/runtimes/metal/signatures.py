"""What a Metal text says of its kernels, and the limits that a launch of one must keep to."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations

from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.core.limits import WARP_SIZE
from transpile.core.program import Binding, Kernel, Program
from transpile.runtimes.base import Address, Launch, LaunchFailed, cannot_launch

MAX_THREADS = 1024
MAX_THREADGROUP_BYTES = 32768
THREADGROUP_GRANULE = 16
ADDRESS_BYTES = 8
MAX_INLINE_BYTES = 4096
"""The most that `setBytes` takes."""


@frozen
class Input:
    """A parameter of a kernel."""

    name: str
    attribute: str
    """`buffer`, `threadgroup`, or the name of a position."""
    index: int = 0
    is_writable: bool = False
    referent_bytes: int = 0
    """The size of what a reference refers to."""


@frozen
class Signature:
    expression: str
    """The function, in C++."""
    inputs: tuple[Input, ...]
    threadgroup_bytes: int
    """Of the variables that its body declares."""
    max_threads: int


def buffer_slots(kernel: Kernel) -> dict[int, list[tuple[int, Binding]]]:
    """For each `buffer` index, the bindings that fill it, with their positions among the kernel's."""
    slots = defaultdict(list)
    for position, binding in enumerate(kernel.bindings):
        if binding.origin.kind != "shared":
            slots[binding.index].append((position, binding))
    return dict(slots)


def is_address(binding: Binding) -> bool:
    return binding.origin.kind in ("buffer", "variable", "scratch", "status")


def size_of(kernel: Kernel, binding: Binding) -> int:
    """The bytes that a binding takes in a buffer that it shares with others."""
    if binding.origin.kind == "value":
        return kernel.parameters[binding.origin.argument].type.size
    return 4 if binding.origin.kind == "shared_size" else ADDRESS_BYTES


def packed(launch: Launch, bound: Sequence[tuple[int, Binding]], pointer: Callable[[Address], bytes]) -> bytes:
    """The contents of a buffer of values, given the eight bytes that stand for an address."""
    data = b""
    for position, binding in sorted(bound, key=lambda pair: pair[1].offset or 0):
        slot = launch.slots[position]
        value = pointer(slot) if isinstance(slot, Address) else slot.data if slot else bytes(ADDRESS_BYTES)
        data = data.ljust(binding.offset or 0, b"\0") + value
    return data + bytes(-len(data) % 16)


def dynamic_bytes(launch: Launch) -> int:
    """The length to give the launch's `threadgroup` parameter, which Metal wants in whole granules, and not empty."""
    if all(binding.origin.kind != "shared" for binding in launch.kernel.bindings):
        return 0
    return max(math.ceil(launch.shared_mem / THREADGROUP_GRANULE), 1) * THREADGROUP_GRANULE


def require_simd_width(program: Program, kernel: Kernel, width: int) -> None:
    if width != WARP_SIZE and "simd" in program.source:
        raise cannot_launch(kernel, f"its SIMD groups are {width} wide, and the port needs {WARP_SIZE}")


def require_limits(launch: Launch, max_threads: int, static_bytes: int, max_bytes: int = MAX_THREADGROUP_BYTES) -> None:
    if (threads := math.prod(launch.block)) > max_threads:
        raise cannot_launch(launch.kernel, f"it has {threads} threads in a group, and Metal allows it {max_threads}")
    if (size := static_bytes + dynamic_bytes(launch)) > max_bytes:
        raise cannot_launch(
            launch.kernel, f"it needs {size:,} bytes of threadgroup memory, and Metal has {max_bytes:,}"
        )


def require_no_overlap(launch: Launch, signature: Signature) -> None:
    """Metal compiles each buffer parameter as if no other could reach its memory."""
    if (kernel := launch.kernel).may_overlap:
        return
    inputs = {each.index: each for each in signature.inputs if each.attribute == "buffer"}
    bound = [
        (inputs[binding.index], binding.origin.argument, slot.buffer)
        for binding, slot in zip(kernel.bindings, launch.slots, strict=True)
        if isinstance(slot, Address) and binding.offset is None and binding.index in inputs
    ]
    # The arrays of a `distinct` pair have been compared already, and may be separate parts of one buffer.
    compared = {frozenset(pair) for pair in kernel.distinct}
    for (first, one, buffer), (second, other, same) in combinations(bound, 2):
        if buffer is same and (first.is_writable or second.is_writable) and frozenset((one, other)) not in compared:
            message = f"`{first.name}` and `{second.name}` of `{kernel.name}` overlap, which Metal leaves undefined"
            raise LaunchFailed(Diagnostic("E0731", kernel.span, message, "pass a copy for the one that is only read"))
