"""How many of the Numba kernels in some folders port unedited, given only their argument types?

    python -m tools.count_python numba-examples xarray-spatial --to opencl,metal

A kernel counts when its port builds. The total is every function under `@cuda.jit` that is not marked as a device
function. Types that a file does not state are in TYPES, or else are arrays of float32 at the rank that the kernel uses.
"""

import argparse
import ast
from collections import Counter
from pathlib import Path

from transpile.core.diagnostics import Error
from transpile.core.user_options import parse_targets
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device

PLANE, CUBE, ROW = "float32[:, :]", "float32[:, :, :]", "float32[:]"
TYPES = {
    "histogram": f"{ROW}, float32, float32, int32[:]",
    "_run_gpu_binary": f"{PLANE}, {ROW}, {PLANE}",
    "_run_gpu_bin": f"{PLANE}, {ROW}, {ROW}, {PLANE}",
    "_mean_gpu": f"{PLANE}, {ROW}, {PLANE}",
    "_perlin_gpu": f"int32[:], int64, int64, int64, int64, int64, {PLANE}",
    "_triangulate_terrain_kernel": f"{ROW}, int32[:], {PLANE}, int64, int64, float64, int64",
    "_calc_viewshed_kernel": f"{CUBE}, {PLANE}, int64, int64, {PLANE}, (int64, int64){', float64' * 4}",
    "_generate_viewshed_rays_kernel": f"{CUBE}, {CUBE}, {CUBE}, int64, int64, (int64, int64, float64, float64)",
    "_generate_shadow_rays_kernel": f"{CUBE}, {CUBE}, {CUBE}, int64, int64, {ROW}",
    "_shade_lambert_kernel": f"{CUBE}, {CUBE}, {PLANE}, int64, int64, {ROW}, boolean",
    "slope._run_gpu": f"{PLANE}, {ROW}, {ROW}, {PLANE}",
    "curvature._run_gpu": f"{PLANE}, {ROW}, {PLANE}",
}


def kernels_in(path: Path) -> list[str]:
    functions = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef))
    decorated = ((node.name, " ".join(map(ast.unparse, node.decorator_list))) for node in functions)
    return [name for name, decorators in decorated if "cuda.jit" in decorators and "device=True" not in decorators]


def signatures(path: Path) -> tuple[str, ...]:
    found = []
    for refusal in porting.read(path, Options()).refusals:
        if refusal.diagnostics[0].code == "E0603":
            types = TYPES.get(f"{path.stem}.{refusal.kernel}") or TYPES.get(refusal.kernel)
            found.append(f"{refusal.kernel}({types})" if types else refusal.diagnostics[0].hint.split("'")[1])
    return tuple(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--to", default="opencl")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for path in sorted(path for folder in arguments.folders for path in folder.rglob("*.py")):
        if b"cuda.jit" not in path.read_bytes() or not (names := kernels_in(path)):
            continue
        counts["kernels"] += len(names)
        source = porting.read(path, Options(instantiate=signatures(path)))
        for target in parse_targets(arguments.to):
            try:
                port = porting.port_source(source, target)
                open_device(target).build(port.program)
            except Error as error:
                print(target, error)
                continue
            counts[target] += sum(kernel.name in names for kernel in port.program.kernels)
            for refusal in port.refusals:
                print(target, refusal.kernel, refusal.diagnostics[0])
    print(", ".join(f"{count} {what}" for what, count in counts.items()))


if __name__ == "__main__":
    main()
