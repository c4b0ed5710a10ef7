"""The flags with which a project's Python scripts build CUDA files, by `load(...)` or `CUDAExtension(...)`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.nvcc_flags import split_command
from transpile.core.paths import absolute, project_files
from transpile.options import RUN_TIME_VALUE

if TYPE_CHECKING:
    from transpile.core.script_values import Call

_MARKS = (b"cpp_extension", b"extra_cuda_cflags", b"CUDAExtension")
PYTORCH_FLAGS = (
    *(f"-D__CUDA_NO_{what}__" for what in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS")),
    *("-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "--expt-relaxed-constexpr"),
)
"""PyTorch puts these before a script's own."""
_TAKEN = ("-D", "-U", "-I", "-std=", "--std=", "-use_fast_math", "--use_fast_math", "-ftz=", "--ftz=")
"""The architectures are left out: a script asks for those of the machine that it runs on."""
_PARAMETERS = {
    "load": ("name", "sources", "extra_cflags", "extra_cuda_cflags", "extra_ldflags", "extra_include_paths"),
    "CUDAExtension": ("name", "sources", "include_dirs", "define_macros", "undef_macros"),
}


class ExtensionBuild(NamedTuple):
    flags: tuple[str, ...]
    """As nvcc takes them. A macro whose value the script works out only when it runs is `RUN_TIME_VALUE`."""
    folder: Path
    """What its paths are relative to."""
    span: Span


def extension_builds(root: Path) -> tuple[dict[Path, ExtensionBuild], list[Diagnostic]]:
    """For each CUDA file, the first build that leaves fewest of its macros unknown; and the scripts that are broken."""
    scripts = [Path(folder, name) for folder, name in project_files(root) if name.endswith(".py")]
    found: dict[Path, ExtensionBuild] = {}
    broken: list[Diagnostic] = []
    ranks: dict[Path, tuple[int, bool]] = {}
    for script in (script for script in scripts if _may_build(script)):
        from transpile.core.script_values import calls_in

        try:
            calls = calls_in(absolute(script), scripts)
        except (SyntaxError, ValueError) as error:
            span = Span(str(script), getattr(error, "lineno", 0) or 0)
            message = f"no flags are taken from this script, which this Python cannot parse: {error.args[0]}"
            broken.append(Diagnostic("W0030", span, message, "give its `-D` and `-I` yourself"))
            continue
        for call in calls:
            for source, build in _builds(call, absolute(script), absolute(root)):
                rank = sum(flag.endswith(RUN_TIME_VALUE) for flag in build.flags), not call.is_usual
                if source not in found or rank < ranks[source]:
                    found[source], ranks[source] = build, rank
    return found, broken


def _may_build(script: Path) -> bool:
    try:
        data = script.read_bytes() if script.is_file() else b""
    except OSError:
        return False
    return any(mark in data for mark in _MARKS)


def _builds(call: "Call", script: Path, root: Path) -> Iterator[tuple[Path, ExtensionBuild]]:
    """A project's own wrapper of either function counts, if it names its arguments as they do."""
    given = dict(zip(_PARAMETERS.get(call.name, ()), call.arguments, strict=False)) | call.keywords
    # A script may be run from its own folder or any above it.
    folders = [Path(each) for each in _texts(given.get("source_dir"))]
    folders += [folder for folder in script.parents if folder.is_relative_to(root)]
    for name in (name for name in _texts(given.get("sources")) if name.endswith(".cu")):
        if folder := next((folder for folder in folders if os.path.isfile(folder / name)), None):  # noqa: PTH113 (a name may be too long)
            yield absolute(folder / name), ExtensionBuild(tuple(_flags(given)), folder, Span(str(script), call.line))


def _flags(given: dict[str, Any]) -> Iterator[str]:
    from transpile.core.script_values import HOLE

    yield from PYTORCH_FLAGS
    yield from (f"-I{each}" for key in ("include_dirs", "extra_include_paths") for each in _texts(given.get(key)))
    macros = given.get("define_macros")
    for macro in macros if isinstance(macros, list | tuple) else ():
        match macro:
            case [str(name), None] if HOLE not in name:
                yield f"-D{name}"
            case [str(name), value] if HOLE not in name:
                is_known = isinstance(value, str | int | float) and HOLE not in str(value)
                yield f"-D{name}={value if is_known else RUN_TIME_VALUE}"
    yield from (f"-U{name}" for name in _texts(given.get("undef_macros")))
    extra = given.get("extra_cuda_cflags") or given.get("extra_compile_args")
    extra = extra.get("nvcc") if isinstance(extra, dict) else extra
    words = [each if isinstance(each, str) else HOLE for each in extra] if isinstance(extra, list | tuple) else []
    with suppress(ValueError):  # PyTorch joins them for a shell, which would fail on these too.
        flags = iter(split_command(" ".join(words)))
        for flag in flags:
            flag += next(flags, "") if flag in ("-D", "-U", "-I") else ""
            name = flag.partition("=")[0]
            if HOLE not in flag and flag.startswith(_TAKEN):
                yield flag
            elif HOLE not in name and name.startswith("-D"):
                yield f"{name}={RUN_TIME_VALUE}"


def _texts(value: object) -> list[str]:
    """The strings and paths that are known in full."""
    from transpile.core.script_values import HOLE

    items = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in items if isinstance(item, str | Path) and HOLE not in str(item)]
