"""Does what one command line of nvcc's asks for."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from transpile.core.diagnostics import NOWHERE, Diagnostic, Span, reject
from transpile.core.nvcc_flags import NvccCommand, parse_nvcc_command
from transpile.core.paths import same_file
from transpile.core.storage import read_bytes, write_file
from transpile.programs.arguments import Arguments
from transpile.programs.building import Builder, builder_for
from transpile.programs.compilers import run_tool
from transpile.programs.running import start

_RELEASE = "In place of nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release 12.8, V12.8.0"
"""Build systems look for these words. The release is that of the API that the runtime follows."""
_CMAKE_PROBES = ("__cmake_determine_cuda", "CMakeCUDACompilerId.cu")
_DEFAULT_OUTPUTS = {"link": "a.out", "library": "a.a", "device-link": "a_dlink.o"}


def run_command(arguments: Arguments, report: Callable[[Iterable[Diagnostic]], None], version: str) -> None:
    command = parse_nvcc_command(arguments.compiler)
    if command.phase == "version":
        sys.stdout.write(f"transpile-nvcc {version}\n{_RELEASE}\n")
        return
    if not command.inputs:
        reject("E1001", NOWHERE, "no input file was named")
    if command.output and any(same_file(command.output, path) for path in command.inputs):
        reject(
            "E1001", Span(str(command.output)), "this file is both an input and the output", "name another with `-o`"
        )
    builder = builder_for(command, arguments.target, arguments.options, report)
    if command.verbose and command.inputs[0].name in _CMAKE_PROBES:
        from transpile.programs.toolkit import described_for_cmake

        sys.stderr.write(described_for_cmake(builder, arguments))
    sources = [path for path in command.inputs if builder.language_of(path)]
    if command.phase in ("preprocess", "dependencies"):
        _preprocess(builder, sources)
    elif command.phase == "compile":
        _compile(builder, sources)
    elif command.phase == "run":
        start(builder.program(), command.inputs[0].stem, command.run_arguments)
    else:
        _link(builder)


def _output(command: NvccCommand, default: str) -> Path:
    return command.output or (command.output_folder or Path()) / default


def _preprocess(builder: Builder, sources: Sequence[Path]) -> None:
    command = builder.command
    text = b"".join(builder.preprocess(source, *command.dependency_flags) for source in sources)
    if command.output and "-MF" not in command.dependency_flags:
        write_file(command.output, text)
    else:
        sys.stdout.buffer.write(text)


def _compile(builder: Builder, sources: Sequence[Path]) -> None:
    command = builder.command
    if command.output and len(sources) > 1:
        reject("E1001", NOWHERE, "`-o` names one object, and there are several sources")
    for source in sources:
        output = _output(command, f"{source.stem}.o")
        write_file(output, read_bytes(builder.compile(source)))
        if flags := [{"-MD": "-M", "-MMD": "-MM"}.get(flag, flag) for flag in command.dependency_flags]:
            flags += [] if "-MT" in flags else ["-MQ", str(output)]
            flags += [] if "-MF" in flags else ["-MF", str(output.with_suffix(".d"))]
            builder.preprocess(source, *flags)


def _link(builder: Builder) -> None:
    command = builder.command
    output = _output(command, _DEFAULT_OUTPUTS[command.phase])
    objects, _ = builder.objects(command.inputs)
    if command.phase == "link":
        builder.link(objects, output)
    elif command.phase == "device-link":
        builder.link_device_code(objects, output)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            members = [Path(scratch, str(number), f"{path.stem}.o") for number, path in enumerate(command.inputs)]
            for member, made in zip(members, objects, strict=True):
                write_file(member, read_bytes(made))
            run_tool((*builder.compiler.archiver, "qcs", archive := Path(scratch, "library.a"), *members))
            write_file(output, read_bytes(archive))
