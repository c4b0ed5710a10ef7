"""CuPy compiles its ufuncs as it does all kernels, so that they take a subnormal single-precision number for zero."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_JUST_BELOW_ONE = np.nextafter(np.float32(1), np.float32(0))
_BLOCK = 1 << 15


def flushing(ufunc: np.ufunc, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    inputs = (_flushed(arg.copy()) if _has_subnormals(arg) else arg for arg in args[: ufunc.nin])
    result = ufunc(*inputs, *args[ufunc.nin :], **keywords)
    return _flushed(result) if _has_subnormals(result) else result


def _has_subnormals(values: Any) -> bool:
    """Scaling one underflows, which NumPy reports in less time than a comparison of magnitudes takes."""
    if not isinstance(values, np.ndarray | np.generic) or values.dtype.char not in "fF":
        return False
    try:
        with np.errstate(under="raise"):
            for block in np.nditer(values, ("external_loop", "buffered", "zerosize_ok"), buffersize=_BLOCK):
                np.multiply(block, _JUST_BELOW_ONE)
    except FloatingPointError:
        return True
    return False


def _flushed(values: Any) -> Any:
    """In place, if it is an array."""
    values = np.asarray(values)
    for part in (values.real, values.imag) if values.dtype.kind == "c" else (values,):
        np.multiply(part, 0, out=part, where=abs(part) < np.finfo(np.float32).smallest_normal)
    return values
