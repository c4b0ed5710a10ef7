"""The status buffer, through which an OpenCL or Metal port reports `printf`, `assert` and `__trap` to its host.

It is an array of little-endian 32-bit words:

    0       the number of words that there is room for after the header; the host writes it
    1       the number of words that records have claimed, which may be more
    2       0, or the id of the first `assert` or `__trap` that stopped a thread
    3 to 8  that thread's blockIdx and threadIdx
    16 on   one record for each `printf`: its length in words, its message's id, and the arguments

A 64-bit argument takes two words, the low one first. A string takes its bytes and a NUL, padded to whole words.
A length of 0 ends the records. Launches add to the buffer until the host writes a new header.
"""

import re
import struct
from collections.abc import Iterable, Iterator

from transpile.core.frozen import frozen
from transpile.core.program import Dim3, Message

CAPACITY, CLAIMED, FAILURE, BLOCK, THREAD = 0, 1, 2, 3, 6
HEADER_WORDS = 16
HEADER_BYTES = 4 * HEADER_WORDS
PRINT_BYTES = 8 << 20
"""The room that our hosts give to the records of kernels that print."""

CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|[lLzjt])?(?P<kind>.?)",
    re.DOTALL,
)
"""One conversion of a `printf` format."""

_CODES = {"i": "<i", "l": "<q", "f": "<f", "d": "<d"}


@frozen
class Failure:
    message: Message
    block: Dim3
    thread: Dim3


@frozen
class Status:
    output: bytes
    """What the kernels printed."""
    truncated: bool
    """They printed more than there was room for."""
    failure: Failure | None


def buffer_size(messages: Iterable[Message]) -> int:
    return HEADER_BYTES + (PRINT_BYTES if any(message.kind == "printf" for message in messages) else 0)


def new_header(size: int) -> bytes:
    """What the host writes at the start of a buffer of `size` bytes, at first and after reading it."""
    return struct.pack("<I", (size - HEADER_BYTES) // 4).ljust(HEADER_BYTES, b"\0")


def bytes_in_use(header: bytes) -> int:
    """How much of the buffer `read_status` needs, or 0 if there is nothing to report."""
    capacity, claimed, failure = struct.unpack_from("<3I", header)
    return HEADER_BYTES + 4 * min(capacity, claimed) if claimed or failure else 0


def read_status(data: bytes, messages: Iterable[Message]) -> Status:
    by_id = {message.id: message for message in messages}
    capacity, claimed, failed, *position = struct.unpack_from("<9I", data)
    printed, at, end = [], HEADER_BYTES, bytes_in_use(data)
    while at < end and (length := int.from_bytes(data[at : at + 4], "little")):
        message = by_id[int.from_bytes(data[at + 4 : at + 8], "little")]
        printed.append(_format(message.text, _arguments(message.arguments, data[at + 8 : at + 4 * length])))
        at += 4 * length
    block, thread = ((position[i], position[i + 1], position[i + 2]) for i in (0, 3))
    return Status(b"".join(printed), claimed > capacity, Failure(by_id[failed], block, thread) if failed else None)


def _arguments(kinds: str, data: bytes) -> Iterator[int | float | bytes]:
    at = 0
    for kind in kinds:
        if kind == "s":
            text = data[at : data.index(0, at)]
            at += len(text) // 4 * 4 + 4
            yield text
        else:
            yield struct.unpack_from(_CODES[kind], data, at)[0]
            at += struct.calcsize(_CODES[kind])


def _format(text: str, arguments: Iterator[int | float | bytes]) -> bytes:
    """The C library formats each conversion, as it does under CUDA."""
    import ctypes

    snprintf = ctypes.CDLL(None).snprintf
    snprintf.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p

    def convert(match: re.Match[str]) -> bytes:
        if match["kind"] == "%":
            return b"%"
        stars = [ctypes.c_int(int(next(arguments))) for part in match.group("width", "precision") if part == "*"]
        value = next(arguments)
        typed: object = value
        if isinstance(value, float):
            typed = ctypes.c_double(value)
        elif isinstance(value, int):
            typed = ctypes.c_longlong(value)
        spec = match[0].replace("L", "").encode()
        out = ctypes.create_string_buffer(max(snprintf(None, 0, spec, *stars, typed), 0) + 1)
        snprintf(out, len(out), spec, *stars, typed)
        return out.raw[:-1]

    parts, at = [], 0
    for match in CONVERSION.finditer(text):
        parts += [text[at : match.start()].encode(errors="surrogateescape"), convert(match)]
        at = match.end()
    return b"".join((*parts, text[at:].encode(errors="surrogateescape")))
