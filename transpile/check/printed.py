"""Comparing printed text. A recorded program is a folder with its sources, `flags` and `expected.txt`."""

import math
import re
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from transpile.core.storage import read_text

NUMBER = re.compile(r"(-?\d+\.?\d*(?:[eE][-+]?\d+)?)")


def words_of(case: Path) -> list[str]:
    """The files and flags, as nvcc took them."""
    flags = read_text(case / "flags").split() if (case / "flags").exists() else []
    return [*sorted(path.name for path in case.iterdir() if path.suffix in (".cu", ".cpp")), *flags]


def same_line(got: str, want: str, tolerance: float = 1e-3) -> bool:
    """Numbers with a point or an exponent may differ by rounding. All else is exact, but for spacing."""
    ours, theirs = NUMBER.split(got), NUMBER.split(want)
    if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
        return False
    return all(
        a == b
        or (not re.fullmatch(r"[-\d]+", a + b) and math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=1e-5))
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def wrong_line(output: Iterable[str], expected: Iterable[str], tolerance: float = 1e-3) -> str:
    """Empty if there is none."""
    lines = zip_longest(output, expected, fillvalue="(nothing)")
    return next((f"printed {got!r}, not {want!r}" for got, want in lines if not same_line(got, want, tolerance)), "")


def first_wrong_line(output: str, case: Path) -> str:
    """Empty if the output is as it was recorded."""
    return wrong_line(output.splitlines(), read_text(case / "expected.txt").splitlines(), 1e-4)
