"""The share of a folder's kernels that port and compile: `python -m tools.count_ported FOLDER... [options]`.

The denominator is every `__global__` definition in the text, whether or not the tool saw it, so kernels under an `#if`
that is off count against it. A port is compiled by clang for OpenCL, by the stand-in for Metal, and by ROCm for HIP.
A HIP port also keeps kernels that we cannot launch. They count only if ROCm compiles them; the rest are listed apart.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from transpile import hipify
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Error, Span
from transpile.core.program import Program
from transpile.core.user_options import parse_targets
from transpile.frontends.cuda import CudaSource
from transpile.frontends.port import Port
from transpile.frontends.source import Source
from transpile.options import TargetName
from transpile.pipeline import porting
from transpile.project.discovery import SourceFile, find_sources
from transpile.project.settings import OptionValues
from transpile.project.workers import map_in_workers
from transpile.runtimes import hip, metal
from transpile.runtimes.emulator.opencl import OpenClEmulator
from transpile.runtimes.emulator.toolchain import CompileError, toolchain

_C_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".inl", ".inc", ".c", ".cpp")
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_NOT_COMPILED = {"E0112": "templates with no instance", "E0114": "instances that only host code can name"}
_DEFINITION = re.compile(r"\b__global__\b[^;{}]*\)\s*\{")


@dataclass
class Found:
    ported: set[tuple[TargetName, str, int]] = field(default_factory=set)
    refused: dict[tuple[TargetName, str, int], str] = field(default_factory=dict)
    uncompiled: dict[tuple[TargetName, str, int], str] = field(default_factory=dict)
    """Kernels that are reported as ported, with the reason why no compiler could confirm that."""
    reasons: dict[tuple[TargetName, str, int], str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def add(self, other: "Found") -> None:
        self.ported |= other.ported
        self.refused |= other.refused
        self.uncompiled |= other.uncompiled
        self.reasons |= other.reasons

    def fate(self, keys: list[tuple[TargetName, str, int]]) -> str:
        """What became of the definition whose head has these lines."""
        if self.ported.intersection(keys):
            return "ported"
        return next(
            (fates[key] for fates in (self.refused, self.uncompiled) for key in keys if key in fates), "not seen"
        )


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


def compile_kept(source: Source, port: Port) -> dict[Span, str]:
    """Compiles the kernels that a HIP port keeps and we cannot launch, and says why it left out any."""
    assert isinstance(source, CudaSource)
    kept = {span for _, span in port.kept}
    codes = {(refusal.span, d.code) for refusal in source.refusals if refusal.span in kept for d in refusal.diagnostics}
    left_out = {span: _NOT_COMPILED[code] for span, code in sorted(codes) if code in _NOT_COMPILED}
    # A template's text is still read, as far as that goes without its arguments.
    program = with_deep_stack(lambda: hipify.kept_program(source, kept), source.path)
    # Some call a function of another file.
    hip.compile_for_real(replace(program, build_options=(*program.build_options, "-fgpu-rdc")))
    return left_out


def port_file(targets: tuple[TargetName, ...], uncompiled: tuple[TargetName, ...], file: SourceFile) -> Found:
    found = Found()

    def key(target: TargetName, span: Span) -> tuple[TargetName, str, int]:
        return target, str(Path(span.file).resolve()), span.line

    try:
        source = porting.read(file.path, file.options)
        for target in targets:
            port = porting.port_source(source, target)
            refused = {key(target, refusal.span): refusal.diagnostics[0].code for refusal in port.refusals}
            found.reasons |= {key(target, refusal.span): str(refusal.diagnostics[0]) for refusal in port.refusals}
            spans = [*(kernel.span for kernel in port.program.kernels), *(span for _, span in port.kept)]
            try:
                if port.program.kernels and target not in uncompiled:
                    compile_port(port.program)
                if port.kept and target not in uncompiled:
                    launchable = {kernel.span for kernel in port.program.kernels}
                    left_out = {span: why for span, why in compile_kept(source, port).items() if span not in launchable}
                    found.uncompiled |= {key(target, span): why for span, why in left_out.items()}
                found.ported |= {key(target, span) for span in spans} - refused.keys() - found.uncompiled.keys()
            except (Error, CompileError) as error:
                found.faults.append(f"{file.path}: the {target} port does not compile: {str(error)[:400]}")
            found.refused |= refused
    except Error as error:
        found.faults.append(f"{file.path}: cannot be read: {str(error)[:400]}")
    except Exception as error:
        found.faults.append(f"{file.path}: {type(error).__name__}: {str(error)[:400]}")
    return found


def summary(fates: Counter[str]) -> str:
    ported, total = fates["ported"], fates.total()
    others = [(fate, f"{count} {fate}") for fate, count in fates.most_common() if fate != "ported"]
    refused = ", ".join(text for fate, text in others if fate not in _NOT_COMPILED.values())
    uncompiled = "; ".join(text for fate, text in others if fate in _NOT_COMPILED.values())
    line = f"{ported} of {total} ({100 * ported / max(total, 1):.1f}%); {refused}"
    return f"{line}\n  ported but not compiled, so not counted: {uncompiled}" if uncompiled else line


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
    settings: OptionValues = {"instantiate": given.instantiate, "defines": given.D}
    files = [file for folder in given.folders for file in find_sources([folder], settings, ["*.py"])]
    total = Found()
    for found in map_in_workers(work, files, lambda file: Found(faults=[f"{file.path}: died"]), given.jobs):
        total.add(found)
        for fault in found.faults:
            print(fault, flush=True)
    heads = {folder: definitions(folder) for folder in given.folders}
    for target in targets:
        overall: Counter[str] = Counter()
        for folder in given.folders:
            fates: Counter[str] = Counter()
            for path, lines in heads[folder]:
                keys = [(target, path, line) for line in lines]
                fates[fate := total.fate(keys)] += 1
                reason = next((total.reasons[key] for key in keys if key in total.reasons and fate != "ported"), "")
                rows.append({"file": path, "line": lines[0], "target": target, "fate": fate, "reason": reason})
            print(f"{folder} {target}: {summary(fates)}")
            overall += fates
        print(f"all {target}: {summary(overall)}")
    if given.json:
        given.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
