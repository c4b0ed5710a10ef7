"""What a built program asks for, the first time that it needs its kernels on the emulator."""

from dataclasses import replace

from transpile.core.program import Program
from transpile.runtimes import open_device
from transpile.runtimes.emulator import EmulatedDevice
from transpile.runtimes.emulator.building import Builder
from transpile.runtimes.emulator.linkage import RegionKind


def emulated(program: Program, device_name: str) -> bytes:
    """A line of facts, as `emulator.cpp` reads them, and then a shared library."""
    device = open_device(program.language, device_name)
    assert isinstance(device, EmulatedDevice)
    unit = device.translate(program)
    builder = Builder(program, replace(unit, flags=(*unit.flags, "-DEMU_MANY_CORES")))
    build = builder.build(watched=False)
    # Each core has a copy of the library, so a variable in it would have as many values.
    can_spread = builder.toolchain.is_clang and all(entry.kind != RegionKind.VARIABLE for entry in build.globals)
    facts = (
        device.warp_size,
        device.strict_barriers,
        program.options.flush_denormals,
        can_spread,
        *_shared_bytes(program),
    )
    return f"{' '.join(str(int(fact)) for fact in facts)}\n".encode() + build.library


def _shared_bytes(program: Program) -> list[int]:
    """What each kernel declares, where the language has less room than CUDA."""
    if program.language != "metal":
        return [0] * len(program.kernels)
    from transpile.runtimes.metal.stand_in import compile_only

    signatures = compile_only(program.source, program.path.with_suffix(".metal")).signatures
    return [signatures[kernel.entry].threadgroup_bytes for kernel in program.kernels]
