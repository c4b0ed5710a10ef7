"""Drops from preprocessed C++ the declarations of a library's headers that the rest of the file cannot reach.

PyTorch's headers declare tens of thousands of things, an extension uses a few hundred, and the compiler spends most of
its time on the others. Reachability goes by spelling: a declaration stays if its name is a word of code that stays, and
that code can see its namespace. The user's code sees every namespace, so each of its lookups finds all that it would
have found. What is used without being named stays too: operators, virtual functions, data members and objects.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple, TypeVar

from transpile.host.texts import regions_of
from transpile.programs.compilers import CompilerFailed

T = TypeVar("T")


def _nested(opening: bytes, closing: bytes, depth: int) -> bytes:
    inner = b"|" + _nested(opening, closing, depth - 1) if depth else b""
    return rb"\%b(?:[^\%b\%b]++%b)*+\%b" % (opening, opening, closing, inner, closing)


_PARENTHESES, _BRACES, _ANGLES = _nested(b"(", b")", 24), _nested(b"{", b"}", 24), _nested(b"<", b">", 12)
_NOT_CODE = re.compile(rb"""\n#.*|"(?:(?<=R")(\w*)\((?s:.*?)\)\1|(?:\\.|[^"\\\n])*+)"|'(?:\\.[^'\n]*|[^'\\\n])'""")
_CODE_LINE = re.compile(rb"\n(?:[^#\n]|#pragma (?:omp|clang loop|GCC ivdep|(?:GCC )?unroll)).*")
"""Such pragmas belong to a statement. The others, like line markers, also concern the code that follows."""
_SYSTEM_MARKS = (b" 3\n", b" 3 4\n")
_WORDS_ONLY = bytes(byte if re.match(rb"\w", bytes([byte])) else ord(" ") for byte in range(256))

_HEAD = re.compile(rb"(?:\s|(?:public|protected|private)\s*:)*+((?:[^{};()]++|%b)*+)([{};])" % _PARENTHESES)
_FUNCTION_BODY = re.compile(rb"%b(?:\s*(?:,(?:[^{};()]++|%b)*+)?%b)*+" % (_BRACES, _PARENTHESES, _BRACES))
"""Braces may also hold the initializers of a constructor."""
_TO_SEMICOLON = re.compile(rb"(?:[^{};]++|%b)*+;" % _BRACES)
_ATTRIBUTE = re.compile(rb"\[\[.*?\]\]|(?:__attribute__|alignas)\s*%b" % _PARENTHESES, re.DOTALL)
_TEMPLATE_HEAD = re.compile(rb"\s*(?:template\s*%b\s*)*+" % _ANGLES)
_ARGUMENTS = re.compile(_ANGLES)
_TEMPLATE_ID = re.compile(rb"\b(\w++)\s*(%b)" % _ANGLES)
_NAMESPACE = re.compile(rb"\s*(?:namespace\b([\w\s:]*)|inline\s+namespace\b|extern\s*\Z)")
_NAMESPACE_LINK = re.compile(rb"namespace(?:\s+(\w+)\s*=|(?<=using namespace))([\w\s:]+);")
_QUALIFIER = re.compile(rb"\b(\w++)\s*::")
_QUALIFIED = rb"(?P<name>(?:\b\w++\s*::\s*)*+%b)"
_QUALIFIED_NAME = re.compile(_QUALIFIED % rb"\w++")
_CLASS = re.compile(rb"(?:struct|class|union)\s+%b\s*(?:final\s*)?(?::[^:]|\Z)" % (_QUALIFIED % rb"\w++"))
_FUNCTION = re.compile(rb"[^=(]*?%b\s*\((?!\s*(?:\w+\s*::\s*)*[*&])" % (_QUALIFIED % rb"~?\b\w++"))
_OPERATOR = re.compile(rb"[^=(]*?%b\boperator\b" % (_QUALIFIED % b""))
_ALIAS = re.compile(rb"using\s+(?!namespace\b)(?:\w*\s*::\s*)*+(?P<name>\w+)\s*(?:=|\Z)")
_CONSTANT = re.compile(rb"[\w\s]*?\bconstexpr\b[^=(,]*?%b\s*(?:=|\Z)" % (_QUALIFIED % rb"\b\w++"))
_ALWAYS_USED = re.compile(rb"\b(?:virtual|override|final|__attribute__\W+(?:constructor|used))\b")
_NOT_FUNCTIONS = frozenset((b"decltype", b"static_assert", b"requires", b"explicit", b"__typeof__", b"noexcept"))
_IMPLIED = {b"begin", b"end", b"get", b"swap"}
"""What the language and the standard library look for in the namespace of an argument."""

_Key = tuple[bytes, bytes]
"""A namespace and a word, which is reached when code that sees the one has the other."""
_ANY = b""
"""The namespace that all code sees. Members count as being in it."""


class _Declaration(NamedTuple):
    start: int
    end: int
    namespaces: tuple[bytes, ...]
    keys: list[_Key]
    """It stays once all of these are reached."""
    members: int
    """Where those of a class begin."""


def compile_pruned(text: bytes, library: Path, compile_: Callable[[bytes], T]) -> T:
    """`library` is the folder of those headers. Errors are always those of the whole text."""
    with suppress(CompilerFailed):
        return compile_(pruned(text, library))
    return compile_(text)


def pruned(text: bytes, library: Path) -> bytes:
    """Lines keep their numbers."""
    regions, folder = regions_of(text), f"{library}/"
    graph = _Reachability(_NOT_CODE.sub(lambda found: b" " * len(found[0]), text))
    own = {region.file for region in regions if not text.endswith(_SYSTEM_MARKS, 0, region.start)}
    for (in_library, is_own), run in groupby(regions, lambda each: (each.file.startswith(folder), each.file in own)):
        first, *others = run
        add = graph.add_library_code if in_library else graph.add_own_code if is_own else graph.add_system_code
        add(first.start, (others or [first])[-1].end)
    pieces, at = list[bytes](), 0
    for start, end in graph.unreached():
        pieces += text[at:start], _CODE_LINE.sub(b"\n", b"".join(text[start:end].partition(b"\n")[1:]))
        at = end
    return b"".join((*pieces, text[at:]))


class _Reachability:
    """`code` has spaces in place of literals and directives. Its ranges are added in order."""

    def __init__(self, code: bytes) -> None:
        self._code = code
        self._own_words = set(_IMPLIED)
        self._reached: defaultdict[bytes, set[bytes]] = defaultdict(set)
        self._classes: set[_Key] = set()
        self._namespaces = {_ANY}
        self._open: list[tuple[bytes, ...]] = []
        self._links: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """What else is seen from a namespace, through an alias or a using-directive."""
        self._ready: list[_Declaration] = []
        self._waiting: defaultdict[bytes, dict[bytes, list[_Declaration]]] = defaultdict(dict)

    def add_own_code(self, start: int, end: int) -> None:
        self._own_words.update(_words(self._code[start:end]))

    def add_system_code(self, start: int, end: int) -> None:
        self._ready.append(_Declaration(start, end, (b"std",), [], 0))

    def add_library_code(self, start: int, end: int) -> None:
        while found := _HEAD.match(self._code, start, end):
            namespaces, after = sum(self._open, ()), found.end()
            if found[2] == b"}":
                del self._open[-1:]
            elif opened := found[2] == b"{" and _NAMESPACE.match(_ATTRIBUTE.sub(b" ", found[1])):
                self._open.append(tuple(_words(opened[1] or b"")))
                self._namespaces.update(self._open[-1])
            elif not (after := self._add(found, end, namespaces, is_member=False)):
                break
            elif link := b"namespace" in found[1] and _NAMESPACE_LINK.search(found[0]):
                self._links[link[1] or (_ANY, *namespaces)[-1]].update(_words(link[2]))
            start = after
        self.add_own_code(start, end)

    def unreached(self) -> Iterator[tuple[int, int]]:
        """In order, with neighbours joined."""
        while self._ready:
            self._visit(self._ready.pop())
        first = last = 0
        waiting = (each for words in self._waiting.values() for group in words.values() for each in group)
        for start, end in sorted(each[:2] for each in waiting):
            if self._code[last:start].strip():
                yield first, last
                first = start
            last = end
        yield first, last

    def _visit(self, declaration: _Declaration) -> None:
        start, end, namespaces, keys, members = declaration
        for namespace, word in keys:
            if word not in self._reached[namespace] and word not in self._own_words:
                self._waiting[namespace].setdefault(word, []).append(declaration)
                return
        code = self._code[start : members or end]
        links = (word for _, names in _NAMESPACE_LINK.findall(code) for word in _words(names))
        seen = self._seen_from({_ANY, *namespaces, *_QUALIFIER.findall(code), *links})
        words = set(_words(code))
        for namespace in seen:
            self._reached[namespace] |= words
            for word in words & self._waiting[namespace].keys():
                self._ready += self._waiting[namespace].pop(word)
        while members and (found := _HEAD.match(self._code, members, end)) and found[2] != b"}":
            members = self._add(found, end, tuple(seen), is_member=True)

    def _seen_from(self, namespaces: set[bytes]) -> set[bytes]:
        more = namespaces.union(*(self._links[name] for name in namespaces & self._links.keys()))
        return self._seen_from(more) if more != namespaces else more & self._namespaces

    def _add(self, found: re.Match[bytes], limit: int, namespaces: tuple[bytes, ...], *, is_member: bool) -> int:
        """The end of the declaration that has this head, or 0 if that is past `limit`."""
        head = _ATTRIBUTE.sub(b" ", found[1])
        template = _TEMPLATE_HEAD.match(head)
        assert template
        head = head[template.end() :]
        plain, has_body = _ARGUMENTS.sub(b" ", head), found[2] == b"{"
        rest, members, operands = _TO_SEMICOLON, 0, b""
        if named := _CLASS.match(plain):
            members = found.end() if has_body else 0
            self._classes.update(() if is_member else product(namespaces[-1:], [named["name"]]))
        elif named := _OPERATOR.match(plain) if b"operator" in head else None:
            is_plain = not (is_member or named["name"] or template[0].strip())
            rest, operands = _FUNCTION_BODY, head.rpartition(b"operator")[2].partition(b")")[0] if is_plain else b""
        elif named := _FUNCTION.match(plain):
            rest, named = _FUNCTION_BODY, None if _ALWAYS_USED.search(found[1]) else named
        else:
            named = _ALIAS.match(plain) or _CONSTANT.match(plain)
        if not (ending := rest.match(self._code, found.start(2), limit) if has_body else found):
            return 0
        declares_object = members and not ending[0][:-1].rstrip().endswith(b"}")
        names = _words(named["name"]) if named and not declares_object and named["name"] not in _NOT_FUNCTIONS else []
        names = [*(name for name in names[:-1] if name not in self._namespaces), *names[-1:]]
        keys = _keys(() if is_member else namespaces, names)
        if names and b"<>" in template[0]:
            operands = dict(_TEMPLATE_ID.findall(head)[::-1]).get(names[-1], b"")
        # An operator or a full specialization matters only if each class that it is for does.
        for *qualifiers, name in map(_words, _QUALIFIED_NAME.findall(operands)):
            keys += self._classes & {((qualifiers or [_ANY, *namespaces])[-1], name)}
        self._ready.append(_Declaration(found.start(1), ending.end(), namespaces, keys, members))
        return ending.end()


def _keys(namespaces: Sequence[bytes], names: Sequence[bytes]) -> list[_Key]:
    """`names` are the parts of a qualified name."""
    keys = [(namespace, name) for name in names[:1] for namespace in namespaces]
    return keys + [(_ANY, word) for word in (*names, *namespaces)]


def _words(code: bytes) -> list[bytes]:
    return code.translate(_WORDS_ONLY).split()
