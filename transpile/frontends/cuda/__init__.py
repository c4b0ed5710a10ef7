"""The front end for CUDA C++. It reads files as they are, through libclang and with no CUDA toolkit."""

from pathlib import Path

from transpile import ir
from transpile.core.diagnostics import Refused, Span, reject
from transpile.core.storage import read_bytes
from transpile.frontends.cuda.clang import CursorKind
from transpile.frontends.cuda.clang.unit import Dialect, Input, Unit
from transpile.frontends.cuda.index.faults import first_error
from transpile.frontends.cuda.reading import read_input
from transpile.frontends.cuda.source import CudaSource
from transpile.options import Options

__all__ = ["CudaSource", "Dialect", "compile_library", "read"]


def read(path: Path, options: Options, text: bytes | None = None, dialect: Dialect | None = None) -> CudaSource:
    """Parse a file and find its kernels. `text` stands in for the file's contents."""
    for place in (path, *options.includes):
        try:
            str(place).encode()
        except UnicodeEncodeError:
            reject("E0001", Span(str(place)), "this name is not UTF-8, which the parser needs", "rename it")
    input_ = Input(path, options, read_bytes(path) if text is None else text, dialect or Dialect())
    return CudaSource(path, read_input(input_, on_disk=text is None))


def compile_library(text: str, names: tuple[str, ...]) -> ir.Module:
    """The IR of some `__device__` functions of our own support library, with all that they call."""
    from transpile.frontends.cuda.lowering import lower_functions

    unit = Unit(Input(Path("library.cu"), Options(), text.encode()))
    if error := first_error(unit):
        raise Refused(error)
    functions = [cursor for cursor in unit.declarations if cursor.kind == CursorKind.FUNCTION_DECL]
    return lower_functions(
        unit, [cursor for cursor in functions if cursor.spelling in names and cursor.is_definition()]
    )
