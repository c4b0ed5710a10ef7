"""Brings the values of a script's own names into a kernel, where they are compiled in."""

from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np

from transpile.core.diagnostics import refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries
from transpile.frontends.python.script.evaluation import FAILURES
from transpile.frontends.python.script.objects import Found, Symbol
from transpile.frontends.python.translate import arrays, numbers
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Items, Scalar, Static, Value, View


def from_script(frame: Frame, name: str, found: Found) -> Value:
    """A number with a name stays a named constant."""
    value = found.value.value if isinstance(found.value, Enum) else found.value
    match value:
        case Symbol() if value.name in frame.dialect.values:
            return frame.dialect.values[value.name](frame)
        case bool() | int() | float() | complex() | np.number() | np.bool_():
            type_ = frame.dialect.constant_type(frame, value)
            keeps_name = name and (found.span.file or np.isfinite(value))
            found = found._replace(value=value)
            expr = frame.unit.named_number(name, found, type_) if keeps_name else frame.unit.number(value, type_)
            if isinstance(value, np.generic):
                return Scalar(expr, type_, value.item(), is_numpy=True)
            return Scalar(expr, type_, value)
        case tuple():
            fields = getattr(value, "_fields", ())
            labels = fields or range(len(value))
            inner = (name and f"{name}_{label}" for label in labels)
            items = (
                from_script(frame, label, Found(item, found.span)) for label, item in zip(inner, value, strict=True)
            )
            return Items(tuple(items), fields)
        case np.ndarray() | np.void():
            return table(frame, name or "table", found)
        case list() | dict() | set():
            frame.mistake(
                f"`{name}` is a {type(value).__name__}, which a kernel cannot use", "make it a tuple or array"
            )
    return Static(value)


def table(frame: Frame, name: str, found: Found) -> Value:
    try:
        element = t.element_of(found.value.dtype)
    except TypeError as error:
        frame.mistake(str(error))
    if not found.value.size:
        # C has no empty arrays.
        one = table(frame, name, found._replace(value=np.zeros((1,) * found.value.ndim, found.value.dtype)))
        assert isinstance(one, View)
        return arrays.reshaped(frame, one, tuple(map(numbers.index_number, found.value.shape)))
    place = frame.unit.table(name, found)
    return arrays.of_storage(place, element, read_only=True) if found.value.ndim else arrays.element_at(place, element)


def call(frame: Frame, callee: object, args: Sequence[Value], keywords: Mapping[str, Value], spelled: str) -> Value:
    """A call of something that kernels have no function for, which may yet be worked out from constants."""
    if isinstance(callee, type) and (fields := getattr(callee, "_fields", None)):
        given = dict(zip(fields, args, strict=False)) | dict(keywords)
        if set(given) != set(fields) or len(args) + len(keywords) != len(fields):
            frame.mistake(f"`{spelled}` takes the fields {', '.join(fields)}")
        return Items(tuple(given[field] for field in fields), fields)
    known = [arg.constant if isinstance(arg, Scalar) else getattr(arg, "value", None) for arg in args]
    asks_limits = callee in (Symbol("numpy.finfo"), Symbol("numpy.iinfo"), Symbol("numpy.dtype"))
    foldable = asks_limits or (libraries.is_pure(callee) and not frame.dialect.retypes_names)
    if foldable and not any(value is None for value in known) and not keywords:
        try:
            return from_script(frame, "", Found(libraries.call(callee, known, {})))
        except FAILURES as error:
            frame.mistake(f"`{spelled}` cannot be worked out: {error}")
    hint = "see `docs/python.md` for the functions that kernels can call, or write it as a device function"
    refuse("E0607", frame.span, f"`{spelled}` cannot be called in a kernel", hint)
