"""The emulator as a `Device`."""

import contextlib
import io
import sys
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from transpile.core.diagnostics import Diagnostic, Error, Span
from transpile.core.program import Program
from transpile.options import TargetName
from transpile.runtimes import background
from transpile.runtimes.base import (
    Buffer,
    Device,
    Executable,
    Finding,
    Launch,
    LaunchFailed,
    Observation,
    Value,
    crashed,
    wrong_parameters,
)
from transpile.runtimes.dtypes import pointer_offsets
from transpile.runtimes.emulator.building import Build, Builder
from transpile.runtimes.emulator.linkage import RegionKind
from transpile.runtimes.emulator.observation import KernelSites, Report
from transpile.runtimes.emulator.toolchain import LIBRARY_SUFFIX
from transpile.runtimes.emulator.unit import Unit
from transpile.runtimes.emulator_child import Library, Outcome, Settings
from transpile.runtimes.hosted import DEFAULT_TIMEOUT, HostBuffer, HostedExecutable
from transpile.runtimes.worker import HAS_PROCESSOR_LIMIT, Remote, Worker, WorkerLost

_STEPS_TO_EXPLAIN_A_CRASH = 200_000_000
_worker = Worker()


class EmulatedDevice(Device):
    """With `strict_barriers`, a launch fails unless all threads of a block come to the same barrier."""

    kind = "emulator"
    hardware = "emulator"

    def __init__(
        self,
        language: TargetName,
        name: str = "emulator",
        description: str = "the emulator",
        warp_size: int = 32,
        strict_barriers: bool = False,
    ) -> None:
        self.language, self.name, self.description = language, name, description
        self.warp_size, self.strict_barriers = warp_size, strict_barriers

    @abstractmethod
    def translate(self, program: Program) -> Unit: ...

    def build(self, program: Program) -> Executable:
        return self._build(program, watched=False)

    def build_for_watching(self, program: Program) -> Executable:
        return self._build(program, watched=True)

    def build_ahead(self, program: Program, watched: bool = False) -> None:
        if program.includes_own_files:
            return

        def fill_cache() -> None:
            with contextlib.suppress(Error):
                builder = Builder(program, self.translate(program))
                builder.build(watched and builder.can_watch)

        background.start(fill_cache)
        _worker.start()

    def unreachable(self, program: Program, kernel: str, spans: Sequence[Span]) -> frozenset[Span]:
        builder, names = Builder(program, self.translate(program)), [each.name for each in program.kernels]
        return builder.unreachable(names.index(kernel), spans) if builder.can_watch else frozenset()

    def _build(self, program: Program, watched: bool) -> Executable:
        _worker.start()  # It gets ready while the compiler runs.
        return EmulatedExecutable(self, Builder(program, self.translate(program)), watched)

    def allocate(self, size: int) -> Buffer:
        return HostBuffer(size)


class EmulatedExecutable(HostedExecutable):
    """It has a plain and a watched build. `watched` says which to make at once; the other is made if it is needed."""

    patience = 20 if HAS_PROCESSOR_LIMIT else 1

    def __init__(self, device: EmulatedDevice, builder: Builder, watched: bool) -> None:
        self._device, self._builder = device, builder
        self._loaded: dict[tuple[bool, bool], tuple[Build, Remote]] = {}
        _, remote = self._load(watched and builder.can_watch)
        super().__init__(builder.program, remote, builder.unit.symbols)
        self._fitting: set[str] = set()
        self._sites: dict[str, KernelSites] = {}
        types = {variable.name: variable.type for variable in builder.program.variables}
        self._addresses = tuple(
            (number, at, bytes(symbol.data[at : at + 8]))
            for number, (name, symbol) in enumerate(zip(builder.unit.symbols, self.symbols, strict=True))
            for at in pointer_offsets(types[name])
        )

    def _load(self, watched: bool, in_step: bool = False) -> tuple[Build, Remote]:
        if (watched, in_step) not in self._loaded:
            build = self._builder.build(watched, in_step)
            sizes = {variable.name: variable.type.size for variable in self._builder.program.variables}
            symbol_sizes = [sizes[name] for name in self._builder.unit.symbols]
            site_count = len(build.sites) if watched else 0
            remote = Remote(_worker, Library, build.library, LIBRARY_SUFFIX, symbol_sizes, site_count)
            self._loaded[watched, in_step] = build, remote
        return self._loaded[watched, in_step]

    def run(self, launch: Launch) -> float:
        try:
            outcome, report = self._execute(launch, watched=False)
        except WorkerLost as loss:
            raise self._explain(launch, str(loss)) from None
        sys.stdout.write(outcome.output)
        if outcome.overrun or (outcome.stopped and outcome.events[-1].kind == "out-of-bounds"):
            raise self._explain(launch, "it wrote outside its memory")
        if outcome.stopped:
            raise _failure(launch, report.findings()[-1])
        return outcome.seconds

    def watch(self, launch: Launch) -> Observation | None:
        if not self._builder.can_watch:
            return None
        try:
            outcome, report = self._execute(launch, watched=True)
        except WorkerLost as loss:
            raise crashed(launch.kernel, str(loss)) from None
        sys.stdout.write(outcome.output)
        if (name := launch.kernel.name) not in self._sites:
            self._sites[name] = KernelSites(self._load(watched=True)[0], self.kernel_numbers[name])
        return report.observation(self._sites[name])

    def fingerprint(self, kernel: str) -> str | None:
        build, _ = next(iter(self._loaded.values()))
        return build.fingerprints[self.kernel_numbers[kernel]] if build.fingerprints else None

    def forget(self) -> None:
        for build, remote in self._loaded.values():
            if sum(entry.kind == RegionKind.VARIABLE for entry in build.globals) > len(self.symbols):
                remote.renew()

    def _execute(self, launch: Launch, watched: bool) -> tuple[Outcome, Report]:
        build, remote = self._load(watched, watched and launch.in_step)
        shared = tuple(n for n, binding in enumerate(launch.kernel.bindings) if binding.origin.kind == "shared")
        settings = Settings(
            self._device.warp_size,
            self._device.strict_barriers,
            shared,
            launch.schedule,
            launch.blocks,
            launch.in_step,
            launch.jitter if watched else 0,
            launch.max_steps,
            self._addresses,
            self.program.options.flush_denormals,
            launch.timeout or DEFAULT_TIMEOUT,
        )
        self._require_fit(remote, launch)
        outcome: Outcome = self.send(remote, launch, settings)
        return outcome, Report(build, launch, self.buffers_of(launch), outcome)

    def _require_fit(self, remote: Remote, launch: Launch) -> None:
        """A driver refuses arguments that do not fit the kernel's parameters, or reads garbage for them."""
        kernel = launch.kernel
        if kernel.name in self._fitting:
            return
        declared = remote.call("parameter_sizes", self.kernel_numbers[kernel.name])
        given = [len(slot.data) if isinstance(slot, Value) else 8 for slot in launch.slots]
        if declared is not None and len(declared) != len(given):
            raise wrong_parameters(self.program, kernel, f"it has {len(declared)} parameters, not {len(given)}")
        for binding, takes, gets in zip(kernel.bindings, declared or (), given, strict=False):
            if takes != gets:
                raise wrong_parameters(self.program, kernel, f"it takes {takes} bytes for `{binding.name}`, not {gets}")
        self._fitting.add(kernel.name)

    def _explain(self, launch: Launch, cause: str) -> LaunchFailed:
        """A failed launch has changed nothing, so it can be run again, watched, to find the line at fault."""
        saved = [(buffer, memoryview(bytearray(buffer.size))) for buffer in self.buffers_of(launch)]
        for buffer, copy in saved:
            buffer.read(copy)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                observation = self.watch(replace(launch, max_steps=_STEPS_TO_EXPLAIN_A_CRASH))
        except LaunchFailed:
            observation = None
        for buffer, copy in saved:
            buffer.write(copy)
        for kind in ("out-of-bounds", "misaligned", "undefined"):
            for finding in observation.findings if observation else ():
                if finding.kind == kind:
                    return _failure(launch, finding)
        return crashed(launch.kernel, cause)


def _failure(launch: Launch, finding: Finding) -> LaunchFailed:
    hint = "fix the kernel, or the sizes and values that it is launched with"
    hint = "run it on a GPU" if finding.kind == "unsupported" else hint
    failure = LaunchFailed(Diagnostic("E0802", finding.span, f"`{launch.kernel.name}` failed: {finding.message}", hint))
    failure.kind, failure.reads_inactive_lane = finding.kind, finding.reads_inactive_lane
    return failure
