"""Textures with the points to read them at, in the form that texture_cases.cu takes.

`python -m tests.hardware.texture_cases` records what they give on an NVIDIA GPU, built by nvcc.
"""

import struct
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

PROGRAM, RECORDING = Path(__file__).with_suffix(".cu"), Path(__file__).with_suffix(".npz")
SHAPES = ("1D", "2D", "3D", "1DLayered", "2DLayered", "Cubemap", "CubemapLayered")
CALLS = ("1Dfetch", *SHAPES, "2Dgather", *(f"{shape}Lod" for shape in SHAPES), "1DGrad", "2DGrad", "3DGrad")
ARRAY, MIPMAP, LINEAR, PITCHED = range(4)
WRAP, CLAMP, MIRROR, BORDER = MODES = range(4)
EXTREMES = (np.nan, np.inf, -np.inf, 1e30, -3e9, 1e7 + 0.5, -70000.3, 1e-30, -1e-30, -1e-42, -0.0, 1, -1, 2, -1e-7)


class Case(NamedTuple):
    call: str
    levels: list
    """The texels of each, with the channels as the last axis."""
    points: np.ndarray
    """Rows of x, y, z and a layer or channel; a gradient and a level; another gradient."""
    resource: int = ARRAY
    address: int = CLAMP
    filtered: bool = False
    blends_levels: bool = False
    scaled: bool = False
    normalized: bool = False
    srgb: bool = False
    seamless: bool = False
    border: tuple = (0, 0, 0, 0)
    level_settings: tuple = (0, 0, 9)
    anisotropy: int = 0
    whole_blends: bool = False
    read_by: str = ""
    """Another call than the one that suits the texture."""

    def encoded(self):
        first = self.levels[0]
        width, height, depth = (*first.shape[-2::-1], 0, 0)[:3]
        height, depth = (0, height) if self.call.startswith("1DLayered") else (height, depth)
        flags = ("Layered" in self.call) + 4 * ("Cube" in self.call) + 8 * ("gather" in self.call)
        format_ = 8 * first.itemsize, first.shape[-1], "iuf".index(first.dtype.kind)
        modes = self.filtered, self.blends_levels, self.scaled, self.normalized, self.srgb, self.seamless
        numbers = (
            CALLS.index(self.read_by or self.call),
            self.resource,
            *format_,
            width,
            height,
            depth,
            flags,
            len(self.levels),
        )
        numbers += (*[self.address] * 3, *modes, self.anisotropy, self.whole_blends, len(self.points))
        numbers += (*self.border, *self.level_settings)
        points = np.zeros((len(self.points), 12), np.float32)
        points[:, : self.points.shape[1]] = self.points
        return b"".join((struct.pack("22i7f", *numbers), *(each.tobytes() for each in (*self.levels, points))))


def texels(random, dtype, *shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return (4 * random.normal(size=shape)).astype(dtype)
    return random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, np.int64).astype(dtype)


def coordinates(random):
    """Points on both sides of the steps of a weight, where the precision of a coordinate shows."""
    for size, filtered, address in product((7, 8192, 8193, 40001, 65537, 131071), (False, True), MODES):
        steps = random.randint(1, 2 * size, 6) + filtered * (random.randint(0, 256, 6) + 0.5) / 256
        near = np.float32(steps / size).view(np.int32)[:, None] + np.arange(-8, 9, 2, dtype=np.int32)
        points = np.concatenate([random.uniform(-2, 3, 20), near.view(np.float32).ravel(), EXTREMES])[:, None]
        ramp = (np.arange(size) % 251).astype(np.uint8)[:, None]
        case = Case("1D", [ramp], points, address=address, filtered=filtered, scaled=True, border=(1, 0, 0, 0))
        yield case._replace(normalized=True)
        yield from [case._replace(points=size * points)] * (size == 7)


def formats(random):
    colours = (0.3, 0.999, -0.6, 300), (0.7, 1e-6, -0.999, 1e6)
    for dtype, channels in product(("f4", "f2", "u1", "i1", "u2", "i2", "u4", "i4"), (1, 2, 4)):
        for scaled, filtered in product((False, True), repeat=2):
            modes = {"scaled": scaled, "filtered": filtered, "address": BORDER, "border": colours[filtered]}
            points = random.uniform(-1, 6, (12, 2))
            yield Case("2D", [texels(random, dtype, 4, 5, channels)], points, PITCHED * (channels == 2), **modes)
        indices = np.array([[-1], [0], [4], [5], [1e6]])
        yield Case("1Dfetch", [texels(random, dtype, 5, channels)], indices, LINEAR, scaled=dtype == "i2")
    yield Case(
        "1D", [np.arange(256, dtype="u1").repeat(4).reshape(-1, 4)], np.arange(256)[:, None], scaled=True, srgb=True
    )
    specials = np.array([1, np.inf, 2, np.nan, 1e-7, 3e-7, -np.inf, np.inf, 6e4, 6e4, 0, 5])
    for dtype, channels in product(("f4", "f2"), (1, 4)):
        line = specials.astype(dtype).repeat(channels).reshape(-1, channels)
        yield Case("1D", [line], np.arange(48)[:, None] / 4, filtered=True)


def shapes(random):
    extents = (9,), (5, 6), (3, 4, 5), (3, 6), (3, 4, 5), (6, 5, 5), (12, 4, 4)
    for (shape, extent), address in product(zip(SHAPES, extents, strict=True), MODES):
        points = np.c_[random.uniform(-0.5, 1.5, (24, 3)), random.randint(-1, 4, 24)]
        points[:, :3] = random.normal(size=(24, 3)) if "Cube" in shape else points[:, :3]
        for dtype, filtered in (("f4", False), ("f4", True), ("f2", True), ("u1", True), ("i2", True)):
            modes = {"address": address, "filtered": filtered, "scaled": dtype[0] != "f", "normalized": True}
            yield Case(shape, [texels(random, dtype, *extent, 4)], points, **modes)
    corners = np.sign(random.normal(size=(80, 3))) * random.uniform(0.7, 1, (80, 3))
    corners = np.concatenate([corners, list(product((-1, 0, 1), repeat=3))])
    for address, filtered, seamless in product((WRAP, BORDER), (False, True), (False, True)):
        modes = {"address": address, "filtered": filtered, "seamless": seamless, "normalized": address == BORDER}
        yield Case("Cubemap", [texels(random, "f4", 6, 5, 5, 1)], corners, **modes)
    for dtype, address in product(("f4", "u1"), MODES):
        points = np.c_[random.uniform(-0.5, 1.5, (24, 3)), np.arange(24) % 4]
        yield Case("2Dgather", [texels(random, dtype, 5, 6, 2)], points, address=address, normalized=True)


def mipmaps(random):
    extents = (22,), (13, 22), (8, 8, 9), (3, 22), (3, 13, 22), (6, 8, 8), (12, 8, 8)
    for (shape, extent), filtered, blends in product(zip(SHAPES, extents, strict=True), (False, True), (False, True)):
        kept = int("Layered" in shape or "Cube" in shape)
        levels = [texels(random, "f4", *extent[:kept], *(n >> k for n in extent[kept:]), 4) for k in range(4)]
        points = np.c_[
            random.uniform(0, 1, (16, 3)), random.randint(0, 2, 16), np.zeros((16, 3)), random.uniform(-1, 5, 16)
        ]
        case = Case(f"{shape}Lod", levels, points, MIPMAP, filtered=filtered, blends_levels=blends, normalized=True)
        yield case
        if shape == "2D":
            yield from (case._replace(call=call, level_settings=(0.3, 0.7, 2.6)) for call in ("2D", "2DLod"))
            yield case._replace(level_settings=(-0.3, 0, 9), normalized=False, address=WRAP)
    for axes in (1, 2, 3):
        levels = [np.full((*[16 >> k] * axes, 1), k, np.float32) for k in range(5)]
        yield Case(
            f"{axes}DGrad", levels, random.normal(size=(40, 12)) / 4, MIPMAP, blends_levels=True, normalized=True
        )


def ties(random):
    """Directions to the edge of a texel or of a face."""
    points = random.randint(-8, 9, (150, 3))[:100] * np.repeat([1, 3], 50)[:, None]
    points[::3, 0] = points[::3, 1]
    for address, filtered in product(MODES, (False, True)):
        yield Case("Cubemap", [texels(random, "f4", 6, 8, 8, 1)], points, address=address, filtered=filtered)


def fixed_point(random):
    """Texels of unlike sizes, of which a filter cuts the lesser short."""
    scales = {"f4": ((-12, 12), (-135, -115), (110, 124)), "f2": ((-24, 11),), "u1": ((0, 1),)}
    for (dtype, ranges), axes in product(scales.items(), (2, 3)):
        for low, high in ranges:
            levels = [texels(random, dtype, *[size] * axes, 4) for size in (4, 2)]
            levels = [(each * 2.0 ** random.randint(low, high, each.shape)).astype(dtype) for each in levels]
            modes = {"filtered": True, "normalized": True, "srgb": dtype == "u1", "scaled": dtype == "u1"}
            points = random.uniform(0, 1, (60, 8))
            yield Case(f"{axes}D", levels[:1], points, **modes)
            yield Case(f"{axes}DLod", levels, points, MIPMAP, blends_levels=True, **modes)


def degenerate_directions(random):
    points = np.array(list(product((0, -1e-42, 1e-39, 2e-38, -1, 3e38, np.nan), repeat=3)))
    for address, filtered, seamless in ((MIRROR, False, False), (BORDER, True, False), (BORDER, True, True)):
        modes = {"address": address, "filtered": filtered, "seamless": seamless, "normalized": True}
        yield Case("Cubemap", [texels(random, "f4", 6, 8, 8, 1)], points, **modes)


def numbered_levels(extent):
    """Each texel is the number of its level."""
    return [np.full((*(max(n >> k, 1) for n in extent), 1), k, np.float32) for k in range(max(extent).bit_length())]


def gradients(random):
    modes = {"resource": MIPMAP, "blends_levels": True, "normalized": True}
    for extent, reach in product(((1001,), (77, 100), (3, 2050), (33, 35, 50)), (1, 3000)):
        steps = random.normal(size=(150, 8)) * 2 ** random.uniform(0, 6, (150, 1)) / max(extent)
        points = np.c_[random.uniform(-reach, reach, (150, 4)), steps]
        yield Case(f"{len(extent)}DGrad", numbered_levels(extent), points, **modes)
    points = np.full((216, 12), 0.04)
    points[:, [0, 4, 9]] = list(product((0, 1e-42, 0.3, -3e38, np.inf, np.nan), repeat=3))
    yield from (
        Case(f"{len(extent)}DGrad", numbered_levels(extent), points, **modes) for extent in ((9, 70), (9, 9, 70))
    )


def level_choices(random):
    settings = (0, 0, 9), (0.3, 1.4, 3.6), (20, 0, 9), (-20, 0, 9), (-1.3, 3.3, 1)
    for limits, (anisotropy, whole) in product(settings, ((1, False), (2, False), (5, False), (16, False), (8, True))):
        points = np.c_[np.full((30, 7), 0.4), random.uniform(-1, 6, 30) - np.clip(limits[0], -15, 15)]
        case = Case("2DLod", numbered_levels((32, 32)), points, MIPMAP, blends_levels=True, level_settings=limits)
        yield from (case._replace(call=call, anisotropy=anisotropy, whole_blends=whole) for call in ("2DLod", "2D"))


def level_blends(random):
    for dtype, axes, address in product(("f4", "f2"), (2, 3), (WRAP, BORDER)):
        levels = [texels(random, dtype, *[size] * axes, 4) for size in (7, 3)]
        levels = [(each * 2.0 ** random.randint(-12, 8, each.shape)).astype(dtype) for each in levels]
        modes = {"filtered": True, "blends_levels": True, "normalized": True, "address": address}
        yield Case(f"{axes}DLod", levels, random.uniform(0, 1, (300, 8)), MIPMAP, **modes)
    for dtype, resource in product(("i1", "u1", "i2", "u2", "f2", "f4"), (ARRAY, MIPMAP)):
        levels = [texels(random, dtype, size, 2) for size in (8, 4)[: resource + 1]]
        if dtype[0] == "f":
            levels[0][::2] = np.finfo(dtype).smallest_subnormal * 9
        points = np.c_[np.arange(24) % 8 / 8, np.zeros((24, 6)), np.arange(24) // 8 / 2]
        case = Case("1DLod", levels, points, resource, blends_levels=True, scaled=dtype[0] != "f", normalized=True)
        yield from (case, case._replace(call="1D"))


def srgb_borders(random):
    for channels, filtered in product((1, 2, *[4] * 12), (False, True)):
        modes = {"filtered": filtered, "scaled": True, "srgb": True, "border": tuple(random.uniform(0, 1.05, 4) ** 3)}
        yield Case("2D", [texels(random, "u1", 2, 2, channels)], np.array([[-1, 1], [0.2, 1]]), address=BORDER, **modes)


def wrong_shapes(random):
    extents = (8,), (4, 8), (3, 4, 8), (3, 8), (3, 4, 8), (6, 8, 8), (12, 8, 8)
    made = [*zip(SHAPES, extents, [ARRAY] * 7, strict=True), ("1Dfetch", (8,), LINEAR), ("2D", (4, 8), PITCHED)]
    made += [("3D", (1, 4, 8), ARRAY), ("2DLayered", (3, 1, 8), ARRAY)]
    points = np.array([[1.5, 1.5, 1.5, 1], [5.5, 2.5, 0.5, 0]])
    for (call, extent, resource), other in product(made, CALLS[:9]):
        yield Case(call, [texels(random, "f4", *extent, 2)], points, resource, read_by=other)
    yield Case("2D", [texels(random, "f4", 4, 4, 1)], points, seamless=True)


def limits(_):
    """Borders of every integer format, huge coordinates, and the nearest level of an anisotropic texture."""
    random = np.random.RandomState(1)
    for dtype in np.repeat(("u1", "i1", "u2", "i2"), 250):
        case = Case("2D", [texels(random, dtype, 2, 2, 4)], np.array([[-1, 1]]), address=BORDER, scaled=True)
        yield case._replace(border=tuple(random.uniform(-1.02 * (dtype[0] == "i"), 1.02, 4)))
    for address in (WRAP, CLAMP):
        points, rows = np.zeros((1024, 12)), np.arange(1024)
        points[:, [1, 2, 9]] = 0.3
        points[:, 0] = 2.0 ** (rows // 8) * random.uniform(1, 1.99, 1024) * (-1) ** rows
        yield Case("3DGrad", numbered_levels((9, 9, 70)), points, MIPMAP, address, blends_levels=True, normalized=True)
    for filtered in (False, True):
        points = np.c_[np.full((60, 7), 0.4), random.uniform(-1, 6, 60)]
        case = Case("2DLod", numbered_levels((32, 32)), points, MIPMAP, filtered=filtered)
        yield from (case._replace(anisotropy=n, level_settings=(bias, 0, 9)) for n, bias in product((2, 16), (0, 0.3)))


def cases():
    families = coordinates, formats, shapes, mipmaps, ties, fixed_point, degenerate_directions
    families += gradients, level_choices, level_blends, srgb_borders, wrong_shapes, limits
    return [case for family in families for case in family(np.random.RandomState(3))]


def run(command, folder):
    """The program's words: for each case an error code, and four for each point."""
    given, results = Path(folder, "cases.bin"), Path(folder, "results.bin")
    given.write_bytes(b"".join(case.encoded() for case in cases()))
    subprocess.run([*command, given, results], check=True)
    return np.fromfile(results, np.uint32)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["nvcc", "-arch=native", "-o", built := Path(scratch, "cases"), PROGRAM], check=True)
        np.savez_compressed(RECORDING, words=run([built], scratch))
