"""Counts verified kernels: `python -m tools.count_verified --out RESULTS [--run] FOLDER...`.

Each folder is checked with guessed launches, and a Makefile there supplies the `-I` and `-D` flags. With `--run` the
program is built in the folder, with transpile in nvcc's place, and the kernels that its `run` target launches count.
A folder that has results in RESULTS is skipped, so a later run extends an earlier one. All that are there are counted.

A check has a result for each instance of a template. A kernel is verified if all its ported instances are equivalent.
Where a check is killed, each `__global__` in the folder counts as unfinished.
"""

import argparse
import contextlib
import json
import math
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from transpile.core.program import base_name

TRANSPILE = (sys.executable, "-m", "transpile")
GUESSED, RUN = ".guessed", ".run"


def commands(folder: Path, *goals: str) -> list[list[str]]:
    done = subprocess.run(["make", "-n", "-B", *goals], cwd=folder, capture_output=True, text=True, errors="replace")
    found = []
    for line in done.stdout.replace("\\\n", " ").splitlines():
        with contextlib.suppress(ValueError):
            found.append(shlex.split(line))
    return found


def flags_of(folder: Path) -> list[str]:
    words = (word for command in commands(folder) if command and "nvcc" in command[0] for word in command)
    return list(dict.fromkeys(word for word in words if word.startswith(("-I", "-D")) and word[2:]))


def call(words: list[str], folder: Path, log: Path, seconds: float, environment: dict[str, str] | None = None) -> int:
    started = time.monotonic()
    with log.open("a") as file:
        process = subprocess.Popen(
            words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
        file.write(f"status {process.wait()} after {time.monotonic() - started:.1f} s: {shlex.join(words)}\n")
    return process.returncode


def built_program(folder: Path, log: Path, seconds: float) -> list[str]:
    """The words that check the first command of its `run` target. Empty if it has none, or does not build."""
    runs = [command for command in commands(folder, "run") if command and command[0].startswith("./")]
    make = ["make", "-s", "CC=transpile-nvcc", "NVCC=transpile-nvcc"]
    if not runs or call(make, folder, log, seconds, {**os.environ, "TRANSPILE_TARGET": "opencl"}):
        return []
    return [runs[0][0], "--run", "--only-launched", "--", *runs[0][1:]]


def check_folder(folder: Path, options: argparse.Namespace) -> None:
    if (report := options.out.absolute() / f"{folder.name}{RUN if options.run else GUESSED}.json").exists():
        return
    log = report.with_suffix(".log")
    subject = built_program(folder, log, options.timeout) if options.run else ["."]
    words = [*flags_of(folder), "-j1", "--to", options.to, "--json", str(report), *shlex.split(options.check)]
    is_killed = bool(subject) and call([*TRANSPILE, "check", *words, *subject], folder, log, options.timeout) < 0
    if not report.exists():
        count = sum(path.read_bytes().count(b"__global__") for path in folder.rglob("*.[ch]*") if path.is_file())
        blank = {"target": options.to, "file": "", "kernel": "?", "launched": True, "diagnostics": []}
        results = [blank | {"verdict": "unfinished", "line": number} for number in range(count if is_killed else 0)]
        report.write_text(json.dumps({"results": results}), encoding="utf-8")


def kernels_in(path: Path) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    """The results for the ported instances of each kernel and target, but for our own, as behind Thrust."""
    kernels: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for result in json.loads(path.read_text(encoding="utf-8"))["results"]:
        if result["verdict"] != "refused" and not result["kernel"].startswith("transpile::"):
            kernels[result["target"], result["file"], result["line"], base_name(result["kernel"])].append(result)
    return kernels


def report(out: Path) -> None:
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    empty = []
    for path in sorted(out.glob("*.json")):
        is_run = path.stem.endswith(RUN)
        empty += [] if (kernels := kernels_in(path)) else [path.stem]
        for (target, *_), results in kernels.items():
            results = [result for result in results if result["launched"] or not is_run]
            failed = [result for result in results if result["verdict"] != "equivalent"]
            worst = min(failed, key=lambda result: result["verdict"] != "different", default=None)
            if results:
                tally = tallies["the program's launches too" if is_run else "guessed launches", target]
                tally[worst["verdict"] if worst else "verified"] += 1
            if worst:
                why = "".join(f"{each['code']} {each['message'][:160]}" for each in worst["diagnostics"][:1])
                print(f"{worst['verdict']:13}{path.stem} {worst['kernel']}: {why}")
    print(f"{len(empty)} with no kernel to count:", *empty)
    for (launches, target), tally in tallies.items():
        counts = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common())
        print(f"{target}, {launches}: {counts} ({tally['verified'] / tally.total():.1%} of {tally.total()})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS")
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--to", default="opencl")
    parser.add_argument("--check", default="", help="more words for `transpile check`, as in --check='--seed 2'")
    parser.add_argument("--timeout", type=float, default=1800, metavar="SECONDS", help="for each command")
    parser.add_argument("--stop-after", type=float, default=math.inf, metavar="SECONDS", help="start no folder then")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options, started = parser.parse_args(), time.monotonic()
    options.out.mkdir(parents=True, exist_ok=True)

    def work(folder: Path) -> None:
        if time.monotonic() - started < options.stop_after:
            check_folder(folder, options)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(work, options.folders))
    report(options.out)


if __name__ == "__main__":
    main()
