"""Sums as accurate as a GPU's.

A GPU adds in a tree. NumPy does so only along the last axis of a plain sum, and otherwise adds in turn: then twenty
million ones make 16,777,216 in single precision.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_TAKE_DTYPE = frozenset({"sum", "cumsum", "mean", "var", "std", "nansum", "nancumsum", "nanmean", "nanvar", "nanstd"})
"""As their third argument."""
_SUMS = _TAKE_DTYPE | {"average", "einsum", "norm", "trapezoid"}
_OF_ADD = (np.add.reduce, np.add.accumulate, np.add.reduceat)
_NARROW = tuple(map(np.dtype, "efF"))


def accurately(function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Calls a function of NumPy's, in double precision if it sums."""
    name = getattr(function, "__name__", "")
    if name not in _SUMS and function not in _OF_ADD:
        return function(*args, **keywords)
    arrays = [value for value in (*args, keywords.get("weights")) if isinstance(value, np.ndarray)]
    if name in _TAKE_DTYPE:
        later = ("dtype", "out", *["ddof"] * name.endswith(("var", "std")), "keepdims")
        args, keywords = args[:2], dict(zip(later, args[2:], strict=False)) | keywords
    asked = keywords.get("dtype")
    if not arrays or (narrow := np.result_type(*arrays) if asked is None else np.dtype(asked)) not in _NARROW:
        return function(*args, **keywords)
    wide, first = np.promote_types(narrow, np.float64), arrays[0]
    if name in ("sum", "mean"):  # They need no wide copy.
        result = function(*args, **keywords | {"dtype": wide})
    else:
        widened = (arg.astype(wide) if arg is first else arg for arg in args)
        result = function(*widened, **keywords if asked is None else keywords | {"dtype": wide})
    if any(result is value for value in (*args, keywords.get("out"))):
        return result
    real = np.finfo(narrow).dtype
    if isinstance(result, tuple):
        return tuple(part.astype(narrow if np.iscomplexobj(part) else real) for part in result)
    return result.astype(narrow if np.iscomplexobj(result) else real)
