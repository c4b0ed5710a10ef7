"""The C names of dtypes, which programs add to, and the arguments that are described by them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from transpile.frontends.python.ufunc_parameters import C_TYPES

_NAMES = {number.numpy: name.replace("complex", "pycuda::complex") for number, name in C_TYPES.items()}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}


def get_or_register_dtype(c_names: str | list[str], dtype: Any = None) -> np.dtype[Any]:
    names = [c_names] if isinstance(c_names, str) else c_names
    if dtype is not None:
        _NAMES.setdefault(np.dtype(dtype), names[0])
        _DTYPES.update(dict.fromkeys(names, np.dtype(dtype)))
    return _DTYPES[names[0]]


def dtype_to_ctype(dtype: Any) -> str:
    if np.dtype(dtype) not in _NAMES:
        raise ValueError(f"unable to map dtype '{np.dtype(dtype)}'")
    return _NAMES[np.dtype(dtype)]


@dataclass
class ScalarArg:
    dtype: Any
    name: str

    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)} {self.name}"


class VectorArg(ScalarArg):
    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)} *{self.name}"
