"""Work on what this process holds and cannot send, such as a parse, spread over copies of the process.

`multiprocessing` could do this, but importing it would add a twentieth to a small port's time.
"""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, BinaryIO, TypeVar

from transpile.core.progress import listening, tracked

Job = TypeVar("Job")
Result = TypeVar("Result")

_allowed = [1]
"""How many cores may be kept busy. Only a command allows more, since a user's process may not survive a fork."""


def available_cores() -> int:
    """Those that this process may use, which in a container can be far fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def may_fork() -> bool:
    return _allowed[-1] > 1


@contextmanager
def using_cores(count: int | None) -> Iterator[None]:
    """None stands for all. A process in which other threads run uses one."""
    _allowed.append((count or available_cores()) if hasattr(os, "fork") and threading.active_count() == 1 else 1)
    try:
        yield
    finally:
        _allowed.pop()


def map_in_forks(work: Callable[[Job], Result], jobs: Sequence[Job], what: str = "") -> list[Result]:
    """What a fork fails at is done again here, so that its error is raised here.

    With `what`, this process reports its way through its own share.
    """
    # One more than the cores, as jobs differ in length.
    processes = max(min(len(jobs), _allowed[-1] + 1), 1) if may_fork() else 1
    _allowed.append(-(-_allowed[-1] // processes))
    forks: list[tuple[int, BinaryIO] | None] = []
    try:
        forks += (_fork(work, jobs[first::processes], is_quiet=bool(what)) for first in range(1, processes))
        shares = [[work(job) for job in (tracked(jobs[::processes], what) if what else jobs[::processes])]]
        shares += (_received(fork) or [*map(work, jobs[at::processes])] for at, fork in enumerate(forks, 1))
        return [shares[position % processes][position // processes] for position in range(len(jobs))]
    finally:
        _allowed.pop()
        for process, pipe in filter(None, forks):
            pipe.close()
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


def _received(fork: tuple[int, BinaryIO] | None) -> Any:
    try:
        return fork and pickle.load(fork[1])
    except (EOFError, pickle.UnpicklingError):
        return None


def _fork(work: Callable[[Job], Result], jobs: Sequence[Job], *, is_quiet: bool) -> tuple[int, BinaryIO] | None:
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:  # noqa: PTH123 (it is no path)
        try:
            process = os.fork()
        except OSError:
            os.close(reading)
            return None
        if not process:
            try:
                os.close(reading)
                with listening(lambda _: None) if is_quiet else nullcontext():
                    pipe.write(pickle.dumps([*map(work, jobs)]))
                pipe.flush()
            finally:
                os._exit(0)  # A fork must not run its parent's `finally` blocks.
    return process, open(reading, "rb")  # noqa: PTH123
