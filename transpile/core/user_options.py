"""Options and targets from what a user gave, checked."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.target import TARGETS
from transpile.options import Fp64, Options, TargetName

PATH_OPTIONS = ("includes", "forced_includes", "rules")
LIST_OPTIONS = ("instantiate", "kernels", "defines", "undefines", *PATH_OPTIONS)
STANDARDS = ("c++03", "c++11", "c++14", "c++17", "c++20")
"""Those that nvcc takes."""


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
    for name in options.undefines:
        if not name.isidentifier():
            reject("E0002", NOWHERE, f"{name!r} is not a macro's name")
    if options.std and options.std not in STANDARDS:
        reject("E0002", NOWHERE, f"`{options.std}` is not a C++ standard", f"choose one of {', '.join(STANDARDS)}")
    return options


def parse_targets(*lists: str) -> tuple[TargetName, ...]:
    """TargetNames from names, which may be joined by commas."""
    known: dict[str, TargetName] = {target: target for target in TARGETS}
    names = [name.strip().lower() for text in lists for name in text.split(",")]
    for name in names:
        if name not in known:
            reject("E0002", NOWHERE, f"there is no target `{name}`", did_you_mean(name, list(known)))
    return tuple(dict.fromkeys(known[name] for name in names))
