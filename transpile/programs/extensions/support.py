"""Our own C++ in `templates/torch`, which is compiled once for each compiler and PyTorch."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from transpile.core import cache
from transpile.core.storage import data_folder, read_bytes
from transpile.programs import artifacts, runtime_library
from transpile.programs.compilers import HostCompiler, host_compiler
from transpile.programs.extensions.installed import PyTorch
from transpile.programs.extensions.pruning import compile_pruned
from transpile.programs.extensions.retargeting import TensorDevice

FOLDER = data_folder("templates") / "torch"
HOST_FLAGS = (
    "-fPIC",
    "-w",
    # Our edits change inline members of PyTorch's classes, whose namesakes in its libraries must not replace them.
    "-fvisibility-inlines-hidden",
    *runtime_library.QUICKER_COMPILING,
)
_REGISTERS_KERNELS = re.compile(rb"5torch7Library5_impl|RegisterOperators|torch_library_init_impl")
_ALL_OPERATORS = ("ATen/ATen.h", "ATen/NativeFunctions.h", "ATen/Operators.h")
"""Autocast's header includes these, which take longer to read than all else that we need."""


def tensors_object(pytorch: PyTorch, device: TensorDevice) -> Path:
    """What each extension is linked with."""
    return _object(pytorch, FOLDER / "tensors.cpp", f"-DTRANSPILE_TENSOR_DEVICE={device}")


def operators_objects(pytorch: PyTorch, device: TensorDevice, objects: Iterable[Path]) -> list[Path]:
    """What an extension of these objects is also linked with, if they register an operator's kernels."""
    if not any(_REGISTERS_KERNELS.search(read_bytes(path)) for path in objects):
        return []
    return [_object(pytorch, FOLDER / "operators.cpp", f"-DTRANSPILE_TENSOR_DEVICE={device}")]


def device_library(pytorch: PyTorch) -> Path:
    """The library that registers our device with PyTorch."""
    code = _object(pytorch, FOLDER / "device.cpp")
    link = partial(host_compiler().run, "-shared", code, f"-L{pytorch.libraries}", "-lc10", "-ltorch_cpu", "-o")
    return artifacts.made_once(code.with_suffix(".so").name, link)


def compile_text(compiler: HostCompiler, flags: Sequence[str], torch_headers: Path, text: bytes, output: Path) -> None:
    """Makes an object of preprocessed C++."""

    def compile_(code: bytes) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (source := Path(scratch, compiler.preprocessed_name)).write_bytes(code)
            compiler.run(*flags, "-c", source, "-o", output)

    compile_pruned(text, torch_headers, compile_)


def _object(pytorch: PyTorch, source: Path, *defines: str) -> Path:
    compiler, flags = host_compiler(), (*pytorch.flags, *defines, "-Og", *HOST_FLAGS)
    headers = (*FOLDER.rglob("*.h"), runtime_library.FOLDER / "include" / "transpile" / "runtime.h")
    key = cache.digest(compiler.stamp, repr(pytorch), *flags, *(path.read_bytes() for path in (source, *headers)))

    def make(output: Path) -> None:
        lighter = runtime_library.forwarding_folder(dict.fromkeys(_ALL_OPERATORS, "#include <ATen/core/Tensor.h>\n"))
        folders = (f"-isystem{folder}" for folder in (lighter, FOLDER / "include", *pytorch.includes))
        text, _ = compiler.run(*flags, *folders, *runtime_library.include_flags(), "-E", source)
        compile_text(compiler, flags, pytorch.includes[0], text, output)

    with artifacts.one_at_a_time(name := f"{source.stem}-{key[:32]}.o"):
        return artifacts.made_once(name, make)
