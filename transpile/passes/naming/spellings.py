"""Makes one name legal and free."""

import re
import unicodedata
from collections.abc import Callable, Container
from itertools import chain, count

from transpile.ir.build import spelling

_NOT_CODE = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_UNQUALIFIED = re.compile(r"(?<![\w.])(?<!::)[A-Za-z_]\w*", re.ASCII)


def choose(name: str, is_free: Callable[[str], bool], wanted: Container[str]) -> str:
    """The name's own spelling if that is free, and else a near one that nothing else has asked for."""
    asked = spelling(name)
    stem = "".join(map(_ascii, asked)) or "unnamed"
    if stem == asked and is_free(asked):
        return asked
    # Names that start with two underscores, or with one and a capital, belong to the compiler.
    stem = re.sub(r"^_(?:_+|(?=[A-Z]))", "", stem)
    stem = stem if stem[:1].isalpha() or stem[:1] == "_" else f"n{stem}"
    endings = chain([""], (f"_{number}" for number in count(2)))
    # A target may reserve every name with some beginning, and then no ending helps.
    prefix = "" if is_free(f"{stem}_0") else "my_"
    return next(new for ending in endings if is_free(new := prefix + stem + ending) and new not in wanted)


def _ascii(letter: str) -> str:
    if letter.isascii():
        return letter if letter.isalnum() else "_"
    bare = unicodedata.normalize("NFKD", letter).encode("ascii", "ignore").decode()
    words = unicodedata.name(letter, "").split()
    if bare.isalnum():
        return bare
    if words[:1] == ["GREEK"] and words[-1].isalpha():
        return words[-1].capitalize() if letter.isupper() else words[-1].lower()
    return f"u{ord(letter):04X}"


def identifiers_in(code: str) -> set[str]:
    return set(_UNQUALIFIED.findall(code))


def names_defined_in(support: str) -> tuple[set[str], set[str]]:
    """Of some support code, the names in its macros, and those outside all brackets."""
    code = _NOT_CODE.sub(" ", support)
    directives = (line for line in _DIRECTIVE.findall(code) if line.split("#", 1)[1].lstrip().startswith("define"))
    macros = {
        name for line in directives for name in sorted(identifiers_in(line)) if name.isupper() or name.startswith("tp_")
    }
    outside, depth = [], 0
    for piece in re.split(r"([(){}])", _DIRECTIVE.sub(" ", code)):
        depth += (piece in ("(", "{")) - (piece in (")", "}"))
        outside += [piece] if depth == 0 else []
    return macros, identifiers_in(" ".join(outside))
