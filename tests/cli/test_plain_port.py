import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from transpile.cli import port
from transpile.cli.app import app
from transpile.cli.plain_port import parse

MOST_MODULES = 270


@pytest.mark.parametrize(
    "line",
    [
        "k.cu",
        "port src",
        "port port -t hip",
        "k.cu --to metal,hip src/ --to opencl -o a --output b --force",
        "--to metal -I a -Ib/c -D N=1 -DM=2 -DK k.cu",
    ],
)
def test_it_reads_the_words_as_typer_does(line, monkeypatch):
    def typed(paths, flags, **others):
        seen.update(others, paths=paths, flags={name: list(map(str, value)) for name, value in flags.items()})
        return 0

    seen = {}
    monkeypatch.setattr(port, "run_port", typed)
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    plain = parse(line.split())
    plain["flags"] = {name: list(map(str, value)) for name, value in plain["flags"].items()}
    assert {name: value for name, value in plain.items() if value} == {name: v for name, v in seen.items() if v}


@pytest.mark.parametrize(
    "line",
    ["", "port", "check k.cu", "chek k.cu", "--help", "k.cu --check", "k.cu --to", "k.cu -o -", "- -t hip", "k.cu -I"],
)
def test_other_words_are_left_to_typer(line):
    assert parse(line.split()) is None


def test_a_small_port_loads_few_modules(tmp_path):
    """Loading is half of a small port's time, which must stay below nvcc's. Import what is rare where it is used."""

    def imported(factor):
        Path(tmp_path, "k.cu").write_text(f"__global__ void k(float* x) {{ x[threadIdx.x] *= {factor}; }}")
        words = [sys.executable, "-X", "importtime", "-m", "transpile", "k.cu", "--to", "metal"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout == "wrote k.metal\n"
        return {line.split()[-1] for line in done.stderr.splitlines()}

    imported(2)  # It fills the cache.
    modules = imported(3)
    assert "typer" not in modules
    assert sum(name.startswith("transpile") for name in modules) <= MOST_MODULES
