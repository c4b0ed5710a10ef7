"""Measures each kernel of a file, after making sure that both sides compute the same thing."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from transpile.bench.launches import bench_launches, choose_launch
from transpile.check.checking import FileCheck
from transpile.check.compare import Tolerance, compare, distance, leaf_arrays
from transpile.check.original import Modules, Original
from transpile.check.results import CheckSettings
from transpile.check.running import Runner, arguments_of, set_variables
from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, InputError, Refused, refuse
from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.launches.description import Launch
from transpile.launches.memory import Values
from transpile.launches.values import make_values
from transpile.options import Options, TargetName
from transpile.pipeline import porting
from transpile.project.launch_instances import with_instances
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import Device, LaunchFailed
from transpile.runtimes.module import Module

MEMORY = 16 << 30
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

    @property
    def ratio(self) -> float:
        return statistics.median(self.port) / statistics.median(self.original)

    @property
    def spread(self) -> tuple[float, float]:
        """The first and third quartile of the rounds' own ratios."""
        low, _, high = statistics.quantiles(p / o for p, o in zip(self.port, self.original, strict=True))
        return low, high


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
        self._job, self._launches, self._modules = job, bench_launches(job.path), Modules()
        instances = [launch.kernel for launch in self._launches if "<" in launch.kernel or "(" in launch.kernel]
        self._check = FileCheck(job.path, with_instances(job.options, instances), CheckSettings(kernels=job.kernels))
        self._port = porting.port_source(self._check.source, job.target)
        self.kernels = self._check.kernels

    def time(self, name: str) -> Timing:
        timing = Timing(self._job.path, name, self._job.target)
        try:
            if reasons := [d for refusal in self._port.refusals if refusal.kernel == name for d in refusal.diagnostics]:
                raise Refused(*reasons)
            original = self._check.original(name)
            launch, origin = choose_launch(self._check, original, self._launches)
            timing = replace(timing, launch=f"{launch} ({origin})")
            sides = self._sides(original)
            before = make_values(launch, original.inputs, MEMORY)
            require_agreement(original, launch, before, *sides)
            first, second = measure([_launcher(side, original, launch, before) for side in sides], self._job.rounds)
            return replace(timing, original=first, port=second)
        except InputError:
            raise
        except Error as error:
            return replace(timing, problems=error.diagnostics, crashed=isinstance(error, LaunchFailed))

    def _sides(self, original: Original) -> tuple[Module, Module]:
        job, port = self._job, self._port.program
        port = replace(port, build_options=(*port.build_options, *job.build_options))
        cuda, device = open_device("cuda", job.original_device), open_device(job.target, job.port_device)
        reference = self._modules.get(original.program, _reference_device(original.program, cuda))
        return reference, self._modules.get(port, device)


def _reference_device(program: Program, cuda: Device) -> Device:
    if not program.library:
        return cuda
    from transpile.runtimes.python import reference_device

    device = reference_device(program, isolated=False)
    if device.kind == "emulator":
        refuse("E0020", NOWHERE, f"{program.library} cannot run on this GPU", "install its CUDA support")
    return device


def measure(sides: Sequence[Callable[[], float]], rounds: int) -> list[tuple[float, ...]]:
    """Each side's seconds in each round. They take turns at going first."""
    times: list[list[float]] = [[] for _ in sides]
    for number in range(rounds + 1):
        for turn in range(len(sides)):
            side = (number + turn) % len(sides)
            first = sides[side]()
            more = [sides[side]() for _ in range(_IN_A_ROW - 1 if first < _LONG else 0)]
            times[side].append(statistics.median([first, *more]))
    return [tuple(each[1:]) for each in times]  # The first round warms up.


def require_agreement(original: Original, launch: Launch, before: Values, reference: Module, port: Module) -> None:
    """Float atomics land in any order, so the original's differences from itself are allowed to the port too."""
    inputs, options = original.inputs, original.source.options
    first, second = (Runner(module, original.kernel, inputs, 600) for module in (reference, port))
    before = first.with_initial_variables(before)
    expected, again, got = first.run(launch, before), first.run(launch, before), second.run(launch, before)
    spread = {
        leaf.name: np.full(one.shape, np.nanmax(distance(one, other), initial=0) if leaf.is_float else 0.0)
        for _, leaf, (one, other) in leaf_arrays(inputs, expected, again)
    }
    tolerance = Tolerance(launch.rtol, launch.atol, options.fp64, options.fast_math)
    found = compare(inputs, before, expected, got, tolerance, spread)
    if found.wrong:
        hint = "`transpile check` tells which side is at fault; if rounding errors only grow, give an `rtol`"
        refuse("E0021", original.kernel.span, f"the port's results differ, so it is not timed: {found.worst}", hint)


def _launcher(module: Module, original: Original, launch: Launch, before: Values) -> Callable[[], float]:
    """A call that launches on arrays that stay on the device, and returns the time."""
    set_variables(module, before)
    function, arguments = module.get_function(original.kernel.name), device_arguments(module, original, launch, before)
    assert launch.grid and launch.block
    return partial(function, launch.grid, launch.block, arguments, launch.shared_mem or 0)


def device_arguments(module: Module, original: Original, launch: Launch, before: Values) -> tuple[object, ...]:
    """The kernel's arguments, with their arrays copied to the module's device."""
    buffers = {each.name for each in original.inputs if each.is_buffer}
    copies = {
        id(array): module.to_device(array) for name, array in before.items() if name in buffers and array is not None
    }
    values = {name: copies.get(id(array), array) for name, array in before.items()}
    return arguments_of(original.kernel, original.inputs, values, launch)  # type: ignore[arg-type]
