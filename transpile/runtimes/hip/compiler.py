"""ROCm's own compiler, through hiprtc, which needs no GPU."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from transpile.core import cache
from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.runtimes.base import address_of, build_failed
from transpile.runtimes.runtime_libraries import for_hiprtc

ARCHITECTURES = ("gfx942", "gfx1100")
"""One with wavefronts of 64, and one with wavefronts of 32."""
OLDEST_VERSION = 6
_WHEEL = "_rocm_sdk_core"
"""The package in which AMD's wheels keep ROCm's libraries."""
_TIMEOUT = 600


class CodeObject(NamedTuple):
    data: bytes
    kernels: dict[str, str]
    """The symbol of each kernel, by its name."""
    variables: dict[str, str]


@frozen
class Compiler:
    library: Path
    version: str

    def compile(self, program: Program, options: Sequence[str], gpu: int = 0) -> CodeObject:
        """Unless the options name an architecture, it is that of this GPU."""
        return self.compile_each(program, [options], gpu)[0]

    def compile_each(self, program: Program, variants: Sequence[Sequence[str]], gpu: int = 0) -> list[CodeObject]:
        """With each list of options, in one process."""
        text, flags = with_prelude(program.source)
        names = [*map(address_of, program.kernels), *(f"&{variable.name}" for variable in program.variables)]
        # hiprtc cannot read a cast that selects an overload.
        for number, name in enumerate(names):
            if not name.startswith("&"):
                text += f"constexpr auto& transpile_overload_{number} = *{name};\n"
                names[number] = f"&transpile_overload_{number}"
        flags = [*program.build_options, "-O3", "-w", *flags]
        request = pickle.dumps([(str(self.library), text, [*flags, *options], names, gpu) for options in variants])
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("hiprtc.py"))]
        title = f"hiprtc {self.version}"
        try:
            done = subprocess.run(command, input=request, capture_output=True, timeout=_TIMEOUT, check=True)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
            raise build_failed(
                program, title, (failure.stderr or b"it took too long").decode(errors="replace")
            ) from None
        objects = []
        for code, log, symbols in pickle.loads(done.stdout):
            if code is None:
                raise build_failed(program, title, log or done.stderr.decode(errors="replace"))
            kernels = dict(zip((kernel.name for kernel in program.kernels), symbols, strict=False))
            variables = dict(zip((each.name for each in program.variables), symbols[len(kernels) :], strict=True))
            objects.append(CodeObject(code, kernels, variables))
        return objects


def with_prelude(source: str) -> tuple[str, list[str]]:
    """A port's device code after the standard headers that hiprtc lacks, and the flags that those need."""
    prelude = (data_folder("templates") / "hip" / "reading" / "hiprtc.h").read_text(encoding="utf-8")
    library, flags = for_hiprtc(source)
    return f"{library}{prelude}#line 1\n{without_hip_includes(source)}\n", list(flags)


def compile_for_real(program: Program, architectures: Sequence[str] = ARCHITECTURES) -> str | None:
    """Compile for each architecture, and say what did so. None means that no ROCm is installed."""
    if (compiler := find_compiler()) is None:
        return None
    names = (*(kernel.entry for kernel in program.kernels), *(variable.name for variable in program.variables))
    stamp = cache.tool_stamp("transpile/runtimes/hip", "templates")
    key = cache.digest("hiprtc", stamp, program.source, repr((compiler, architectures, program.build_options, names)))
    if program.includes_own_files or cache.get(key) is None:
        compiler.compile_each(program, [[f"--offload-arch={architecture}"] for architecture in architectures])
        cache.put(key, b"accepted")
    return f"hiprtc {compiler.version} for {' and '.join(architectures)}"


def find_compiler() -> Compiler | None:
    for library in find_libraries("hiprtc"):
        # AMD's wheels name only the major version.
        version = re.search(r"\.so\.(\d+)(?:\.(\d+))?|hiprtc(\d\d)(\d\d)", library.resolve().name)
        parts = [int(part) for part in version.groups() if part] if version else [0]
        if parts[0] >= OLDEST_VERSION:
            return Compiler(library, ".".join(map(str, parts)))
    return None


def find_libraries(name: str) -> Iterator[Path]:
    """A library of ROCm's, in each of the places where ROCm may be installed."""
    hipcc = shutil.which("hipcc")
    roots = [os.environ.get(variable) for variable in ("ROCM_PATH", "HIP_PATH", "CONDA_PREFIX")]
    wheel = find_spec(_WHEEL)
    roots += (wheel and wheel.submodule_search_locations) or ()
    for root in filter(None, (*roots, hipcc and Path(hipcc).resolve().parents[1], "/opt/rocm")):
        for pattern in (
            f"lib/lib{name}.so*",
            f"lib64/lib{name}.so*",
            f"lib/*-gnu/lib{name}.so*",
            f"bin/{name}[0-9_]*.dll",
        ):
            yield from sorted(Path(root).glob(pattern))[:1]


def without_hip_includes(text: str) -> str:
    """hiprtc and the emulator have what these headers declare built in."""
    return re.sub(r"^[ \t]*#[ \t]*include[ \t]*[<\"]hip/.*", "", text, flags=re.MULTILINE)
