"""nvcc's command line, read as nvcc reads it.

Every flag lands in a field of `NvccCommand`, is known to change no result, or is listed in `unsupported`.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import NOWHERE, reject
from transpile.core.storage import read_text

Phase = Literal["link", "compile", "preprocess", "dependencies", "library", "device-link", "run", "version", "help"]
Language = Literal["cu", "c++", "c"]

_MAX_NESTING = 8
"""Of option files, which may name each other."""

_PHASES: dict[str, Phase] = {
    "-link --link": "link",
    "-c --compile -dc --device-c -dw --device-w": "compile",
    "-E --preprocess": "preprocess",
    "-M --generate-dependencies -MM --generate-nonsystem-dependencies": "dependencies",
    "-lib --lib": "library",
    "-dlink --device-link": "device-link",
    "-run --run": "run",
    "-V --version": "version",
    "-h --help": "help",
}

_HOST_SWITCHES = {
    "-g --debug": "-g",
    "-pg --profile": "-pg",
    "-w --disable-warnings": "-w",
    "-noeh --no-exceptions": "-fno-exceptions",
    "-Wno-deprecated-declarations --Wno-deprecated-declarations": "-Wno-deprecated-declarations",
}

_DEPENDENCY_SWITCHES = {
    "-M --generate-dependencies": "-M",
    "-MM --generate-nonsystem-dependencies": "-MM",
    "-MD --generate-dependencies-with-compile": "-MD",
    "-MMD --generate-nonsystem-dependencies-with-compile": "-MMD",
    "-MP --generate-dependency-targets": "-MP",
}

_SWITCHES = {
    "-use_fast_math --use_fast_math": "fast_math",
    "-shared --shared": "shared",
    "-dc --device-c": "relocatable",
    "-v --verbose": "verbose",
    "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler -forward-unknown-opts "
    "--forward-unknown-opts -forward-unknown-to-host-linker --forward-unknown-to-host-linker": "forward_unknown",
}

_MACRO_SWITCHES = {
    "-G --device-debug": "__CUDACC_DEBUG__",
    "-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda": "__CUDACC_EXTENDED_LAMBDA__",
    "-expt-relaxed-constexpr --expt-relaxed-constexpr": "__CUDACC_RELAXED_CONSTEXPR__",
}

# These tune, report on or permit something, and change nothing that a correct program computes.
_NEUTRAL_SWITCHES = """
    -lineinfo --generate-line-info -m64 --m64 -objtemp --objdir-as-tempdir
    -allow-unsupported-compiler --allow-unsupported-compiler -use-local-env --use-local-env -dlto --dlink-time-opt -lto
    --lto -keep --keep -save-temps --save-temps -nodlink --no-device-link -extra-device-vectorization
    --extra-device-vectorization -keep-device-functions --keep-device-functions -src-in-ptx --source-in-ptx -restrict
    --restrict -Wreorder --Wreorder -Wdefault-stream-launch --Wdefault-stream-launch -Wmissing-launch-bounds
    --Wmissing-launch-bounds -Wext-lambda-captures-this --Wext-lambda-captures-this -Wno-deprecated-gpu-targets
    --Wno-deprecated-gpu-targets -res-usage --resource-usage -ewp --extensible-whole-program -no-compress --no-compress
    -err-no --display-error-number -no-err-no --no-display-error-number -noprof --dont-use-profile -jobserver
    --jobserver -nohdinitlist --no-host-device-initializer-list -nohdmoveforward --no-host-device-move-forward
"""

_VALUES = {
    "-o --output-file": "output",
    "-odir --output-directory": "output_folder",
    "-include --pre-include": "forced_include",
    "-I --include-path": "include",
    "-isystem --system-include -iquote": "system_include",
    "-D --define-macro": "define",
    "-U --undefine-macro": "undefine",
    "-l --library": "library",
    "-L --library-path": "library_folder",
    "-O --optimize": "optimize",
    "-x --x": "language",
    "-std --std": "std",
    "-arch --gpu-architecture": "arch",
    "-gencode --generate-code": "gencode",
    "-ccbin --compiler-bindir": "host_compiler",
    "-Xcompiler --compiler-options": "host_flags",
    "-Xlinker --linker-options": "linker_flags",
    "-rdc --relocatable-device-code": "rdc",
    "-default-stream --default-stream": "default_stream",
    "-MF --dependency-output": "dependency_file",
    "-MT --dependency-target-name": "dependency_target",
    "-optf --options-file": "options_file",
    "-run-args --run-args": "run_arguments",
    "-ftemplate-depth --ftemplate-depth": "template_depth",
    "-m --machine": "machine",
    "-fmad --fmad": "fmad",
    "-ftz --ftz": "ftz",
    # `false` for these two only permits less exact results.
    "-prec-div --prec-div -prec-sqrt --prec-sqrt": "neutral",
    "-code --gpu-code -maxrregcount --maxrregcount -Xptxas --ptxas-options -Xnvlink --nvlink-options -Xfatbin "
    "-Xcudafe -Xarchive --archive-options -cudart --cudart -cudadevrt --cudadevrt -t --threads -split-compile "
    "--split-compile -keep-dir --keep-dir -Werror --Werror -diag-error --diag-error -diag-suppress --diag-suppress "
    "-diag-warn --diag-warn -dopt --dopt -Ofc --Ofast-compile -opt-info --optimization-info -compress-mode "
    "--compress-mode -ftemplate-backtrace-limit --ftemplate-backtrace-limit -static-global-template-stub "
    "--static-global-template-stub -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility "
    "-brief-diag --brief-diagnostics -frandom-seed --frandom-seed -target-dir --target-directory": "neutral",
}
_JOINED = ("-isystem", "-iquote", "-I", "-D", "-U", "-l", "-L", "-O")
"""Their value may follow with nothing between."""


def _by_spelling(table: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for spellings, meaning in table.items() for spelling in spellings.split()}


_PHASE_OF = {spelling: phase for spellings, phase in _PHASES.items() for spelling in spellings.split()}
_HOST_SWITCH_OF, _DEPENDENCY_SWITCH_OF = _by_spelling(_HOST_SWITCHES), _by_spelling(_DEPENDENCY_SWITCHES)
_SWITCH_OF, _VALUE_OF, _MACRO_OF = _by_spelling(_SWITCHES), _by_spelling(_VALUES), _by_spelling(_MACRO_SWITCHES)
_ALL_SWITCHES = {*_PHASE_OF, *_HOST_SWITCH_OF, *_DEPENDENCY_SWITCH_OF, *_SWITCH_OF, *_MACRO_OF}
_ALL_SWITCHES.update(_NEUTRAL_SWITCHES.split())


@dataclass
class NvccCommand:
    """Paths are joined to the folder that the command runs in."""

    phase: Phase = "link"
    inputs: list[Path] = field(default_factory=list)
    """Sources, objects and libraries, in order."""
    output: Path | None = None
    output_folder: Path | None = None
    language: Language | None = None
    """From `-x`, which holds for every source."""
    includes: list[Path] = field(default_factory=list)
    system_includes: list[Path] = field(default_factory=list)
    forced_includes: list[str] = field(default_factory=list)
    """As written, since each is looked for in the folder of the command and then on the include path."""
    defines: list[str] = field(default_factory=list)
    undefines: list[str] = field(default_factory=list)
    """These apply before `defines`, which lacks what a later `-U` undid."""
    std: str | None = None
    """`c++17`."""
    arch: str | None = None
    """The newest architecture that is named, as `sm_90`."""
    optimize: str | None = None
    """The level for host code."""
    fast_math: bool = False
    fmad: bool = True
    ftz: bool = False
    relocatable: bool = False
    per_thread_stream: bool = False
    shared: bool = False
    verbose: bool = False
    forward_unknown: bool = False
    host_compiler: str | None = None
    host_flags: list[str] = field(default_factory=list)
    linker_flags: list[str] = field(default_factory=list)
    """As the host compiler takes them: `-lm`, `-L/opt/lib`, `-Xlinker`, `-z`."""
    dependency_flags: list[str] = field(default_factory=list)
    """As the host compiler takes them: `-MD`, `-MF`, `a.d`."""
    run_arguments: list[str] = field(default_factory=list)
    option_files: list[Path] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """Flags that are not nvcc's, or that ask for what only NVIDIA's tools make."""
    switched_macros: list[str] = field(default_factory=list)

    @property
    def implied_macros(self) -> list[str]:
        """Those that flags define in a CUDA file, for its host code and its device code alike."""
        flagged = {"__CUDACC_RDC__": self.relocatable, "CUDA_API_PER_THREAD_DEFAULT_STREAM": self.per_thread_stream}
        return [*dict.fromkeys(self.switched_macros), *(name for name, is_set in flagged.items() if is_set)]


def parse_nvcc_command(words: Sequence[str], folder: Path = Path(), *, nvcc: bool = True) -> NvccCommand:
    """Read the words after the compiler's name.

    With `nvcc` false they are those of gcc or clang, where a comma is part of a macro.
    """
    command = NvccCommand()
    for kind, value in _flags(words, folder, 0):
        if not nvcc and kind == "define":
            command.defines.append(value)
        elif kind == "undefine":
            command.defines = [each for each in command.defines if each.partition("=")[0] not in _items(value)]
            command.undefines += _items(value)
        elif kind == "switch":
            _set_switch(command, value)
        else:
            _set_value(command, kind, value, folder)
    if command.forward_unknown:
        command.host_flags += command.unsupported
        command.unsupported = []
    _take_preprocessor_flags(command, folder)
    return command


def split_command(text: str) -> list[str]:
    return shlex.split(text.replace("\\", "/") if os.name == "nt" else text)


def _flags(words: Sequence[str], folder: Path, depth: int) -> Iterator[tuple[str, str]]:
    """Each flag's kind and value, with option files expanded."""
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if word in _ALL_SWITCHES:
            kind, value = "switch", word
        elif word.startswith("@"):
            kind, value = "options_file", word[1:]
        elif not word.startswith("-"):
            kind, value = "input", word
        elif name in _VALUE_OF:
            kind = _VALUE_OF[name]
            if not equals:
                following = next(remaining, None)
                if following is None:
                    reject("E1001", NOWHERE, f"`{word}` needs a value")
                value = following
        elif prefix := next((each for each in _JOINED if word.startswith(each)), None):
            kind, value = _VALUE_OF[prefix], word.removeprefix(prefix)
        else:
            kind, value = "unsupported", word
        if kind != "options_file":
            yield kind, value
        elif depth == _MAX_NESTING:
            reject("E1001", NOWHERE, f"the option file `{value}` names itself")
        else:
            for file in _items(value):
                yield "option_file", file
                yield from _flags(_words(read_text(folder / file)), folder, depth + 1)


def _words(text: str) -> list[str]:
    try:
        return split_command(text)
    except ValueError as error:
        reject("E1001", NOWHERE, f"cannot split `{text.strip()[:80]}` into flags: {str(error).lower()}")


def _items(value: str) -> list[str]:
    """nvcc splits a list at each comma that is neither quoted nor escaped."""
    return [item.replace("\\,", ",") for item in re.findall(r'(?:\\.|"(?:\\.|[^"\\])*"|[^,])+', value)]


def _set_switch(command: NvccCommand, word: str) -> None:
    if word in _PHASE_OF:
        command.phase = _PHASE_OF[word]
    if word in _HOST_SWITCH_OF:
        command.host_flags.append(_HOST_SWITCH_OF[word])
    if word in _DEPENDENCY_SWITCH_OF:
        command.dependency_flags.append(_DEPENDENCY_SWITCH_OF[word])
    if word in _MACRO_OF:
        command.switched_macros.append(_MACRO_OF[word])
    if word in _SWITCH_OF:
        setattr(command, _SWITCH_OF[word], True)


def _set_value(command: NvccCommand, kind: str, value: str, folder: Path) -> None:
    match kind, value:
        case "input", _:
            command.inputs.append(folder / value)
        case "option_file", _:
            command.option_files.append(folder / value)
        case "output" | "output_folder", _:
            setattr(command, kind, folder / value)
        case "include" | "system_include", _:
            getattr(command, f"{kind}s").extend(folder / item for item in _items(value))
        case "define" | "forced_include", _:
            getattr(command, f"{kind}s").extend(_items(value))
        case "library", _:
            command.linker_flags += [f"-l{item}" for item in _items(value)]
        case "library_folder", _:
            command.linker_flags += [f"-L{folder / item}" for item in _items(value)]
        case "linker_flags", _:
            command.linker_flags += [part for item in _items(value) for w in _words(item) for part in ("-Xlinker", w)]
        case "host_flags", _:
            command.host_flags += [word for item in _items(value) for word in _words(item)]
        case "run_arguments", _:
            command.run_arguments += [word for item in _items(value) for word in _words(item)]
        case "optimize" | "std" | "host_compiler", _:
            setattr(command, kind, value)
        case "language", "cu" | "cuda":
            command.language = "cu"
        case "language", "c":
            command.language = "c"
        case "language", "c++":
            command.language = "c++"
        case "arch", "native" | "all" | "all-major":
            pass
        case "arch" | "gencode", _ if named := re.search(r"(?:sm|compute|lto)_([1-9]\d{1,2}[af]?)\b", value):
            command.arch = max(f"sm_{named[1]}", command.arch or "sm_0", key=lambda arch: int(arch[3:].rstrip("af")))
        case "rdc", "true" | "false":
            command.relocatable = value == "true"
        case "fmad" | "ftz", "true" | "false":
            setattr(command, kind, value == "true")
        case "default_stream", "legacy" | "null" | "per-thread":
            command.per_thread_stream = value == "per-thread"
        case "dependency_file", _:
            command.dependency_flags += ["-MF", str(folder / value)]
        case "dependency_target", _:
            command.dependency_flags += ["-MT", value]
        case "template_depth", _:
            command.host_flags.append(f"-ftemplate-depth={value}")
        case ("neutral", _) | ("machine", "64"):
            pass
        case "unsupported", _:
            command.unsupported.append(value)
        case _:
            flag = next(spellings.split()[0] for spellings, meaning in _VALUES.items() if meaning == kind)
            command.unsupported.append(f"{flag}={value}")


def _take_preprocessor_flags(command: NvccCommand, folder: Path) -> None:
    """nvcc preprocesses device code with the host compiler, so `-Xcompiler -DX` reaches kernels too."""
    rest: list[str] = []
    includes: list[Path] = []
    defines: list[str] = []
    remaining = iter(command.host_flags)
    for word in remaining:
        if word.startswith("-I"):
            includes.append(folder / (word[2:] or next(remaining, "")))
        elif word.startswith("-D"):
            defines.append(word[2:] or next(remaining, ""))
        elif word.startswith("-U"):
            command.undefines.append(word[2:] or next(remaining, ""))
        elif word.startswith("-std=") and "++" in word:
            command.std = command.std or word.removeprefix("-std=")
        else:
            rest.append(word)
    command.host_flags = rest
    command.includes[:0] = includes
    command.defines[:0] = defines
