"""`pycuda.curandom`. Its numbers depend on the size of the GPU, and are an H100's."""

import functools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.live import hook
from transpile.live.pycuda import memory
from transpile.live.pycuda.gpuarray import PROCESSORS, GPUArray, splay, to_gpu
from transpile.live.pycuda.kernels import launch_over, module_from

_MD5_START = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476)
_MD5_ROTATIONS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_STATE_BYTES = 48


def rand(shape: Any, dtype: Any = np.float32, stream: Any = None) -> GPUArray:
    """Each thread hashes its place in the launch and a seed from NumPy, and stores the digest a grid's width apart."""
    result, seed = np.empty(shape, dtype), np.random.randint(2**31 - 1)
    if result.dtype.name not in ("float32", "float64", "int32", "uint32"):
        raise NotImplementedError(f"PyCUDA makes no random numbers of {result.dtype}")
    (blocks, _), (threads, _, _) = splay(result.size)
    width, per_digest = blocks * threads, 16 // result.itemsize
    place = np.arange(width, dtype=np.uint32)
    index = np.arange(0, result.size, width * per_digest, dtype=np.uint32)[:, None] + place
    message = (place % threads, 0, 0, place // threads, 0, 0, seed, index, result.size, threads, 1, 1, blocks, 1, 1, 0)
    words = np.stack(_md5_block(message), axis=1)
    if result.dtype == np.float64:
        words = words[:, ::2] * 2.0**-32 + words[:, 1::2] * 2.0**-64
    elif result.dtype == np.float32:
        words = words * 2.0**-32
    return to_gpu(words.ravel()[: result.size].astype(dtype).reshape(shape))


def _md5_block(message: Sequence[Any]) -> list[NDArray[Any]]:
    """RFC 1321's function of sixteen words, any of which may be an array."""
    a, b, c, d = start = np.array(_MD5_START, np.uint32).reshape(4, 1, 1)
    for step in range(64):
        match step // 16:
            case 0:
                mixed, word = b & c | ~b & d, step
            case 1:
                mixed, word = b & d | c & ~d, 5 * step + 1
            case 2:
                mixed, word = b ^ c ^ d, 3 * step + 5
            case _:
                mixed, word = c ^ (b | ~d), 7 * step
        total = a + mixed + message[word % 16] + int(abs(math.sin(step + 1)) * 2**32)
        bits = _MD5_ROTATIONS[step // 16][step % 4]
        a, b, c, d = d, b + (total << bits | total >> 32 - bits), b, c
    return [word + first for word, first in zip((a, b, c, d), start, strict=True)]


def seed_getter_uniform(n: int) -> GPUArray:
    return GPUArray(n, np.int32).fill(random.randint(0, 2**31 - 1))


def seed_getter_unique(n: int) -> GPUArray:
    return to_gpu(np.random.randint(0, 2**31 - 1, n).astype(np.int32))


class XORWOWRandomNumberGenerator:
    """Element `i` is drawn from state `i`, round and round. A state is seeded when it is first needed."""

    block_count, generators_per_block = PROCESSORS, 1024

    def __init__(self, seed_getter: Callable[[int], GPUArray] | None = None, offset: int = 0) -> None:
        self._count = self.block_count * self.generators_per_block
        self._seeds, self._offset = (seed_getter or seed_getter_unique)(self._count), np.uint64(offset)
        self._states, self._seeded = memory.mem_alloc(self._count * _STATE_BYTES), 0

    @property
    def state(self) -> memory.DeviceAllocation:
        self._seed(self._count)
        return self._states

    def _seed(self, count: int) -> None:
        if count > self._seeded:
            first, end = np.uint32(self._seeded), np.uint32(count)
            launch_over(count - self._seeded, _kernel("seed"), self._states, self._seeds, self._offset, first, end)
            self._seeded = count

    def _fill(self, name: str, data: GPUArray, *parameters: float, in_pairs: bool = False) -> GPUArray:
        in_pairs = in_pairs and data.size % 2 == 0
        count = data.size // 2 if in_pairs else data.size
        self._seed(lanes := min(count, self._count))
        if data.dtype.name not in ("float32", "float64") and (name, data.itemsize) != ("uniform", 4):
            raise NotImplementedError(f"PyCUDA makes no such random numbers of {data.dtype}")
        kernel = _kernel(f"{name}{'2' * in_pairs}_{data.dtype.name if data.dtype.kind == 'f' else 'bits'}")
        numbers = map(data.dtype.type, parameters)
        launch_over(lanes, kernel, self._states, data, np.uint32(lanes), np.uint64(count), *numbers)
        return data

    def fill_uniform(self, data: GPUArray, stream: Any = None) -> None:
        self._fill("uniform", data)

    def fill_normal(self, data: GPUArray, stream: Any = None) -> None:
        self._fill("normal", data, in_pairs=True)

    def fill_log_normal(self, data: GPUArray, mean: float, stddev: float, stream: Any = None) -> None:
        self._fill("log_normal", data, mean, stddev, in_pairs=True)

    def gen_uniform(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        return self._fill("uniform", GPUArray(shape, dtype))

    def gen_normal(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        return self._fill("normal", GPUArray(shape, dtype), in_pairs=True)

    def gen_log_normal(self, shape: Any, dtype: Any, mean: float, stddev: float, stream: Any = None) -> GPUArray:
        return self._fill("log_normal", GPUArray(shape, dtype), mean, stddev, in_pairs=True)


@functools.cache
def _kernel(name: str) -> Any:
    draw, _, type_ = name.rpartition("_")
    return module_from("pycuda_random.cu.j2", None, draw=draw, type=type_).get_function("work")


def contents() -> hook.Contents:
    return {
        each.__name__: each for each in (rand, seed_getter_uniform, seed_getter_unique, XORWOWRandomNumberGenerator)
    }
