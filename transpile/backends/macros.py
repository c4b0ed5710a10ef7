"""Prints the user's macros as macros.

The code of a use is printed as ever, but with a parameter's name for each argument. The first such text becomes the
definition, and a use whose text differs stays expanded. So the port always preprocesses to what it would have been.
If texts differ only in an address space, a second printing makes that space one more parameter.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from transpile import ir
from transpile.backends.macro_sites import Site, Sites, uses_by_line
from transpile.backends.wrapping import INDENT, flat, listed

_MARK = "\x05"
"""Precedes a parameter's name, to tell it from another name that is spelled the same."""
_ALONE = re.compile(rf"([(\[]|, )\(({_MARK}\w+)\)(?=[,)\]])")
_SPACE = re.compile(r"(?<=\()(?:__global|__local|__constant|device|threadgroup|constant|thread)(?= )")
_SPACE_PARAMETER = "space"
_PRIMARY = re.compile(r"[\w.]+")
_NAME = re.compile(rf"{_MARK}?[A-Za-z_]\w*")


@dataclass
class _Use:
    site: Site
    arguments: list[tuple[int, str]] = field(default_factory=list)
    """The position and text of each that was met."""
    is_blurred: bool = False
    """A pass has wrapped an argument in a call that may as well stand for some of the macro's own text."""


class MacroPrinter:
    def __init__(self, macros: Sequence[ir.Macro] = ()) -> None:
        self._uses, self._names = uses_by_line(macros), {macro.name for macro in macros}
        self._bare = {m.name: set(_bare_parameters(m) if self._names.isdisjoint(m.text) else ()) for m in macros}
        self._sites: Sites | None = None
        self._open: _Use | None = None
        self.definitions: dict[str, tuple[ir.Macro, list[str]]] = {}
        self._take_space: set[str] = set()
        self._need_space: set[str] = set()

    def start_again(self) -> bool:
        """Whether printing the functions once more would keep more uses."""
        self._take_space = self._need_space
        if self._take_space:
            self.definitions.clear()
        return bool(self._take_space)

    def enter(self, function: ir.Function) -> None:
        sites = Sites(self._uses, function) if self._uses and not function.support else None
        self._sites = sites if sites and sites.starting_at else None

    def site_of(self, node: ir.Node) -> Site | None:
        return self._sites.starting_at.get(id(node)) if self._sites and not self._open else None

    def is_argument(self, node: ir.Node) -> bool:
        return bool(self._open and self._sites and self._sites.argument_of(node, self._open.site.use) is not None)

    def parameter(self, node: ir.Node, spell: Callable[[], str]) -> str:
        """What stands for an argument in the definition. Requires: `is_argument`."""
        assert self._open and self._sites
        use, position = self._open, self._sites.argument_of(node, self._open.site.use)
        assert position is not None and use.site.macro.params
        with self._within(None):
            text = spell()
        name = use.site.macro.params[position]
        use.is_blurred |= isinstance(node, ir.Call) and not node.span.file
        if isinstance(node, ir.Variable) or position in self._bare[use.site.macro.name]:
            use.arguments.append((position, text if _PRIMARY.fullmatch(flat(text)) else f"({text})"))
            return _MARK + name
        use.arguments.append((position, text))
        return f"({_MARK}{name})"

    def call(self, site: Site, spell: Callable[[], list[str]]) -> str | None:
        """The macro with its arguments, unless this use must stay expanded. `spell` gives the lines that it means."""
        with self._within(use := _Use(site)):
            lines = [_ALONE.sub(r"\1\2", flat(line)) for line in spell()]
        macro, arguments = site.macro, dict(use.arguments)
        if not self._is_faithful(use, lines):
            return None
        lines = [line.replace(_MARK, "") for line in lines]
        # Braces do not hide a comma from the preprocessor.
        texts = [f"({text})" if "{" in text else text for _, text in sorted(arguments.items())]
        if macro.name in self._take_space and len(spaces := set(_SPACE.findall("\n".join(lines)))) == 1:
            macro, texts = replace(macro, params=(_SPACE_PARAMETER, *(macro.params or ()))), [*spaces, *texts]
            lines = _without_spaces(lines)
        if (first := self.definitions.setdefault(macro.name, (macro, lines))[1]) != lines:
            is_free = _SPACE_PARAMETER not in (*(macro.params or ()), *_NAME.findall("\n".join(lines)))
            if is_free and not self._take_space and _without_spaces(first) == _without_spaces(lines):
                self._need_space.add(macro.name)
            return None
        return macro.name if macro.params is None else f"{macro.name}({listed(texts)})"

    def _is_faithful(self, use: _Use, lines: list[str]) -> bool:
        """Whether the lines can be a macro's text, in which the parameters mean what they did."""
        macro, text = use.site.macro, "\n".join(lines)
        params = macro.params or ()
        if "//" in text or "#" in text or len({(n, flat(each)) for n, each in use.arguments}) != len(params):
            return False
        is_fragment = "[" in macro.text and "[" not in text
        if use.is_blurred or is_fragment or macro.text[:2] == ("(", "{"):
            return False
        counts = Counter(position for position, _ in use.arguments)
        # Another macro inside this one may repeat an argument.
        exact = self._names.isdisjoint(macro.text)
        if any(counts[n] == 0 or (exact and counts[n] < macro.text.count(name)) for n, name in enumerate(params)):
            return False
        return set(params).isdisjoint(_NAME.findall(text))

    @contextmanager
    def _within(self, use: _Use | None) -> Iterator[None]:
        outer, self._open = self._open, use
        yield
        self._open = outer


def _without_spaces(lines: list[str]) -> list[str]:
    return [_SPACE.sub(_SPACE_PARAMETER, line) for line in lines]


def _bare_parameters(macro: ir.Macro) -> Iterator[int]:
    """Those that the user put in no parentheses, and only ever gives single words for."""
    text = " ".join(macro.text)
    for position, name in enumerate(macro.params or ()):
        if f"( {name} )" not in text and all(len(set(use.arguments[position])) == 1 for use in macro.uses):
            yield position


def definition_lines(macro: ir.Macro, lines: list[str]) -> list[str]:
    head = f"#define {macro.name}" + ("" if macro.params is None else f"({', '.join(macro.params)})")
    if len(lines) == 1 and len(head) + len(lines[0]) < 110:
        return [f"{head} {lines[0]}"]
    *continued, last = head, *(INDENT + line for line in lines if line)
    return [*(f"{line} \\" for line in continued), last]
