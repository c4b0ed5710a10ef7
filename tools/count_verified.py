"""Counts verified kernels in the results of `transpile check --json`: `python -m tools.count_verified FILE...`.

A check has a result for each instance of a template. A kernel is verified if all its instances are equivalent.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from transpile.core.program import base_name


def count(path: Path) -> Counter[str]:
    """By target."""
    verdicts: dict[tuple[str, str, int, str], set[str]] = defaultdict(set)
    for result in json.loads(path.read_text(encoding="utf-8"))["results"]:
        verdicts[result["target"], result["file"], result["line"], base_name(result["kernel"])].add(result["verdict"])
    return Counter(target for (target, *_), own in verdicts.items() if own == {"equivalent"})


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(f"{name}: {', '.join(f'{target} {number}' for target, number in count(Path(name)).items())}")
