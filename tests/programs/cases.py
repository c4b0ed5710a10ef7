"""Whole programs with what they printed on an NVIDIA GPU: GROUP/CASE holds the sources, `flags` and `expected.txt`."""

from pathlib import Path

import pytest

from tests.support import command, need
from tools.count_programs import same_line

FOLDER = Path(__file__).parent


def cases_in(*groups):
    return [path.parent for group in groups for path in sorted(FOLDER.glob(f"{group}/*/expected.txt"))]


def words_of(case):
    """The files and flags, as nvcc took them."""
    flags = (case / "flags").read_text().split() if (case / "flags").exists() else []
    return [*sorted(path.name for path in case.iterdir() if path.suffix in (".cu", ".cpp")), *flags]


def assert_prints_expected(output, case):
    got, want = output.splitlines(), (case / "expected.txt").read_text().splitlines()
    assert [b if same_line(a, b, 1e-4) else a for a, b in zip(got, want, strict=False)] + got[len(want) :] == want


def assert_runs(case, target, device):
    done = command("run", *words_of(case), "--to", target, "--device", device, cwd=case)
    if "names no opencl device" in done.stderr:
        need(False, device)
    if done.returncode:
        pytest.fail(done.stderr)
    assert_prints_expected(done.stdout, case)
