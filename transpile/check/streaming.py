"""Carries each result from a worker process to the one that prints, as soon as it is known."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Client, Listener
from typing import Any

from transpile.check.results import Result


@contextlib.contextmanager
def forwarded(receive: Callable[[Result], None]) -> Iterator[Callable[[Result], None]]:
    """Yields a function that can be pickled. Calling it in any process calls `receive` here, one result at a time."""
    key = os.urandom(16)

    def serve() -> None:
        while True:
            with contextlib.suppress(EOFError, OSError), listener.accept() as connection:  # A worker may die.
                if (result := connection.recv()) is None:
                    return
                receive(result)

    with Listener(authkey=key, backlog=128) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield partial(_send, listener.address, key)
        _send(listener.address, key, None)
        thread.join()


def _send(address: Any, key: bytes, result: Result | None) -> None:
    with Client(address, authkey=key) as connection:
        connection.send(result)
