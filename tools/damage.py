"""Ports damaged copies of the samples, which must never crash, hang or give a port that does not compile.

python -m tools.damage --count 2000
"""

import argparse
import random
import re
import resource
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tools.count_ported import compile_port
from transpile.core.diagnostics import Error
from transpile.options import Options, TargetName
from transpile.pipeline import porting
from transpile.project.launch_instances import read_source
from transpile.project.workers import map_in_workers
from transpile.runtimes import open_device

SAMPLES = sorted(p for p in (Path(__file__).parent.parent / "samples").rglob("*") if p.suffix in (".cu", ".py"))
SECONDS, MEMORY = 120, 4 << 30
_TOKEN = re.compile(rb"\w+|[^\w\s]")


def damaged(seed: int) -> tuple[Path, bytes]:
    """A sample, and its text cut, spliced with another's, or with tokens swapped, replaced or dropped."""
    chance = random.Random(seed)
    sample = chance.choice(SAMPLES)
    text = sample.read_bytes()
    first, second = sorted(chance.sample(list(_TOKEN.finditer(text)), 2), key=lambda token: token.start())
    other = chance.choice([path for path in SAMPLES if path.suffix == sample.suffix]).read_bytes()
    head, middle, tail = text[: first.start()], text[first.end() : second.start()], text[second.end() :]
    versions = [
        text[: chance.randrange(len(text))],
        head + text[second.start() :],
        head + other[chance.randrange(len(other)) :],
        head + second[0] + middle + first[0] + tail,
        head + second[0] + text[first.end() :],
        head + text[first.end() :],
        head + chance.randbytes(3) + text[first.start() :],
    ]
    return sample, chance.choice(versions)


def try_one(seed: int) -> tuple[int, str]:
    """What became of one damaged file: `ported`, `refused`, or a fault."""
    sample, text = damaged(seed)
    targets: tuple[TargetName, ...] = ("opencl", "hip", "metal")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, sample.name)
        path.write_bytes(text)
        if (launches := sample.with_suffix(".launch.toml")).exists():
            path.with_suffix(".launch.toml").write_bytes(launches.read_bytes())
        try:
            try:
                source, _ = read_source(path, Options(), MEMORY)
                programs = [porting.port_source(source, target).program for target in targets]
            except Error:
                return seed, "refused"
            for program in (program for program in programs if program.kernels):
                open_device("hip", "emulator").build(program) if program.language == "hip" else compile_port(program)
        except Exception as error:
            return seed, f"{sample.name}: {type(error).__name__}: {str(error)[:400]}"
    return seed, "ported" if any(program.kernels for program in programs) else "refused"


def _capped(seed: int) -> tuple[int, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.alarm(SECONDS)
    return try_one(seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    fates = Counter[str]()
    seeds = range(given.seed, given.seed + given.count)
    for seed, fate in map_in_workers(_capped, seeds, lambda seed: (seed, "crashed or hung"), given.jobs):
        if fate not in ("ported", "refused"):
            print(f"seed {seed}: {fate}", flush=True)
        fates[fate if fate in ("ported", "refused") else "faults"] += 1
    print(dict(fates))
    sys.exit(bool(fates["faults"]))


if __name__ == "__main__":
    main()
