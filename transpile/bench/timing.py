"""Measures each kernel of a file, after making sure that both sides compute the same thing."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from transpile.bench.agreement import compare_sides
from transpile.bench.launches import Origin, bench_launches, launch_and_values
from transpile.bench.resident import Resident
from transpile.check.capture.matching import checks_of
from transpile.check.checking import FileCheck
from transpile.check.original import Modules, Original
from transpile.check.results import CheckSettings
from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, InputError, Refused, refuse
from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.launches.capture import Capture
from transpile.launches.description import Launch
from transpile.launches.memory import Values
from transpile.options import Options, TargetName
from transpile.pipeline import porting
from transpile.project.launch_instances import with_instances
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import Device, LaunchFailed
from transpile.runtimes.module import Module

MEMORY = 16 << 30
FEWEST_ROUNDS = 3
_IN_A_ROW = 3
"""Launches of one side in each round. The first after the other side's pays for the switch, so the median is kept."""
_LONG = 0.02
"""Seconds beside which that cost is nothing."""


@frozen
class Job:
    """One file to time against its port to one target."""

    path: Path
    options: Options
    target: TargetName
    original_device: str
    port_device: str
    rounds: int
    kernels: tuple[str, ...] = ()
    """Patterns. With none, all are timed."""
    build_options: tuple[str, ...] = ()
    """More options for the port's compiler."""
    captures: tuple[Capture, ...] = ()
    """If there are any, only these launches are timed."""
    only_captured: bool = False
    """The file is a Python module that the user did not name."""
    budget: float = math.inf
    """Seconds after which a kernel starts no further round."""
    specialize: bool = False
    """Also time the port as a hot loop would have it, with this launch built in."""
    differing: bool = False
    """Time a port even if its results differ."""


@frozen
class Timing:
    path: Path
    kernel: str
    target: TargetName
    launch: str = ""
    original: tuple[float, ...] = ()
    port: tuple[float, ...] = ()
    """Seconds in each round, by the device's own timer."""
    problems: tuple[Diagnostic, ...] = ()
    """Why there are no times."""
    crashed: bool = False
    origin: Origin | None = None
    specialized: tuple[float, ...] = ()
    difference: str = ""
    """Where the port's results differ most, if it was timed all the same."""

    @property
    def specialized_ratio(self) -> float | None:
        return statistics.median(self.specialized) / statistics.median(self.original) if self.specialized else None

    @property
    def ratio(self) -> float:
        return statistics.median(self.port) / statistics.median(self.original)

    @property
    def spread(self) -> tuple[float, float]:
        """The first and third quartile of the rounds' own ratios."""
        low, _, high = statistics.quantiles(p / o for p, o in zip(self.port, self.original, strict=True))
        return low, high


@frozen
class Contest:
    """A kernel that is ready to be timed, with its arrays on the device."""

    job: Job
    timing: Timing
    runs: Sequence[Callable[[], float]] = ()
    """Of the original, the port and perhaps its variant. There are none if `timing` has problems."""

    def time(self) -> Timing:
        if not self.runs:
            return self.timing
        try:
            first, second, *third = measure(self.runs, self.job.rounds, self.job.budget)
        except Error as error:
            return _failed(self.timing, error)
        return replace(self.timing, original=first, port=second, specialized=third[0] if third else ())


def common_devices(target: TargetName) -> tuple[Device, Device]:
    """Where the original and the port run: one chip, and no emulator."""
    original = open_device("cuda")
    for port in list_devices(target) if original.kind != "emulator" else ():
        if port.kind != "emulator" and port.hardware == original.hardware:
            return original, port
    message = f"no real device here runs both CUDA and {target}, so there is no ratio to give"
    refuse("E0020", NOWHERE, message, "time OpenCL ports on an NVIDIA GPU; `transpile doctor` lists the devices")


class FileTimer:
    """Reads and ports the file once, for all its kernels."""

    def __init__(self, job: Job) -> None:
        self._job, self._modules = job, Modules()
        self._launches = [] if job.captures else bench_launches(job.path)
        instances = [launch.kernel for launch in self._launches if "<" in launch.kernel or "(" in launch.kernel]
        subject = job.path, with_instances(job.options, instances), CheckSettings(kernels=job.kernels)
        if job.captures:
            checks = checks_of(*subject, job.captures, read=not job.only_captured)
            self._checks = [(check, name) for check in checks for name in check.kernels if name in check.captures]
            for check in dict(self._checks):  # A file may have hundreds of other instances.
                check.source = check.source.only([k for k in check.source.kernels if k.name in check.captures])
        else:
            check = FileCheck(*subject)
            self._checks = [(check, name) for name in check.kernels]
        self._port = cache(lambda check: porting.port_source(check.source, job.target))
        self.kernels = [name for _, name in self._checks]

    def time(self, number: int) -> Timing:
        """Of one of `kernels`."""
        return self.prepare(number).time()

    def prepare(self, number: int) -> Contest:
        """Builds and compares both sides."""
        check, name = self._checks[number]
        timing = Timing(self._job.path, name, self._job.target)
        try:
            port = self._port(check)
            if reasons := [d for refusal in port.refusals if refusal.kernel == name for d in refusal.diagnostics]:
                raise Refused(*reasons)
            original = check.original(name)
            launch, before, origin = launch_and_values(check, original, self._launches, MEMORY)
            timing = replace(timing, launch=f"{launch} ({origin})", origin=origin)
            sides = self._sides(original, port.program)
            before = original.runner(sides[0]).with_initial_variables(before)
            written, difference = compare_sides(original, launch, before, *sides)
            if difference and not self._job.differing:
                message = f"the port's results differ, so it is not timed: {difference}"
                hint = "`transpile check` tells which side is at fault; if it is only rounding, add --differing"
                refuse("E0021", original.kernel.span, message, hint)
            # A program's launch may do little, or go astray, on what it left behind the last time.
            state = written & original.inputs_read if launch.captured else set()
            residents = [Resident(side, original, launch, before) for side in sides]
            if self._job.specialize:
                hot = Module(sides[1].program, sides[1].device, specialize="always")
                residents.append(residents[1].for_module(hot))
            runs = [partial(_run, resident, state) for resident in residents]
        except InputError:
            raise
        except Error as error:
            return Contest(self._job, _failed(timing, error))
        return Contest(self._job, replace(timing, difference=difference), runs)

    def _sides(self, original: Original, port: Program) -> tuple[Module, Module]:
        job = self._job
        port = replace(port, build_options=(*port.build_options, *job.build_options))
        cuda, device = open_device("cuda", job.original_device), open_device(job.target, job.port_device)
        reference = self._modules.get(original.program, _reference_device(original.program, cuda))
        return reference, self._modules.get(port, device)


def _failed(timing: Timing, error: Error) -> Timing:
    return replace(timing, problems=error.diagnostics, crashed=isinstance(error, LaunchFailed))


def _run(resident: Resident, state: set[str]) -> float:
    resident.restore(state)
    return resident.run()


def _reference_device(program: Program, cuda: Device) -> Device:
    if not program.library:
        return cuda
    from transpile.runtimes.python import reference_device

    device = reference_device(program, isolated=False)
    if device.kind == "emulator":
        refuse("E0020", NOWHERE, f"{program.library} cannot run on this GPU", "install its CUDA support")
    return device


def measure(sides: Sequence[Callable[[], float]], rounds: int, budget: float = math.inf) -> list[tuple[float, ...]]:
    """Each side's seconds in each round. They take turns at going first."""
    times: list[list[float]] = [[] for _ in sides]
    end = time.monotonic() + budget
    for number in range(rounds + 1):
        if number > FEWEST_ROUNDS and time.monotonic() > end:
            break
        for turn in range(len(sides)):
            side = (number + turn) % len(sides)
            first = sides[side]()
            more = [sides[side]() for _ in range(_IN_A_ROW - 1 if first < _LONG else 0)]
            times[side].append(statistics.median([first, *more]))
    return [tuple(each[1:]) for each in times]  # The first round warms up.


def device_arguments(module: Module, original: Original, launch: Launch, before: Values) -> tuple[object, ...]:
    """The kernel's arguments, with their arrays copied to the module's device."""
    return Resident(module, original, launch, before).arguments()
