"""The line by which we know a file that we wrote, whether it was edited since, and what it was made from.

It holds digests of content with BOMs and line endings left out, so a checkout on another system keeps its meaning.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from transpile.core.cache import digest
from transpile.core.frozen import frozen
from transpile.core.storage import read_bytes

_DIGITS = 12
_STAMP = re.compile(
    rb"^[^\n]*transpile-stamp\W+source ([0-9a-f]{12}), output ([0-9a-f]{12})(?:, from (\S+))?[^\n]*\n?", re.MULTILINE
)


@frozen
class Stamp:
    source: str
    """The `source_digest` of the files that it was made from."""
    edited: bool
    origin: str = ""
    """The source's path from the port's folder. A port beside its source has none, nor has one of version 0.1."""


def source_digest(dependencies: Iterable[Path], text: bytes | None = None) -> str:
    """`text` is a source that is in no file, and comes before the files."""
    contents = [*([] if text is None else [text]), *map(read_bytes, dependencies)]
    return digest(*map(plain, contents))[:_DIGITS]


def stamped(text: str, source: str, *, origin: str = "", json: bool = False) -> bytes:
    """The bytes to write: a last line of comment, or in a JSON object a first key."""
    data = text.encode(errors="surrogateescape")
    words = f"source {source}, output {digest(plain(data))[:_DIGITS]}".encode()
    words += f", from {quote(origin, errors='surrogateescape')}".encode() if origin else b""
    if json:
        return data.replace(b"{\n", b'{\n  "transpile-stamp": "' + words + b'",\n', 1)
    return data.rstrip(b"\r\n") + b"\n\n// transpile-stamp: " + words + b"\n"


def read_stamp(data: bytes) -> Stamp | None:
    """None for a file that we did not write."""
    if b"transpile-stamp" not in data or not (found := list(_STAMP.finditer(data := plain(data)))):
        return None
    line = found[-1]
    rest = plain(data[: line.start()] + data[line.end() :])
    origin = unquote((line[3] or b"").decode(errors="replace"), errors="surrogateescape")
    return Stamp(line[1].decode(), digest(rest)[:_DIGITS] != line[2].decode(), origin)


def stamp_at(path: Path) -> Stamp | None:
    """None too where there is no file to read."""
    try:
        return read_stamp(path.read_bytes())
    except OSError:
        return None


def plain(data: bytes) -> bytes:
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip(b"\n")
