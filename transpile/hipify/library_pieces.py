"""Cuts the text of our own CUDA libraries into declarations and member functions, by its tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile

from transpile.frontends.cuda.syntax import SourceFile, Token, closing_index, split_at

_CLASS_KEYS = ("struct", "class", "union")
_TAKING_BRACKETS = ("alignas", "decltype", "noexcept", "__align__", "__attribute__", "__launch_bounds__")
_CALLED_IMPLICITLY = ("operator", "begin", "end", "get")
_OWN_STORAGE = "own_storage"
"""What CUB's default constructors call. Few programs use those, and no other class does so implicitly."""
_ACCESS = ("public", "protected", "private")


@dataclass(eq=False, slots=True)
class Piece:
    """A declaration, with the comment above it."""

    file: SourceFile
    start: int
    end: int
    namespace: tuple[str, ...]
    names: set[str]
    """What it declares. Code that names none of these does not need it, unless it is an operator."""
    tokens: list[Token]
    """Without those of `methods`."""
    parameters: set[str] = field(default_factory=set)
    """For a function, the names in its parameters' types."""
    methods: list["Piece"] = field(default_factory=list)
    """The member functions of a class that it can do without, unless they are called."""
    is_class: bool = False
    converts: bool = False
    """Whether it is a class that an argument of another type may be converted to."""
    include: str = ""
    owner: str = ""
    """The class that it is a member of."""

    @property
    def lines(self) -> range:
        return range(self.file.line_of(self.tokens[0].start), self.file.line_of(self.tokens[-1].start) + 1)

    @property
    def is_device_function(self) -> bool:
        head = {token.text for token in takewhile(lambda token: token.text != "{", self.tokens)}
        is_named = "operator" not in self.names and not self.is_class and self.tokens[-1].text == "}"
        return is_named and "__device__" in head and head.isdisjoint(("__host__", "#"))

    def text(self, kept: set["Piece"]) -> str:
        parts, offset = [], self.start
        for method in self.methods:
            if method not in kept:
                is_blank = self.file.data.startswith(b"\n", method.start)
                parts.append(self.file.text(offset, method.start + is_blank))
                offset = method.end
        return re.sub(r"\n{3,}", "\n\n", "".join((*parts, self.file.text(offset, self.end))))


@cache
def pieces_of(text: str, name: str = "") -> tuple[Piece, ...]:
    cutter = _Cutter(SourceFile(name, text.encode()))
    return tuple(cutter.scope(0, len(cutter.tokens), ()))


class _Cutter:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.tokens = [token for token in file.tokens if token.kind != "comment"]
        self.directives = {directive.start: directive for directive in file.directives}

    def scope(self, index: int, stop: int, namespace: tuple[str, ...], owner: str = "") -> Iterator[Piece]:
        """The declarations among these tokens, which are the body of a namespace or of the class `owner`."""
        while index < stop:
            token = self.tokens[index]
            if token.start in self.directives:
                end = self._past_directive(index)
                yield from self._directive(index, end, namespace)
            elif token.text in _ACCESS:
                end = index + 2
            elif (opening := self._namespace_body(index)) is not None:
                end = self._past(opening)
                names = (each.text for each in self.tokens[index:opening] if each.kind == "name")
                yield from self.scope(opening + 1, end - 1, (*namespace, *(n for n in names if n != "namespace")))
            else:
                piece, end = self._declaration(index, namespace, owner)
                yield piece
            index = end

    def _directive(self, index: int, end: int, namespace: tuple[str, ...]) -> Iterator[Piece]:
        directive = self.directives[self.tokens[index].start]
        piece = self._piece(index, end, namespace)
        if directive.name == "include":
            piece.include = self.file.text(directive.operands[0].start, directive.end).strip()[1:-1]
        elif directive.name in ("define", "undef"):
            piece.names = {directive.operands[0].text}
        elif directive.name.startswith("if"):
            inner = self.scope(self._past_line(index), end - 2, namespace)
            piece.names = {name for each in inner for name in each.names}
        else:
            return
        yield piece

    def _past_directive(self, index: int) -> int:
        """A conditional reaches to its `#endif`."""
        depth = 0
        while True:
            if directive := self.directives.get(self.tokens[index].start):
                depth += directive.name.startswith("if") - (directive.name == "endif")
                if depth <= 0:
                    return self._past_line(index)
            index += 1

    def _past_line(self, index: int) -> int:
        end = self.directives[self.tokens[index].start].end
        while index < len(self.tokens) and self.tokens[index].start < end:
            index += 1
        return index

    def _namespace_body(self, index: int) -> int | None:
        if self.tokens[index].text != "namespace":
            return None
        while self.tokens[index].text not in ("{", "="):
            index += 1
        return index if self.tokens[index].text == "{" else None

    def _declaration(self, first: int, namespace: tuple[str, ...], owner: str) -> tuple[Piece, int]:
        head = first
        while self.tokens[head].text == "template" and self.tokens[head + 1].text == "<":
            head = self._past(head + 1)
        key = self.tokens[head].text
        name = self._declarator(head)
        is_function = self.tokens[name].text == "operator" or self.tokens[self._past_arguments(name + 1)].text == "("
        is_function = is_function and key not in ("typedef", "using", "static_assert")
        end = self._end(name, is_function=is_function)
        piece = self._piece(first, end, namespace)
        piece.names, piece.owner = {self.tokens[name].text}, owner
        if key == "typedef":
            piece.names |= {_last_name(part) for part in split_at(self.tokens[name : end - 1], ",")}
        elif key == "enum" and self.tokens[end - 2].text == "}":
            opening = closing_index(self.tokens, end - 2, -1) or 0
            piece.names |= {part[0].text for part in split_at(self.tokens[opening + 1 : end - 2], ",") if part}
        elif key == "using" and self.tokens[head + 1].text == "namespace":
            piece.names = set(namespace[:1])
        elif key == "static_assert":
            piece.names = set()
        elif is_function:
            opening = next(index for index in range(name + 1, end) if self.tokens[index].text == "(")
            opening += 2 * (self.tokens[name].text == "operator" and opening == name + 1)
            piece.parameters = _parameter_types(self.tokens[opening + 1 : self._past(opening) - 1])
            piece.converts = owner in piece.names and "explicit" not in (each.text for each in self.tokens[head:name])
            if self.tokens[end - 1].text != "}" and owner:
                piece.names.add("operator")  # Deleted or defaulted, it shapes its class.
        elif key in _CLASS_KEYS and self.tokens[end - 2].text == "}":
            self._take_apart(piece, end - 2)
        return piece, end

    def _take_apart(self, piece: Piece, closing: int) -> None:
        [name] = piece.names
        opening = closing_index(self.tokens, closing, -1) or 0
        for member in self.scope(opening + 1, closing, piece.namespace, name):
            piece.converts |= member.converts and not member.is_class
            is_named = member.names.isdisjoint((name, *_CALLED_IMPLICITLY))
            is_optional = any(token.text == _OWN_STORAGE for token in member.tokens)
            if member.tokens[-1].text == "}" and (is_named or is_optional):
                piece.methods.append(member)
        removed = {token for method in piece.methods for token in method.tokens}
        piece.tokens, piece.is_class = [token for token in piece.tokens if token not in removed], True

    def _declarator(self, index: int) -> int:
        """The position of the name that is declared."""
        name = index
        while True:
            token = self.tokens[index]
            if token.text == "operator":
                return index
            if token.text in _TAKING_BRACKETS:
                index = self._past(index + 1)
            elif token.text == "<":
                index = self._past(index)
            elif token.text in ("(", "[", "{", "=", ";", ":", ","):
                return name
            else:
                name = index if token.kind == "name" and token.text != "final" else name
                index += 1

    def _end(self, index: int, *, is_function: bool) -> int:
        while self.tokens[index].text != ";":
            text = self.tokens[index].text
            index = self._past(index) if text in ("(", "[", "{") else index + 1
            following = self.tokens[index].text if index < len(self.tokens) else ""
            # Braces before a comma or the body initialise a constructor's members.
            if is_function and text == "{" and following not in (",", "{"):
                return index
        return index + 1

    def _past(self, opening: int) -> int:
        closing = closing_index(self.tokens, opening)
        if closing is None:
            raise ValueError(f"unbalanced bracket in the device library: {self.file.span(self.tokens[opening].start)}")
        return closing + 1

    def _past_arguments(self, index: int) -> int:
        return self._past(index) if self.tokens[index].text == "<" else index

    def _piece(self, first: int, end: int, namespace: tuple[str, ...]) -> Piece:
        """From the line after the previous token to the end of its own last line."""
        data = self.file.data
        start = data.find(b"\n", self.tokens[first - 1].end, self.tokens[first].start) + 1 if first else 0
        following = self.tokens[end].start if end < len(self.tokens) else len(data)
        stop = data.find(b"\n", self.tokens[end - 1].end, following) + 1 or self.tokens[end - 1].end
        return Piece(self.file, start or self.tokens[first].start, stop, namespace, set(), self.tokens[first:end])


def _last_name(tokens: list[Token]) -> str:
    while tokens[-1].text == "]":
        tokens = tokens[: closing_index(tokens, len(tokens) - 1, -1)]
    return tokens[-1].text


def _parameter_types(tokens: list[Token]) -> set[str]:
    """A parameter with a default may go unused, so it says nothing of what the callers have."""
    required = (part for part in split_at(tokens, ",") if all(token.text != "=" for token in part))
    return {token.text for part in required for token in part if token.kind == "name"}
