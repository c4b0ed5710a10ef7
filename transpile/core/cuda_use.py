"""Whether a C or C++ file has to do with CUDA, and so needs a HIP port."""

import re

_MARKS = re.compile(
    rb"#\s*include\s*<cu(?:da|blas|rand|fft)|\bcu(?:da|blas|rand|fft)(?:[A-Z]|(?:_runtime\w*|_v2)?\.h)"
    rb"|\b__(?:global|device)__\b"
)


def uses_cuda(text: bytes) -> bool:
    """It includes one of the toolkit's headers, or has one of its names."""
    return _MARKS.search(text) is not None
