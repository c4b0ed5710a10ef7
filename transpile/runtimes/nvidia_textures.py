"""Makes NVIDIA's own texture and surface objects from our descriptors, so that an original uses the texture units."""

import ctypes
import struct
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from itertools import product
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from transpile.core.program import DataType
from transpile.core.textures import Layout, object_kind, objects_in
from transpile.runtimes.textures import DESCRIPTOR, FORMATS, SHAPES, is_alpha

# The driver's constants.
_ARRAY_FORMATS = {"u1": 1, "u2": 2, "u4": 3, "i1": 8, "i2": 9, "i4": 10, "f2": 0x10, "f4": 0x20}
_ARRAY_FLAGS = {"array": 0, "layered": 1, "cube": 4, "layered_cube": 5}
_FOR_SURFACES, _FOR_GATHERS = 2, 8
_DEVICE, _ARRAY = 2, 3
_MIPMAP_RESOURCE, _LINEAR_RESOURCE = 1, 2
_READ_FLAGS = {"element": 1, "normalized": 0, "srgb": 0x10}
_NORMALIZED_COORDINATES, _SEAMLESS = 2, 0x40
_MAX_GATHER_EXTENT = 32768


class DriverError(Exception):
    pass


class _Extent(ctypes.Structure):
    """`CUDA_ARRAY3D_DESCRIPTOR`."""

    _fields_ = (("size", c_size_t * 3), ("format", c_int), ("channels", c_uint), ("flags", c_uint))


class _Side(ctypes.Structure):
    _fields_ = (
        ("position_and_level", c_size_t * 4),
        ("memory", c_int),
        ("host", c_void_p),
        ("device", c_uint64),
        ("array", c_void_p),
        ("reserved", c_void_p),
        ("pitch", c_size_t),
        ("rows", c_size_t),
    )


class _Copy(ctypes.Structure):
    """`CUDA_MEMCPY3D`."""

    _fields_ = (("source", _Side), ("destination", _Side), ("size", c_size_t * 3))


class _Resource(ctypes.Structure):
    """`CUDA_RESOURCE_DESC`."""

    _fields_ = (
        ("type", c_int),
        ("handle", c_uint64),
        ("format", c_int),
        ("channels", c_uint),
        ("size", c_size_t),
        ("rest", c_int * 28),
    )


class _Settings(ctypes.Structure):
    """`CUDA_TEXTURE_DESC`."""

    _fields_ = (
        ("address", c_int * 3),
        ("filter", c_int),
        ("flags", c_uint),
        ("anisotropy", c_uint),
        ("level_filter", c_int),
        ("levels", c_float * 3),
        ("border", c_uint * 4),
        ("reserved", c_int * 12),
    )


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    if code := getattr(_driver(), name)(*arguments):
        raise DriverError(f"{name} failed with error {code}")


class Objects(ExitStack):
    """They last until it is closed, which waits for the launch and copies each surface back."""

    def __init__(self) -> None:
        super().__init__()
        self._made = {0: 0}

    def put_in(self, values: bytes | bytearray, type_: DataType) -> bytes:
        """Values of a type, with an object in the place of each descriptor's address."""
        data, held = bytearray(values), list(objects_in(type_))
        for start, (offset, each) in product(range(0, len(data) - type_.size + 1, type_.size), held):
            (address,) = struct.unpack_from("Q", data, start + offset)
            if address not in self._made:
                self._made[address] = self._make(address, is_surface=object_kind(each) == "surface")
            struct.pack_into("Q", data, start + offset, self._made[address])
        return bytes(data)

    def _make(self, address: int, *, is_surface: bool) -> int:
        first, resource, made = _Level(address, is_surface=is_surface), _Resource(), c_uint64()
        found, handle = first.descriptor, c_void_p()
        if first.layout == "linear":
            size = first.width * first.texel_bytes
            memory = c_uint64()
            _call("cuMemAlloc_v2", byref(memory), c_size_t(size))  # Ours may not be aligned as a texture must be.
            self._afterwards("cuMemFree_v2", memory)
            _call("cuMemcpyDtoD_v2", memory, c_uint64(first.texels), c_size_t(size))
            resource = _Resource(_LINEAR_RESOURCE, memory.value, first.format, int(found["channels"]), size)
        elif found["levels"] > 1:
            _call("cuMipmappedArrayCreate", byref(handle), byref(first.extent()), int(found["levels"]))
            self._afterwards("cuMipmappedArrayDestroy", handle)
            for number in range(found["levels"]):
                _call("cuMipmappedArrayGetLevel", byref(array := c_void_p()), handle, number)
                _Level(address + number * DESCRIPTOR.itemsize, is_surface=False).copy(array, inward=True)
            resource = _Resource(_MIPMAP_RESOURCE, handle.value)
        else:
            _call("cuArray3DCreate_v2", byref(handle), byref(first.extent()))
            self._afterwards("cuArrayDestroy", handle)
            first.copy(handle, inward=True)
            resource.handle = handle.value
        if is_surface:
            _call("cuSurfObjectCreate", byref(made), byref(resource))
            self._afterwards("cuSurfObjectDestroy", made)
            self.callback(first.copy, handle, inward=False)
        else:
            _call("cuTexObjectCreate", byref(made), byref(resource), byref(first.settings()), None)
            self._afterwards("cuTexObjectDestroy", made)
        self._afterwards("cuCtxSynchronize")
        return made.value

    def _afterwards(self, name: str, *arguments: Any) -> None:
        """After a kernel has crashed these fail too, which says nothing new."""
        release: Callable[..., int] = getattr(_driver(), name)
        self.callback(release, *arguments)


class _Level:
    def __init__(self, address: int, *, is_surface: bool) -> None:
        self.descriptor = found = np.zeros((), DESCRIPTOR)
        _call("cuMemcpyDtoH_v2", c_void_p(found.ctypes.data), c_uint64(address), c_size_t(found.nbytes))
        stored, self.read = FORMATS[found["format"]]
        self.dtype = np.dtype("iuf"[found["kind"]] + stored[1])
        self.format = _ARRAY_FORMATS[self.dtype.str[1:]]
        self.texel_bytes = self.dtype.itemsize * int(found["channels"])
        self.width, self.height, self.depth = found["extent"].tolist()
        self.width //= self.texel_bytes if is_surface else 1
        self.texels = int(found["texels"]) or address + DESCRIPTOR.itemsize
        self.layout, self.is_surface = get_args(Layout)[found["layout"]], is_surface

    def extent(self) -> _Extent:
        flags = _ARRAY_FLAGS[self.layout] | (_FOR_SURFACES if self.is_surface else 0)
        shape = SHAPES[self.descriptor["shape"] & 7]
        depth = self.depth if shape == "volume" or self.layout != "array" else 0
        height = self.height if self.height > 1 or (depth and shape != "layered lines") else 0
        if height and not depth and self.descriptor["levels"] == 1 and max(self.width, height) <= _MAX_GATHER_EXTENT:
            flags |= _FOR_GATHERS
        return _Extent((self.width, height, depth), self.format, int(self.descriptor["channels"]), flags)

    def copy(self, array: c_void_p, *, inward: bool) -> None:
        ours = _Side(memory=_DEVICE, device=self.texels, pitch=int(self.descriptor["row_bytes"]), rows=self.height)
        sides = (ours, _Side(memory=_ARRAY, array=array))[:: 1 if inward else -1]
        _call("cuMemcpy3D_v2", byref(_Copy(*sides, (self.width * self.texel_bytes, self.height, self.depth))))

    def settings(self) -> _Settings:
        found = {name: self.descriptor[name].tolist() for name in DESCRIPTOR.names or ()}
        flags = _NORMALIZED_COORDINATES * found["is_normalized"] | _SEAMLESS * found["is_seamless"]
        flags |= _READ_FLAGS[self.read]
        levels = tuple(each / 256 for each in found["level_bias_and_limits"])
        border = tuple(self._border().view(np.uint32).tolist())
        return _Settings(
            tuple(found["address"]), found["is_filtered"], flags, 0, found["blends_levels"], levels, border
        )

    def _border(self) -> NDArray[Any]:
        """A colour that the GPU makes our texel."""
        texel = np.frombuffer(self.descriptor["border"].tobytes(), self.dtype)[:4]
        if self.read != "element":
            shares = texel / np.iinfo(self.dtype).max
            if self.read == "srgb":
                linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
                shares = np.where(is_alpha(int(self.descriptor["channels"])), shares, linear)
            return np.asarray(shares, np.float32)
        return texel.astype(np.float32 if self.dtype.kind == "f" else np.uint32)
