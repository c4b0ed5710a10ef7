"""Whether a C or C++ file has to do with CUDA, and whether a macro leads away from it."""

import re

_MARKS = re.compile(
    rb"#\s*include\s*<cu(?:da|blas|rand|fft)|\bcu(?:da|blas|rand|fft)(?:[A-Z]|(?:_runtime\w*|_v2)?\.h)"
    rb"|\b__(?:global|device)__\b"
)
_OTHER_PLATFORM = re.compile(r"(?:^|_)(?:HIP|HIPCC|ROCM|MUSA|SYCL)(?:_|$)")


def uses_cuda(text: bytes) -> bool:
    """It includes one of the toolkit's headers, or has one of its names."""
    return _MARKS.search(text) is not None


def names_other_platform(macro: str) -> bool:
    """As `USE_ROCM` does. The build files may set it, but not when they run nvcc."""
    return _OTHER_PLATFORM.search(macro) is not None
