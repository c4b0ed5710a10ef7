"""Metal text on the emulator, bound by the attributes in the text itself."""

from collections.abc import Iterator

from transpile.core.program import Kernel, Program
from transpile.runtimes.base import Buffer, Executable, Launch, Observation, build_failed
from transpile.runtimes.emulator import EmulatedDevice, Unit, line_marker
from transpile.runtimes.emulator.toolchain import toolchain
from transpile.runtimes.emulator.unit import GENERATED
from transpile.runtimes.metal import signatures
from transpile.runtimes.metal.dialect import HEADERS, swizzles_flag
from transpile.runtimes.metal.signatures import Input, Signature, buffer_slots, is_address, size_of
from transpile.runtimes.metal.stand_in import compile_only


class MetalEmulator(EmulatedDevice):
    has_fp64 = False
    binds_null = False

    def __init__(self) -> None:
        super().__init__("metal", description="emulated Metal", strict_barriers=True)

    def _build(self, program: Program, watched: bool) -> Executable:
        return _WithinLimits(super()._build(program, watched), _signatures(program))

    def translate(self, program: Program) -> Unit:
        found = _signatures(program)
        entries = (_entry(program, number, found[kernel.name]) for number, kernel in enumerate(program.kernels))
        code = compile_only(program.source).cxx
        text = f'#include <metal_stdlib>\n{line_marker(program.path)}{code}\n#line 1 "{GENERATED}"\n{"".join(entries)}'
        # Each operation on `half` rounds to it, and swizzles are properties.
        for_clang = ("-Xclang", "-ffloat16-excess-precision=none", "-fdeclspec") if toolchain().is_clang else ()
        return Unit(text, (f"-I{HEADERS}", swizzles_flag(program.source), *for_clang))


class _WithinLimits(Executable):
    """Refuses the launches that a Metal device would, or would get wrong."""

    def __init__(self, executable: Executable, found: dict[str, Signature]) -> None:
        self._executable, self._signatures = executable, found

    def run(self, launch: Launch) -> float:
        return self._executable.run(self._allowed(launch))

    def watch(self, launch: Launch) -> Observation | None:
        return self._executable.watch(self._allowed(launch))

    def fingerprint(self, kernel: str) -> str | None:
        return self._executable.fingerprint(kernel)

    def variable(self, name: str) -> Buffer:
        return self._executable.variable(name)

    def forget(self) -> None:
        self._executable.forget()

    def _allowed(self, launch: Launch) -> Launch:
        signature = self._signatures[launch.kernel.name]
        signatures.require_limits(launch, signature.max_threads, signature.threadgroup_bytes)
        signatures.require_no_overlap(launch, signature)
        return launch


def _signatures(program: Program) -> dict[str, Signature]:
    found = compile_only(program.source, program.path.with_suffix(".metal")).signatures
    for kernel in program.kernels:
        if kernel.entry not in found:
            raise build_failed(program, "the Metal stand-in", f"error: there is no kernel `{kernel.entry}`")
    return {kernel.name: found[kernel.entry] for kernel in program.kernels}


def _entry(program: Program, number: int, signature: Signature) -> str:
    """Our own names here are reserved ones, as the text's macros are still in force."""
    kernel = program.kernels[number]
    setup: list[str] = []
    addresses = [_address(program, kernel, input_, setup) for input_ in signature.inputs]
    call = ", ".join((f"&{signature.expression}", *addresses))
    body = "".join((*setup, f"metal::stand_in::Positions __positions; metal::stand_in::call({call});"))
    return f"EMU_EXPORT void emu_entry_{number}(void** __arguments) {{ {body} }}\n"


def _address(program: Program, kernel: Kernel, input_: Input, setup: list[str]) -> str:
    """A C++ expression for what a parameter is made from. `setup` gets the statements that must come first."""
    if input_.attribute not in ("buffer", "threadgroup"):
        return f"(void*)&__positions.{input_.attribute}"
    bound = list(_bound_to(kernel, input_))
    place = f"`{input_.name} [[{input_.attribute}({input_.index})]]` of `{kernel.entry}`"
    if not bound:
        raise build_failed(program, "the Metal stand-in", f"error: nothing is bound to {place}")
    first = kernel.bindings[bound[0]]
    if first.offset is None and (is_address(first) or first.origin.kind == "shared"):
        return f"*(void**)__arguments[{bound[0]}]"
    if first.offset is None:
        if input_.referent_bytes > size_of(kernel, first):
            raise build_failed(program, "the Metal stand-in", f"error: {place} is larger than its argument")
        return f"__arguments[{bound[0]}]"
    parts = [
        (position, kernel.bindings[position].offset or 0, size_of(kernel, kernel.bindings[position]))
        for position in bound
    ]
    name, size = f"__packed{input_.index}", max(input_.referent_bytes, *(offset + size for _, offset, size in parts))
    setup.append(f"alignas(32) char {name}[{size}];")
    setup += (f"__builtin_memcpy({name} + {offset}, __arguments[{at}], {size});" for at, offset, size in parts)
    return f"(void*){name}"


def _bound_to(kernel: Kernel, input_: Input) -> Iterator[int]:
    if input_.attribute == "buffer":
        return (position for position, _ in buffer_slots(kernel).get(input_.index, ()))
    shared = ((position, each) for position, each in enumerate(kernel.bindings) if each.origin.kind == "shared")
    return (position for position, binding in shared if binding.index == input_.index)
