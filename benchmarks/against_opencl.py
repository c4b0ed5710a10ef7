"""Times our OpenCL ports against hand-written ones: `python benchmarks/against_opencl.py CUDA_DIR OPENCL_DIR`.

Each folder in CUDA_DIR has one .cu file, with its NAME.bench.toml, and its namesake in OPENCL_DIR one .cl file.
Kernels are paired in order and parameters by name, and both run on the same arrays. The hand-written side is built
twice: with no options, which allows approximate division and roots, and with the port's. A twin whose results differ
from the port's is marked, and still counts.
"""

import argparse
import re
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from transpile.bench.launches import bench_launches, choose_launch
from transpile.bench.timing import MEMORY, device_arguments, measure
from transpile.check import CheckSettings
from transpile.check.checking import FileCheck
from transpile.check.running import arguments_of
from transpile.core.program import Binding, DataType, Kernel, Origin, Parameter
from transpile.launches.memory import copy_values
from transpile.launches.values import make_values
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

ROUNDS = 3
_SIGNATURE = re.compile(r"__kernel\s+void\s+(\w+)\s*\(([^)]*)\)")


def as_written(kernel: Kernel, entry: str, declared: str, renamed: dict[str, str], floats: dict[str, float]) -> Kernel:
    """The hand-written kernel, to be called with our arguments and then the `floats`."""
    parameters = (*kernel.parameters, *(Parameter(name, DataType("float", 4, 4)) for name in floats))
    origins = {name: Origin("value", at) for at, name in enumerate(floats, len(kernel.parameters))}
    origins |= {binding.name.lower(): binding.origin for binding in kernel.bindings}
    names = [re.findall(r"\w+", parameter)[-1].lower() for parameter in declared.split(",")]
    names = [name if name in origins else renamed.get(name, name) for name in names]
    if unknown := [name for name in names if name not in origins]:
        raise SystemExit(f"only the hand-written {entry} takes `{unknown[0]}`: give --same or --float")
    bindings = tuple(Binding(name, origins[name], at) for at, name in enumerate(names))
    return replace(kernel, entry=entry, parameters=parameters, bindings=bindings)


def agree(ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> bool:
    return all(np.allclose(one, other, rtol=1e-4, equal_nan=True) for one, other in zip(ours, theirs, strict=True))


def time_pairs(path: Path, text: str, given: argparse.Namespace) -> Iterator[tuple[float, float]]:
    """Each kernel's time over its twin's, as that is built with no options and with the port's."""
    renamed, floats = dict(given.same), {name: float(value) for name, value in given.float}
    check, device = FileCheck(path, Options(), CheckSettings()), open_device("opencl")
    port = porting.port_source(check.source, "opencl").program
    signatures = _SIGNATURE.findall(text)[:: -1 if path.parent.name in given.reversed else 1]
    twins = tuple(as_written(k, *found, renamed, floats) for k, found in zip(port.kernels, signatures, strict=True))
    precise = replace(port, source=text, kernels=twins)
    ours, *theirs = (Module(program, device) for program in (port, replace(precise, build_options=()), precise))
    sides = [(ours, ()), *((module, tuple(floats.values())) for module in theirs)]
    for kernel in port.kernels:
        original = check.original(kernel.name)
        launch, _ = choose_launch(check, original, bench_launches(path))
        values = make_values(launch, original.inputs, MEMORY)
        calls = [(partial(m.get_function(kernel.name), launch.grid, launch.block), more) for m, more in sides]

        results = []
        for call, more in (calls[0], calls[-1]):
            results.append(arguments_of(original.kernel, original.inputs, copy_values(values), launch))
            call((*results[-1], *more))
        remark = "" if agree(*results) else "  its results differ"

        arguments = device_arguments(ours, original, launch, values)
        times = measure([partial(call, (*arguments, *more)) for call, more in calls], ROUNDS)
        ported, plain, alike = map(min, times)  # Other processes on the GPU only ever add time.
        name = f"{path.stem}: {kernel.name}"
        print(f"{name:40} {1e6 * ported:12.1f} us {ported / plain:12.3f} {ported / alike:12.3f}{remark}")
        yield ported / plain, ported / alike


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuda", type=Path)
    parser.add_argument("opencl", type=Path)
    repeated = partial(parser.add_argument, action="append", default=[])
    pair = partial(str.split, sep="=")
    repeated("--same", type=pair, metavar="THEIRS=OURS", help="names of one parameter")
    repeated("--float", type=pair, metavar="THEIRS=VALUE", help="a parameter that is a constant in the CUDA")
    repeated("--reversed", metavar="FOLDER", help="its kernels' order differs")
    given = parser.parse_args()
    print(f"{'kernel':40} {'our port':>15} {'/ no options':>12} {'/ same math':>12}")
    ratios: list[tuple[float, float]] = []
    for path in sorted(given.cuda.glob("*/*.cu")):
        if twin := next((given.opencl / path.parent.name).glob("*.cl"), None):
            ratios += time_pairs(path, twin.read_text(errors="replace"), given)
        else:
            print(f"{path.stem}: has no hand-written twin")
    plain, alike = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(
        f"{f'geometric mean of {len(ratios)}':56} {plain:12.3f} {alike:12.3f}  on {open_device('opencl').description}"
    )


if __name__ == "__main__":
    main()
