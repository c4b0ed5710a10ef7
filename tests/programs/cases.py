"""Whole programs with what they printed on an NVIDIA GPU: GROUP/CASE holds the sources, `flags` and `expected.txt`."""

from pathlib import Path

import pytest

from tests.support import command, need
from transpile.check.printed import first_wrong_line, words_of

FOLDER = Path(__file__).parent


def cases_in(*groups):
    return [path.parent for group in groups for path in sorted(FOLDER.glob(f"{group}/*/expected.txt"))]


def assert_prints_expected(output, case):
    assert first_wrong_line(output, case) == ""


def assert_runs(case, target, device):
    done = command("run", *words_of(case), "--to", target, "--device", device, cwd=case)
    if "names no opencl device" in done.stderr:
        need(False, device)
    if done.returncode:
        pytest.fail(done.stderr)
    assert_prints_expected(done.stdout, case)
