"""How a texture is sampled, and which parameters are texture and surface objects."""

from collections.abc import Iterator
from typing import Literal, get_args

from transpile.core.frozen import frozen
from transpile.core.program import DataType

Kind = Literal["texture", "surface"]
# Each of these is in the order of its enum in `templates/device/transpile/textures/types.h`.
Address = Literal["wrap", "clamp", "mirror", "border"]
Filter = Literal["point", "linear"]
Read = Literal["element", "normalized", "srgb"]
Layout = Literal["array", "linear", "layered", "cube", "layered_cube"]

DESCRIPTORS: dict[str, Kind] = {"texture_descriptor": "texture", "surface_descriptor": "surface"}
"""The device library's structs that the objects point to."""

_CHOICES = {"address": Address, "filter": Filter, "read": Read, "layout": Layout}


@frozen
class Sampling:
    """CUDA's settings for a texture. Only `layout` and `channels` apply to a surface."""

    layout: Layout = "array"
    """`linear` is memory for `tex1Dfetch`. Layers and a cube's faces are the first axis."""
    channels: int = 1
    """With 2 or 4, they are the last axis."""
    filter: Filter = "point"
    address: tuple[Address, ...] = ("clamp",)
    """For x, y and z. The last stands for those that are left out."""
    normalized: bool = False
    """Coordinates run from 0 to 1."""
    read: Read = "element"
    border: tuple[float, ...] = ()
    seamless: bool = False

    @property
    def mistake(self) -> str:
        """What is wrong with it, if anything."""
        for name, choices in _CHOICES.items():
            given = getattr(self, name)
            if not all(each in get_args(choices) for each in (given if name == "address" else [given])):
                return f"`{name}` must be one of {', '.join(get_args(choices))}"
        if self.channels not in (1, 2, 4):
            return "`channels` must be 1, 2 or 4"
        if not 1 <= len(self.address) <= 3:
            return "`address` must have one, two or three modes"
        if len(self.border) > 4 or not all(isinstance(each, int | float) for each in self.border):
            return "`border` must have up to four numbers"
        return ""


def object_kind(type_: DataType) -> Kind | None:
    """Whether a type is `cudaTextureObject_t` or `cudaSurfaceObject_t`."""
    name = type_.element.name if type_.kind == "pointer" and type_.element else ""
    return DESCRIPTORS.get(name.partition("transpile::")[2])


def objects_in(type_: DataType, start: int = 0) -> Iterator[tuple[int, DataType]]:
    """Each texture or surface object that a value holds, with its byte offset."""
    if object_kind(type_):
        yield start, type_
    elif type_.kind == "array" and (item := type_.element) and (inner := list(objects_in(item))):
        yield from ((start + index * item.size + at, each) for index in range(type_.count) for at, each in inner)
    else:
        yield from (found for field in type_.fields for found in objects_in(field.type, start + field.offset))
