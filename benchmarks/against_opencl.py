"""Times our OpenCL ports against hand-written ones: `python benchmarks/against_opencl.py CUDA_DIR OPENCL_DIR`.

Each folder in CUDA_DIR has one .cu file, with its NAME.bench.toml, and its namesake in OPENCL_DIR one .cl file.
Kernels are paired in order and parameters by name. The hand-written side is built with no options, as its own host
program builds it. Results are not compared, since a hand-written twin need not compute quite the same.
"""

import argparse
import re
import statistics
from dataclasses import replace
from pathlib import Path

from transpile import porting
from transpile.bench.launches import bench_launches, choose_launch
from transpile.bench.timing import MEMORY, measure
from transpile.check import CheckSettings
from transpile.check.checking import FileCheck
from transpile.check.values import make_values
from transpile.options import Options
from transpile.program import Binding, Kernel
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

_SIGNATURE = re.compile(r"__kernel\s+void\s+(\w+)\s*\(([^)]*)\)")


def as_written(kernel: Kernel, entry: str, parameters: str, renamed: dict[str, str]) -> Kernel:
    origins = {binding.name.lower(): binding.origin for binding in kernel.bindings}
    names = [re.findall(r"\w+", parameter)[-1].lower() for parameter in parameters.split(",")]
    found = (origins[name] if name in origins else origins[renamed[name]] for name in names)
    return replace(kernel, entry=entry, bindings=tuple(Binding("", origin, at) for at, origin in enumerate(found)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuda", type=Path)
    parser.add_argument("opencl", type=Path)
    parser.add_argument("--same", action="append", default=[], metavar="THEIRS=OURS", help="names of one parameter")
    parser.add_argument("--reversed", action="append", default=[], metavar="FOLDER", help="its kernels' order differs")
    given = parser.parse_args()
    renamed = dict(pair.split("=") for pair in given.same)
    device, ratios = open_device("opencl"), []
    for path in sorted(given.cuda.glob("*/*.cu")):
        check = FileCheck(path, Options(), CheckSettings())
        port = porting.port_source(check.source, "opencl").program
        text = "".join(twin.read_text(errors="replace") for twin in (given.opencl / path.parent.name).glob("*.cl"))
        ours = Module(port, device)
        signatures = _SIGNATURE.findall(text)
        if path.parent.name in given.reversed:
            signatures.reverse()
        for kernel, (entry, parameters) in zip(port.kernels, signatures, strict=False):
            original = check.original(kernel.name)
            try:
                twin = as_written(kernel, entry, parameters, renamed)
            except KeyError as name:
                print(f"{path.stem}: {kernel.name}: left out, for only the hand-written kernel takes {name}")
                continue
            theirs = Module(replace(port, source=text, kernels=(twin,), build_options=()), device)
            launch, _ = choose_launch(check, original, bench_launches(path))
            values = make_values(launch, original.inputs, MEMORY)
            by_hand, ported = map(statistics.median, measure(original, launch, values, (theirs, ours), 3))
            ratios.append(ported / by_hand)
            print(f"{path.stem}: {kernel.name}: {1e6 * by_hand:.1f} us by hand, ours {ratios[-1]:.3f} of that")
    print(f"geometric mean of {len(ratios)} ratios on {device.description}: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
