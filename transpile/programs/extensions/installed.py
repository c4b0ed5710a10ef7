"""The PyTorch that is installed."""

import re
import sysconfig
from functools import cache
from pathlib import Path

from transpile.core.frozen import frozen
from transpile.core.storage import read_text


@frozen
class PyTorch:
    """What a build needs to know of the installed PyTorch."""

    version: str
    includes: tuple[Path, ...]
    """Its own folder of headers comes first."""
    libraries: Path
    flags: tuple[str, ...]
    """The standard and the macros."""


@cache
def installed_pytorch() -> PyTorch:
    import torch

    root = Path(torch.__file__).parent
    python = Path(sysconfig.get_path("include", scheme="posix_prefix"))
    folders = (root / "include", root / "include" / "torch" / "csrc" / "api" / "include", python)
    standard = max(re.findall(r"-std=(c\+\+\d\d)", read_text(root / "utils" / "cpp_extension.py")))
    defines = [f"_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    numbers = re.findall(r"\d+", torch.__version__)  # Device code is read without PyTorch's own headers.
    defines += (f"TORCH_VERSION_{part}={n}" for part, n in zip(("MAJOR", "MINOR", "PATCH"), numbers, strict=False))
    for fact in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):  # Older versions must agree with pybind11 on these.
        if value := getattr(torch._C, f"_PYBIND11_{fact}", None):
            defines.append(f'PYBIND11_{fact}="{value}"')
    return PyTorch(
        str(torch.__version__), folders, root / "lib", (f"-std={standard}", *(f"-D{define}" for define in defines))
    )
