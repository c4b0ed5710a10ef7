"""CuPy compiles its ufuncs as it does all kernels, so that they take a subnormal single-precision number for zero."""

from typing import Any

import numpy as np

from transpile.runtimes.arrays import DeviceArray

_JUST_BELOW_ONE = np.nextafter(np.float32(1), np.float32(0))
_BLOCK = 1 << 15


def as_input(values: Any, array: DeviceArray | None) -> Any:
    """`values` are the elements of `array`, if there is one. An allocation is searched once until it changes."""
    if array is not None and array.memory.is_flushed:
        return values
    if _has_subnormals(values):
        return _flush(np.array(values))
    if array is not None:
        note_flushed(array)
    return values


def as_output(values: Any) -> Any:
    """An array is changed in place."""
    if isinstance(values, tuple):
        return tuple(map(as_output, values))
    return _flush(np.asarray(values)) if _has_subnormals(values) else values


def note_flushed(array: DeviceArray) -> None:
    if array.dtype.char in "fF" and array.nbytes == array.memory.size and (array.c_contiguous or array.f_contiguous):
        array.memory.mark_flushed()


def _has_subnormals(values: Any) -> bool:
    """Scaling one underflows, which NumPy reports in less time than a comparison of magnitudes takes."""
    if not isinstance(values, np.ndarray | np.generic) or values.dtype.char not in "fF":
        return False
    blocks = (values,) if values.size <= _BLOCK else np.nditer(values, ("external_loop", "buffered"), buffersize=_BLOCK)
    try:
        with np.errstate(under="raise"):
            for block in blocks:
                np.multiply(block, _JUST_BELOW_ONE)
    except FloatingPointError:
        return True
    return False


def _flush(values: Any) -> Any:
    for part in (values.real, values.imag) if values.dtype.kind == "c" else (values,):
        np.multiply(part, 0, out=part, where=abs(part) < np.finfo(np.float32).smallest_normal)
    return values
