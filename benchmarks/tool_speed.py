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

SAMPLES = Path(__file__).parent.parent / "samples" / "bench"
TRANSPILE = [sys.executable, "-m", "transpile"]
ALL = ["--to", "opencl,hip,metal"]
_edits = itertools.count(time.time_ns() % 10**6 * 100)


def measure(*command: str | Path, device: str = "") -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    environment = os.environ | {"TRANSPILE_DEVICE": device}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def against_nvcc(folder: Path) -> None:
    """A file of about 100 lines, with four kernels."""
    text = "".join((SAMPLES / f"{name}.cu").read_text() for name in ("transpose", "stencil", "nbody", "reduce"))
    path = folder / "kernels.cu"
    times: dict[str, list[float]] = {}

    def note(name: str, *command: str | Path, edit: bool = True, device: str = "") -> None:
        if edit:
            path.write_text(text.replace("6.0f", f"6.{next(_edits)}f"))
        times.setdefault(name, []).append(measure(*command, device=device)[0])

    for _ in range(6):
        note("nvcc -ptx", "nvcc", "-ptx", path, "-o", folder / "kernels.ptx")
        note("port to three targets", *TRANSPILE, path, *ALL, "-o", folder / "out")
        note("check after an edit, emulator", *TRANSPILE, "check", path, *ALL, device="emulator")
        note("check with nothing changed, emulator", *TRANSPILE, "check", path, *ALL, device="emulator", edit=False)
        note("check after an edit, PoCL", *TRANSPILE, "check", path, *ALL, device="pocl")
        note("check with nothing changed, PoCL", *TRANSPILE, "check", path, *ALL, device="pocl", edit=False)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    for name, seconds in medians.items():
        print(f"{name:40} {seconds:6.2f} s  {seconds / medians['nvcc -ptx']:5.2f} x nvcc")


def kernel(number: int, statements: int) -> str:
    steps = "".join(f"    if (x > {n}.5f) x = x * 0.5f + data[i + {n}];\n" for n in range(statements))
    head = (
        f"__global__ void kernel{number}(float* data, int n)\n{{\n    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    )
    return f"{head}    if (i >= n) return;\n    float x = {next(_edits)}.0f;\n{steps}    data[i] = x;\n}}\n"


def growth(folder: Path) -> None:
    def port(kernels: int, statements: int) -> tuple[float, float]:
        (folder / "grown.cu").write_text("".join(kernel(n, statements) for n in range(kernels)))
        return measure(*TRANSPILE, folder / "grown.cu", *ALL, "-o", folder / "out")

    port(1, 1)
    for what, small, large in (("kernels", (50, 8), (500, 8)), ("statements", (1, 400), (1, 4000))):
        (seconds, memory), (more_seconds, more_memory) = port(*small), port(*large)
        print(f"ten times the {what}: {more_seconds / seconds:.1f} x the time, {more_memory / memory:.1f} x the memory")


def tree(folder: Path) -> None:
    def port(files: int) -> tuple[float, float]:
        return measure(*TRANSPILE, folder / f"tree{files}", *ALL, "-o", folder / f"out{files}")

    for files in (100, 1000):
        for number in range(files):
            path = folder / f"tree{files}" / f"part{number % 20}" / f"kernel{number}.cu"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(kernel(number, 8))
    (small, _), (large, memory), (again, _) = port(100), port(1000), port(1000)
    print(f"1,000 files: {large:.1f} s, {large / small:.1f} x the time of 100, at most {memory:.0f} MB in one process")
    print(f"again with nothing changed: {100 * again / large:.1f}% of that")


if __name__ == "__main__":
    parts = {"nvcc": against_nvcc, "growth": growth, "tree": tree}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
