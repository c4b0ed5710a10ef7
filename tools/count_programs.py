"""Counts the whole programs that pass with transpile in nvcc's place: `python -m tools.count_programs FOLDER...`.

Each folder has a Makefile. It needs nvcc and an NVIDIA GPU, and builds in a copy beside each folder.

A program counts if nvcc's build of it ends with status 0 in time. It passes if transpile's build does so too and prints
the same: the same words, and numbers within 1e-3 of their value. Lines about time, memory in use or the device are left
out, and so are those in which two runs of nvcc's build differ.
"""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from transpile.check.printed import same_line

NVCC, OURS = "nvcc", "transpile-nvcc"
SHORT_SECONDS = 3
VERDICT = re.compile(r"\b(pass|fail|success|error|mismatch|non-matching|incorrect|wrong)", re.IGNORECASE)
VARIES = re.compile(
    r"tim(e|ing)|elapsed|took|takes|latency|duration|speed|throughput|bandwidth|perf|rate\b|flop|ops\b|/s(ec)?\b"
    r"|\bsec|[\d(\[ ][mun]?s\b|(milli|micro|nano)sec|per sec|device (name|\d)|nvidia|memory usage",
    re.IGNORECASE,
)


class Run(NamedTuple):
    status: int | None
    """None if it ran out of time."""
    seconds: float
    output: str
    errors: str


class Record(NamedTuple):
    build: Run
    runs: list[Run]
    """The latest comes first. There is none if the build failed."""

    @property
    def successes(self) -> list[Run]:
        return [each for each in self.runs if each.status == 0]


class Result(NamedTuple):
    outcome: str
    detail: str = ""
    ratio: float | None = None


def run(command: str, folder: Path, seconds: float, environment: dict[str, str]) -> Run:
    """Of a long output, only the first and last lines are kept."""
    started, status = time.perf_counter(), None
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, shell=True, cwd=folder, env=environment, start_new_session=True, **streams)  # type: ignore[call-overload]
    try:
        printed = process.communicate(timeout=seconds)
        status = process.returncode
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        printed = process.communicate()
    seconds = time.perf_counter() - started
    output, errors = (stream.decode(errors="replace") for stream in printed)
    lines = output.splitlines()
    output = "\n".join(line[:1000] for line in lines[:200] + lines[200:][-200:])
    return Run(status, seconds, output, errors[:4000] + errors[4000:][-4000:])


def results_in(output: str) -> list[str]:
    lines = (line.strip() for line in re.sub(r":\n(?=[\d.]+\n)", ": ", output + "\n").splitlines())
    return [" ".join(VERDICT.findall(line)) if VARIES.search(line) else line for line in lines]


def compare(got: str, want: str, want_again: str) -> Result:
    rows = zip_longest(*map(results_in, (got, want, want_again)), fillvalue="(nothing)")
    different = [(a, b, c) for a, b, c in rows if not same_line(a, b) and not same_line(a, c)]
    for a, b, c in different:
        if VERDICT.findall(a) not in (VERDICT.findall(b), VERDICT.findall(c)):
            return Result("WRONG", f"got {a!r}, want {b!r}")
    steady = [(a, b) for a, b, c in different if same_line(b, c)]
    return Result("differs", "got {!r}, want {!r}".format(*steady[0])) if steady else Result("pass")


def first_error(log: str) -> str:
    lines = log.strip().splitlines() or [""]
    return next((line for line in lines if re.search(r"error\b|undefined", line)), lines[-1])


def judge(ours: Record | None, original: Record | None) -> Result:
    if not original or original.build.status is None:
        return Result("not run")
    if not original.runs:
        return Result("excluded", "nvcc cannot build it")
    if not (wanted := original.successes):
        status = original.runs[0].status
        return Result("too long") if status is None else Result("excluded", f"status {status}")
    if not ours:
        return Result("untried")
    if not ours.runs:
        return Result("unbuilt", first_error(ours.build.errors))
    if (latest := ours.runs[0]).status != 0:
        return Result("timeout") if latest.status is None else Result("failed", first_error(latest.errors))
    ratio = latest.seconds / wanted[0].seconds if original.runs[0].status == 0 else None
    return compare(latest.output, wanted[0].output, wanted[-1].output)._replace(ratio=ratio)


class Counting:
    def __init__(self, options: argparse.Namespace, tools: Path) -> None:
        self.options, self.started = options, time.monotonic()
        # Some Makefiles name nvcc outright.
        for name in (NVCC, OURS):
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m transpile build "$@"\n')
            (tools / name).chmod(0o755)
        ours = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "TRANSPILE_TARGET": options.to}
        self.environments = {NVCC: dict(os.environ), OURS: {**os.environ, **ours}}

    def result(self, folder: Path) -> Result:
        if time.monotonic() - self.started < self.options.stop_after:
            if is_new := self.judged(folder).outcome == "not run":
                self.record(folder, NVCC, self.build(folder, NVCC))
            if self.is_counted(folder) and not self.options.only_nvcc:
                self.try_ours(folder, with_nvcc=self.options.time and not is_new)
        return self.judged(folder)

    def try_ours(self, folder: Path, *, with_nvcc: bool) -> None:
        """Two builds run one right after the other. Which goes first changes from one program to the next."""
        builds = {OURS: self.build(folder, OURS)}
        if builds[OURS].status == 0 and with_nvcc:
            builds[NVCC] = self.build(folder, NVCC)
        if builds[OURS].status == 0 and self.options.time:
            self.warm_up(folder)
        for compiler in sorted(builds, reverse=bool(sum(folder.name.encode()) % 2)):
            self.record(folder, compiler, builds[compiler])

    def warm_up(self, folder: Path) -> None:
        """The driver keeps what it compiles. A long program is only started for that."""
        original = self.kept(folder, NVCC)
        is_short = original and original.successes[0].seconds < SHORT_SECONDS
        setting = "" if is_short else "export TRANSPILE_WARM_UP=1; "
        self.make(folder, OURS, setting + self.options.run, self.options.timeout)

    def build(self, folder: Path, compiler: str) -> Run:
        shutil.copytree(folder, f"{folder}.{compiler}", dirs_exist_ok=True, ignore_dangling_symlinks=True)
        return self.make(folder, compiler, "MAKE clean; MAKE", self.options.build_timeout)

    def make(self, folder: Path, compiler: str, command: str, seconds: float) -> Run:
        command = command.replace("MAKE", f"make -s CC={compiler} {self.options.make}")
        return run(command, Path(f"{folder}.{compiler}"), seconds, self.environments[compiler])

    def record(self, folder: Path, compiler: str, build: Run) -> None:
        runs = [self.make(folder, compiler, self.options.run, self.options.timeout)] if build.status == 0 else []
        earlier = self.kept(folder, NVCC) if compiler == NVCC else None
        self.file(folder, compiler).write_text(json.dumps([build, *runs, *(earlier.runs if earlier else ())]))

    def file(self, folder: Path, compiler: str) -> Path:
        return Path(self.options.out, f"{folder.name}.{compiler}.json")

    def kept(self, folder: Path, compiler: str) -> Record | None:
        if not (path := self.file(folder, compiler)).exists():
            return None
        build, *runs = (Run(*fields) for fields in json.loads(path.read_text()) if fields)
        return Record(build, runs)

    def judged(self, folder: Path) -> Result:
        return judge(self.kept(folder, OURS), self.kept(folder, NVCC))

    def is_counted(self, folder: Path) -> bool:
        return self.judged(folder).outcome not in ("not run", "excluded", "too long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="keeps what each printed; nvcc's part is used again")
    parser.add_argument("--only-nvcc", action="store_true", help="only find out which programs count")
    parser.add_argument("--time", action="store_true", help="run both builds again, with warm caches, and compare")
    parser.add_argument("--to", default="opencl")
    parser.add_argument("--make", default="", help="more words for make, such as ARCH=sm_90")
    parser.add_argument("--run", default="MAKE run", help="the command that runs a program")
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--build-timeout", type=float, default=300)
    parser.add_argument(
        "--stop-after", type=float, default=math.inf, metavar="SECONDS", help="start no program after this"
    )
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as tools, ThreadPoolExecutor(options.jobs) as pool:
        counting = Counting(options, Path(tools))

        def report(folder: Path) -> Result:
            if (result := counting.result(folder)).outcome != "not run":
                ratio = f"{result.ratio:.2f}" if result.ratio else ""
                print(f"{result.outcome:9}{folder.name:28}{ratio:6}{result.detail[:200]}", flush=True)
            return result

        results = list(pool.map(report, options.folders))
    print(", ".join(f"{count} {outcome}" for outcome, count in Counter(each.outcome for each in results).most_common()))
    if options.time and (ratios := [each.ratio for each in results if each.outcome == "pass" and each.ratio]):
        print(f"time / nvcc's, geometric mean over those that pass: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
