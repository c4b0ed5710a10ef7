"""How many wrong ports does `transpile check` let pass?

    python -m tools.mutate --seed 1

makes single changes to ports of the samples and conformance kernels, checks each with guessed launches as an edited
port is checked, and prints each outcome. Some changes alter nothing, so the survivors have to be read.
"""

import argparse
import math
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, takewhile
from multiprocessing import get_context
from pathlib import Path
from random import Random

from transpile.check import CheckSettings
from transpile.check.checking import FileCheck
from transpile.core.program import base_name
from transpile.core.target import SUFFIXES
from transpile.core.user_options import parse_targets
from transpile.options import Options, TargetName
from transpile.pipeline import porting

ROOT = Path(__file__).parent.parent
DEFINITION = re.compile(r"(\w+)\s*\([^;{}()]*\)\s*(?:const\s*)?\{|\bdef (\w+)")

# Each kind of change is a list of patterns, and what replaces a match.
CHANGES: dict[str, list[tuple[str, str]]] = {
    "operator": [
        (r" \+ ", " - "),
        (r" - ", " + "),
        (r"(?<=[\w)\]]) \* ", " + "),
        (r" / ", " * "),
        (r" % ", " / "),
        (r" \+= ", " -= "),
        (r" -= ", " += "),
        (r" \*= ", " += "),
        (r" && ", " || "),
        (r" \|\| ", " && "),
        (r" == ", " != "),
        (r" != ", " == "),
        (r" << ", " >> "),
        (r" >> ", " << "),
        (r" & ", " | "),
        (r" \| ", " & "),
        (r"\b(f?)min(f?)\(", r"\1max\2("),
        (r"\b(f?)max(f?)\(", r"\1min\2("),
    ],
    "bound": [(r" < ", " <= "), (r" <= ", " < "), (r" > ", " >= "), (r" >= ", " > "), (r"( < \w+)(?=[;)])", r"\1 - 1")],
    "index": [(r"(?<=\w)\[([a-z][^\[\]]*)\]", r"[\1 + 1]"), (r"(?<=\w)\.x\b", ".y"), (r"(_id|_size)\(0\)", r"\1(1)")],
    "constant": [
        (r"(?<![\w.])(\d+)(u?)(?![\w.])", r"(\1\2 + 1)"),
        (r"(?<![\w.])(\d+\.\d+f)\b", r"(\1 * 1.001f + 1e-3f)"),
    ],
    "barrier": [(r"\b[\w:]*(barrier|syncthreads|syncwarp)\([^;]*\);", ";")],
    "fence": [
        (r"\b\w*threadfence\w*\(\);", ";"),
        (r"CLK_LOCAL_MEM_FENCE \| | \| CLK_GLOBAL_MEM_FENCE", ""),
        (r"[\w:]*mem_threadgroup \| | \| [\w:]*mem_device", ""),
    ],
    "rounding": [
        (r"\brint(f?)\(", r"round\1("),
        (r"\bround(f?)\(", r"rint\1("),
        (r"\b(?:floor|ceil|rint|round)(f?)\(", r"trunc\1("),
        (r"\b(?:ceil|trunc|rint)(f?)\(", r"floor\1("),
        (r"\b(?:rint|round)(f?)\(", r"floor\1(0.5f + "),
        (r"\bfmod(f?)\(", r"remainder\1("),
        (r"\(int\)(?=\([^()]*[*/])", "(int)rint"),
    ],
    "identity": [
        (r"-(?:INFINITY|FLT_MAX)", "0.0f"),
        (r"-(?:INFINITY|FLT_MAX)", "FLT_MIN"),
        (r"(?<=[ (-])(?:INFINITY|FLT_MAX)", "1e9f"),
        (r"\bINT_M(?:IN|AX)\b", "0"),
        (r"\bINT_MIN\b", "-32768"),
        (r"^(\s+(?:float|double|int|uint) \w+ = )(?:-?1|1\.0f?);", r"\g<1>0;"),
    ],
    "atomic": [
        (r"[\w:]*atomic\w*add\w*\((?:\([^()]*\))?([^;]+?), ([^,;]+?)(, [\w:]*memory_order\w+)?\);", r"*(\1) += \2;")
    ],
    "type": [
        (r"^(\s+(?:const )?)double(?= \w+ =)", r"\1float"),
        (r"^(\s+(?:const )?)(?:long long|long|ulong)(?= \w+ =)", r"\1int"),
        (r"^(\s+(?:const )?)(?:int|uint)(?= \w+ =)", r"\1char"),
        (r"^(\s+(?:const )?)int(?= \w+ =)", r"\1short"),
        (r"^(\s+(?:const )?)(?:uint|unsigned|unsigned int)(?= \w+ =)", r"\1unsigned short"),
        (r"^(\s+(?:const )?)(?:size_t|ulong|unsigned long long)(?= \w+ =)", r"\1unsigned"),
        (r"^(\s+(?:const )?)float(?= \w+ =)", r"\1int"),
    ],
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    line: int
    text: str


def mutants(lines: list[str], names: set[str]) -> Iterator[Mutant]:
    """Every single change inside the functions that the user's source defines, and so none in support code."""
    inside = False
    for number, line in enumerate(lines):
        if line.startswith("// Support code"):
            return
        if re.match(r"\w|\[\[", line) and (called := re.findall(r"(\w+)\(", line)):
            inside = bool(names.intersection(called))
            continue
        inside = inside and not line.startswith("}")
        code = line.partition("//")[0]
        if not inside or code.lstrip().startswith("#") or re.search(r"\[\[|__attribute__|static_assert", code):
            continue
        for kind, changes in CHANGES.items():
            for pattern, replacement in changes:
                for found in re.finditer(pattern, code, re.IGNORECASE if kind == "atomic" else 0):
                    yield Mutant(kind, number, code[: found.start()] + found.expand(replacement) + code[found.end() :])


def sample(candidates: list[Mutant], random: Random) -> Iterator[Mutant]:
    """In turn from each kind, so that the rare kinds are all tried."""
    by_kind = [[each for each in candidates if each.kind == kind] for kind in CHANGES]
    for own in by_kind:
        random.shuffle(own)
    random.shuffle(by_kind)
    while any(by_kind):
        yield from (own.pop() for own in by_kind if own)


def mutate_file(path: Path, target: TargetName, count: int, seed: int) -> Counter[tuple[str, str]]:
    tally: Counter[tuple[str, str]] = Counter()
    settings = CheckSettings(seed=seed, timeout=8, device="emulator", budget=math.inf)
    file = FileCheck(path, Options(), settings)
    checks = {kernel: file.again(seed, []) for kernel in file.kernels}  # Each keeps its own guessed launches.
    if not all(check.check(kernel, target).passed for kernel, check in checks.items()):
        print(f"skipped {path.relative_to(ROOT)} -> {target}: its port is not verified", flush=True)
        return tally
    lines = porting.port_source(file.source, target).source.split("\n")
    names = {c or python for c, python in DEFINITION.findall(path.read_text(encoding="utf-8"))} | set(checks)
    chosen = sample(list(mutants(lines, names)), Random(f"{seed} {path.parent.name}/{path.name}"))
    with tempfile.TemporaryDirectory() as folder:
        for number, mutant in enumerate(takewhile(lambda _: tally.total() < count, chosen)):
            port = Path(folder, f"mutant{number}{SUFFIXES[target]}")
            port.write_text("\n".join([*lines[: mutant.line], mutant.text, *lines[mutant.line + 1 :]]), "utf-8")
            before = "\n".join(lines[: mutant.line])
            nearest_first = sorted(checks, key=lambda kernel: -before.rfind(f" {base_name(kernel)}("))
            results = []
            for kernel in nearest_first:
                results.append(checks[kernel].check(kernel, target, port))
                if failed := None if results[-1].passed else results[-1]:
                    break
            passed = "warned" if any(each.code == "W0950" for each in results[0].diagnostics) else "survived"
            if failed and failed.verdict in ("not run", "refused"):
                continue  # It does not compile, which says nothing of the check.
            tally[mutant.kind, outcome := failed.verdict if failed else passed] += 1
            change = f"\n  - {lines[mutant.line].strip()}\n  + {mutant.text.strip()}" * (not failed)
            place = f"{path.relative_to(ROOT)} -> {target}, line {mutant.line + 1}"
            print(f"{outcome} {mutant.kind} {place}{change}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, help="by default the samples and the conformance kernels")
    parser.add_argument("--each", type=int, default=8, help="changes to each port; three times that in tools/mutants")
    parser.add_argument("--to", default="opencl,hip,metal", help="the files take these targets in turn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-j", "--jobs", type=int, default=1)
    arguments = parser.parse_args()
    usual = [*ROOT.glob("samples/**/*.cu"), *ROOT.glob("samples/**/*.py")]
    usual += ROOT.glob("tests/conformance/*/*/kernel.[cp][uy]")
    sources = [path.resolve() for path in arguments.sources] or sorted(usual)
    Random(arguments.seed).shuffle(sources)
    targets = parse_targets(arguments.to)
    own = [] if arguments.sources else sorted(ROOT.glob("tools/mutants/*.cu"))
    work = [(path, target, 3 * arguments.each) for path in own for target in targets]
    work += [(path, target, arguments.each) for path, target in zip(sources, cycle(targets))]
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        futures = [pool.submit(mutate_file, *each, arguments.seed) for each in work]
        tally = sum((future.result() for future in futures), Counter[tuple[str, str]]())
    outcomes = ("different", "inconclusive", "warned", "survived")
    print(f"\n{'':10}" + "".join(f"{outcome:>14}" for outcome in outcomes))
    for kind in CHANGES:
        print(f"{kind:10}" + "".join(f"{tally[kind, outcome]:14}" for outcome in outcomes))
    survivors = sum(count for (_, outcome), count in tally.items() if outcome in ("warned", "survived"))
    print(f"{tally.total()} changes, of which {survivors} passed")


if __name__ == "__main__":
    main()
