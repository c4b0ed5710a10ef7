"""Makes names legal and distinct, and reads the names out of support code."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator

from transpile.ir.build import spelling

_SMALL = 10
_NOT_CODE = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_STRING = re.compile(r'"[^"\n]*"')
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_UNQUALIFIED = re.compile(r"(?<![\w.])(?<!::)[A-Za-z_]\w*", re.ASCII)


class Scope:
    """Names that must differ from each other. `wanted` are all that will be asked for."""

    def __init__(self, forbidden: Callable[[str], object], wanted: Iterable[str]) -> None:
        self.forbidden, self.wanted = forbidden, {spelling(name) for name in wanted}
        self.taken: set[str] = set()
        self._last: dict[str, int] = {}

    def issue(self, name: str, avoid: Container[str] = ()) -> str:
        """The name's own spelling if that is free, and else a near one that nothing else has asked for."""

        def is_free(candidate: str) -> bool:
            return not (candidate in self.taken or candidate in avoid or self.forbidden(candidate))

        new = asked = spelling(name)
        if not (asked.isidentifier() and asked.isascii() and is_free(asked)):
            new = next(near for near in self._near(asked) if is_free(near) and near not in self.wanted)
        self.taken.add(new)
        return new

    def _near(self, asked: str) -> Iterator[str]:
        # Names that start with two underscores, or with one and a capital, belong to the compiler.
        stem = re.sub(r"^_(?:_+|(?=[A-Z]))", "", "".join(map(_ascii, asked)))
        # A target may reserve every name with some beginning, and then no ending helps.
        if not stem.isidentifier() or self.forbidden(f"{stem}_0"):
            stem = f"my_{stem}"
        yield stem
        if stem != asked or stem not in self.taken:
            yield f"{stem}_"
        # Small numbers are used again as scopes end. Trying all the large ones again would take quadratic time.
        yield from (f"{stem}_{number}" for number in range(2, _SMALL))
        while True:
            self._last[stem] = self._last.get(stem, _SMALL - 1) + 1
            yield f"{stem}_{self._last[stem]}"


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
    return set(_UNQUALIFIED.findall(_STRING.sub("", code)))


def names_defined_in(support: str) -> tuple[set[str], set[str]]:
    """Of some support code, the names in its macros, and those outside all brackets."""
    code = _NOT_CODE.sub(" ", support)
    directives = (line for line in _DIRECTIVE.findall(code) if line.split("#", 1)[1].lstrip().startswith("define"))
    macros = {name for line in directives for name in identifiers_in(line) if name.isupper() or name.startswith("tp_")}
    outside, depth = [], 0
    for piece in re.split(r"([(){}])", _DIRECTIVE.sub(" ", code)):
        depth += (piece in ("(", "{")) - (piece in (")", "}"))
        outside += [piece] if depth == 0 else []
    return macros, identifiers_in(" ".join(outside))
