"""Does `transpile check` ever call a right port different?

    python -m tools.sweep_seeds --seeds 20

checks fresh ports of the conformance kernels under each seed, with guessed launches and with the recorded ones.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from transpile.check import CheckSettings, reports
from transpile.check.checking import FileCheck
from transpile.core.user_options import parse_targets
from transpile.options import Options

CONFORMANCE = Path(__file__).parent.parent / "tests" / "conformance"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, help="by default the conformance kernels")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--to", default="opencl,hip,metal")
    arguments = parser.parse_args()
    tally: dict[str, Counter[str]] = {"guessed": Counter(), "recorded": Counter()}
    for path in arguments.sources or sorted(CONFORMANCE.glob("*/*/kernel.[cp][uy]")):
        unused = FileCheck(path, Options(), CheckSettings(rerun=True))
        for kind, launches in (("guessed", []), ("recorded", unused.launches)):
            for seed in range(arguments.seeds):
                for result in unused.again(seed, launches).results(parse_targets(arguments.to), {}):
                    tally[kind][result.verdict] += 1
                    if not result.passed:
                        print(f"{kind}, seed {seed}:", "\n  ".join(reports.lines(result)), flush=True)
        print(path, file=sys.stderr)
    for kind, verdicts in tally.items():
        print(f"{kind}:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    sys.exit(any(verdicts["different"] for verdicts in tally.values()))


if __name__ == "__main__":
    main()
