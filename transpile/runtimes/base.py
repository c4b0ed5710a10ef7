"""The interface that every runtime implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from transpile.diagnostics import Error, Span
from transpile.options import Target
from transpile.program import Dim3, Kernel, Program


class BuildFailed(Error):
    """The device's compiler rejected the program."""


class LaunchFailed(Error):
    """The kernel crashed, ran out of time or memory, or did something that its language leaves undefined."""


class Unavailable(Error):
    """The device is absent, or cannot run this program or launch."""


class Buffer(ABC):
    """Device memory."""

    size: int

    @abstractmethod
    def write(self, data: memoryview) -> None: ...

    @abstractmethod
    def read(self, into: memoryview) -> None: ...


@dataclass(frozen=True, slots=True)
class Address:
    buffer: Buffer
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Value:
    """Bytes passed by value, with the device pointers to write into them, by byte offset."""

    data: bytes
    pointers: tuple[tuple[int, Address], ...] = ()


@dataclass(frozen=True, slots=True)
class Launch:
    kernel: Kernel
    grid: Dim3
    block: Dim3
    slots: Sequence[Address | Value | None]
    """One for each of the kernel's bindings. None is a null pointer, or the place of dynamic shared memory."""
    shared_mem: int = 0
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault in the kernel that a watched run saw."""

    kind: Literal["out-of-bounds", "misaligned", "uninitialised", "race", "divergence", "undefined", "assert"]
    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Footprint:
    """The bytes of one buffer that a run touched, from its start. They may reach outside it."""

    read: range
    written: range


@dataclass(frozen=True, slots=True)
class Observation:
    """What a watched run did. An access out of bounds is recorded and does no harm."""

    findings: tuple[Finding, ...]
    footprints: Mapping[int, Footprint]
    """By slot."""
    shared_bytes: int
    """How much dynamic shared memory it touched."""
    branches_run: int
    branches: int
    stores_not_run: tuple[Span, ...]


class Executable(ABC):
    """A program that is built for one device, with its own device variables."""

    @abstractmethod
    def run(self, launch: Launch) -> float:
        """Run to completion, and return the seconds that the device's own timer measured."""

    @abstractmethod
    def variable(self, name: str) -> Buffer:
        """The storage of one of the program's device variables."""


class Device(ABC):
    language: Target
    name: str
    """What `--device` takes."""
    description: str
    """What verdicts call it."""
    kind: Literal["gpu", "cpu", "emulator"]
    hardware: str
    """Equal for two devices that are the same chip behind different drivers."""
    has_fp64: bool = True

    @abstractmethod
    def build(self, program: Program) -> Executable: ...

    @abstractmethod
    def allocate(self, size: int) -> Buffer: ...
