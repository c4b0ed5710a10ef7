"""What does it cost to run a Numba kernel through `transpile.jit`?

    python benchmarks/jit_speed.py launch       # a warm launch against Numba's own, on an NVIDIA GPU
    python benchmarks/jit_speed.py simulator    # a matmul and a stencil on the CPU, against Numba's simulator

`transpile bench samples/python` times the kernels themselves on a GPU.
"""

import argparse
import os
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import transpile

SAMPLES = Path(__file__).parent.parent / "samples" / "python"
LAUNCHES = 1000


def seconds(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def launch_once(kernel: Any, grid: Any, block: Any, args: Any) -> None:
    kernel[grid, block](*args)


def launch_often(kernel: Any, old: Any, new: Any, rate: np.float32) -> None:
    for _ in range(LAUNCHES):
        kernel[(1, 1), (32, 8)](old, new, rate)
    new.copy_to_host()


def launch() -> None:
    from numba import cuda

    original = runpy.run_path(str(SAMPLES / "heat.py"))["heat_step"]
    plate, rate = np.ones((8, 32), np.float32), np.float32(0.1)
    kernels = {"Numba": (original, cuda.to_device)}
    for target in ("opencl", "cuda"):
        ported = transpile.jit(original, to=target)
        kernels[target] = (ported, ported.to_device)
    rounds: dict[str, list[float]] = {name: [] for name in kernels}
    for _ in range(11):
        for name, (kernel, to_device) in kernels.items():
            old, new = to_device(plate), to_device(plate)
            rounds[name].append(seconds(launch_often, kernel, old, new, rate) / LAUNCHES)
    for name, times in rounds.items():
        print(f"{name:7}{statistics.median(times[1:]) * 1e6:6.1f} microseconds a launch")


def simulator() -> None:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    random = np.random.default_rng(0)
    a, b = random.random((2, 64, 64), np.float32)
    plate = random.random((256, 256), np.float32)
    for file, name, grid, block, args, output in (
        ("matmul.py", "matmul", (4, 4), (16, 16), (a, b, np.zeros_like(a)), 2),
        ("heat.py", "heat_step", (8, 32), (32, 8), (plate, np.zeros_like(plate), np.float32(0.1)), 1),
    ):
        original = runpy.run_path(str(SAMPLES / file))[name]
        slow = seconds(launch_once, original, grid, block, args)
        expected = args[output].copy()
        args[output].fill(0)
        ported = transpile.jit(original, to="opencl")
        first = seconds(launch_once, ported, grid, block, args)
        np.testing.assert_allclose(args[output], expected, rtol=1e-5)
        fast = statistics.median(seconds(launch_once, ported, grid, block, args) for _ in range(21))
        print(f"{name}: simulator {slow:.1f} s, jit {fast * 1e3:.2f} ms", end=" ")
        print(f"({slow / fast:.0f} times), first call {first:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("launch", "simulator"))
    {"launch": launch, "simulator": simulator}[parser.parse_args().what]()
