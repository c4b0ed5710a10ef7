"""The emulator as an OpenCL device, for machines with no driver: clang's OpenCL front end and our own built-ins."""

import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.runtimes.base import build_failed
from transpile.runtimes.emulator.device import EmulatedDevice
from transpile.runtimes.emulator.toolchain import CompileError, toolchain
from transpile.runtimes.emulator.unit import Unit, line_marker

_EXTENSIONS = (
    "cl_khr_fp64",
    "cl_khr_byte_addressable_store",
    *(
        f"cl_khr_{kind}_{level}_atomics"
        for kind in ("global_int32", "local_int32", "int64")
        for level in ("base", "extended")
    ),
    "__cl_clang_variadic_functions",
)
_WIDTH, _ROUNDING = r"(2|3|4|8|16|)", r"(?:_(rt[enpz]))?"
_CONVERSION = re.compile(rf"convert_(u?(?:char|short|int|long)|float|double){_WIDTH}(_sat)?{_ROUNDING}")
_VECTOR_ACCESS = re.compile(r"v(load|store)(2|3|4|8|16)")
_HALF_ACCESS = re.compile(rf"v(load|store)(a?)_half{_WIDTH}{_ROUNDING}")


class OpenClEmulator(EmulatedDevice):
    def __init__(self) -> None:
        super().__init__("opencl", strict_barriers=True)

    def translate(self, program: Program) -> Unit:
        flags = (
            *("-cl-std=CL1.2", "-cl-no-stdinc", "-Xclang", f"-cl-ext=-all,+{',+'.join(_EXTENSIONS)}"),
            f"-isystem{_clang_headers()}",
            *(option for option in program.build_options if option.startswith(("-D", "-U", "-cl-std"))),
        )
        text = program.source
        if "##" in text:  # It may paste together the name of a built-in.
            try:
                text += toolchain().preprocess(text, "cl", flags)
            except CompileError as error:
                raise build_failed(program, "the emulator's compiler", str(error)) from None
        library = "\n".join(_builtins(set(re.findall(r"\w+", text))))
        return Unit(f'#include "opencl/prelude.h"\n{library}\n{line_marker(program.path)}{program.source}', flags, "cl")


def _clang_headers() -> Path:
    """The `ziglang` wheel leaves out clang's OpenCL headers, and libclang's has them."""
    spec = importlib.util.find_spec("clang")
    assert spec
    assert spec.origin
    return Path(spec.origin).parent / "native" / "resource" / "include"


def _builtins(names: set[str]) -> Iterator[str]:
    """Definitions for these names only, because all the overloads of all of them would take seconds to compile."""
    for line in (data_folder("templates") / "emulator" / "opencl" / "builtins.h").read_text("utf-8").splitlines():
        if (defined := re.match(r"EMU_\w+\((\w+)", line)) and defined[1] in names:
            yield line
    for name in sorted(names):
        if found := _CONVERSION.fullmatch(name):
            to, width, saturates, rounding = found.groups()
            kind, default = ("FLOAT", "rte") if to in ("float", "double") else ("INTEGER", "rtz")
            how = f"EMU_TO_{kind}, {int(bool(saturates))}, emu_{rounding or default}"
            yield f"EMU_NUMBERS(EMU_CONVERT_{'VECTOR' if width else 'SCALAR'}, {name}, {to}, {width}, {how})"
        elif found := _VECTOR_ACCESS.fullmatch(name):
            yield f"EMU_NUMBERS(EMU_{found[1].upper()}, {name}, {found[2]})"
        elif found := _HALF_ACCESS.fullmatch(name):
            action, aligned, width, rounding = found.groups()
            shape = f"{name}, {width}, {width or 1}, {4 if aligned and width == '3' else width or 1}"
            if action == "load":
                yield f"EMU_SPACES(EMU_LOAD_HALF_FROM, {shape})"
            else:
                yield f"EMU_FLOATS(EMU_STORE_HALF, {shape}, emu_{rounding or 'rte'})"
