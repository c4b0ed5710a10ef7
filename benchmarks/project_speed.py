"""Porting a real folder against compiling it: `python benchmarks/project_speed.py FOLDER --flags='-O3 -Iinclude'`.

Each `.cu` file is ported, and then compiled by `nvcc -c` with the same flags. Last, the folder is ported in one run.
All are whole processes, in processor time. With `--record`, a run that was stopped goes on where it was.
"""

import argparse
import json
import random
import shlex
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tool_speed import TRANSPILE, measure

Row = dict[str, Any]
WHOLE = "."


class Race:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.folder, self.target, self.jobs = arguments.folder.resolve(), arguments.to, arguments.jobs
        self.flags, self.record = shlex.split(arguments.flags), arguments.record or scratch / "times.jsonl"
        self.listing = scratch / "compile_commands.json"
        self.sources = sorted(path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.cu"))
        command = {"directory": str(Path.cwd()), "arguments": ["nvcc", *self.flags]}
        self.listing.write_text(json.dumps([command | {"file": str(self.folder / name)} for name in self.sources]))
        lines = self.record.read_text().splitlines() if self.record.exists() else []
        self.rows: dict[str, Row] = {row["file"]: row for row in map(json.loads, lines)}
        self._writing = threading.Lock()

    def run(self) -> None:
        """In no order of size, so that a part is a fair sample."""
        waiting = [name for name in random.Random(0).sample(self.sources, len(self.sources)) if name not in self.rows]
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(self._race, waiting))
        if WHOLE not in self.rows:
            self._keep(self._port(WHOLE, self.jobs))

    def _race(self, name: str) -> None:
        row = self._port(name, 1)
        with tempfile.TemporaryDirectory() as out:
            command = (
                "nvcc",
                "-c",
                *self.flags,
                self.folder / name,
                "-o",
                f"{out}/file.o",
                "--keep",
                "--keep-dir",
                out,
            )
            row["nvcc"] = measure(*command).processor_seconds
            row["compiled"] = sum(path.read_bytes().count(b".entry ") for path in Path(out).glob("*.ptx"))
        self._keep(row)

    def _port(self, name: str, jobs: int) -> Row:
        with tempfile.TemporaryDirectory() as out:
            options = ("--to", self.target, "-o", out, "--manifest", "--force", "--compile-commands", self.listing)
            cost = measure(*TRANSPILE, self.folder / name, *options, f"-j{jobs}", failing=True)
            kernels = sum(len(json.loads(path.read_text())["kernels"]) for path in Path(out).rglob("*.json"))
        return {"file": name, "port": cost.processor_seconds, "megabytes": cost.megabytes, "ported": kernels}

    def _keep(self, row: Row) -> None:
        with self._writing, self.record.open("a") as record:
            self.rows[row["file"]] = row
            print(json.dumps(row), file=record)

    def report(self) -> None:
        files = sorted((row for row in self.rows.values() if "nvcc" in row), key=lambda row: row["port"] / row["nvcc"])
        for row in files:
            seconds = f"{row['port']:.1f} s against {row['nvcc']:.1f} s"
            kernels = f"{row['ported']} kernels of nvcc's {row['compiled']}"
            print(f"{row['port'] / row['nvcc']:.2f}  {row['file']}: {seconds}, {row['megabytes']:.0f} MB, {kernels}")
        nvcc, ported = (sum(row[side] for row in files) for side in ("nvcc", "port"))
        print(f"{ported / nvcc:.2f}  {len(files)} of {len(self.sources)} files, one by one: nvcc takes {nvcc:.0f} s")
        if whole := self.rows.get(WHOLE):
            print(f"{whole['port'] / nvcc:.2f}  the folder in one run, at most {whole['megabytes']:.0f} MB a process")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flags", default="-O3 -arch=sm_80", help="nvcc's, which transpile is given too")
    parser.add_argument("--to", default="opencl")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--record", type=Path, help="a file that keeps each result")
    parser.add_argument("--report", action="store_true", help="only print what the record holds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(arguments, Path(scratch))
        if not arguments.report:
            race.run()
        race.report()


if __name__ == "__main__":
    main()
