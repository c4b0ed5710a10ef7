"""Running one job for each file in worker processes, so that a file that kills its worker stops no other."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from transpile.core.forks import available_cores

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_in_workers(
    work: Callable[[Job], Result], jobs: Sequence[Job], crashed: Callable[[Job], Result], workers: int | None = None
) -> Iterator[Result]:
    """Yield each job's result as it finishes. `work` must be picklable; a lone job runs in this process."""
    if len(jobs) <= 1:
        yield from map(work, jobs)
        return
    from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool
    from multiprocessing import active_children, get_context

    def new_worker() -> ProcessPoolExecutor:
        # A pool breaks as a whole, so each worker is a pool of its own.
        return ProcessPoolExecutor(1, get_context("spawn"), initializer=_follow_parent)

    waiting = deque(jobs)
    others = set(active_children())
    idle = [new_worker() for _ in range(min(workers or available_cores(), len(jobs)))]
    running: dict[Future[Result], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, worker = waiting.popleft(), idle.pop()
                running[worker.submit(_tidily, work, job)] = job, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                broken = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_worker() if broken else worker)
                yield crashed(job) if broken else future.result()
    finally:
        for process in set(active_children()) - others if running else ():
            process.terminate()
        for worker in idle:
            worker.shutdown()


def _tidily(work: Callable[[Job], Result], job: Job) -> Result:
    """A parse is hundreds of megabytes that only a few objects in cycles hold, too few for Python to collect."""
    result = work(job)
    gc.collect()
    return result


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does."""
    from multiprocessing import parent_process

    def watch() -> None:
        parent = parent_process()
        assert parent
        parent.join()
        os._exit(1)

    gc.set_threshold(6_000_000)  # As in the command itself: passes make many objects and few cycles.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
