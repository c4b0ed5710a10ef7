"""Textures and surfaces as arguments. Each is one array of bytes: the device library's descriptor, then the texels."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transpile.core.diagnostics import NOWHERE, Span, reject
from transpile.core.textures import Address, Filter, Layout, Read, Sampling

DESCRIPTOR = np.dtype(
    [
        ("texels", "u8"),
        ("row_bytes", "u4"),
        *((name, "u1") for name in ("format", "channels", "is_filtered", "shape")),
        ("extent", "i4", 3),
        ("address", "u1", 3),
        ("is_normalized", "u1"),
        ("border", "u1", 16),
        ("level_bias_and_limits", "i2", 3),
        *((name, "u1") for name in ("blends_levels", "is_anisotropic", "is_seamless", "layout", "kind", "levels")),
        ("padding", "u1", 4),
    ]
)
"""`transpile::texture_descriptor`. A surface's width is in bytes."""
_INTEGER_READS: tuple[Read, ...] = ("element", "normalized")
FORMATS: tuple[tuple[str, Read], ...] = (
    ("f4", "element"),
    ("f2", "element"),
    *((kind + size, read) for size in "21" for read in _INTEGER_READS for kind in "ui"),
    ("u1", "srgb"),
)
"""`transpile::texel_format`. The first also serves 32-bit integers."""
SHAPES = ("plane", "volume", "cube", "layered lines", "linear memory")
"""`transpile::texture_shape`, which takes the low three bits of its byte."""

_ROW_ALIGNMENT = 16
_RANKS: dict[Layout, tuple[int, ...]] = {
    "array": (1, 2, 3),
    "linear": (1,),
    "layered": (2, 3),
    "cube": (3,),
    "layered_cube": (3,),
}


class Image:
    """A copy of some texels, which `array` shows. A launch takes it for a texture or a surface object."""

    def __init__(self, texels: ArrayLike, sampling: Sampling, *, is_surface: bool, span: Span = NOWHERE) -> None:
        given = np.asarray(texels)
        self.is_surface, self._span = is_surface, span
        if mistake := sampling.mistake:
            self._reject(mistake)
        depth, height, width = self._extent(given.shape, sampling)
        format_, width_bytes = self._format(given.dtype, sampling), width * sampling.channels * given.itemsize
        row_bytes = -(-width_bytes // _ROW_ALIGNMENT) * _ROW_ALIGNMENT
        self.packed: NDArray[np.uint8] = np.zeros(DESCRIPTOR.itemsize + depth * height * row_bytes, np.uint8)
        rows = self.packed[DESCRIPTOR.itemsize :].reshape(-1, row_bytes)[:, :width_bytes]
        self.array: NDArray[Any] = rows.view(given.dtype).reshape(given.shape)
        self.array[...] = given

        modes = (*sampling.address, *sampling.address[-1:] * 2)[:3]
        is_cube = "cube" in sampling.layout
        is_normalized, is_seamless = is_cube or sampling.normalized, is_cube and sampling.seamless
        modes = tuple(m if (is_normalized or m == "border") and not is_seamless else "clamp" for m in modes)
        fields = {
            "row_bytes": row_bytes,
            "extent": (width_bytes if is_surface else width, height, depth),
            "format": format_,
            "channels": sampling.channels,
            "is_filtered": sampling.filter == "linear",
            "is_normalized": is_normalized,
            "address": [get_args(Address).index(mode) for mode in modes],
            "is_seamless": is_seamless,
            "border": np.resize(_border(sampling, given.dtype).view(np.uint8), 16),
            "shape": _shape(sampling.layout, given.ndim - (sampling.channels > 1)),
            "levels": 1,
            "layout": get_args(Layout).index(sampling.layout),
            "kind": "iuf".index(given.dtype.kind),
        }
        for name, value in fields.items():
            descriptor_of(self.packed)[name] = value

    def for_launch(self) -> NDArray[np.uint8]:
        return self.packed

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.uint8]:
        """So that `to_device` takes it."""
        return self.packed

    def _extent(self, shape: tuple[int, ...], sampling: Sampling) -> tuple[int, int, int]:
        layout = sampling.layout
        if sampling.channels > 1 and shape[-1:] != (sampling.channels,):
            self._reject(
                f"with {sampling.channels} channels, the last axis must be that long, but the shape is {shape}"
            )
        axes = shape[:-1] if sampling.channels > 1 else shape
        if len(axes) not in _RANKS[layout] or not math.prod(axes):
            ranks = " or ".join(map(str, _RANKS[layout]))
            self._reject(f"the layout `{layout}` needs texels in {ranks} dimensions, but the shape is {shape}")
        depth, height, width = (axes[0], 1, axes[1]) if layout == "layered" and len(axes) == 2 else (1, 1, *axes)[-3:]
        if "cube" in layout and (width != height or depth % 6 or (layout == "cube" and depth > 6)):
            self._reject(f"a cube has six square faces, but the shape is {shape}")
        return depth, height, width

    def _format(self, dtype: np.dtype[Any], sampling: Sampling) -> int:
        stored = "f4" if dtype.kind in "iu" and dtype.itemsize == 4 else f"{dtype.kind}{dtype.itemsize}"
        if not dtype.isnative or (stored, "element") not in FORMATS:
            self._reject(f"texels must be float32, float16 or integers of up to 32 bits, not {dtype}")
        if (stored, sampling.read) not in FORMATS:
            self._reject(f"texels of {dtype} cannot be read as `{sampling.read}`")
        if sampling.filter == "linear" and dtype.kind != "f" and sampling.read == "element":
            self._reject("integers can be filtered only if they are read as `normalized`")
        return FORMATS.index((stored, sampling.read))

    def _reject(self, problem: str) -> NoReturn:
        kind = "surface" if self.is_surface else "texture"
        reject("E1201", self._span, f"this {kind} is not valid: {problem}", "docs/hardware.md lists the settings")


class Texture(Image):
    """The argument for a `cudaTextureObject_t`. `transpile.core.textures.Sampling` describes the keywords."""

    def __init__(
        self,
        texels: ArrayLike,
        *,
        layout: Layout = "array",
        channels: int = 1,
        filter: Filter = "point",
        address: Address | Sequence[Address] = "clamp",
        normalized: bool = False,
        read: Read = "element",
        border: Sequence[float] = (),
        seamless: bool = False,
    ) -> None:
        modes = (address,) if isinstance(address, str) else tuple(address)
        sampling = Sampling(layout, channels, filter, modes, normalized, read, tuple(map(float, border)), seamless)
        super().__init__(texels, sampling, is_surface=False)


class Surface(Image):
    """The argument for a `cudaSurfaceObject_t`. After a launch, `array` has what the kernel wrote."""

    def __init__(self, texels: ArrayLike, *, layout: Layout = "array", channels: int = 1) -> None:
        super().__init__(texels, Sampling(layout, channels), is_surface=True)


def _shape(layout: Layout, axes: int) -> int:
    shapes = {("array", 3): "volume", ("layered", 2): "layered lines", ("linear", 1): "linear memory"}
    return SHAPES.index(shapes.get((layout, axes), "cube" if "cube" in layout else "plane"))


def _border(sampling: Sampling, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The colour as a texel. A half is cut short, and an integer takes the low bits of the float as they are."""
    colour = np.array((*sampling.border, 0, 0, 0, 0)[:4], np.float32)
    if sampling.read != "element":
        shares = np.clip(np.nan_to_num(colour), -(dtype.kind == "i"), 1)
        steps = 16.0 * (np.iinfo(dtype).max + 1)
        cut = np.trunc(shares.astype(float) * steps) / steps
        if sampling.read == "srgb":
            encoded = np.where(shares <= 0.0031308, 12.92 * shares, 1.055 * shares.astype(float) ** (1 / 2.4) - 0.055)
            cut = np.where(is_alpha(sampling.channels), cut, encoded)
        return np.asarray(np.rint(cut * np.iinfo(dtype).max), dtype)
    if dtype != np.float16:
        return colour.view(np.uint32).astype(f"u{dtype.itemsize}")
    with np.errstate(over="ignore"):
        nearest = colour.astype(dtype)
    return np.where(abs(nearest) > abs(colour), np.nextafter(nearest, dtype.type(0)), nearest)


def is_alpha(channels: int) -> NDArray[np.bool_]:
    """For each of four channels, whether sRGB leaves it linear."""
    return np.asarray(np.arange(4) == max(channels - 1, 1))


def descriptor_of(packed: NDArray[Any]) -> NDArray[Any]:
    return packed[: DESCRIPTOR.itemsize].view(DESCRIPTOR).reshape(())


def is_packed(array: Any) -> bool:
    """Whether a NumPy or device array can be a texture or surface. Of the latter only the type and size are seen."""
    if array.dtype != np.uint8 or array.ndim != 1 or array.size < DESCRIPTOR.itemsize:
        return False
    if not isinstance(array, np.ndarray):
        return True
    found = descriptor_of(np.ascontiguousarray(array))
    follows = 0 if found["texels"] else int(found["row_bytes"]) * math.prod(found["extent"][1:].tolist())
    fits = found["extent"].min() > 0 and DESCRIPTOR.itemsize + follows <= array.size
    return bool(fits and found["format"] < len(FORMATS) and found["channels"] in (1, 2, 4) and found["layout"] < 5)
