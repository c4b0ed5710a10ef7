"""Times the kernels of whole programs on their own launches.

    python benchmarks/program_kernels.py FOLDER... --out DIR

Each folder has a Makefile with a `run` target, as HeCBench's do. It needs an NVIDIA GPU. `transpile bench --run` does
the timing, and each program's JSON is kept under `--out`, so that a second call goes on where the first stopped.
"""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

SHORTEST = 20e-6
SLOW = 1.10


def dry_run(folder: Path) -> list[list[str]]:
    printed = subprocess.run(["make", "-nB", "run"], cwd=folder, capture_output=True, text=True, check=False).stdout
    return [shlex.split(line, comments=True) for line in printed.replace("\\\n", " ").splitlines()]


def time_program(out: Path, seconds: float, original: Path) -> None:
    if (log := out / f"{original.name}.log").exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(original, Path(scratch, original.name)))
        for sibling in original.parent.iterdir():  # Programs include each other's headers and data.
            if sibling != original:
                Path(scratch, sibling.name).symlink_to(sibling)
        commands = dry_run(folder)
        words = dict.fromkeys(word for command in commands if command[:1] == ["nvcc"] for word in command)
        given = [word for word in words if word.endswith((".cu", ".cpp", ".c")) or word.startswith(("-I", "-D"))]
        given += ["--fast-math"] * ("--use_fast_math" in words)
        arguments = next((command[1:] for command in commands if command and command[0].startswith("./")), [])
        bench = [sys.executable, "-m", "transpile", "bench", *given, "--run", "--specialize", "--rounds", "9"]
        bench += ["--budget", "10", "--memory", "1024", "--json", str(out / f"{original.name}.json"), "--", *arguments]
        done = subprocess.run(["timeout", str(seconds), *bench], cwd=folder, capture_output=True, check=False)
    log.write_bytes(done.stdout[-4000:] + done.stderr[-4000:])


def report(out: Path) -> None:
    """Each side's best round counts, since other processes on the GPU only ever add time."""
    rows = [
        (min(row["port_seconds"]) / original, min(row["specialized_seconds"]) / original, path.stem, row["kernel"])
        for path in sorted(out.glob("*.json"))
        for row in json.loads(path.read_text())["kernels"]
        if (original := min(row["original_seconds"], default=0)) >= SHORTEST
    ]
    for plain, specialized, program, kernel in sorted(rows, reverse=True):
        print(f"{plain:5.2f} {specialized:5.2f}  {program}: {kernel}")
    for title, ratios in zip(("port", "specialized"), zip(*rows, strict=True), strict=False):
        slow = sum(ratio > SLOW for ratio in ratios)
        print(f"{title}: geometric mean {statistics.geometric_mean(ratios):.3f}; {slow} of {len(rows)} above {SLOW}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one program")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="more than 1 disturbs the times of long kernels")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(
            pool.map(partial(time_program, options.out.resolve(), options.timeout), map(Path.resolve, options.folders))
        )
    report(options.out)
