"""Porting a real folder against compiling it: `python benchmarks/project_speed.py FOLDER --flags='-O3 -Iinclude'`.

The folder is ported in one run. Then each `.cu` file is ported, and compiled by `nvcc -c` with the same flags.
All are whole processes, in processor time. With `--record`, a run that was stopped goes on where it was, and
several runs at once share the work.
"""

import argparse
import fcntl
import json
import shlex
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tool_speed import TRANSPILE, measure

Row = dict[str, Any]
WHOLE = "."


class Race:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.folder, self.target, self.jobs = arguments.folder.resolve(), arguments.to, arguments.jobs
        self.flags, self.record = shlex.split(arguments.flags), arguments.record or scratch
        self.record.mkdir(parents=True, exist_ok=True)
        self.listing = scratch / "compile_commands.json"
        self.sources = sorted(path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.cu"))
        command = {"directory": str(Path.cwd()), "arguments": ["nvcc", *self.flags]}
        self.listing.write_text(json.dumps([command | {"file": str(self.folder / name)} for name in self.sources]))

    def run(self) -> None:
        """nvcc begins with the files that took longest to port, so that no core ends alone."""
        self._once(self.target, self._port, WHOLE)
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(partial(self._once, self.target, self._port), self.sources))
            longest_first = sorted(self.sources, key=lambda name: -self._row(self.target, name).get("seconds", 0))
            list(pool.map(partial(self._once, "nvcc", self._compile), longest_first))

    def _place(self, side: str, name: str) -> Path:
        return self.record / f"{side}-{name.replace('/', '-')}.json"

    def _row(self, side: str, name: str) -> Row:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._place(side, name).read_text()))
        return {}

    def _once(self, side: str, task: Callable[[str], Row], name: str) -> None:
        with self._place(side, name).open("a") as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self._row(side, name):
                try:
                    json.dump(task(name), file)
                except SystemExit as failure:  # The report counts the files that have both times.
                    print(failure)

    def _compile(self, name: str) -> Row:
        with tempfile.TemporaryDirectory() as out:
            files = (self.folder / name, "-o", f"{out}/file.o", "--keep", "--keep-dir", out)
            cost = measure("nvcc", "-c", *self.flags, *files)
            kernels = sum(path.read_bytes().count(b".entry ") for path in Path(out).glob("*.ptx"))
        return {"seconds": cost.processor_seconds, "megabytes": cost.megabytes, "kernels": kernels}

    def _port(self, name: str) -> Row:
        with tempfile.TemporaryDirectory() as out:
            options = ("--to", self.target, "-o", out, "--manifest", "--force", "--compile-commands", self.listing)
            jobs = self.jobs if name == WHOLE else 1
            cost = measure(*TRANSPILE, self.folder / name, *options, f"-j{jobs}", failing=True)
            kernels = sum(len(json.loads(path.read_text())["kernels"]) for path in Path(out).rglob("*.json"))
        return {"seconds": cost.processor_seconds, "megabytes": cost.megabytes, "kernels": kernels}

    def report(self) -> None:
        pairs = {name: (self._row(self.target, name), self._row("nvcc", name)) for name in self.sources}
        ratios = {name: port["seconds"] / nvcc["seconds"] for name, (port, nvcc) in pairs.items() if port and nvcc}
        for name in sorted(ratios, key=ratios.__getitem__):
            port, nvcc = pairs[name]
            seconds = f"{port['seconds']:.1f} s against {nvcc['seconds']:.1f} s"
            kernels = f"{port['kernels']} kernels of nvcc's {nvcc['kernels']}"
            print(f"{ratios[name]:.2f}  {name}: {seconds}, {port['megabytes']:.0f} MB, {kernels}")
        ported, compiled = (sum(pairs[name][side]["seconds"] for name in ratios) for side in (0, 1))
        if compiled:
            files = f"{len(ratios)} of {len(self.sources)} files"
            print(f"{ported / compiled:.2f}  {files}, one by one: nvcc takes {compiled:.0f} s")
        if (whole := self._row(self.target, WHOLE)) and len(ratios) == len(self.sources):
            ratio = whole["seconds"] / compiled
            print(f"{ratio:.2f}  the folder in one run, at most {whole['megabytes']:.0f} MB a process")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flags", default="-O3 -arch=sm_80", help="nvcc's, which transpile is given too")
    parser.add_argument("--to", default="opencl")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--record", type=Path, help="a folder that keeps each result")
    parser.add_argument("--report", action="store_true", help="only print what the record holds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(arguments, Path(scratch))
        if not arguments.report:
            race.run()
        race.report()


if __name__ == "__main__":
    main()
