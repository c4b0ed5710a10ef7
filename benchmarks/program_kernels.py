"""Times the kernels of whole programs on their own launches, as `transpile bench --run --specialize` does.

    python benchmarks/program_kernels.py FOLDER... --out DIR [--draw COUNT --seed NUMBER]

Each folder has a Makefile with a `run` target, as HeCBench's do. It needs an NVIDIA GPU. Processes take turns at a GPU
every few milliseconds, which leaves the best round of a short kernel alone. So those are timed at once, and a program
with longer ones keeps them ready on the device until all have run, and then times them by itself.
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from pathlib import Path

from transpile.bench.results import as_json
from transpile.bench.timing import Contest, FileTimer, Job, common_devices
from transpile.check.capture.program import Command
from transpile.cli.running import subjects
from transpile.core.nvcc_flags import parse_nvcc_command
from transpile.core.user_options import make_options
from transpile.project.discovery import find_sources

SHORTEST, LONG = 20e-6, 1e-3
SLOW = 1.10
ROUNDS, ROUNDS_SECONDS = 7, 0.5
RUN_SECONDS, CAPTURE_BYTES = 15, 1 << 30


def dry_run() -> list[list[str]]:
    printed = subprocess.run(["make", "-nB", "run"], capture_output=True, text=True, check=False).stdout
    return [shlex.split(line, comments=True) for line in printed.replace("\\\n", " ").splitlines()]


def with_few_repeats(arguments: Sequence[str], sources: tuple[Path, ...]) -> tuple[str, ...]:
    """An argument that the usage message calls `<repeat>` only repeats launches, and keeps later kernels waiting."""
    usage = re.search(r"Usage.*", "".join(path.read_text(errors="replace") for path in sources))
    names = re.findall(r"<(\w[^<>]*)>", usage[0]) if usage else []
    return tuple("3" if name == "repeat" else given for given, name in zip_longest(arguments, names) if given)


def prepared_kernels(arguments: Sequence[str]) -> Iterator[Contest]:
    """Of the program in the current folder, with these arguments or else its Makefile's."""
    commands = dry_run()
    nvcc = parse_nvcc_command([word for command in commands if command[:1] == ["nvcc"] for word in command[1:]])
    paths = tuple(path for path in dict.fromkeys(nvcc.inputs) if path.suffix in (".cu", ".cpp", ".c"))
    flags = {"includes": nvcc.includes, "defines": list(dict.fromkeys(nvcc.defines)), "fast_math": nvcc.fast_math}
    arguments = arguments or next((command[1:] for command in commands if command and command[0].startswith("./")), [])
    files = find_sources([path for path in paths if path.suffix == ".cu"], flags)
    program = Command(paths, None, with_few_repeats(arguments, paths), make_options(**flags), for_timing=True)
    original, port = (device.name for device in common_devices("opencl"))
    with subjects(files, program, flags, None, None, RUN_SECONDS, CAPTURE_BYTES) as found:
        for file, captures, _ in (subject for subject in found if subject.captures):
            wanted = {"captures": captures, "budget": ROUNDS_SECONDS, "specialize": True, "differing": True}
            timer = FileTimer(Job(file.path, file.options, "opencl", original, port, ROUNDS, **wanted))
            yield from map(timer.prepare, range(len(timer.kernels)))


def time_program(folder: Path, arguments: Sequence[str], out: Path) -> None:
    """In a child. It prints a line once only long kernels are left, and times those when it reads one."""
    timings, long = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for sibling in folder.parent.iterdir():  # Programs include each other's headers and data.
            (shutil.copytree if sibling == folder else os.symlink)(sibling, Path(scratch, sibling.name))
        os.chdir(Path(scratch, folder.name))
        for contest in prepared_kernels(arguments):
            if contest.runs and contest.runs[0]() > LONG and contest.runs[0]() > LONG:
                long.append(contest)
            else:
                timings.append(contest.time())
                out.write_text(as_json(timings, ""))
        if long and input("ready\n"):
            out.write_text(as_json([*timings, *(contest.time() for contest in long)], ""))


def start(out: Path, seconds: float, program: str) -> subprocess.Popen[bytes]:
    """Returns when the child has ended or is waiting."""
    command = [sys.executable, __file__, program, "--child", "--out", str(out.resolve())]
    with (out / f"{Path(shlex.split(program)[0]).name}.log").open("wb") as log:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
    interrupt = partial(child.send_signal, signal.SIGINT)  # The child then ends the program that it is running.
    limits = threading.Timer(seconds, interrupt), threading.Timer(seconds + 3, child.kill)
    for limit in limits:
        limit.start()
    assert child.stdout
    any(line == b"ready\n" for line in child.stdout)
    for limit in limits:
        limit.cancel()
    return child


def finish(child: subprocess.Popen[bytes]) -> None:
    child.communicate(b"go\n")


def shuffled(programs: Sequence[str], seed: int) -> list[str]:
    return random.Random(seed).sample(sorted(programs), len(programs))


def report(out: Path) -> None:
    """Each side's best round counts, since other processes on the GPU only ever add time."""
    rows = [
        (min(row["port_seconds"]) / original, min(row["specialized_seconds"]) / original, path.stem, row)
        for path in sorted(out.glob("*.json"))
        for row in json.loads(path.read_text())["kernels"]
        if (original := min(row["original_seconds"], default=0)) >= SHORTEST
    ]
    for plain, specialized, program, row in sorted(rows, key=lambda row: -row[0]):
        print(f"{plain:5.2f} {specialized:5.2f}  {program}: {row['kernel']}  {row['difference']}")
    for column, title in enumerate(("port", "specialized") if rows else ()):
        ratios = [row[column] for row in rows]
        slow = sum(ratio > SLOW for ratio in ratios)
        print(f"{title}: geometric mean {statistics.geometric_mean(ratios):.3f}; {slow} of {len(rows)} above {SLOW}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="*", metavar="FOLDER", help="perhaps with arguments, as 'fft-cuda 1 2'")
    parser.add_argument("--draw", type=int, help="take so many of the folders at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one program")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        folder, *arguments = shlex.split(options.programs[0])
        time_program(Path(folder).resolve(), arguments, options.out / f"{Path(folder).name}.json")
        sys.exit()
    options.out.mkdir(parents=True, exist_ok=True)
    programs = shuffled(options.programs, options.seed)[: options.draw] if options.draw else options.programs
    with ThreadPoolExecutor(options.jobs) as pool:
        children = list(pool.map(partial(start, options.out, options.timeout), programs))
    for child in children:
        finish(child)
    report(options.out)
