"""The process that a built program starts when it needs transpile. `helper.cpp` is the other end of its socket."""

import contextlib
import gc
import os
import signal
import socket
import sys
from pathlib import Path

from transpile.core.diagnostics import Error
from transpile.core.storage import write_atomically

IDLE_SECONDS = 60
"""The program starts another if it has more to ask."""


def main() -> None:
    """A question is three fields that end in zeros. An answer is a sign, a size, a zero and then that many bytes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # That is for the program, whose end closes the socket.
    gc.set_threshold(500_000)  # As in the command itself.
    os.closerange(3, 1024)
    with socket.socket(fileno=sys.stdin.fileno()) as program, contextlib.suppress(TimeoutError, ConnectionError):
        program.settimeout(IDLE_SECONDS)
        question = b""
        while piece := program.recv(1 << 20):
            if (question := question + piece).count(b"\0") == 3:
                program.sendall(_reply(*question.split(b"\0")[:3]))
                question = b""


def _reply(task: bytes, subject: bytes, cached: bytes) -> bytes:
    try:
        sign, answer = b"+", _answer(task.decode(), subject)
    except Error as error:
        sign, answer = b"-", os.fsencode(str(error))
    else:
        with contextlib.suppress(OSError):
            write_atomically(Path(os.fsdecode(cached)), answer)
    return b"%b%d\0%b" % (sign, len(answer), answer)


def _answer(task: str, subject: bytes) -> bytes:
    verb, _, which = task.partition("-")
    if verb == "port":
        from transpile.programs.on_demand import image

        return image(subject, which)
    from transpile.programs.emulation import emulated
    from transpile.programs.images import unpacked

    return emulated(unpacked(subject), which)
