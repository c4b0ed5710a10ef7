"""Times kernels in a child process, which is replaced after a crash: a fault on a GPU spoils its whole context.

The whole measurement runs there, and not each launch as for a check, so that arrays stay on the device.
"""

from collections.abc import Iterator
from functools import lru_cache

from transpile.bench.timing import FileTimer, Job, Timing
from transpile.core.diagnostics import Diagnostic, Span
from transpile.runtimes.staging import Staging
from transpile.runtimes.worker import Remote, Worker, WorkerLost


class IsolatedTimer:
    def __init__(self) -> None:
        self._worker = Worker()
        self._remote = Remote(self._worker, _ChildTimer)

    def time_file(self, job: Job) -> Iterator[Timing]:
        for number, name in enumerate(self._remote.call("kernels", job)):
            yield self._time(job, number, name)

    def _time(self, job: Job, number: int, name: str) -> Timing:
        try:
            timing: Timing = self._remote.call("time", job, number)
        except WorkerLost as loss:
            message = f"`{name}` or its port crashed: {loss}"
            problem = Diagnostic("E0802", Span(str(job.path)), message, "run `transpile check` to find the line")
            return Timing(job.path, name, job.target, problems=(problem,), crashed=True)
        if timing.crashed:
            self._worker.stop()
        return timing


class _ChildTimer:
    """The child's side. It keeps only the latest file."""

    def __init__(self, staging: Staging) -> None:
        self._timer = lru_cache(maxsize=1)(FileTimer)

    def kernels(self, job: Job) -> list[str]:
        return self._timer(job).kernels

    def time(self, job: Job, number: int) -> Timing:
        return self._timer(job).time(number)
