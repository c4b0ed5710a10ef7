"""`cupy.cuda.texture`. Arrays are kept on the host, and each launch takes a copy of a texture's texels."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from transpile.core.textures import Address, Filter, Layout, Read, Sampling
from transpile.live.cupy.arrays import ndarray
from transpile.runtimes.textures import Image

_ENUMS = {
    "ChannelFormatKind": ("Signed", "Unsigned", "Float", "None"),
    "ResourceType": ("Array", "MipmappedArray", "Linear", "Pitch2D"),
    "AddressMode": ("Wrap", "Clamp", "Mirror", "Border"),
    "FilterMode": ("Point", "Linear"),
    "ReadMode": ("ElementType", "NormalizedFloat"),
}
CONSTANTS = {
    **{f"cuda{enum}{name}": value for enum, names in _ENUMS.items() for value, name in enumerate(names)},
    "cudaArrayDefault": 0,
    "cudaArraySurfaceLoadStore": 2,
}
"""Of `cupy.cuda.runtime`."""


class ChannelFormatDescriptor:
    def __init__(self, x: int, y: int, z: int, w: int, f: int) -> None:
        self._format = {"x": x, "y": y, "z": z, "w": w, "f": f}
        self.dtype, self.channels = np.dtype(f"{'iuf'[f]}{x // 8}"), sum(map(bool, (x, y, z, w)))

    def get_channel_format(self) -> dict[str, int]:
        return dict(self._format)

    def shaped(self, *extent: int) -> tuple[int, ...]:
        return (*filter(None, extent), *[self.channels] * (self.channels > 1))


class CUDAarray:
    def __init__(
        self, desc: ChannelFormatDescriptor, width: int, height: int = 0, depth: int = 0, flags: int = 0
    ) -> None:
        self.desc, self.width, self.height, self.depth, self.flags = desc, width, height, depth, flags
        self.ndim = 3 if depth else 2 if height else 1
        texels = np.zeros(desc.shaped(depth, height, width), desc.dtype)
        self.surface = Image(texels, Sampling(channels=desc.channels), is_surface=True)

    def copy_from(self, in_arr: Any, stream: Any = None) -> None:
        self._require_match(in_arr)
        self.surface.array[...] = _on_host(in_arr).reshape(self.surface.array.shape)

    def copy_to(self, out_arr: Any, stream: Any = None) -> None:
        self._require_match(out_arr)
        out_arr[...] = self.surface.array.reshape(out_arr.shape)

    def _require_match(self, other: Any) -> None:
        shape = (*filter(None, (self.depth, self.height)), self.width * self.desc.channels)
        if other.shape != shape or other.dtype != self.desc.dtype:
            raise ValueError(f"the array must be of {self.desc.dtype}, with shape {shape}")


class ResourceDescriptor:
    def __init__(
        self,
        restype: int,
        cuArr: CUDAarray | None = None,
        arr: Any = None,
        chDesc: ChannelFormatDescriptor | None = None,
        sizeInBytes: int = 0,
        width: int = 0,
        height: int = 0,
        pitchInBytes: int = 0,
    ) -> None:
        self.cuArr, self.arr, self.chDesc = cuArr, arr, chDesc
        self.layout: Layout = "linear" if restype == CONSTANTS["cudaResourceTypeLinear"] else "array"
        self.texels: Callable[[], NDArray[Any]]
        if restype == CONSTANTS["cudaResourceTypeArray"] and cuArr:
            self.channels, self.texels = cuArr.desc.channels, lambda: cuArr.surface.array
        elif restype >= CONSTANTS["cudaResourceTypeLinear"] and arr is not None and chDesc:
            texel = chDesc.channels * chDesc.dtype.itemsize
            extent = (0, sizeInBytes // texel) if self.layout == "linear" else (height, width)
            shape = chDesc.shaped(*extent)
            strides = (pitchInBytes, texel, chDesc.dtype.itemsize)[self.layout == "linear" :][: len(shape)]
            self.channels = chDesc.channels
            self.texels = lambda: np.ndarray(shape, chDesc.dtype, _on_host(arr).ravel("K").data, 0, strides)
        else:
            raise ValueError("a resource needs `cuArr`, or else `arr` and `chDesc`, as its type says")


class TextureDescriptor:
    def __init__(
        self,
        addressModes: Sequence[int] | None = None,
        filterMode: int = 0,
        readMode: int = 0,
        sRGB: int | None = None,
        borderColors: Sequence[float] | None = None,
        normalizedCoords: int | None = None,
        maxAnisotropy: int | None = None,
    ) -> None:
        self.address: tuple[Address, ...] = tuple(get_args(Address)[n] for n in (*(addressModes or ()), 0, 0, 0)[:3])
        self.filter: Filter = get_args(Filter)[filterMode]
        self.read: Read = "element" if not readMode else "srgb" if sRGB else "normalized"
        self.border, self.normalized = tuple(map(float, borderColors or ())), bool(normalizedCoords)


class TextureObject(Image):
    def __init__(self, ResDesc: ResourceDescriptor, TexDesc: TextureDescriptor) -> None:
        self.ResDesc, self.TexDesc = ResDesc, TexDesc
        settings = {name: getattr(TexDesc, name) for name in ("filter", "address", "normalized", "read", "border")}
        super().__init__(ResDesc.texels(), Sampling(ResDesc.layout, ResDesc.channels, **settings), is_surface=False)

    @property
    def ptr(self) -> "TextureObject":
        """It serves as an argument, though it is no number."""
        return self

    def for_launch(self) -> NDArray[np.uint8]:
        self.array[...] = self.ResDesc.texels()
        return self.packed


class SurfaceObject(Image):
    def __init__(self, ResDesc: ResourceDescriptor) -> None:
        if not ResDesc.cuArr:
            raise ValueError("a surface needs a `CUDAarray`")
        self.ResDesc, self.ptr = ResDesc, self
        vars(self).update(vars(ResDesc.cuArr.surface))


def _on_host(array: Any) -> NDArray[Any]:
    return np.asarray(array.get() if isinstance(array, ndarray) else array)


TEXTURE: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        ChannelFormatDescriptor,
        CUDAarray,
        ResourceDescriptor,
        TextureDescriptor,
        TextureObject,
        SurfaceObject,
    )
}
