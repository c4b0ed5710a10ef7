"""Keeps constant vectors usable.

hiprtc constructs vectors and `dim3` in device code only. And a vector of HIP's is a union whose constructors set
another member than `x`, so no constant expression can read a component. The port has the value in its place.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Extent,
    Position,
    SourceFile,
    Type,
    TypeKind,
    Unit,
    has_attribute,
    libclang,
    number_kind,
)
from transpile.hipify.arguments import operand_extent
from transpile.hipify.edits import Changes, bracketed, code_tokens, gap_in
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.settings import Settings
from transpile.hipify.vectors import VECTOR, holds_vector, record_name, vector_size

_ON_DEVICE = (CursorKind.CUDADEVICE_ATTR, CursorKind.CUDACONSTANT_ATTR)
_SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL)
_CONSTRUCTIONS = (CursorKind.INIT_LIST_EXPR, CursorKind.CALL_EXPR)
_CASTS = (
    CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
    CursorKind.CSTYLE_CAST_EXPR,
    CursorKind.CXX_STATIC_CAST_EXPR,
    CursorKind.CXX_REINTERPRET_CAST_EXPR,
)
_ATTRIBUTES = ("__launch_bounds__", "alignas", "__align__")
_DECLARATIONS = tuple(kind for kind in CursorKind if kind.is_declaration())
_MAY_HOLD_CONSTANTS = (
    *(*_DECLARATIONS, *_CASTS, CursorKind.CASE_STMT, CursorKind.IF_STMT, CursorKind.CXX_BASE_SPECIFIER),
    *(CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR, CursorKind.CALL_EXPR),
    *(CursorKind.CXX_UNARY_EXPR, CursorKind.CXX_NEW_EXPR),
)


def keep_constants(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    if facts.names_vectors or "dim3" in facts.words:
        _mark_constants(changes, facts)
    if facts.names_vectors and "constexpr" in facts.words:
        _Components(changes, facts).run()


def _mark_constants(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    unit, places = facts.unit, set()
    constants = list(_host_constants(unit, unit.declarations))
    for constant in constants:
        if place := _place_for_mark(facts, constant, constants):
            places.add(place)
        else:
            message = "hiprtc needs this constant in device memory, and its macro declares other things too"
            gap_in(changes, unit.position(constant.location), "E0705", message, "declare it without the macro")
    for file, offset in places:
        if file in changes:
            changes[file].insert(offset, "COMPAT_CONSTANT ")
            changes[file].words.add("COMPAT_CONSTANT")


def _place_for_mark(facts: ParsedFacts, constant: Cursor, constants: list[Cursor]) -> Position | None:
    """Before the declaration, or the macro that it starts with. In a macro's definition only if that harms no other."""
    unit, start = facts.unit, constant.extent.start
    if constant.kind != CursorKind.VAR_DECL:
        return unit.spelling_position(constant.location)
    spelled, used = unit.spelling_position(start), unit.position(start)
    if spelled == used:
        return used
    declarations = list(facts.cursors.of(*_DECLARATIONS))
    if next(each for each in declarations if unit.position(each.extent.start) == used).extent.start == start:
        return used
    sharing = (each for each in declarations if unit.spelling_position(each.extent.start) == spelled)
    return spelled if all(each in constants for each in sharing) else None


def _host_constants(unit: Unit, declarations: list[Cursor]) -> Iterator[Cursor]:
    """The constants at file scope that name no memory, and are made by a constructor of HIP's."""
    for cursor in declarations:
        if cursor.kind == CursorKind.UNEXPOSED_DECL and cursor.spelling.isidentifier():
            # Of a variable template, the parse shows only the text.
            words = {token.text for token in unit.tokens(cursor)}
            is_constant = words & {"const", "constexpr"} and not words & {"__device__", "__constant__"}
            if is_constant and ("dim3" in words or any(map(VECTOR.fullmatch, words))):
                yield cursor
        elif cursor.kind in _SCOPES:
            yield from _host_constants(unit, libclang.children(cursor))
        elif cursor.kind == CursorKind.VAR_DECL and _is_const(cursor) and not has_attribute(cursor, *_ON_DEVICE):
            parts = (part.type for part in libclang.descendants(cursor) if part.kind in _CONSTRUCTIONS)
            if any(holds_vector(part.get_canonical()) or record_name(part) == "dim3" for part in parts):
                yield cursor


def _is_const(variable: Cursor) -> bool:
    return bool(variable.type.get_canonical().is_const_qualified())


def _is_component(cursor: Cursor) -> bool:
    field = cursor.referenced if cursor.kind == CursorKind.MEMBER_REF_EXPR else None
    return field is not None and field.kind == CursorKind.FIELD_DECL and bool(vector_size(field.semantic_parent.type))


class _Components:
    """Replaces what reads a component where C++ asks for a constant, or refuses it."""

    def __init__(self, changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
        self.changes, self.facts, self.unit = changes, facts, facts.unit
        self.settings = Settings(changes, facts)
        self.followed: set[Cursor] = set()
        self.replaced: set[Extent] = set()

    def run(self) -> None:
        for cursor in self.facts.cursors.of(*_MAY_HOLD_CONSTANTS):
            for constant in self._constants_in(cursor):
                self._visit(constant)
        for file in self.changes:
            self._attributes(file)

    def _constants_in(self, cursor: Cursor) -> Iterator[Cursor]:
        """The children that must be constant: bounds, template arguments, labels, conditions and initialisers."""
        kind = cursor.kind
        if kind == CursorKind.VAR_DECL:
            value = libclang.initializer(cursor)
            is_local = cursor.semantic_parent.kind in FUNCTIONS
            if value and (has_attribute(cursor, *_ON_DEVICE) or (_is_const(cursor) and self._is_constexpr(cursor))):
                yield value
            children = [child for child in libclang.children(cursor) if not (is_local and value and child == value)]
        elif kind == CursorKind.CASE_STMT or (kind == CursorKind.IF_STMT and self._is_if_constexpr(cursor)):
            children = libclang.children(cursor)[:1]
        elif kind.is_declaration() or kind in (CursorKind.DECL_REF_EXPR, CursorKind.CXX_BASE_SPECIFIER):
            children = libclang.children(cursor)
        elif kind in _CASTS:
            children = libclang.children(cursor)[:-1]
        elif kind in (CursorKind.CXX_UNARY_EXPR, CursorKind.CXX_NEW_EXPR):
            children = libclang.children(cursor)
        elif kind == CursorKind.MEMBER_REF_EXPR:
            children = libclang.children(cursor)[1:]
        elif kind == CursorKind.CALL_EXPR and (callee := cursor.referenced) and callee.kind == CursorKind.CONSTRUCTOR:
            count = len(list(cursor.get_arguments()))
            children = libclang.children(cursor)[: -count or None]
        else:
            return
        for child in children:
            is_number = child.kind.is_expression() and libclang.evaluate(child) is not None
            if is_number and self._is_evaluated(child, cursor):
                yield child

    def _is_evaluated(self, child: Cursor, parent: Cursor) -> bool:
        """The operands of `sizeof` and `decltype` are not. A bound in the type that `sizeof` is given is."""
        if parent.kind == CursorKind.CXX_UNARY_EXPR:
            return bool(child.extent.end != parent.extent.end)
        if parent.kind == CursorKind.UNEXPOSED_EXPR or not child.kind.is_expression():
            return True
        file, start = self.unit.spelling_position(child.extent.start)
        index = file.token_index(start)
        return [token.text for token in file.tokens[max(index - 2, 0) : index]] != ["decltype", "("]

    def _evaluated_parts(self, function: Cursor) -> Iterator[Cursor]:
        pending = [function]
        while pending:
            yield (parent := pending.pop())
            pending += (child for child in libclang.children(parent) if self._is_evaluated(child, parent))

    def _is_constexpr(self, variable: Cursor) -> bool:
        file, start = self.unit.spelling_position(variable.extent.start)
        words = []
        for token in file.tokens[(first := file.token_index(start)) : first + 8]:
            if token.text in ("=", "{", ";", variable.spelling):
                break
            words.append(token.text)
        return "constexpr" in words

    def _is_if_constexpr(self, statement: Cursor) -> bool:
        file, start = self.unit.spelling_position(statement.extent.start)
        return any(token.text == "constexpr" for token in file.tokens[file.token_index(start) + 1 :][:1])

    def _visit(self, cursor: Cursor) -> None:
        if self._reads(cursor, set()):
            self._replace(cursor)
        elif cursor.kind == CursorKind.DECL_REF_EXPR:
            variable = cursor.referenced
            if variable and variable.kind == CursorKind.VAR_DECL and variable not in self.followed:
                self.followed.add(variable)
                if _is_const(variable) and libclang.evaluate(variable) is not None:
                    self._visit(libclang.initializer(variable) or cursor)
        elif cursor.kind not in (CursorKind.CXX_UNARY_EXPR, CursorKind.LAMBDA_EXPR):
            for child in libclang.children(cursor):
                self._visit(child)

    def _reads(self, cursor: Cursor, seen: set[Cursor]) -> bool:
        """Whether this is a component, or a call that reads one."""
        function = cursor.referenced if cursor.kind == CursorKind.CALL_EXPR else None
        if not function or function.kind not in FUNCTIONS or function in seen:
            return _is_component(cursor)
        if self.unit.is_ours(function):
            return function.spelling == "dim3" and any(vector_size(each.type) for each in function.get_arguments())
        seen.add(function)
        return any(self._reads(part, seen) for part in self._evaluated_parts(function.get_definition() or function))

    def _replace(self, read: Cursor) -> None:
        file, start, end = extent = self._written(read)
        if file not in self.changes or extent in self.replaced:
            return
        self.replaced.add(extent)
        values = {libclang.evaluate(each) for each in self._by_text[extent]}
        value, type_ = values.pop() if len(values) == 1 else None, read.type.get_canonical()
        is_written = operand_extent(self.unit, read) == extent
        if value is None or not (is_written and math.isfinite(value) and number_kind(type_)):
            self._refuse(file, start)
            return
        if self.facts.meanings.is_quoted(read, extent) or not self.settings.pin(read):
            self._refuse(file, start)
            return
        tokens = file.tokens_between(start, end)
        original = "".join(token.text for token in tokens if token.kind != "comment").replace("*/", "* /")
        self.changes[file].replace(tokens[0], f"{_literal(value, type_)} /* {original} */", tokens[-1])

    @cached_property
    def _by_text(self) -> dict[Extent, list[Cursor]]:
        """Each member and call as its template has it, and as every instance does."""
        found = defaultdict(list)
        for cursor in self.facts.cursors.of(CursorKind.MEMBER_REF_EXPR, CursorKind.CALL_EXPR):
            found[self._written(cursor)].append(cursor)
        return found

    def _written(self, cursor: Cursor) -> Extent:
        file, start = self.unit.written_position(cursor.extent.start)
        return Extent(file, start, self.unit.written_position(cursor.extent.end).offset)

    def _attributes(self, file: SourceFile) -> None:
        """The parse does not show the arguments of attributes."""
        tokens = code_tokens(file)
        for index, token in enumerate(tokens[:-1]):
            inside = bracketed(tokens, index + 1) if token.text in _ATTRIBUTES else []
            for name, after in pairwise(inside):
                if after.text == "." and any(vector_size(each.type) for each in self.facts.declarations(name.text)):
                    self._refuse(file, name.start)

    def _refuse(self, file: SourceFile, offset: int) -> None:
        message = "HIP cannot read a vector's component in a constant expression"
        self.changes[file].gap_at(offset, "E0705", message, "keep the constants in numbers, or in a struct of your own")


def _literal(value: float, type_: Type) -> str:
    suffix = {TypeKind.INT: "", TypeKind.UINT: "u", TypeKind.FLOAT: "f", TypeKind.DOUBLE: ""}.get(type_.kind)
    if suffix is None or value == -(2**31):
        return f"static_cast<{type_.spelling.removeprefix('const ')}>({value!r}{'u' * (value >= 2**63)})"
    text = f"{value!r}{suffix}"
    return f"({text})" if text.startswith("-") else text
