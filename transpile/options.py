"""The settings that change a port."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

TargetName = Literal["opencl", "hip", "metal", "cuda"]
Fp64 = Literal["exact", "pair", "float"]

RUN_TIME_VALUE = "__set_by_the_build_script()"
"""The value of a macro that a build script works out only when it runs. It compiles neither in code nor in an `#if`."""


@dataclass(frozen=True, slots=True)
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
    """Let any two pointers reach the same memory, whatever their types and wherever they are stored."""
    rules: tuple[Path, ...] = ()
    """The user's own rule files, which take precedence over ours."""
    root: Path | None = None
    """The project folder, searched for headers, definitions and launches that the file itself does not name."""
    forced_includes: tuple[Path, ...] = ()
    """Headers that are read ahead of the file, as with nvcc's `-include`."""
    undefines: tuple[str, ...] = ()
    """Macros that are removed after `defines` are applied, as with nvcc's `-U`."""
    undecided: tuple[str, ...] = ()
    """Macros that the project's build may or may not define. What tests one that is not given otherwise is refused."""
    std: str = ""
    """The C++ standard, as nvcc's `-std` takes it: `c++17`. Empty leaves the choice to the front end."""
    allow_locks: bool = False
    """Port what needs a lock, although only NVIDIA promises that a waiting thread lets the others run."""
    flush_denormals: bool = False
    """Take subnormal `float` operands and results for zero, as nvcc's `-ftz=true` does."""
    flush_spares_doubles: bool | None = None
    """Whether the OpenCL device, if it is known, flushes only floats under `-cl-denorms-are-zero`."""
    keep_denormals: bool = False
    """Keep them in every kernel on GPUs that flush them, and not only in those that have such a constant."""
    fmad: bool = True
    """Let a product fuse with a sum. False is nvcc's `--fmad=false`."""
    status_buffer: bool = False
    """Report `printf`, `assert` and `__trap` to the host through one more buffer. See `core/status.py`."""
    software_divide: bool = False
    """Make exact `/` and `sqrt` on floats in software, for OpenCL devices that only have approximate ones."""
    kernels: tuple[str, ...] = ()
    """If there are any, only the kernels and instances that one of these selects are ported. `*` matches anything."""

    @property
    def cuda_arch(self) -> int:
        """The value of `__CUDA_ARCH__`."""
        return int(self.arch.removeprefix("sm_").rstrip("af")) * 10


def split_define(define: str) -> tuple[str, str]:
    """A macro's name and its value, which is 1 where none is given."""
    name, equals, value = define.partition("=")
    return name, value if equals else "1"
