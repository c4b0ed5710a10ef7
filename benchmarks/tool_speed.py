"""The tool's own speed, as ratios from one run: `python benchmarks/tool_speed.py [nvcc] [growth] [tree]`.

Every figure is of a whole process, on an otherwise idle machine.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from transpile.runtimes.hip import find_compiler

SAMPLES = Path(__file__).parent.parent / "samples" / "bench"
TRANSPILE = [sys.executable, "-m", "transpile"]
ALL = ["--to", "opencl,hip,metal"]
_edits = itertools.count(time.time_ns() % 10**6 * 100)


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    """Of all its processes together."""
    megabytes: float
    """The peak of the largest process."""


def measure(*command: str | Path, device: str = "", failing: bool = False) -> Cost:
    """With `failing`, some kernels may be refused."""
    start = time.perf_counter()
    environment = os.environ | {"TRANSPILE_DEVICE": device}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, int(failing)):
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def against_nvcc(folder: Path) -> None:
    """A file of about 100 lines, with four kernels."""
    text = "".join((SAMPLES / f"{name}.cu").read_text() for name in ("transpose", "stencil", "nbody", "reduce"))
    path = folder / "kernels.cu"
    costs: dict[str, list[Cost]] = {}

    def note(name: str, *command: str | Path, edit: bool = True, device: str = "") -> None:
        if edit:
            path.write_text(text.replace("6.0f", f"6.{next(_edits)}f"))
        costs.setdefault(name, []).append(measure(*command, device=device))

    if rocm := find_compiler():
        print(f"Each check includes compiling the HIP port twice with hiprtc {rocm.version}.")
    for _ in range(12):
        note("nvcc -ptx", "nvcc", "-ptx", path, "-o", folder / "kernels.ptx")
        note("port to three targets", *TRANSPILE, path, *ALL, "-o", folder / "out")
        note("check after an edit, emulator", *TRANSPILE, "check", path, *ALL, device="emulator")
        note("check of every kernel, emulator", *TRANSPILE, "check", path, *ALL, "--rerun", device="emulator")
        note("check with nothing changed, emulator", *TRANSPILE, "check", path, *ALL, device="emulator", edit=False)
        note("check after an edit, PoCL", *TRANSPILE, "check", path, *ALL, device="pocl")
        note("check with nothing changed, PoCL", *TRANSPILE, "check", path, *ALL, device="pocl", edit=False)
    medians = {name: Cost(*map(statistics.median, zip(*each[1:], strict=True))) for name, each in costs.items()}
    for name, cost in medians.items():
        ratio = cost.seconds / medians["nvcc -ptx"].seconds
        print(
            f"{name:40} {cost.seconds:6.2f} s  {ratio:5.2f} x nvcc  ({cost.processor_seconds:.2f} s of processor time)"
        )


def kernel(number: int, statements: int) -> str:
    steps = "".join(f"    if (x > {n}.5f) x = x * 0.5f + data[i + {n}];\n" for n in range(statements))
    head = (
        f"__global__ void kernel{number}(float* data, int n)\n{{\n    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    )
    return f"{head}    if (i >= n) return;\n    float x = {next(_edits)}.0f;\n{steps}    data[i] = x;\n}}\n"


def growth(folder: Path) -> None:
    def port(kernels: int, statements: int) -> Cost:
        (folder / "grown.cu").write_text("".join(kernel(n, statements) for n in range(kernels)))
        return measure(*TRANSPILE, folder / "grown.cu", *ALL, "-o", folder / "out")

    port(1, 1)
    for what, small, large in (("kernels", (50, 8), (500, 8)), ("statements", (1, 400), (1, 4000))):
        (seconds, _, memory), (more_seconds, _, more_memory) = port(*small), port(*large)
        print(f"ten times the {what}: {more_seconds / seconds:.1f} x the time, {more_memory / memory:.1f} x the memory")


def tree(folder: Path) -> None:
    def port(files: int) -> Cost:
        return measure(*TRANSPILE, folder / f"tree{files}", *ALL, "-o", folder / f"out{files}")

    for files in (100, 1000):
        for number in range(files):
            path = folder / f"tree{files}" / f"part{number % 20}" / f"kernel{number}.cu"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(kernel(number, 8))
    (small, _, _), (large, _, memory), (again, _, _) = port(100), port(1000), port(1000)
    print(f"1,000 files: {large:.1f} s, {large / small:.1f} x the time of 100, at most {memory:.0f} MB in one process")
    print(f"again with nothing changed: {100 * again / large:.1f}% of that")


if __name__ == "__main__":
    parts = {"nvcc": against_nvcc, "growth": growth, "tree": tree}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
