"""The interface that every runtime implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import IntFlag
from typing import Literal, NamedTuple

from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, Span
from transpile.core.frozen import frozen
from transpile.core.program import Dim3, Kernel, Program
from transpile.options import Options, TargetName

FaultKind = Literal[
    "out-of-bounds",
    "misaligned",
    "uninitialised",
    "race",
    "divergence",
    "undefined",
    "overflow",
    "stray",
    "exited",
    "assert",
    "endless",
    "unsupported",
]
"""All are the kernel's fault but `unsupported`, which is something that the emulator cannot run."""


class BuildFailed(Error):
    """The device's compiler rejected the program."""

    is_from_compiler = False
    """Its message is the compiler's own."""


class LaunchFailed(Error):
    """The kernel crashed, ran out of time or memory, or did something that its language leaves undefined."""

    kind: FaultKind | None = None
    """Where the device can tell."""
    reads_inactive_lane = False


class TimedOut(LaunchFailed):
    """The kernel was still running at its time limit."""


class Unavailable(Error):
    """The device is absent, or cannot run this program or launch."""


def timed_out(kernel: Kernel, seconds: float) -> TimedOut:
    message = f"`{kernel.name}` was still running after {seconds:g} s, and was stopped"
    return TimedOut(Diagnostic("E0803", kernel.span, message, "look for an endless loop, or allow it more time"))


def crashed(kernel: Kernel, cause: str) -> LaunchFailed:
    hint = "make sure that every array is as long as the launch needs"
    return LaunchFailed(Diagnostic("E0802", kernel.span, f"`{kernel.name}` crashed: {cause}", hint))


def failed_earlier(cause: str) -> LaunchFailed:
    message = f"an earlier launch failed on the device: {cause}"
    return LaunchFailed(Diagnostic("E0802", NOWHERE, message, "run it on the emulator to find the line"))


def address_of(kernel: Kernel) -> str:
    """A C++ expression. The entry of an overloaded kernel is already a cast that selects it."""
    return kernel.entry if kernel.entry.startswith("static_cast<") else f"&{kernel.entry}"


def out_of_memory(size: int) -> LaunchFailed:
    message = f"the device has no room for {size:,} bytes"
    return LaunchFailed(Diagnostic("E0804", NOWHERE, message, "use smaller arrays"))


def cannot_launch(kernel: Kernel, reason: str) -> Unavailable:
    message = f"this device cannot run this launch of `{kernel.name}`: {reason}"
    return Unavailable(Diagnostic("E0806", kernel.span, message, "change the launch, or choose another device"))


def wrong_parameters(program: Program, kernel: Kernel, reason: str) -> BuildFailed:
    message = f"`{kernel.name}` does not take the arguments of its original: {reason}"
    hint = f"declare ({', '.join(binding.declaration or binding.name for binding in kernel.bindings)})"
    return BuildFailed(Diagnostic("E0801", Span(str(program.path)), message, hint))


def build_failed(program: Program, compiler: str, log: str) -> BuildFailed:
    errors = [
        line for line in log.splitlines() if "error" in line.lower() or "ld: " in line
    ] or log.strip().splitlines()
    message = "\n".join([f"{compiler} rejected {program.path.name}:", *errors[:8]])
    hint = "if the source builds with its vendor's compiler, or is a port as it was written, please report this"
    hint = f"look first at your own rules; {hint}" if program.options.rules else hint
    error = BuildFailed(Diagnostic("E0801", Span(str(program.path)), message, hint))
    error.is_from_compiler = True
    return error


class Buffer(ABC):
    """Device memory. `read` and `write` begin at its start, and may be shorter than it."""

    size: int

    @abstractmethod
    def write(self, data: memoryview) -> None: ...

    @abstractmethod
    def read(self, into: memoryview) -> None: ...

    def device_address(self) -> int | None:
        """The pointer by which a kernel reaches it, if one can be stored in memory on this device."""
        return None

    def write_at(self, offset: int, data: memoryview) -> None:
        before = bytearray(offset)
        self.read(memoryview(before))
        self.write(memoryview(before + data) if offset else data)

    def read_at(self, offset: int, into: memoryview) -> None:
        whole = memoryview(bytearray(offset + into.nbytes)) if offset else into
        self.read(whole)
        if offset:
            into[:] = whole[offset:]

    def copy_at(self, offset: int, source: "Address", size: int) -> None:
        """From another buffer of the same device."""
        source.buffer.read_at(source.offset, data := memoryview(bytearray(size)))
        self.write_at(offset, data)

    def fill_at(self, offset: int, size: int, pattern: bytes) -> None:
        """`pattern` has 1, 2, 4, 8 or 16 bytes, and both numbers are multiples of that."""
        self.write_at(offset, memoryview(pattern * (size // len(pattern))))


@frozen
class Address:
    buffer: Buffer
    offset: int = 0


@frozen
class Value:
    """Bytes passed by value, with the device pointers to write into them, by byte offset."""

    data: bytes
    pointers: tuple[tuple[int, Address], ...] = ()


def slot_bytes(slot: Address | Value | None, pointer: Callable[[Address], bytes]) -> bytes:
    """An argument as CUDA and HIP take it, given the eight bytes that stand for an address on the device."""
    if not isinstance(slot, Value):
        return pointer(slot) if slot else bytes(8)
    data = bytearray(slot.data)
    for offset, address in slot.pointers:
        data[offset : offset + 8] = pointer(address)
    return bytes(data)


@frozen
class Launch:
    kernel: Kernel
    grid: Dim3
    block: Dim3
    slots: Sequence[Address | Value | None]
    """One for each of the kernel's bindings. None is a null pointer, or the place of dynamic shared memory."""
    shared_mem: int = 0
    timeout: float | None = None
    """In seconds, of processor time on the emulator. Only a device that runs in a child process can enforce it."""
    schedule: int = 0
    """For emulators: 0 runs blocks and threads in order, 1 in reverse, and any other value seeds a shuffle.

    Under 0, uninitialized memory and absent lanes read as zeros; otherwise as garbage (locals only if watched).
    """
    blocks: tuple[int, ...] = ()
    """For emulators: if any, the only blocks to run, by their linear index."""
    max_steps: int | None = None
    """For watched runs: how many accesses and branches to allow before stopping with an `endless` finding."""
    in_step: bool = False
    """For watched runs: a warp's lanes keep in step on shared memory, as in other runs, and so do not race there."""
    jitter: int = 0
    """For watched runs: a seed for rounding each inexact result up or down at random, to see how errors grow."""
    linked: Sequence[Address] = ()
    """The arrays that stored pointers may refer to. A device in a child process translates those: see `relocation`."""


@frozen
class Finding:
    """A fault in the kernel that a watched run saw."""

    kind: FaultKind
    span: Span
    message: str
    buffer: Buffer | None = None
    """The launch's buffer that it concerns, if any."""
    other: Span | None = None
    """Where the other thread was. The message names it too."""
    with_reader: bool = False
    """For a race, whether one of the two only reads. What it reads may then make no difference."""
    reads_inactive_lane: bool = False
    """For something undefined, whether it is a shuffle from a lane that takes no part."""
    is_shared: bool = False
    """Whether it concerns shared memory."""
    block: Dim3 = (0, 0, 0)
    thread: Dim3 = (0, 0, 0)

    @property
    def is_overwrite(self) -> bool:
        """Whether it is a race between two stores."""
        return self.kind == "race" and not self.with_reader


@frozen
class Footprint:
    """The bytes of one buffer that a run touched, from its start. They may reach outside it."""

    read: range
    written: range


class Outcomes(IntFlag):
    """What a comparison has been. With no tie, `<` could as well be `<=`."""

    FALSE = 1
    TRUE = 2
    TIED = 4
    AT_EDGE = 8
    """Its integers were one apart, on the side that gives the other result than a tie."""
    ALL = 15


class Compared(NamedTuple):
    """What a watched run saw at one comparison."""

    span: Span
    is_equality: bool
    edge: int
    """The difference of its operands that is `AT_EDGE`."""
    outcomes: int
    left: float
    right: float
    """The unequal operands that came closest, if there were any and it lacks some outcome."""


class Store(NamedTuple):
    span: Span
    number: int
    """Among those of one macro, which share a span."""

    @property
    def line(self) -> int:
        return self.span.line


@frozen
class Observation:
    """What a watched run did. An access out of bounds is recorded and does no harm."""

    findings: tuple[Finding, ...]
    footprints: Mapping[Buffer, Footprint]
    """For every buffer of the launch."""
    shared_bytes: int
    """How much dynamic shared memory it touched."""
    branches_run: frozenset[int]
    """Numbered alike in every run of one kernel, so that the sets of several runs can be joined."""
    branches: int
    stores_not_run: tuple[Store, ...]
    """Stores and atomic operations, other than to a function's own variables, that no thread executed."""
    barely_tested: frozenset[int]
    """Stores that ran only a few times."""
    comparisons: Mapping[int, Compared]
    """Those that it reached, numbered alike in every run."""
    steps: int = 0
    seconds: float = 0.0
    finished: bool = True
    """False if the last finding stopped the run. Buffers are then left as they were."""
    shuffles_from_absent: bool = False
    """Whether a shuffle read a lane that took no part. That is no fault unless the value is used."""
    poll: Span | None = None
    """A volatile access whose order with that of another thread nothing fixes."""
    unreleased: Span | None = None
    """A store that another block read, with no fence before the atomic operation that may have announced it."""
    unacquired: Span | None = None
    """Such a read, with no fence after its own block's atomic operation."""
    contended: frozenset[Span] = frozenset()
    """The accesses that more than one thread made."""
    repeated: frozenset[Span] = frozenset()
    """The accesses that some thread made more than once."""


class Executable(ABC):
    """A program that is built for one device, with its own device variables."""

    @abstractmethod
    def run(self, launch: Launch) -> float:
        """Run to completion, and return the seconds that the device's own timer measured."""

    @abstractmethod
    def variable(self, name: str) -> Buffer:
        """The storage of one of the program's device variables."""

    def enqueue(self, launch: Launch) -> None:
        """Start a launch. A device may return at once, if reading a buffer waits for what has been started."""
        self.run(launch)

    def forget(self) -> None:  # noqa: B027 (most programs have no such state)
        """Drop what earlier launches left in static variables that `variable` cannot reach."""

    def fingerprint(self, kernel: str) -> str | None:
        """A digest of all the code that a kernel can run, if the device can tell."""
        return None

    def watch(self, launch: Launch) -> Observation | None:
        """Run as `run` does, but slowly, and report what happened. None means that this device cannot."""
        return None


class Device(ABC):
    language: TargetName
    name: str
    """What `--device` takes."""
    description: str
    """What verdicts call it."""
    kind: Literal["gpu", "cpu", "emulator"]
    hardware: str
    """Equal for two devices that are the same chip behind different drivers."""
    has_fp64: bool = True
    processors: int | None = None
    """A GPU's multiprocessors or compute units, if its driver tells."""
    memory_bytes: int | None = None
    binds_null: bool = True
    """Whether a buffer argument may be null. Metal's validation layer aborts on one."""
    is_guest: bool = False
    """It is another library's, and runs those launches of any module in its language that are given its arrays."""
    has_exact_divide: bool = True
    """Whether its compiler can round a float's quotient and root correctly."""

    @property
    def fault(self) -> str:
        """Why a device that is listed cannot be used, if it cannot."""
        return ""

    @property
    def flush_spares_doubles(self) -> bool:
        """OpenCL lets `-cl-denorms-are-zero` flush doubles too, as CPUs do, and has no query for it."""
        return self.language == "opencl" and self.kind == "gpu" and self.name.startswith(("nvidia", "amd"))

    def fitted(self, options: Options) -> Options:
        """With software in place of the arithmetic that this device lacks."""
        return replace(
            options,
            software_fp64=options.software_fp64 or not self.has_fp64,
            software_divide=options.software_divide or not self.has_exact_divide,
            flush_spares_doubles=self.flush_spares_doubles if options.fast_math or options.flush_denormals else None,
        )

    @abstractmethod
    def build(self, program: Program) -> Executable: ...

    def build_ahead(self, program: Program, watched: bool = False) -> None:  # noqa: B027 (most devices cannot)
        """Start in the background on work that `build` will need, and leave it to `build` to report failure."""

    def unreachable(self, program: Program, kernel: str, spans: Sequence[Span]) -> frozenset[Span]:
        """Those of some places in a kernel that this device's compiler can prove never to run."""
        return frozenset()

    def build_for_watching(self, program: Program) -> Executable:
        """The same as `build`, but quicker for a caller that will only `watch`."""
        return self.build(program)

    def synchronize(self) -> None:  # noqa: B027 (most devices finish each launch before they return)
        """Wait for every launch that `enqueue` has started."""

    @abstractmethod
    def allocate(self, size: int) -> Buffer: ...

    def lend(self, memory: memoryview) -> Buffer:
        """A buffer with these contents. A device may work in that very memory, which must then outlive it."""
        (buffer := self.allocate(memory.nbytes)).write(memory)
        return buffer
