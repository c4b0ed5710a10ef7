"""The extensions that this process has loaded, and the functions of templates/torch/tensors.cpp that each offers."""

import ctypes
from collections.abc import Callable
from typing import Any

_AddressFunction = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
_ErrorFunction = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_bool)
_address_functions: list[Callable[[int], int | None]] = []
_error_functions: list[Callable[[bool], bytes | None]] = []


def add(address_function: int, error_function: int) -> None:
    _address_functions.append(_AddressFunction(address_function))
    _error_functions.append(_ErrorFunction(error_function))


def address_for_kernels(tensor: Any, usual: int) -> int:
    """Each has a runtime of its own, which must know of the tensor's memory."""
    for function in _address_functions:
        usual = function(tensor._cdata) or usual
    return usual


def raise_unchecked_error(*, waits: bool = False) -> None:
    """As PyTorch's next launch or synchronization does under CUDA."""
    for function in _error_functions:
        if message := function(waits):
            raise RuntimeError(message.decode(errors="replace"))
