"""The flags with which a project's Python scripts build CUDA files, by `load(...)` or `CUDAExtension(...)`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.nvcc_flags import split_command
from transpile.core.partial_values import HOLE, MAYBE
from transpile.core.paths import absolute, project_files
from transpile.options import RUN_TIME_VALUE

if TYPE_CHECKING:
    from transpile.core.script_values import Call

_MARKS = re.compile(b"cpp_extension|extra_cuda_cflags|CUDAExtension")
PYTORCH_FLAGS = (
    *(f"-D__CUDA_NO_{what}__" for what in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS")),
    *("-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "--expt-relaxed-constexpr"),
)
"""PyTorch puts these before a script's own."""
UNKNOWN_FLAGS = "some of its flags"
_ARITHMETIC = tuple(f"{dashes}{name}" for name in ("use_fast_math", "ftz=", "fmad=") for dashes in ("-", "--"))
_WITH_VALUES = ("-D", "-U", "-I", "-gencode", "-arch", "--threads", "-ccbin")
_MACRO_FLAG = re.compile(rb"""(?:-D|[\[ ]\(["'])([A-Z_][A-Z\d_]+)""")
_TAKEN = ("-D", "-U", "-I", "-std=", "--std=", *_ARITHMETIC)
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
    undecided: tuple[str, ...] = ()
    """The macros that it gives only under a condition which cannot be told."""
    left_out: tuple[str, ...] = ()
    """What else it decides only when it runs, for a message."""
    rivals: tuple["ExtensionBuild", ...] = ()
    """The other builds of the file, which give it other flags."""


def extension_builds(root: Path) -> tuple[dict[Path, ExtensionBuild], list[Diagnostic]]:
    """For each CUDA file, the first build that leaves fewest of its macros unknown; and the scripts that are broken."""
    scripts = [Path(folder, name) for folder, name in project_files(root) if name.endswith(".py")]
    ranked: dict[Path, list[tuple[tuple[int, bool], ExtensionBuild]]] = {}
    broken: list[Diagnostic] = []
    for script in (script for script in scripts if _MARKS.search(_read(script))):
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
                ranked.setdefault(source, []).append((rank, build))
    mentioned = cache(lambda: sorted({name.decode() for each in scripts for name in _MACRO_FLAG.findall(_read(each))}))
    found = {}
    for source, builds in ranked.items():
        best, *others = (build for _, build in sorted(builds, key=lambda each: each[0]))
        rivals = {build.flags: build for build in reversed(others) if build.flags != best.flags}
        # Flags that cannot be worked out at all still come from the text of some script.
        undecided = (*best.undecided, *(mentioned() if UNKNOWN_FLAGS in best.left_out else ()))
        found[source] = best._replace(undecided=undecided, rivals=tuple(reversed(rivals.values())))
    return found, broken


def _read(script: Path) -> bytes:
    try:
        return script.read_bytes() if script.is_file() else b""
    except OSError:
        return b""


def _builds(call: "Call", script: Path, root: Path) -> Iterator[tuple[Path, ExtensionBuild]]:
    """A project's own wrapper of either function counts, if it names its arguments as they do."""
    given = dict(zip(_PARAMETERS.get(call.name, ()), call.arguments, strict=False)) | call.keywords
    if "sources" not in given:
        return
    # A script may be run from its own folder or any above it.
    folders = [Path(each) for each in _texts(given.get("source_dir"))]
    folders += [folder for folder in script.parents if folder.is_relative_to(root)]
    for name in (name for name in _texts(given.get("sources")) if name.endswith(".cu")):
        if folder := next((folder for folder in folders if os.path.isfile(folder / name)), None):  # noqa: PTH113 (a name may be too long)
            yield absolute(folder / name), _build(list(_words(given)), folder, Span(str(script), call.line))


def _words(given: dict[str, Any]) -> Iterator[str]:
    """The flags of a call, with the marks of `partial_values`."""

    def listed(value: Any) -> list[Any]:
        return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]

    yield from (f"-I{each}" for key in ("include_dirs", "extra_include_paths") for each in _texts(given.get(key)))
    for macro in listed(given.get("define_macros")):
        match macro:
            case [str(name), None]:
                yield f"-D{name}"
            case [str(name), value]:
                yield f"-D{name}={value if isinstance(value, str | int | float) else HOLE}"
            case _:
                yield HOLE
    yield from (f"-U{name if isinstance(name, str) else HOLE}" for name in listed(given.get("undef_macros")))
    extra = given.get("extra_cuda_cflags") or given.get("extra_compile_args")
    words = listed(extra.get("nvcc") if isinstance(extra, dict) else extra)
    with suppress(ValueError):  # PyTorch joins them for a shell, which would fail on these too.
        flags = iter(split_command(" ".join(each if isinstance(each, str) else HOLE for each in words)))
        for flag in flags:
            takes_value = flag.endswith(_WITH_VALUES) and len(flag.partition("-")[0]) <= 1
            yield flag + next(flags, "") if takes_value else flag


def _build(words: list[str], folder: Path, span: Span) -> ExtensionBuild:
    flags, undecided, left_out = [*PYTORCH_FLAGS], [], []
    for word in words:
        flag = word.replace(MAYBE, "")
        name = flag.partition("=")[0]
        if flag.startswith(HOLE) or (HOLE in name and name.startswith(("-D", "-U"))):
            left_out.append(UNKNOWN_FLAGS)
        elif MAYBE in word and flag.startswith(("-D", "-U")):
            undecided.append(name[2:])
        elif MAYBE in word and flag.startswith(_ARITHMETIC):
            left_out.append(f"`{name}`")
        elif HOLE not in flag and flag.startswith(_TAKEN):
            flags.append(flag)
        elif name.startswith("-D"):
            flags.append(f"{name}={RUN_TIME_VALUE}")
    certain = [flag for flag in flags if not (flag.startswith("-D") and flag[2:].partition("=")[0] in undecided)]
    return ExtensionBuild(tuple(certain), folder, span, tuple(undecided), tuple(dict.fromkeys(left_out)))


def _texts(value: object) -> list[str]:
    """The strings and paths that are known in full."""
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item).replace(MAYBE, "") for item in items if isinstance(item, str | Path) and HOLE not in str(item)]
