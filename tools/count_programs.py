"""Counts the whole programs that pass with transpile in nvcc's place: `python -m tools.count_programs FOLDER...`.

Each folder has a Makefile. It needs nvcc and an NVIDIA GPU, and builds in the folders themselves.

A program counts if nvcc's build of it ends with status 0 in time. It passes if transpile's build does so too and prints
the same: the same words, and numbers within 1e-3 of their value. Lines about time or the device are left out.
"""

import argparse
import contextlib
import json
import math
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from transpile.check.printed import same_line

NVCC, OURS = "nvcc", "transpile-nvcc"
VERDICT = re.compile(r"\b(pass|fail|success|error|mismatch|non-matching|incorrect|wrong)", re.IGNORECASE)
VARIES = re.compile(
    r"tim(e|ing)|elapsed|took|takes|latency|duration|speed|throughput|bandwidth|perf|rate\b|flop|ops\b|/s(ec)?\b"
    r"|\bsec|[\d(\[ ][mun]?s\b|(milli|micro|nano)sec|per sec|device (name|\d)|nvidia",
    re.IGNORECASE,
)


class Run(NamedTuple):
    status: int | None
    """None if it ran out of time."""
    seconds: float
    output: str
    errors: str


class Result(NamedTuple):
    outcome: str
    detail: str = ""
    ratio: float | None = None


def run(command: str, folder: Path, seconds: float, environment: dict[str, str]) -> Run:
    started = time.perf_counter()
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )
    status = None
    try:
        streams = process.communicate(timeout=seconds)
        status = process.returncode
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        streams = process.communicate()
    return Run(status, time.perf_counter() - started, *(stream.decode(errors="replace") for stream in streams))


def results_in(output: str) -> list[str]:
    lines = (line.strip() for line in re.sub(r":\n(?=[\d.]+\n)", ": ", output + "\n").splitlines())
    return [" ".join(VERDICT.findall(line)) if VARIES.search(line) else line for line in lines]


def compare(got: str, want: str) -> Result:
    pairs = zip_longest(results_in(got), results_in(want), fillvalue="(nothing)")
    different = [(a, b) for a, b in pairs if not same_line(a, b)]
    for a, b in different:
        if VERDICT.findall(a) != VERDICT.findall(b):
            return Result("WRONG", f"got {a!r}, want {b!r}")
    return Result("differs", "got {!r}, want {!r}".format(*different[0])) if different else Result("pass")


def first_error(log: str) -> str:
    lines = log.strip().splitlines() or [""]
    return next((line for line in lines if re.search(r"error\b|undefined", line)), lines[-1])


class Record(NamedTuple):
    build: Run
    run: Run | None
    """None if the build failed."""


def judge(ours: Record | None, original: Record | None) -> Result:
    if original and original.build.status is None:
        return Result("not run")
    if original and (not original.run or original.run.status != 0):
        return Result("excluded", f"status {original.run.status}" if original.run else "nvcc cannot build it")
    if not ours or ours.build.status is None:
        return Result("not run")
    if not ours.run:
        return Result("unbuilt", first_error(ours.build.errors))
    if ours.run.status != 0:
        return Result("timeout") if ours.run.status is None else Result("failed", first_error(ours.run.errors))
    if not original or not original.run:
        return Result("unjudged", " ".join(dict.fromkeys(VERDICT.findall(ours.run.output))))
    return compare(ours.run.output, original.run.output)._replace(ratio=ours.run.seconds / original.run.seconds)


class Counting:
    def __init__(self, options: argparse.Namespace, tools: Path) -> None:
        self.options, self.started = options, time.monotonic()
        self.alone = threading.Lock() if options.time else contextlib.nullcontext()
        # Some Makefiles name nvcc outright.
        for name in (NVCC, OURS):
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m transpile build "$@"\n')
            (tools / name).chmod(0o755)
        ours = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "TRANSPILE_TARGET": options.to}
        self.environments = {NVCC: dict(os.environ), OURS: {**os.environ, **ours}}

    def attempt(self, folder: Path, compiler: str, seconds: float) -> None:
        if compiler not in self.options.compilers or time.monotonic() - self.started > self.options.stop_after:
            return
        make, environment = f"make -s CC={compiler} {self.options.make}", self.environments[compiler]
        build, last = run(f"{make} clean; {make}", folder, self.options.build_timeout, environment), None
        for _ in range(2 if self.options.time else 1):
            if build.status == 0 and (last is None or last.status == 0):
                with self.alone:
                    last = run(self.options.run or f"{make} run", folder, seconds, environment)
        self.file(folder, compiler).write_text(json.dumps([shortened(build), last and shortened(last)]))

    def file(self, folder: Path, compiler: str) -> Path:
        return Path(self.options.out, f"{folder.name}.{compiler}.json")

    def kept(self, folder: Path, compiler: str) -> Record | None:
        if not (path := self.file(folder, compiler)).exists():
            return None
        build, last = json.loads(path.read_text())
        return Record(Run(*build), last and Run(*last))

    def result(self, folder: Path) -> Result:
        if not self.kept(folder, NVCC):
            self.attempt(folder, NVCC, self.options.timeout)
        original = self.kept(folder, NVCC)
        outcome = judge(self.kept(folder, OURS), original).outcome
        if outcome != "excluded" and not (self.options.resume and outcome == "pass"):
            self.attempt(
                folder, OURS, max(self.options.timeout, 3 * original.run.seconds if original and original.run else 0)
            )
        return judge(self.kept(folder, OURS), original)


def shortened(done: Run) -> Run:
    """Its first and last lines."""
    lines = done.output.splitlines()
    return done._replace(
        output="\n".join(line[:1000] for line in (lines if len(lines) <= 400 else lines[:200] + lines[-200:])),
        errors=done.errors[:4000] + done.errors[4000:][-4000:],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="keeps what each printed; nvcc's part is used again")
    parser.add_argument(
        "--compilers", nargs="*", default=(NVCC, OURS), help="those to use now; the others' results come from --out"
    )
    parser.add_argument("--resume", action="store_true", help="do not run again what --out shows to pass")
    parser.add_argument("--to", default="opencl")
    parser.add_argument("--make", default="", help="more words for make, such as ARCH=sm_90")
    parser.add_argument("--run", help="the command that runs a program; by default `make run`")
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--build-timeout", type=float, default=300)
    parser.add_argument(
        "--time", action="store_true", help="run one program at a time, twice, and compare the second times"
    )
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
