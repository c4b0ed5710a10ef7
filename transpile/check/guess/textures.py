"""Textures and surfaces for guessed launches. Only the host code knows their settings, so each launch draws its own."""

import re
from random import Random
from typing import NamedTuple, get_args

from transpile import ir
from transpile.core.textures import Address, Layout, Read, Sampling
from transpile.launches.description import Data, Fill

_CALL = re.compile(r"(?:tex|surf)([123]D|Cubemap)(Layered|fetch)?")
_TEXTURE_EXTENTS = {1: (301,), 2: (45, 70), 3: (9, 21, 26)}
_SURFACE_EXTENTS = {1: (8192,), 2: (256, 320), 3: (24, 72, 72)}
"""An access outside a surface traps, so these are larger than most guessed grids."""


class TextureUse(NamedTuple):
    """What a call says of the texture or surface that it is given."""

    layout: Layout = "array"
    axes: int = 2
    dtype: str = "float32"
    channels: int = 1


def use_in(name: str, texel: ir.Type) -> TextureUse | None:
    """Of a call of the device library's function `name`, which reads or writes a `texel`."""
    if not (call := _CALL.match(name)):
        return None
    channel, count = (texel.element, texel.count) if isinstance(texel, ir.Vector) else (texel, 1)
    dtype = "float16" if isinstance(channel, ir.Half) else "float32"
    if isinstance(channel, ir.Int):
        dtype, count = f"{'' if channel.signed else 'u'}int{min(channel.bits, 32)}", count * max(channel.bits // 32, 1)
    if call[1] == "Cubemap":
        return TextureUse("layered_cube" if call[2] else "cube", 2, dtype, count)
    layouts: dict[str | None, Layout] = {"Layered": "layered", "fetch": "linear", None: "array"}
    return TextureUse(layouts[call[2]], int(call[1][0]), dtype, count)


def guess_image(use: TextureUse, random: Random, *, is_surface: bool) -> Data:
    extent = (_SURFACE_EXTENTS if is_surface else _TEXTURE_EXTENTS)[use.axes]
    shapes = {"linear": (40_000,), "layered": (8, *extent), "cube": (6, 64, 64), "layered_cube": (18, 64, 64)}
    shape = (*shapes.get(use.layout, extent), *[use.channels] * (use.channels > 1))
    dtype, is_float = use.dtype, use.dtype.startswith("float")
    fill = Fill("uniform", 0.05, 1) if is_float else Fill("integers", 0, random.choice((4, 100)))
    if is_surface:
        return Data(shape, fill, dtype=dtype, sampling=Sampling(use.layout, use.channels))
    read: Read = "element"
    if is_float and random.random() < 0.25:
        dtype, fill, read = "uint8", Fill("integers", 1, 256), "normalized"
    if use.layout == "linear":
        return Data(shape, fill, dtype=dtype, sampling=Sampling("linear", use.channels, read=read))
    sampling = Sampling(
        use.layout,
        use.channels,
        "linear" if is_float and random.random() < 0.6 else "point",
        (random.choice(get_args(Address)),),
        "cube" in use.layout or random.random() < 0.4,
        read,
    )
    return Data(shape, fill, dtype=dtype, sampling=sampling)
