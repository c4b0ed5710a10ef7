"""Builds and runs the user's program, script or test suite, with its launches being saved."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.check.capture.supervision import supervise
from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, Span, reject
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import NvccCommand
from transpile.core.storage import read_bytes
from transpile.launches import capture
from transpile.launches.capture import Capture, read_captures
from transpile.options import Options, TargetName
from transpile.project.discovery import included_names
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import Device

_COMPILED = (".cu", ".cpp", ".cc", ".cxx", ".c")
_ALL_SEEN = "all-seen"
"""The runtime makes this file once the program has launched each of its kernels."""
_GRACE = {"gpu": 1.0, "cpu": 3.0, "emulator": 3.0}
"""Seconds that it then goes on for, so that later launches are seen too."""


@frozen
class Command:
    paths: tuple[Path, ...]
    """Sources and folders that make one program, or a script, or an executable that transpile built."""
    module: str | None
    """As for `python -m`. `paths` then only says which other kernels to check."""
    arguments: tuple[str, ...]
    options: Options
    for_timing: bool = False
    """Only the largest launch of each kernel is wanted, and only if it can be saved whole."""

    @property
    def executable(self) -> Path | None:
        return next(filter(is_executable, self.paths), None)

    @property
    def is_python(self) -> bool:
        return bool(self.module) or any(path.suffix == ".py" for path in self.paths)

    @property
    def words(self) -> tuple[str, ...]:
        """What to add to `transpile check` to run it again."""
        paths = () if self.module else map(str, self.paths)
        return (*paths, *(("-m", self.module) if self.module else ()), "--run", "--", *self.arguments)


@frozen
class Run:
    captures: tuple[Capture, ...]
    warnings: tuple[Diagnostic, ...]


def is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK) and path.suffix not in (*_COMPILED, ".cuh", ".h", ".hpp", ".py")


@contextlib.contextmanager
def captured(command: Command, wanted: str | None, seconds: float, memory: int) -> Iterator[Run]:
    """The captures last as long as the context. `memory` bounds the bytes of each."""
    from transpile.live.settings import Settings

    device = _fastest(wanted)
    target = device.language
    script = next((path for path in command.paths if path.suffix == ".py"), None)
    if command.is_python:
        words = [sys.executable, *(("-m", command.module) if command.module else (str(script),))]
    else:
        words = [str((command.executable or _build(command, target)).absolute())]
    with tempfile.TemporaryDirectory(prefix="transpile-") as folder:
        environment = {**os.environ, capture.FOLDER_VARIABLE: folder, capture.BYTES_VARIABLE: str(memory)}
        environment |= {capture.TIMING_VARIABLE: "1"} if command.for_timing else {}
        plugins = ("transpile.check.capture.observer:attach",)
        # A script may load what was built for another target, which has no such driver.
        name = device.name if wanted or device.kind == "emulator" or not command.is_python else None
        environment |= Settings(target, name, command.options, plugins=plugins).environment()
        environment |= {"TRANSPILE_DEVICE": name} if name and not command.executable else {}

        def has_shown_all() -> bool:
            """A script may yet load more kernels."""
            mark = Path(folder, _ALL_SEEN)
            return not command.is_python and mark.exists() and time.time() - mark.stat().st_mtime > _GRACE[device.kind]

        ending, lines = supervise([*words, *command.arguments], environment, seconds, has_shown_all)
        output = "\n    ".join([". Its last output:", *lines]) if lines else ""
        captures = tuple(read_captures(Path(folder)))
        notes = [_too_large(path.stem, memory) for path in sorted(Path(folder).glob(f"*{capture.TOO_LARGE}"))]
        if not captures:
            message = f"the program {ending or 'ended'} before it had launched any kernel{output}"
            hint = "see that `transpile run` runs it, and give its arguments after `--`"
            raise Error(
                *(replace(note, code="E0944") for note in notes or [Diagnostic("E0944", NOWHERE, message, hint)])
            )
        message = f"the program {ending}, so only its launches until then are used{output}"
        yield Run(captures, (*notes, Diagnostic("W0945", NOWHERE, message)) if ending else tuple(notes))


def _too_large(kernel: str, memory: int) -> Diagnostic:
    message = f"a launch of `{kernel}` was not captured, since its arrays exceed {memory >> 20:,} MiB"
    return Diagnostic("W0945", NOWHERE, message, "raise --memory, or give the program a smaller problem")


def _fastest(wanted: str | None) -> Device:
    """Where the program runs. That need not be where ports are checked, as it only supplies inputs."""
    targets: tuple[TargetName, ...] = ("metal", "opencl") if sys.platform == "darwin" else ("opencl",)
    for target in () if wanted and wanted.startswith("emulator") else targets:
        for device in list_devices(target):
            if device.kind != "emulator" and device.name == (wanted or device.name):
                return device
    return open_device("cuda", "emulator")


def _build(command: Command, target: TargetName) -> Path:
    from transpile.programs.building import builder_for
    from transpile.programs.device_code import DEFINED_ELSEWHERE

    options = command.options
    flags = NvccCommand(
        inputs=_translation_units(command.paths),
        includes=list(options.includes),
        forced_includes=list(map(str, options.forced_includes)),
        undefines=list(options.undefines),
        std=options.std or None,
        optimize="2",
        host_flags=["-w"],
    )
    notes: list[Diagnostic] = []
    program = builder_for(flags, target, options, notes.extend).program()
    if any(note.code == DEFINED_ELSEWHERE for note in notes):
        return builder_for(replace(flags, relocatable=True), target, options, None).program()
    return program


def _translation_units(paths: Sequence[Path]) -> list[Path]:
    """The named sources, and those at the top of the named folders that no other includes."""
    named = [path for path in paths if path.suffix in _COMPILED and not path.is_dir()]
    found = [file for path in paths if path.is_dir() for file in sorted(path.iterdir()) if file.is_file()]
    texts = (read_bytes(file) for file in (*named, *found) if file.suffix in (*_COMPILED, ".cuh", ".h", ".hpp"))
    included = set().union(*map(included_names, texts))
    units = [*named, *(file for file in found if file.suffix in _COMPILED and file.name not in included)]
    if not units:
        hint = "name its .cu and .cpp files, a script, or `-m pytest`"
        reject("E0002", Span(str(paths[0])) if paths else NOWHERE, "there is no program here to run", hint)
    return units
