"""Finds the PyTorch tensor behind a `data_ptr()`, which is how programs give tensors to CuPy's and PyCUDA's kernels."""

import collections
import functools
import sys
import weakref
from typing import Any

from transpile.runtimes.arrays import as_array

_asked: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_held: collections.deque[Any] = collections.deque(maxlen=64)
"""On a GPU the pointer of a temporary tensor serves for one more launch, so these are kept until then."""


@functools.cache
def watch(torch: Any) -> None:
    original = torch.Tensor.data_ptr

    @functools.wraps(original)
    def data_ptr(tensor: Any) -> int:
        pointer: int = original(tensor)
        _asked[pointer] = tensor
        _held.append(tensor)
        return pointer

    torch.Tensor.data_ptr = data_ptr


def bytes_from(pointer: int) -> Any:
    """An array of the bytes from there to the end of a tensor's storage, or None."""
    exact = _asked.get(pointer)
    for tensor in list(_asked.values()) if exact is None else [exact]:
        storage = tensor.untyped_storage()
        if 0 <= (offset := pointer - storage.data_ptr()) < storage.nbytes():
            whole = tensor.new_empty(0, dtype=sys.modules["torch"].uint8).set_(storage)
            return as_array(whole[offset:])
    return None


def release() -> None:
    _held.clear()
