"""What whole programs cost beside nvcc's builds of them: `python benchmarks/program_speed.py [builds] [calls]`.

`builds` needs nvcc and no GPU, and `calls` needs an NVIDIA GPU. Each figure is the best of a few tries.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRANSPILE = (sys.executable, "-m", "transpile")
TRIES = 3


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds(*command: str | Path, before: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(TRIES):
        before()
        started = time.perf_counter()
        output_of(*command)
        times.append(time.perf_counter() - started)
    return min(times)


def builds(target: str) -> None:
    source = Path(shutil.copy(HERE.parent / "samples" / "program" / "heat.cu", "heat.cu"))
    text = source.read_text()
    run = (*TRANSPILE, "run", source, "-O2", "--to", target)
    output_of(*run)
    output_of(*TRANSPILE, "build", source, "-O2", "--to", target, "-o", "ours")
    program = seconds("./ours")
    print(f"a warm run adds {seconds(*run) - program:.2f} s to the program's {program:.2f} s")
    nvcc = seconds("nvcc", source, "-O2", "-o", "native")
    for part, constant in (("a kernel", "- 4 * at"), ("host code", "= 1000")):

        def edit(constant: str = constant) -> None:
            source.write_text(text.replace(constant, constant.replace(" ", f" {time.time_ns()} * 0 + ", 1)))

        ours = seconds(*TRANSPILE, "build", source, "-O2", "--to", target, "-o", "ours", before=edit)
        print(f"a build after an edit to {part} takes {ours:.2f} s, {ours / nvcc:.2f} of nvcc's {nvcc:.2f} s")


def calls(target: str) -> None:
    source = HERE / "programs" / "overheads.cu"
    output_of("nvcc", source, "-O2", "-arch=native", "-o", "native")
    output_of(*TRANSPILE, "build", source, "-O2", "--to", target, "-o", "ours")
    output_of("./ours")
    native, ours = (dict(line.split(": ") for line in output_of(name).splitlines()) for name in ("./native", "./ours"))
    print(f"{'microseconds':48}{'CUDA':>10}{'ours':>10}{'ratio':>7}")
    for name, theirs in native.items():
        print(f"{name:48}{theirs:>10}{ours[name]:>10}{float(ours[name]) / float(theirs):7.2f}")


def main() -> None:
    parts = {"builds": builds, "calls": calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--to", default="opencl")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in options.parts:
            parts[part](options.to)


if __name__ == "__main__":
    main()
