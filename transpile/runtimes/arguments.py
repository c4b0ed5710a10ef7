"""Checks a caller's arguments against a kernel's parameters, and turns those passed by value into bytes."""

import numbers
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from transpile.core.diagnostics import reject
from transpile.core.program import DataType, Kernel
from transpile.core.textures import object_kind
from transpile.runtimes.arrays import DeviceArray, as_array, contiguity
from transpile.runtimes.base import Device
from transpile.runtimes.dtypes import can_hold, dtype_of, pointer_offsets
from transpile.runtimes.textures import Image, is_packed

Array = NDArray[Any] | DeviceArray
Key = tuple[int, int]
"""An argument's position, and the byte offset of a pointer within it, which is 0 unless it is a struct."""

_INTEGERS = (int, np.integer, np.bool_)
_ACCEPTED: dict[str, tuple[type, ...]] = {"float": (float, np.floating, *_INTEGERS), "complex": (numbers.Complex,)}


class Arguments:
    def __init__(self, kernel: Kernel, device: Device, given: Sequence[Any]) -> None:
        self._kernel, self._device = kernel, device
        self.values: dict[int, bytes] = {}
        self.arrays: dict[Key, Array] = {}
        """A null pointer has no entry."""
        if not isinstance(given, tuple | list) or len(given) != len(kernel.parameters):
            self._reject_count(given)
        for position, (parameter, value) in enumerate(zip(kernel.parameters, given, strict=True)):
            if parameter.type.kind in ("pointer", "ndarray"):
                self._add_array(parameter.name, parameter.type, value, (position, 0))
            elif parameter.type.kind != "void":  # A Python kernel has such an argument compiled into it.
                self.values[position] = self._encode(parameter.name, parameter.type, value, (position, 0))

    def _add_array(self, name: str, type_: DataType, value: Any, key: Key) -> None:
        value = self._image(name, kind, value) if (kind := object_kind(type_)) else as_array(value)
        if isinstance(value, np.void) and type_.kind == "ndarray":
            value = np.asarray(value)  # The record itself, for the kernel writes to it.
        if isinstance(value, DeviceArray):
            is_here = value.device.is_guest or value.device.name == self._device.name
            if value.device.language != self._device.language or not is_here:
                self._reject(name, f"is on the {value.device.language} device `{value.device.name}`", "copy it over")
        elif value is None and type_.kind == "pointer":
            return
        elif not isinstance(value, np.ndarray):
            self._reject(name, f"takes an array, not {_describe(value)}", "pass a NumPy array")
        assert type_.element
        c_order, f_order = contiguity(value)
        if not can_hold(value.dtype, type_.element):
            wanted = dtype_of(type_.element)
            self._reject(
                name, f"takes an array of {wanted}, not of {value.dtype}", f"convert it with `.astype('{wanted}')`"
            )
        if type_.kind == "ndarray":
            if value.ndim != type_.count or value.itemsize != type_.element.size:
                wanted_array = f"a {type_.count}-dimensional array of {dtype_of(type_.element)}"
                self._reject(name, f"takes {wanted_array}, not {_describe(value)}", "reshape or convert it")
            in_order = {"C": c_order, "F": f_order}.get(type_.order, not any(s % value.itemsize for s in value.strides))
        else:
            in_order = c_order or f_order
        if not in_order:
            function = "asfortranarray" if type_.order == "F" else "ascontiguousarray"
            self._reject(name, f"cannot take an array with strides {value.strides}", f"pass `np.{function}(...)`")
        self.arrays[key] = value

    def _image(self, name: str, kind: str, value: Any) -> Any:
        if isinstance(value, Image):
            if value.is_surface == (kind == "surface"):
                return value.for_launch()
        elif (value := as_array(value)) is None or (isinstance(value, np.ndarray | DeviceArray) and is_packed(value)):
            return value
        self._reject(name, f"takes a {kind}, not {_describe(value)}", f"pass `transpile.{kind.title()}(array)`")

    def _encode(self, name: str, type_: DataType, value: Any, key: Key) -> bytes:
        if type_.kind == "pointer":
            self._add_array(name, type_, value, key)
            return bytes(type_.size)
        value = as_array(value)
        if isinstance(value, DeviceArray) and value.is_record:
            value = value.on_host()
        if type_.kind not in ("struct", "union", "array"):
            return self._number(name, type_, value[()] if isinstance(value, np.ndarray) and not value.ndim else value)
        if isinstance(value, np.ndarray | np.generic) and value.nbytes == type_.size and not value.dtype.hasobject:
            if any(value.tobytes()[offset : offset + 8].strip(b"\0") for offset in pointer_offsets(type_)):
                self._reject(name, "holds a pointer", "pass a dict or tuple of its fields, with arrays for pointers")
            return value.tobytes()
        data = bytearray(type_.size)
        for part_name, offset, part_type, part in self._parts(name, type_, value):
            data[offset : offset + part_type.size] = self._encode(part_name, part_type, part, (key[0], key[1] + offset))
        return bytes(data)

    def _parts(self, name: str, type_: DataType, value: Any) -> list[tuple[str, int, DataType, Any]]:
        if item := type_.element:
            parts = {f"[{index}]": (index * item.size, item) for index in range(type_.count)}
        else:
            parts = {f".{field.name}": (field.offset, field.type) for field in type_.fields}
        if isinstance(value, Mapping):
            given = {f".{field}": part for field, part in value.items()}
        elif (isinstance(value, tuple | list) or np.ndim(value)) and len(value) == len(parts):
            given = dict(zip(parts, value, strict=True))
        else:
            hint = f"pass a structured array of {type_.size} bytes, or a dict or tuple of its {len(parts)} parts"
            self._reject(name, f"takes a `{type_.name}`, not {_describe(value)}", hint)
        if given.keys() - parts.keys() or (type_.kind != "union" and parts.keys() - given.keys()):
            fields = ", ".join(part[1:] for part in parts)
            self._reject(name, f"has the fields {fields}, not {', '.join(map(str, value))}", "give each field once")
        return [(name + part, *parts[part], given[part]) for part in given]

    def _number(self, name: str, type_: DataType, value: Any) -> bytes:
        kind, size = type_.kind, type_.size
        if kind in ("int", "uint", "bool") and isinstance(value, _INTEGERS):
            if kind == "bool":
                return bytes([bool(value)])
            if isinstance(value, np.integer) and value.itemsize == size:
                return value.tobytes()
            try:
                return int(value).to_bytes(size, "little", signed=kind == "int")
            except OverflowError:
                self._reject(name, f"is a `{type_.name}`, which cannot hold {value}", "pass a value in its range")
        if size == 2 and isinstance(value, np.generic) and value.itemsize == 2 and value.dtype.kind in "uV":
            return value.tobytes()
        if kind == "bfloat" and isinstance(value, numbers.Real):
            (word,) = struct.unpack("I", np.float32(float(value)).tobytes())
            return struct.pack("H", 0x7FFF if value != value else (word + 0x7FFF + (word >> 16) % 2) >> 16)
        if not isinstance(value, _ACCEPTED.get(kind, ())):
            self._reject(name, f"takes a `{type_.name or kind}`, not {_describe(value)}", "pass a number of that kind")
        return bytes(dtype_of(type_).type(value).tobytes())

    def _reject(self, name: str, problem: str, hint: str) -> NoReturn:
        reject("E0811", self._kernel.span, f"`{name}` of `{self._kernel.name}` {problem}", hint)

    def _reject_count(self, given: Any) -> NoReturn:
        kernel = self._kernel
        got = len(given) if isinstance(given, tuple | list) else _describe(given)
        message = f"`{kernel.name}` takes a tuple of {len(kernel.parameters)} arguments, and got {got}"
        reject("E0810", kernel.span, message, f"pass ({', '.join(parameter.name for parameter in kernel.parameters)})")


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray | DeviceArray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return "None" if value is None else f"a `{type(value).__name__}`"
