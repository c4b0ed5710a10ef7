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

    def encoded(self):
        first = self.levels[0]
        width, height, depth = (*first.shape[-2::-1], 0, 0)[:3]
        height, depth = (0, height) if self.call.startswith("1DLayered") else (height, depth)
        flags = ("Layered" in self.call) + 4 * ("Cube" in self.call) + 8 * ("gather" in self.call)
        format_ = 8 * first.itemsize, first.shape[-1], "iuf".index(first.dtype.kind)
        modes = self.filtered, self.blends_levels, self.scaled, self.normalized, self.srgb, self.seamless
        numbers = CALLS.index(self.call), self.resource, *format_, width, height, depth, flags, len(self.levels)
        numbers += (*[self.address] * 3, *modes, len(self.points), *self.border, *self.level_settings)
        points = np.zeros((len(self.points), 12), np.float32)
        points[:, : self.points.shape[1]] = self.points
        return b"".join((struct.pack("20i7f", *numbers), *(each.tobytes() for each in (*self.levels, points))))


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


def cases():
    families = coordinates, formats, shapes, mipmaps, ties, fixed_point, degenerate_directions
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
