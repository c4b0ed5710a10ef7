"""transpile's own flags, where they come among nvcc's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.user_options import LIST_OPTIONS, make_options
from transpile.options import Options, TargetName

TARGET_VARIABLE = "TRANSPILE_TARGET"
_TARGETS: tuple[TargetName, ...] = ("opencl", "metal", "hip", "cuda")
_NVCC_HAS = ("includes", "defines", "undefines", "forced_includes", "std", "fmad", "root", "status_buffer", "overlap")
_OPTIONS = {
    f"--{each.name.replace('_', '-')}": each for each in fields(Options) if each.name not in (*_NVCC_HAS, "undecided")
}
_SETTINGS = ("--to", "--device", "--learn", "--toolkit")


@dataclass
class Arguments:
    compiler: list[str] = field(default_factory=list)
    """Files, and nvcc's flags."""
    program: list[str] = field(default_factory=list)
    """What follows `--`."""
    module: str | None = None
    """Python's `-m`."""
    settings: dict[str, str] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def port_flags(self) -> list[str]:
        """Those that say the same from any folder."""
        flags = ["--to", self.target]
        for name, value in self.given.items():
            flag, values = f"--{name.replace('_', '-')}", value if isinstance(value, list) else [value]
            flags += (flag if v is True else f"{flag}={Path(v).absolute() if name == 'rules' else v}" for v in values)
        return flags

    @property
    def options(self) -> Options:
        return make_options(**self.given)

    @property
    def target(self) -> TargetName:
        name = (self.settings.get("--to") or os.environ.get(TARGET_VARIABLE, "")).lower()
        if not name:
            reject("E0002", NOWHERE, "no target was named", f"add --to opencl, hip or metal, or set {TARGET_VARIABLE}")
        for target in _TARGETS:
            if target == name:
                return target
        reject("E0002", NOWHERE, f"there is no target `{name}`", did_you_mean(name, list(_TARGETS)))


def split_arguments(words: Sequence[str]) -> Arguments:
    found = Arguments()
    remaining = iter(words)

    def value_of(word: str) -> str:
        value = word.partition("=")[2] if "=" in word else next(remaining, None)
        if value is None:
            reject("E0002", NOWHERE, f"`{word}` needs a value")
        return value

    for word in remaining:
        name = word.partition("=")[0]
        option = _OPTIONS.get(name)
        if word == "--":
            found.program += remaining
        elif word == "-m" and not (module := value_of(word)).isdigit():
            found.module, found.program = module, list(remaining)
        elif word == "-m":
            found.compiler.append(f"-m={module}")
        elif name in _SETTINGS:
            found.settings[name] = value_of(word)
        elif option and option.name in LIST_OPTIONS:
            found.given.setdefault(option.name, []).append(value_of(word))
        elif option and isinstance(option.default, bool):
            if word != name:
                reject("E0002", NOWHERE, f"`{name}` takes no value", "leave it out to turn it off")
            found.given[option.name] = True
        elif option:
            found.given[option.name] = value_of(word)
        else:
            found.compiler.append(word)
    return found
