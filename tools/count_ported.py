"""The share of a folder's kernels that port and compile: `python -m tools.count_ported FOLDER... [options]`.

The denominator is every `__global__` definition in the text, whether or not the tool saw it, so kernels under an `#if`
that is off count against it. A port is compiled by clang for OpenCL, by the stand-in for Metal, and by ROCm for HIP.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from transpile import porting
from transpile.diagnostics import Error, Span
from transpile.options import Target, parse_targets
from transpile.program import Program
from transpile.project.discovery import SourceFile, find_sources
from transpile.project.workers import map_in_workers
from transpile.runtimes import hip, metal
from transpile.runtimes.emulator.opencl import OpenClEmulator
from transpile.runtimes.emulator.toolchain import CompileError, toolchain

_C_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".inl", ".inc", ".c", ".cpp")
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DEFINITION = re.compile(r"\b__global__\b[^;{}]*\)\s*\{")


@dataclass
class Found:
    ported: set[tuple[Target, str, int]] = field(default_factory=set)
    refused: dict[tuple[Target, str, int], str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def definitions(folder: Path) -> list[tuple[str, range]]:
    """The file and the lines of each definition's head."""
    found = []
    for path in sorted(path for path in folder.rglob("*") if path.suffix in _C_SUFFIXES and path.is_file()):
        text = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), path.read_text(errors="replace"))
        for match in _DEFINITION.finditer(text):
            first = text.count("\n", 0, match.start()) + 1
            found.append((str(path.resolve()), range(first, first + match[0].count("\n") + 1)))
    return found


def compile_port(program: Program) -> None:
    if program.language == "metal":
        metal.compile_only(program.source, program.path)
    elif program.language == "hip":
        if not hip.compile_for_real(program):
            raise SystemExit("counting HIP ports needs ROCm's compiler, or --no-compile hip")
    else:
        unit = OpenClEmulator().translate(program)
        toolchain().to_llvm(unit.text, unit.language, unit.flags)


def port_file(targets: tuple[Target, ...], uncompiled: tuple[Target, ...], file: SourceFile) -> Found:
    found = Found()

    def key(target: Target, span: Span) -> tuple[Target, str, int]:
        return target, str(Path(span.file).resolve()), span.line

    try:
        source = porting.read(file.path, file.options)
        for target in targets:
            port = porting.port_source(source, target)
            refused = {key(target, refusal.span): refusal.diagnostics[0].code for refusal in port.refusals}
            spans = [*(kernel.span for kernel in port.program.kernels), *(span for _, span in port.kept)]
            try:
                if port.program.kernels and target not in uncompiled:
                    compile_port(port.program)
                found.ported |= {key(target, span) for span in spans} - refused.keys()
            except (Error, CompileError) as error:
                found.faults.append(f"{file.path}: the {target} port does not compile: {str(error)[:400]}")
            found.refused |= refused
    except Error:
        pass
    except Exception as error:
        found.faults.append(f"{file.path}: {type(error).__name__}: {str(error)[:400]}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--to", default="opencl,metal,hip")
    parser.add_argument("--no-compile", action="append", default=[], metavar="TARGET")
    parser.add_argument("--instantiate", action="append", default=[])
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--json", type=Path, help="write what became of each definition")
    given = parser.parse_args()
    targets, rows = parse_targets(given.to), []
    work = partial(port_file, targets, parse_targets(*given.no_compile))
    for folder in given.folders:
        files = find_sources([folder], {"instantiate": given.instantiate, "defines": given.D}, ["*.py"])
        total = Found()
        for found in map_in_workers(work, files, lambda file: Found(faults=[f"{file.path}: died"]), given.jobs):
            total.ported |= found.ported
            total.refused |= found.refused
            for fault in found.faults:
                print(fault, flush=True)
        heads = definitions(folder)
        for target in targets:
            fates = Counter[str]()
            for path, lines in heads:
                keys = [(target, path, line) for line in lines]
                refusal = next((total.refused[key] for key in keys if key in total.refused), "not seen")
                fates[fate := "ported" if total.ported.intersection(keys) else refusal] += 1
                rows.append({"file": path, "line": lines[0], "target": target, "fate": fate})
            share = f"{(ported := fates.pop('ported', 0))} of {len(heads)} ({100 * ported / max(len(heads), 1):.1f}%)"
            print(
                f"{folder} {target}: {share};", ", ".join(f"{n} {code}" for code, n in fates.most_common()), flush=True
            )
    if given.json:
        given.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
