"""How many wrong ports does `transpile check` let pass?

    python -m tools.mutate --seed 1 --out RESULTS

makes single changes to ports of the samples and conformance kernels, and checks each with guessed launches as an edited
port is checked. Some changes alter nothing, so those that are not `different` are printed, to be read. RESULTS gets a
file for each port, and a later run skips the ports that have one.
"""

import argparse
import json
import math
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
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
from transpile.runtimes.worker import keep_freed_memory

ROOT = Path(__file__).parent.parent
VERDICTS = ("different", "inconclusive", "equivalent")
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


def outcomes(path: Path, target: TargetName, seed: int) -> Iterator[dict[str, str]]:
    """Of one change after another. There are none if the port does not pass with only a comment added."""
    file = FileCheck(path, Options(), CheckSettings(seed=seed, timeout=4, device="emulator", budget=math.inf))
    checks = {kernel: file.again(seed, []) for kernel in file.kernels}  # Each keeps its own guessed launches.
    lines = porting.port_source(file.source, target).source.split("\n")
    names = {c or python for c, python in DEFINITION.findall(path.read_text(encoding="utf-8"))} | set(checks)
    chosen = sample(list(mutants(lines, names)), Random(f"{seed} {path.parent.name}/{path.name}"))
    with tempfile.TemporaryDirectory() as folder:
        (port := Path(folder, f"unchanged{SUFFIXES[target]}")).write_text("\n".join([*lines, "// edited"]), "utf-8")
        for result in (check.check(kernel, target, port) for kernel, check in checks.items()):
            if not result.passed:
                print(f"skipped {path.relative_to(ROOT)} -> {target}: {result.diagnostics[0]}", flush=True)
                return
        for number, mutant in enumerate(chosen):
            port = Path(folder, f"mutant{number}{SUFFIXES[target]}")
            port.write_text("\n".join([*lines[: mutant.line], mutant.text, *lines[mutant.line + 1 :]]), "utf-8")
            before = "\n".join(lines[: mutant.line])
            codes: list[str] = []
            for kernel in sorted(checks, key=lambda kernel: -before.rfind(f" {base_name(kernel)}(")):
                result = checks[kernel].check(kernel, target, port)
                codes += (each.code for each in result.diagnostics[:1])
                if not result.passed:
                    break
            if result.verdict in VERDICTS:  # That it does not compile says nothing of the check.
                yield {
                    "verdict": result.verdict,
                    "kind": mutant.kind,
                    "place": f"{path.relative_to(ROOT)} -> {target}, line {mutant.line + 1} {' '.join(codes)}",
                    "change": f"\n  - {lines[mutant.line].strip()}\n  + {mutant.text.strip()}",
                }


def mutate_file(path: Path, target: TargetName, count: int, seed: int, out: Path) -> None:
    if not (record := out / f"{path.parent.name}-{path.name}-{target}-{seed}.json").exists():
        record.write_text(json.dumps(list(islice(outcomes(path, target, seed), count))), "utf-8")


def report(out: Path) -> None:
    found = [each for path in sorted(out.glob("*.json")) for each in json.loads(path.read_text("utf-8"))]
    for each in (each for each in found if each["verdict"] != "different"):
        print("{verdict} {kind} {place}{change}".format_map(each))
    tally = Counter((each["kind"], each["verdict"]) for each in found)
    print(f"\n{'':10}" + "".join(f"{verdict:>14}" for verdict in VERDICTS))
    for kind in CHANGES:
        print(f"{kind:10}" + "".join(f"{tally[kind, verdict]:14}" for verdict in VERDICTS))
    print(f"{len(found)} changes, of which {sum(tally[kind, 'equivalent'] for kind in CHANGES)} passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, help="by default the samples and the conformance kernels")
    parser.add_argument("--each", type=int, default=8, help="changes to each port; three times that in tools/mutants")
    parser.add_argument("--to", default="opencl,hip,metal", help="the files take these targets in turn")
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS")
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
    arguments.out.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), keep_freed_memory) as pool:
        for future in [pool.submit(mutate_file, *each, arguments.seed, arguments.out) for each in work]:
            future.result()
    report(arguments.out)


if __name__ == "__main__":
    main()
