"""The places where host code uses a kernel template, directly or through macros and templates of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from transpile.frontends.cuda.clang import Cursor, CursorKind, libclang
from transpile.frontends.cuda.clang.text import SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.declarations import FUNCTIONS, Declaration
from transpile.frontends.cuda.index.instances import tidy
from transpile.frontends.cuda.index.kernel_index import KernelIndex

Place = tuple[str, int]
"""A file's name and an offset in it."""

_TEMPLATES = (CursorKind.FUNCTION_TEMPLATE, CursorKind.CLASS_TEMPLATE)
_REFERENCES = (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR)


@dataclass(frozen=True, eq=False)
class Use:
    declaration: Declaration
    name: Token
    arguments: list[Token]
    """Those of a template or a macro, where they are written out."""
    kernels: frozenset[str]
    """The kernel templates that it may instantiate."""
    is_call: bool
    """It is in a function's body, where clang shows what the name came to mean."""

    @property
    def file(self) -> SourceFile:
        return self.declaration.file

    @property
    def text(self) -> str:
        return tidy(" ".join(token.text for token in (self.name, *self.arguments)))

    @property
    def end(self) -> int:
        return self.arguments[-1].end if self.arguments else self.name.end


class Uses:
    def __init__(self, index: KernelIndex) -> None:
        self.index = index
        self.kernels = {d.cursor.spelling: d.cursor for d in index.definitions if d.cursor and d.is_template}
        device_side = {each for each in index.graph.device_side if each.is_function}
        self.hosts = [each for each in (*index.outline, *index.outline.macros) if each not in device_side]
        self.leads_to: dict[str, set[str]] = defaultdict(set, {name: {name} for name in self.kernels})
        """For each kernel template, and each macro or template that uses one, the kernel templates below it."""
        self._macros = {macro.name for macro in index.preprocessed.macros}
        self._classes: set[str] = set()
        self._follow()
        self.all = [use for host in self.hosts for use in self._uses_in(host)]

    def _follow(self) -> None:
        wrappers = [(self._wrapper_name(host), {token.text for token in host.tokens}) for host in self.hosts]
        wrappers = [(name, words) for name, words in wrappers if name]
        is_growing = True
        while is_growing:
            is_growing = False
            for name, words in wrappers:
                below = set().union(*(self.leads_to[word] for word in words & self.leads_to.keys()))
                if {"<<<", "##"} <= words:  # It pastes a kernel's name together.
                    below |= {kernel for kernel in self.kernels if any(word in kernel for word in words if word[1:])}
                if below - self.leads_to.get(name, set()):
                    self.leads_to[name] |= below
                    is_growing = True

    def _wrapper_name(self, host: Declaration) -> str:
        if host.is_macro:
            return min(host.names, key=len)
        if host.owner and any(map(is_templated, host.cursors)):
            self._classes.add(host.owner)
            return host.owner
        return next((cursor.spelling for cursor in host.cursors if cursor.kind == CursorKind.FUNCTION_TEMPLATE), "")

    def _uses_in(self, host: Declaration) -> Iterator[Use]:
        tokens = code_of(host)
        is_body = host.is_function or not host.cursors
        body = next((token.start for token in tokens if token.text == "{"), host.end) if is_body else host.end
        for at, token in enumerate(tokens[:-1]):
            if token.text not in self.leads_to or (at and tokens[at - 1].text in (".", "->")):
                continue
            is_macro, following = token.text in self._macros, tokens[at + 1].text
            close = closing_index(tokens, at + 1) if following == ("(" if is_macro else "<") else None
            is_call = not host.is_macro and token.start > body and token.text not in self._classes
            if is_macro or following in ("<", "<<<", "("):
                arguments = list(tokens[at + 1 : close + 1]) if close else []
                yield Use(host, token, arguments, frozenset(self.leads_to[token.text]), is_call)
            elif at > 1 and tokens[at - 1].text in ("(", ",") and following == "," and is_call:
                yield Use(host, token, [], frozenset(self.leads_to[token.text]), is_call)  # A macro may launch it.


def code_of(host: Declaration) -> Sequence[Token]:
    """A macro's own tokens lack its parameters."""
    if not host.is_macro:
        return host.tokens
    return host.file.directives_between(host.start, host.start + 1)[0].operands[1:] if host.file.name else ()


def is_templated(cursor: Cursor | None) -> bool:
    """Whether it is a template, or declared in one."""
    while cursor is not None and cursor.kind.is_declaration():
        if cursor.kind in (*_TEMPLATES, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION):
            return True
        cursor = cursor.semantic_parent
    return False


class Reference(NamedTuple):
    user: Cursor
    place: Place
    target: Cursor


class Resolved(NamedTuple):
    """What a parse made of the functions that hold uses."""

    functions: set[Place]
    """The names of those that exist: they are no templates, or have an instance."""
    names: set[Place]
    """The names in them that mean a function or variable, or the macros that produce such names."""
    references: list[Reference]


def resolved_in(unit: Unit, holders: set[Place], wanted: set[str]) -> Resolved:
    """`holders` are the names of the functions to look into, and `wanted` the names to look for."""
    found = Resolved(set(), set(), [])
    for function in _functions(unit.declarations):
        file, offset = unit.position(function.location)
        is_lambda = function.spelling == "operator()"
        if ((file.name, offset) not in holders and not is_lambda) or is_templated(function):
            continue
        found.functions.add((file.name, offset))
        for cursor in libclang.descendants_of_kind(function, *_REFERENCES):
            if cursor.spelling in wanted and _is_concrete(cursor.referenced):
                places = unit.written_position(cursor.location), unit.position(cursor.location)
                found.names.update((file.name, offset) for file, offset in places)
                place = places[0].file.name, places[0].offset
                found.references.append(Reference(function.canonical, place, cursor.referenced.canonical))
    return found


def _is_concrete(target: Cursor | None) -> bool:
    return target is not None and target.kind not in (CursorKind.OVERLOADED_DECL_REF, *_TEMPLATES)


def _functions(cursors: Sequence[Cursor]) -> Iterator[Cursor]:
    scopes = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL)
    for cursor in cursors:
        if cursor.kind in scopes:
            yield from _functions(libclang.children(cursor))
        elif cursor.kind in FUNCTIONS:
            yield cursor
