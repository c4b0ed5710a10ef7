"""Where CuPy's division and powers give other values than NumPy's."""

from typing import Any

import numpy as np


def apply(ufunc: np.ufunc, inputs: list[Any], outputs: list[Any], keywords: dict[str, Any]) -> Any:
    if ufunc in (np.floor_divide, np.remainder, np.power):
        dtype = np.dtype(keywords.get("dtype") or np.result_type(*map(_operand, inputs)))
        if dtype.kind == "f" and ufunc is not np.power:
            return np.positive(_divided(ufunc, *(np.asarray(x, dtype) for x in inputs)), *outputs, **keywords)
        if dtype.kind == "i" and ufunc is np.power and np.any(np.less(inputs[1], 0)):
            return np.positive(_integer_power(*(np.asarray(x, dtype) for x in inputs)), *outputs, **keywords)
    return ufunc(*inputs, *outputs, **keywords)


def _operand(value: Any) -> Any:
    return value if np.isscalar(value) else np.asarray(value)


def _divided(ufunc: np.ufunc, x: Any, y: Any) -> Any:
    """The quotient is rounded before it is floored, so `1 // 0.1` is 10. A fused multiply-add gives the remainder."""
    quotient = np.floor(np.divide(x, y, dtype=np.promote_types(x.dtype, np.float32)))
    wide = np.longdouble if x.dtype == np.float64 else np.float64
    return (quotient if ufunc is np.floor_divide else x - np.multiply(quotient, y, dtype=wide)).astype(x.dtype)


def _integer_power(base: Any, exponent: Any) -> Any:
    """Only 1 and -1 have a whole reciprocal."""
    return np.power(base, np.where(exponent < 0, exponent & 1, exponent)) * ((exponent >= 0) | (abs(base) == 1))
