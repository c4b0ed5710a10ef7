"""CuPy's kernels written as CUDA text. They go through the CUDA front end, with messages at the Python line."""

from transpile.frontends.python.cuda_text.merging import merge
from transpile.frontends.python.cuda_text.texts import CudaText, read_all

__all__ = ["CudaText", "merge", "read_all"]
