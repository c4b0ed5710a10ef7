"""Running a kernel and its ports on the same launches, and saying whether they agree.

`evidence` gathers launches: from a launch file, by `guess`, or by `capture` from the user's program. A `trial` runs the
original on one, `measuring` runs a port on it and has `compare` say how they differ, `edited` looks further into a port
that a person has touched, and `judge` turns all that into a verdict. `checking` does so for a file.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from transpile.check.results import CheckSettings, Difference, Result, Verdict
from transpile.options import Options, TargetName

__all__ = ["CheckSettings", "Difference", "Result", "Verdict", "check_file"]


def check_file(
    path: Path,
    options: Options,
    targets: Sequence[TargetName],
    settings: CheckSettings | None = None,
    ports: Mapping[TargetName, Path] | None = None,
) -> list[Result]:
    """A result for each kernel and target. A target's file in `ports` is tested as it stands, or else a fresh port."""
    from transpile.check.checking import FileCheck

    return list(FileCheck(path, options, settings or CheckSettings()).results(targets, ports or {}))
