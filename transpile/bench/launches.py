"""Chooses the launch to time: the running program's, or else from a bench or launch file, the host code or a guess."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Literal

from transpile.check.benchmark import largest_trial
from transpile.check.checking import FileCheck
from transpile.check.original import Original
from transpile.core.diagnostics import refuse, reject
from transpile.core.program import LaunchSite
from transpile.launches.captured_memory import launch_of
from transpile.launches.description import Data, Launch
from transpile.launches.launch_file import read_launches
from transpile.launches.memory import Values
from transpile.launches.values import check_names, is_complete, make_values
from transpile.project.launch_instances import is_of

Origin = Literal["program", "bench file", "launch file", "host code", "guessed"]


def bench_launches(source: Path) -> list[Launch]:
    """These are apart from a launch file's because a check would run them on the emulator, for hours."""
    return read_launches(source.with_suffix(".bench.toml"))


def launch_and_values(
    check: FileCheck, original: Original, given: list[Launch], memory: int
) -> tuple[Launch, Values, Origin]:
    if captures := check.captures.get(original.kernel.name):
        if not (whole := [capture for capture in captures if capture.is_whole]):
            message = "the program's launches of this kernel have too much memory to be captured whole"
            refuse("E0926", original.kernel.span, message, "give the program a smaller problem, or raise --memory")
        return *launch_of(max(whole, key=lambda capture: capture.threads), original.inputs), "program"
    launch, origin = choose_launch(check, original, given)
    return launch, make_values(launch, original.inputs, memory), origin


def choose_launch(check: FileCheck, original: Original, given: list[Launch]) -> tuple[Launch, Origin]:
    name = original.kernel.name
    if launch := next((launch for launch in given if is_of(launch, name)), None):
        check_names(launch, original.inputs)
        if not is_complete(launch, original.inputs):
            hint = "give `grid`, `block`, a value for each scalar and a `shape` for each array"
            reject("E0901", launch.span, "a launch to time leaves nothing to be guessed", hint)
        return launch, "bench file"
    launch = largest_trial(check, name).launch
    if check.launches_of(name):
        return launch, "launch file"
    as_hosted = (hosted for site in original.sites if (hosted := _at_host_size(launch, site, original)))
    largest = max(as_hosted, key=lambda each: math.prod(each.grid or ()), default=None)
    return (largest, "host code") if largest else (launch, "guessed")


def _at_host_size(launch: Launch, site: LaunchSite, original: Original) -> Launch | None:
    """A guessed launch's contents, with the sizes that the host code uses, if it fixes them all."""
    gx, gy, gz, bx, by, bz = (*site.grid, *site.block)
    if not (gx and gy and gz and bx and by and bz) or site.shared_mem is None:
        return None
    args = dict(launch.args)
    for each in (each for each in original.inputs if each.is_argument):
        if each.is_buffer:
            size = site.buffer_bytes[each.argument] if each.argument < len(site.buffer_bytes) else None
            if not size:
                return None
            args[each.name] = replace(args.get(each.name, Data()), shape=(size // each.element.size,))
        elif (value := site.arguments[each.argument]) is not None:
            args[each.name] = Data(value=value)
    return replace(launch, grid=(gx, gy, gz), block=(bx, by, bz), shared_mem=site.shared_mem, args=args)
