"""Matching a launch file's launches to a source's kernels, and the instances that those launches call for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core.diagnostics import did_you_mean
from transpile.core.paths import launch_path
from transpile.core.program import base_name, unspaced
from transpile.frontends.source import Source
from transpile.launches.description import Launch
from transpile.launches.launch_file import read_launches, reject_key
from transpile.options import Options
from transpile.pipeline import porting


def read_source(path: Path, options: Options, memory: int) -> tuple[Source, list[Launch]]:
    """Read a source with the instances that its launch file names, or gives the argument types of."""
    launches = read_launches(launch_path(path))
    if path.suffix != ".py":
        instances = [launch.kernel for launch in launches if "<" in launch.kernel]
        source = porting.read(path, with_instances(options, instances))
    else:
        from transpile.project.python_types import read_typed

        source, launches = read_typed(
            path, with_instances(options, [each.kernel for each in launches if "(" in each.kernel]), launches, memory
        )
    known = [*(kernel.name for kernel in source.kernels), *(refusal.kernel for refusal in source.refusals)]
    for launch in launches:
        if known and not any(is_of(launch, name) or base_name(launch.kernel) == name for name in known):
            message = f"{path.name} has no kernel `{launch.kernel}`"
            reject_key(launch.span, "kernel", message, did_you_mean(launch.kernel, known))
    return source, launches


def is_of(launch: Launch, kernel: str) -> bool:
    """A launch may leave out the namespace, and one that names no one instance is for all of them."""
    wanted = unspaced(launch.kernel)
    names = (unspaced(kernel), base_name(kernel))
    return any(name == wanted or name.endswith(f"::{wanted}") for name in names) or wanted.startswith(f"{kernel}(")


def with_instances(options: Options, instances: Sequence[str]) -> Options:
    return replace(options, instantiate=tuple(dict.fromkeys((*options.instantiate, *instances))))
