"""A Python kernel takes its types from its arguments, and so from its launches."""

import ast
import contextlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from transpile.core.program import Kernel, base_name
from transpile.core.storage import read_bytes
from transpile.frontends.python import signature_of
from transpile.frontends.source import Source
from transpile.launches.array_files import read_array, read_arrays
from transpile.launches.description import GLOBAL, Data, Launch
from transpile.launches.values import parse_dtype
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes.dtypes import dtype_of


def read_typed(path: Path, options: Options, launches: Sequence[Launch], memory: int) -> tuple[Source, list[Launch]]:
    """Read a script with an instance for each launch of a kernel that has no types, and name each launch's instance."""
    source = porting.read(path, options)
    typed = {base_name(kernel.name) for kernel in source.kernels}
    untyped = [at for at, launch in enumerate(launches) if base_name(launch.kernel) not in typed]
    examples = {at: found for at in untyped if (found := _examples(path, launches[at], memory))}
    if examples:
        signatures = (signature_of(launches[at].kernel, found) for at, found in examples.items())
        source = porting.read(
            path, replace(options, instantiate=tuple(dict.fromkeys((*options.instantiate, *signatures))))
        )
    named = list(launches)
    for at, found in examples.items():
        instances = (k for k in source.kernels if base_name(k.name) == launches[at].kernel and _takes(k, found))
        named[at] = next((replace(launches[at], kernel=kernel.name) for kernel in instances), launches[at])
    return source, named


def _examples(path: Path, launch: Launch, memory: int) -> list[Any]:
    """A value of each argument's type, or none if the launch does not give them all."""
    if "(" in launch.kernel:
        return []
    if launch.inputs:
        arrays = read_arrays(launch.inputs, memory)
        given = {name: array if array.ndim else array[()] for name, array in arrays.items()}
    else:
        given = {name: _example(launch, name, data, memory) for name, data in launch.args.items()}
    names = _parameter_names(path, launch.kernel)
    if not names or (launch.inputs and set(names) != given.keys()):
        names = [name for name in given if not name.startswith(GLOBAL)]
    return [given[name] for name in names] if all(given.get(name) is not None for name in names) else []


def _parameter_names(path: Path, kernel: str) -> list[str]:
    with (
        contextlib.suppress(SyntaxError, ValueError),
        warnings.catch_warnings(action="ignore"),
    ):  # The front end speaks.
        for node in ast.walk(ast.parse(read_bytes(path))):
            if isinstance(node, ast.FunctionDef) and node.name == kernel:
                return [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
    return []


def _takes(kernel: Kernel, examples: Sequence[Any]) -> bool:
    for parameter, example in zip(kernel.parameters, examples, strict=False):
        type_ = parameter.type
        if isinstance(example, np.ndarray | np.generic):
            rank = type_.count if type_.kind == "ndarray" else 0
            if (example.ndim, example.dtype) != (rank, dtype_of(type_.element or type_)):
                return False
        elif np.asarray(example).dtype.kind != dtype_of(type_).kind:
            return False
    return True


def _example(launch: Launch, name: str, data: Data, memory: int) -> Any:
    """A value of the type that an argument is described with, or None if that is not said."""
    if data.file:
        return read_array(data, name, memory)
    data = launch.args.get(data.same_as or name, data)
    dtype = parse_dtype(launch, data.dtype) if data.dtype else None
    if not data.has_size:
        return data.value if dtype is None else dtype.type(0) if data.value is not None else None
    return None if dtype is None else np.zeros((2,) * len(data.shape or (1,)), dtype)
