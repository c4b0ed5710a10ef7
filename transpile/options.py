"""The settings that change a port."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args

from transpile.diagnostics import NOWHERE, did_you_mean, reject
from transpile.frozen import frozen

Target = Literal["opencl", "hip", "metal", "cuda"]
Fp64 = Literal["exact", "pair", "float"]

SUFFIXES: dict[Target, str] = {"opencl": ".cl", "hip": ".hip", "metal": ".metal", "cuda": ".cu"}
USUAL_TARGETS: tuple[Target, ...] = ("opencl", "hip", "metal")
"""Those that every source can be ported to."""
PATH_OPTIONS = ("includes", "rules")
LIST_OPTIONS = ("instantiate", "defines", *PATH_OPTIONS)


@frozen
class Options:
    instantiate: tuple[str, ...] = ()
    """Template instances (`reduce<float, 128>`) and Python signatures (`saxpy(float32, float32[:])`)."""
    includes: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    """`NAME` or `NAME=VALUE`."""
    arch: str = "sm_80"
    """Sets `__CUDA_ARCH__` alike for the parse, the reference and the HIP port."""
    fp64: Fp64 = "exact"
    software_fp64: bool = False
    """Make exact doubles in software on OpenCL too, for devices without `cl_khr_fp64`. Metal always does."""
    fast_math: bool = False
    overlap: bool = False
    """Let any two arrays overlap: Metal takes them in an argument buffer, and OpenCL with `may_alias` types."""
    rules: tuple[Path, ...] = ()
    """The user's own rule files, which take precedence over ours."""
    root: Path | None = None
    """The project folder, searched for headers, definitions and launches that the file itself does not name."""

    @property
    def cuda_arch(self) -> int:
        """The value of `__CUDA_ARCH__`."""
        return int(self.arch.removeprefix("sm_").rstrip("af")) * 10


def make_options(**given: Any) -> Options:
    """Options from what a user gave as keywords, flags or settings, checked."""
    names = [field.name for field in fields(Options)]
    for name, value in given.items():
        if name not in names:
            reject("E0002", NOWHERE, f"there is no option `{name}`", did_you_mean(name, names))
        if name == "defines" and isinstance(value, Mapping):
            given[name] = tuple(key if text is None else f"{key}={text}" for key, text in value.items())
        elif name in LIST_OPTIONS:
            items = [value] if isinstance(value, str | Path) else value
            given[name] = tuple(map(Path if name in PATH_OPTIONS else str, items))
        elif name == "root" and value is not None:
            given[name] = Path(value)
    options = Options(**given)
    if options.fp64 not in get_args(Fp64):
        hint = did_you_mean(str(options.fp64), list(get_args(Fp64)))
        reject("E0002", NOWHERE, f"`{options.fp64}` is not a mode for doubles", hint)
    if not re.fullmatch(r"sm_[1-9]\d{1,2}[af]?", options.arch):
        reject("E0002", NOWHERE, f"`{options.arch}` is not a GPU architecture", "write it as nvcc does: `sm_80`")
    for define in options.defines:
        if not re.fullmatch(r"[^\W\d]\w*(\([\w, .]*\))?(=[^\r\n]*)?", define):
            reject("E0002", NOWHERE, f"{define!r} does not define a macro", "write `NAME` or `NAME=VALUE`, on one line")
    return options


def split_define(define: str) -> tuple[str, str]:
    """A macro's name and its value, which is 1 where none is given."""
    name, equals, value = define.partition("=")
    return name, value if equals else "1"


def parse_targets(*lists: str) -> tuple[Target, ...]:
    """Targets from names, which may be joined by commas."""
    known: dict[str, Target] = {target: target for target in SUFFIXES}
    names = [name.strip().lower() for text in lists for name in text.split(",")]
    for name in names:
        if name not in known:
            reject("E0002", NOWHERE, f"there is no target `{name}`", did_you_mean(name, list(known)))
    return tuple(dict.fromkeys(known[name] for name in names))
