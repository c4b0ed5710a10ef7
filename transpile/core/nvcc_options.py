"""What nvcc's flags mean for a port."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from transpile.core.nvcc_flags import NvccCommand
from transpile.core.paths import absolute, real

_STANDARDS = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "20", "23": "20"}
_HOST_PREPROCESSOR = ("-imacros", "-Wp,-D", "-Wp,-U", "-Wp,-i", "-Xpreprocessor", "-undef")
_HARDENING = re.compile(r"-Wp(,-[DU]_(FORTIFY_SOURCE|GLIBCXX_ASSERTIONS)(=\d)?)+")
_HOST_LAYOUT = ("-funsigned-char", "-fno-signed-char", "-fshort-enums", "-fshort-wchar", "-fpack-struct", "-m32")


def port_options(command: NvccCommand, folder: Path = Path()) -> dict[str, Any]:
    """The fields of `Options` that the command sets, if it is run in `folder`."""
    includes = [*map(absolute, without_toolkit((*command.includes, *command.system_includes)))]
    defined = {define.partition("=")[0] for define in command.defines}
    openmp = ["_OPENMP=201511"] if "-fopenmp" in (*command.host_flags, *command.unsupported) else []
    year = (command.std or "").partition("++")[2]
    options = {
        "includes": includes,
        "defines": [*command.implied_macros, *openmp, *command.defines],
        "undefines": [name for name in command.undefines if name not in defined],
        "forced_includes": [_forced_include(name, (folder, *includes)) for name in command.forced_includes],
        "std": year and f"c++{_STANDARDS.get(year, year)}",
        "arch": command.arch,
        "fast_math": command.fast_math,
        "flush_denormals": command.fast_math or command.ftz,
    }
    given = {name: value for name, value in options.items() if value}
    return given if command.fmad else given | {"fmad": False}


def without_toolkit(folders: Iterable[Path]) -> list[Path]:
    """Build files name the real toolkit's folders, whose headers only nvcc can read. Ours stand in for them."""
    return [each for each in folders if not any((top / "crt/host_defines.h").exists() for top in (each, each.parent))]


def changes_kernels(host_flag: str) -> bool:
    """Under nvcc such a flag reaches device code too, and no port can follow it."""
    return host_flag.startswith((*_HOST_PREPROCESSOR, *_HOST_LAYOUT)) and not _HARDENING.fullmatch(host_flag)


def _forced_include(name: str, folders: Sequence[Path]) -> Path:
    places = [absolute(folder / name) for folder in folders]
    return next((place for place in places if real(place).is_file()), Path(name))
