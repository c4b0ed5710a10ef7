"""Numbers and strings as C spells them, the user's way where every target reads that the same."""

import re
import struct

from transpile import ir
from transpile.ir.constants import converted

_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]+")
_HEXADECIMAL_FLOAT = re.compile(r"0[xX][0-9a-fA-F](\.[0-9a-fA-F]{0,13})?[pP][-+]?\d{1,2}", re.ASCII)
_CHARACTER = re.compile(r"'([ -&(-\[\]-~]|\\[0nrt\\'])'")
_DECIMAL = re.compile(r"(\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+", re.ASCII)
_ESCAPES = {ord("\n"): "\\n", ord("\t"): "\\t", ord("\r"): "\\r", ord('"'): '\\"', ord("\\"): "\\\\"}


def is_character(number: ir.Number) -> bool:
    return bool(_CHARACTER.fullmatch(number.text))


def integer_digits(magnitude: int, text: str) -> str:
    """The user's way. A computed number is in hexadecimal if it looks like a pattern of bits."""
    if _HEXADECIMAL.fullmatch(text) and int(text, 16) == magnitude:
        return text
    is_pattern = magnitude > 2**20 and magnitude % 1000 and len(re.sub("[0f]", "", f"{magnitude:x}")) <= 3
    return hex(magnitude) if is_pattern and not text else str(magnitude)


def float_digits(magnitude: float, type_: ir.Float, text: str) -> str:
    """The user's digits if they give this finite value, or else the fewest that do."""
    if _HEXADECIMAL_FLOAT.fullmatch(text) and float.fromhex(text) == magnitude:
        return text
    if _DECIMAL.fullmatch(text) and _reads_as(text, magnitude, type_):
        return text
    if magnitude.is_integer() and magnitude <= 2**32:
        return f"{magnitude:.1f}"
    candidates = (repr(float(f"{magnitude:.{digits}e}")) for digits in range(17))
    return next(candidate for candidate in candidates if _reads_as(candidate, magnitude, type_))


def _reads_as(text: str, value: float, type_: ir.Float) -> bool:
    nearest = float(text)
    # A compiler rounds digits to float in one step. Rounding their double can differ only if that lies halfway.
    halfway = type_.bits == 32 and struct.unpack("<Q", struct.pack("<d", nearest))[0] % (1 << 29) == 1 << 28
    return not halfway and converted(nearest, type_) == value and bool(value) == bool(nearest)


def string_literal(text: str) -> str:
    data = text.encode("utf-8", "surrogateescape")
    body = "".join(_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in data)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", body) + '"'
