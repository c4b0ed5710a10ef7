"""The front end for CUDA C++. It reads files as they are, through libclang and with no CUDA toolkit."""

from pathlib import Path

from transpile.frontends.cuda.source import CudaSource
from transpile.options import Options

__all__ = ["CudaSource", "read"]


def read(path: Path, options: Options, text: bytes | None = None) -> CudaSource:
    """Parse a file and find its kernels. `text` stands in for the file's contents."""
    return CudaSource(path, options, path.read_bytes() if text is None else text)
