"""Device lambdas in host code. Each becomes a struct template, so that a kernel's instance for it has a name.

The struct's parameters are the types of what the lambda captures, and the local types and constants that it uses.
The host compiler fills those in. Only their names come from the parse, which need not understand their types.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from typing import Literal

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.paths import real
from transpile.core.splicing import Edit, spliced
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Extent,
    Token,
    Unit,
    closing_index,
    decode,
    is_device_code,
    libclang,
    number_kind,
    tokens_of,
)
from transpile.host.surroundings import CLASSES, PLACE_MACROS, REFERENCES, Surroundings, namespaces_of

_THIS = "transpile_this"
_FORWARDER = (
    "template <class... Types> static __device__ decltype(auto) {0}(Types&&... arguments) "
    "{{ return Owner_{0}::{0}(static_cast<Types&&>(arguments)...); }}"
)
_ALIASES = {CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL}
_NESTED_TYPES = {CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.UNION_DECL}


@frozen
class Use:
    """A name of the enclosing function's. A `constant` is captured and is a template argument too."""

    name: str
    kind: Literal["variable", "constant", "value", "enumerator", "type", "static method"]
    is_static: bool = False
    is_pack: bool = False
    owner: str = ""
    """A static method's class."""

    @property
    def dots(self) -> str:
        return "..." if self.is_pack else ""


@frozen
class Closure:
    number: int
    span: Span
    namespaces: tuple[str, ...] = ()
    uses: tuple[Use, ...] = ()
    call_operator: str = ""
    """Its last line is `last_line` of the lambda's file."""
    last_line: int = 0
    refusal: Diagnostic | None = None
    name: str = ""
    hidden_macros: tuple[str, ...] = ()
    """Words of the call operator that must not expand, whatever the rest of the file defines."""

    def in_host_code(self, initializers: Mapping[str, str]) -> tuple[str, str]:
        """The type that names it, and a list that captures the struct's fields in order."""
        if self.refusal:
            return f"::transpile::Closure<{self.number}>", "="
        arguments, captures = [str(self.number)], []
        for use in self.uses:
            if use.kind in ("variable", "constant"):
                value = initializers.get(use.name) or (use.name if use.is_static else "")
                captures.append(f"{use.name} = {value}" if value else use.name)
                arguments.append(f"::transpile::{'Decayed' if value else 'Captured'}<decltype({value or use.name})>")
            if use.kind in ("constant", "value"):
                type_ = f"::transpile::Decayed<decltype({use.name})>"
                arguments.append(f"::transpile::Value<{type_}, {use.name}>{use.dots}")
            if use.kind == "enumerator":  # Its own type may have no name.
                arguments.append(f"::transpile::Value<decltype(+{use.name}), +{use.name}>")
            if use.kind in ("type", "static method"):
                arguments.append(use.owner or use.name + use.dots)
        return f"::transpile::Closure<{', '.join(arguments)}>", ", ".join(captures)

    def in_device_code(self) -> str:
        parameters, fields = [], []
        for use in self.uses:
            if use.kind in ("variable", "constant"):
                name = _THIS if use.name in ("this", "*this") else use.name
                parameters.append(f"class Captured_{name}")
                fields.append(f"Captured_{name} {'unused_' if use.kind == 'constant' else ''}{name};")
            if use.kind == "static method":
                parameters.append(f"class Owner_{use.name}")
                fields.append(_FORWARDER.format(use.name))
            elif use.kind != "variable":
                parameters.append(f"{'class' if use.kind == 'type' else 'auto'}{use.dots} {use.name}")
        head = f"template <{', '.join(parameters) or 'class...'}> struct {self.name}"
        return in_namespaces(self.namespaces, f"{head} {{ {' '.join(fields)} {self.call_operator} }};")


def in_namespaces(namespaces: tuple[str, ...], code: str) -> str:
    return "".join((*(f"namespace {name} {{ " for name in namespaces), code, " }" * len(namespaces)))


class Closures:
    """Those of one translation unit, numbered as they are asked for."""

    def __init__(self, read: Callable[[], CudaSource], tag: str = "") -> None:
        """`tag` keeps their names apart from those of other units."""
        self.found: list[Closure] = []
        self._read, self._tag = read, tag

    @cached_property
    def _source(self) -> CudaSource:
        return self._read()

    @property
    def _unit(self) -> Unit:
        return self._source.unit

    @cached_property
    def _surroundings(self) -> Surroundings:
        return Surroundings(self._unit)

    @cached_property
    def _lambdas(self) -> dict[tuple[str, int], dict[int, Cursor]]:
        """By file and line, and then by where each ends."""
        lambdas: dict[tuple[str, int], dict[int, Cursor]] = defaultdict(dict)
        for declaration in self._unit.declarations:
            for cursor in self._device_lambdas(declaration):
                file, offset = self._unit.position(cursor.extent.start)
                written = self._unit.written_position(cursor.extent.end).offset
                # A template comes before its instances, in which the names of its parameters are gone.
                lambdas[str(real(file.name)), file.line_of(offset)].setdefault(written, cursor)
        return lambdas

    def at(self, place: Span, earlier: int, initialized: Sequence[str]) -> Closure:
        """Captures that have initializers come first, in their order, even if they are not used."""
        on_line = [cursor for _, cursor in sorted(self._lambdas[str(real(place.file)), place.line].items())]
        described = self._describe(on_line[earlier], place) if earlier < len(on_line) else _NOT_UNDERSTOOD
        if isinstance(described, str):
            refusal = Diagnostic("E1005", place, described, "write it as a struct with a `__device__` call operator")
            described = Closure(len(self.found), place, refusal=refusal)
        others = (use for use in described.uses if use.name not in initialized)
        uses = (*(Use(name, "variable") for name in initialized), *others)
        self.found.append(replace(described, uses=uses, name=f"lambda{self._tag}_{len(self.found) + 1}"))
        return self.found[-1]

    def _device_lambdas(self, cursor: Cursor) -> Iterator[Cursor]:
        pending = [cursor]
        while pending:
            cursor = pending.pop()
            if cursor.kind == CursorKind.LAMBDA_EXPR and "__device__" in self._source.kernel_index.graph.expanded(
                self._head(cursor)
            ):
                yield cursor
            elif cursor.kind not in FUNCTIONS or not is_device_code(cursor):
                pending += reversed(libclang.children(cursor))

    def _written(self, cursor: Cursor) -> Extent:
        file, start = self._unit.written_position(cursor.extent.start)
        return Extent(file, start, self._unit.written_position(cursor.extent.end).offset)

    def _head(self, lambda_: Cursor) -> list[Token]:
        """A lambda that is wholly in a macro has the macro's use for its head."""
        file, start, end = self._written(lambda_)
        body = self._written(libclang.children(lambda_)[-1]).start
        return [
            token
            for token in file.tokens_between(start, body if body > start else max(end, start + 1))
            if token.kind != "comment"
        ]

    def _describe(self, lambda_: Cursor, place: Span) -> Closure | str:
        children, head = libclang.children(lambda_), self._head(lambda_)
        file, start, end = self._written(children[-1])
        first, last = file.span(head[0].start), file.span(end)
        if error := next(
            (error for error in self._source.kernel_index.faults.errors if first <= error.span <= last), None
        ):
            return f"this lambda cannot be read: {error.message}"
        parts = libclang.descendants(children[-1])
        if name := self._surroundings.later_namesake(lambda_, parts):
            return f"a device lambda that uses `{name}` is unsupported, where another `{name}` comes after it"
        words = self._source.kernel_index.graph.expanded((*head, *file.tokens_between(start, end)))
        if changing := self._surroundings.changing_macros(lambda_, words):
            return self._describe_printed(lambda_, place, tuple(sorted(changing - PLACE_MACROS)))
        if not file.data.startswith(b"{", start) or any(map(_uses_this, parts)):
            return self._describe_printed(lambda_, place)
        if head[0].text == "[":
            head = head[(closing_index(head, 0) or 0) + 1 :]
        signature = list(dropwhile(lambda token: token.kind == "name" and token.text != "mutable", head))
        own = range(signature[0].start if signature else start, end)

        def is_own(declaration: Cursor) -> bool:
            declared = self._unit.written_position(declaration.location)
            return declared.file is file and declared.offset in own

        uses = self._uses((each for each in libclang.descendants(lambda_) if self._written(each).start in own), is_own)
        if isinstance(uses, str):
            return uses
        body = f"{{{self._surroundings.usings(lambda_)}{file.text(start + 1, end)}"
        operator = f"{_call_operator(file.data, signature)} {body}"
        return Closure(len(self.found), place, namespaces_of(lambda_.type.get_declaration()), uses, operator, last.line)

    def _describe_printed(self, lambda_: Cursor, place: Span, hidden_macros: tuple[str, ...] = ()) -> Closure | str:
        """One whose text will not serve: a macro makes it or changes later, or it names members of what it captures."""
        if not (text := libclang.printed_call_operator(lambda_)):
            return (
                "a device lambda with `auto` parameters is unsupported in a macro's definition, "
                "with `this`, or with a macro that changes later"
            )
        *head, body = libclang.children(lambda_)
        roots = [*(each for each in head if each.kind == CursorKind.PARM_DECL), body]
        parts = [part for root in roots for part in (root, *libclang.descendants(root))]
        uses = self._uses(parts, parts.__contains__)
        if isinstance(uses, str):
            return uses
        copies_object = any(
            each.kind == CursorKind.UNARY_OPERATOR and _uses_this(libclang.children(each)[0]) for each in head
        )
        code = re.sub(r"^\s*#pragma.*|^inline (constexpr )?", "", text, flags=re.MULTILINE)
        if any(map(_uses_this, parts)):
            uses = (Use("*this" if copies_object else "this", "variable"), *uses)
            pointer = f"(&{_THIS})" if copies_object else _THIS
            edits = (Edit(token.start, token.end, pointer) for token in tokens_of(code) if token.text == "this")
            code = decode(spliced(code.encode(), edits))
        code = code.replace("{\n", f"{{{self._surroundings.usings(lambda_)}", 1).replace("\n", " ")
        namespaces = namespaces_of(lambda_.type.get_declaration())
        return Closure(len(self.found), place, namespaces, uses, code, place.line, hidden_macros=hidden_macros)

    def _uses(self, parts: Iterable[Cursor], is_own: Callable[[Cursor], bool]) -> tuple[Use, ...] | str:
        uses: dict[str, Use] = {}
        for cursor in parts:
            target = _target(cursor)
            use = None if target is None or is_own(target) else self._use(cursor, target)
            if isinstance(use, str):
                return use
            if use:
                uses.setdefault(use.name, use)
        if sum(use.is_pack for use in uses.values()) > 1:
            return "a device lambda that uses two parameter packs is unsupported"
        return tuple(sorted(uses.values(), key=lambda use: use.is_pack))

    def _use(self, cursor: Cursor, target: Cursor) -> Use | str | None:
        """What a part of the lambda takes from outside it, or why that is unsupported."""
        file, offset = self._unit.written_position(cursor.location)
        parent, name = target.semantic_parent, target.spelling
        if target.kind == CursorKind.TEMPLATE_NON_TYPE_PARAMETER:
            return Use(name, "value", is_pack=self._is_pack(target))
        if target.kind == CursorKind.ENUM_CONSTANT_DECL:
            parent = parent.semantic_parent
        is_qualified = file.data[:offset].rstrip().endswith((b"::", b".", b"->"))
        in_class = parent is not None and parent.kind in CLASSES and not is_qualified
        in_function = parent is not None and parent.kind in FUNCTIONS
        if target.kind == CursorKind.TEMPLATE_TYPE_PARAMETER:
            return Use(name, "type", is_pack=self._is_pack(target))
        if name.startswith("operator") or not (in_class or in_function):
            return None
        if target.kind in _ALIASES or (in_class and target.kind in _NESTED_TYPES):
            return Use(name, "type")
        if target.kind == CursorKind.ENUM_CONSTANT_DECL:
            return Use(name, "enumerator")
        if target.kind in FUNCTIONS and target.is_static_method():
            return Use(name, "static method", owner=parent.spelling)
        if target.kind not in (CursorKind.VAR_DECL, CursorKind.PARM_DECL):
            return f"a device lambda that uses `{name}`, which is declared in a function or class, is unsupported"
        is_static = in_class or target.storage_class.name == "STATIC"
        return Use(name, "constant" if self._is_integer_constant(target) else "variable", is_static)

    def _is_pack(self, template_parameter: Cursor) -> bool:
        words = [token.text for token in self._unit.tokens(template_parameter)]
        return words[-2:] == ["...", template_parameter.spelling]

    def _is_integer_constant(self, variable: Cursor) -> bool:
        type_ = variable.type.get_canonical()
        if (
            variable.kind != CursorKind.VAR_DECL
            or not type_.is_const_qualified()
            or number_kind(type_) in (None, "float")
        ):
            return False
        return (
            any(token.text == "constexpr" for token in self._unit.tokens(variable))
            or libclang.evaluate(variable) is not None
        )


_NOT_UNDERSTOOD = "this lambda cannot be read, because of errors in the host code around it"


def _target(cursor: Cursor) -> Cursor | None:
    """What a name refers to. Overloads are all of one scope, so any will do."""
    if cursor.kind == CursorKind.OVERLOADED_DECL_REF:
        return next(iter(libclang.overloads(cursor)), None)
    return cursor.referenced if cursor.kind in REFERENCES else None


def _uses_this(cursor: Cursor) -> bool:
    is_member = cursor.kind == CursorKind.MEMBER_REF_EXPR and not libclang.children(cursor)
    return is_member or cursor.kind == CursorKind.CXX_THIS_EXPR


def _call_operator(data: bytes, signature: list[Token]) -> str:
    """`signature` is all between a lambda's specifiers and its body."""
    close = (closing_index(signature, 0) or 0) + 1 if signature and signature[0].text == "(" else 0
    parameters, rest = signature[:close], [token.text for token in signature[close:]]
    generic = [token for token in parameters if token.text == "auto"]
    text = "()"
    if parameters:
        shift = parameters[0].start
        edits = (Edit(token.start - shift, token.end - shift, f"Auto{n}") for n, token in enumerate(generic))
        text = decode(spliced(data[shift : parameters[-1].end], edits))
    kinds = ("class..." if re.match(rb"[\s&*]*\.\.\.", data[token.end :]) else "class" for token in generic)
    template = f"template <{', '.join(f'{kind} Auto{n}' for n, kind in enumerate(kinds))}> " if generic else ""
    after = " ".join(word for word in rest if word not in ("mutable", "constexpr"))
    return f"{template}__device__ auto operator(){text} {'' if 'mutable' in rest else 'const'} {after}"
