"""`cupyx.profiler`."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.live import session


@dataclass(repr=False)
class Timings:
    """In seconds by the host's clock: until each call returned, and until the device had finished it."""

    name: str
    cpu_times: NDArray[np.float64]
    gpu_times: NDArray[np.float64]

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)

    def to_str(self, show_gpu: bool = False) -> str:
        device = f" {_summary('GPU-0', self.gpu_times)}" if show_gpu else ""
        return f"{self.name:20}:{_summary('CPU', self.cpu_times)}{device}"


def _summary(side: str, seconds: NDArray[np.float64]) -> str:
    us = seconds * 1e6
    spread = f"   +/- {us.std():6.3f} (min: {us.min():9.3f} / max: {us.max():9.3f}) us" if us.size > 1 else ""
    return f"    {side}: {us.mean():9.3f} us{spread}"


def benchmark(
    func: Callable[..., object],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int = 10_000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: Any = None,
) -> Timings:
    def once() -> tuple[float, float]:
        start = time.perf_counter()
        func(*args, **kwargs or {})
        returned = time.perf_counter()
        session.synchronize()
        return returned - start, time.perf_counter() - start

    for _ in range(n_warmup):
        once()
    session.synchronize()
    times, deadline = [once()], time.perf_counter() + max_duration
    while len(times) < n_repeat and time.perf_counter() < deadline:
        times.append(once())
    returned, finished = np.array(times).T
    return Timings(name or getattr(func, "__name__", "kernel"), returned, finished[None])


@contextlib.contextmanager
def time_range(
    message: str | None = None, color_id: Any = None, argb_color: Any = None, sync: bool = False
) -> Iterator[None]:
    """No profiler is listening, so it only waits if it is asked to."""
    if sync:
        session.synchronize()
    yield
    if sync:
        session.synchronize()
