"""Matching a launch file's launches to a source's kernels, and the instances that those launches call for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from transpile import porting
from transpile.check.launch_file import launch_path, read_launches, reject_key
from transpile.check.launches import GLOBAL, Data, Launch
from transpile.diagnostics import did_you_mean
from transpile.frontends.source import Source
from transpile.options import Options
from transpile.program import base_name


def read_source(path: Path, options: Options, memory: int) -> tuple[Source, list[Launch]]:
    """Read a source with the instances that its launch file names, or gives the argument types of."""
    launches = read_launches(launch_path(path))
    if path.suffix != ".py":
        source = porting.read(path, _with(options, [launch.kernel for launch in launches if "<" in launch.kernel]))
    else:
        source = porting.read(path, options)
        untyped = {base_name(refusal.kernel) for refusal in source.refusals}
        typed = {at: name for at, launch in enumerate(launches) if (name := _python_instance(launch, untyped, memory))}
        if typed:
            source = porting.read(path, _with(options, list(typed.values())))
            names = {_plain(kernel.name) for kernel in source.kernels}
            for at, name in typed.items():
                launches[at] = replace(launches[at], kernel=name) if _plain(name) in names else launches[at]
    known = [*(kernel.name for kernel in source.kernels), *(refusal.kernel for refusal in source.refusals)]
    for launch in launches:
        if known and not any(is_of(launch, name) or base_name(launch.kernel) == name for name in known):
            message = f"{path.name} has no kernel `{launch.kernel}`"
            reject_key(launch.span, "kernel", message, did_you_mean(launch.kernel, known))
    return source, launches


def is_of(launch: Launch, kernel: str) -> bool:
    """A launch may leave out the namespace, and one that names no one instance is for all of them."""
    wanted = _plain(launch.kernel)
    names = (_plain(kernel), base_name(kernel))
    return any(name == wanted or name.endswith(f"::{wanted}") for name in names) or wanted.startswith(f"{kernel}(")


def _plain(name: str) -> str:
    return "".join(name.split())


def _with(options: Options, instances: Sequence[str]) -> Options:
    return replace(options, instantiate=tuple(dict.fromkeys((*options.instantiate, *instances))))


def _python_instance(launch: Launch, untyped: set[str], memory: int) -> str | None:
    from transpile.check.values import read_arrays
    from transpile.frontends.python import signature_of

    if "(" in launch.kernel:
        return launch.kernel
    if launch.kernel not in untyped:
        return None
    if launch.inputs:
        arrays = read_arrays(launch.inputs, memory)
        examples = [array if array.ndim else array[()] for name, array in arrays.items() if not name.startswith(GLOBAL)]
    else:
        examples = [_example(launch, name, data, memory) for name, data in launch.args.items()]
    return signature_of(launch.kernel, examples) if examples and all(e is not None for e in examples) else None


def _example(launch: Launch, name: str, data: Data, memory: int) -> Any:
    """A value of the type that an argument is described with, or None if that is not said."""
    import numpy as np

    from transpile.check.values import read_array

    if data.file:
        return read_array(data, name, memory)
    data = launch.args.get(data.same_as or name, data)
    try:
        dtype = np.dtype(data.dtype) if data.dtype else None
    except TypeError:
        reject_key(launch.span, "dtype", f"`{data.dtype}` is not a NumPy type", 'write one such as "float32"')
    if not data.has_size:
        return data.value if dtype is None else dtype.type(0) if data.value is not None else None
    return None if dtype is None else np.zeros((2,) * len(data.shape or (1,)), dtype)
