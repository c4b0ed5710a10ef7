"""Gives `threadIdx` and its kin CUDA's types, and converts between `uint3` and `dim3`, which HIP does not.

HIP's index variables are objects of their own classes, whose `x`, `y` and `z` are calls. They have no address.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from transpile.frontends.cuda.syntax import Cursor, CursorKind, Extent, Position, SourceFile, TypeKind, Unit, libclang
from transpile.hipify.arguments import as_written, operand_extent, without_implicit_casts
from transpile.hipify.edits import Changes, gap_in
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.meanings import Use
from transpile.hipify.vectors import member_types, record_name

_INDICES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_CONVERSIONS = {"dim3": ("uint3", "dim3"), "operator uint3": ("dim3", "uint3")}
"""By the function that CUDA calls, the types from and to."""


def keep_indices(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    _Indices(changes, facts.unit).run(facts)


def _may_convert(target: str, copies: set[int], use: Use) -> bool:
    """Whether this use is converted anyway, passes through the conversion, or only gives a component."""
    value, parent = use.expression, use.parent
    if (record_name(as_written(value).type), target) not in _CONVERSIONS.values() or record_name(value.type) == target:
        return True
    if parent.kind == CursorKind.MEMBER_REF_EXPR:
        return parent.spelling in ("x", "y", "z")
    # Braces do not show their conversions, and `dim3(v)` shows its own as the parent.
    is_item = parent.kind in (CursorKind.INIT_LIST_EXPR, CursorKind.UNEXPOSED_EXPR)
    return (is_item or record_name(parent.type) == parent.spelling == target) and value.extent.start.int_data in copies


class _Indices:
    def __init__(self, changes: Mapping[SourceFile, Changes], unit: Unit) -> None:
        self.changes, self.unit = changes, unit
        self.typed: set[Position] = set()
        self.converted: dict[tuple[Extent, str], set[int]] = defaultdict(set)
        """For an operand's text and the type that it gets, which of the copies that macros make of it do so."""

    def run(self, facts: ParsedFacts) -> None:
        uses = (CursorKind.DECL_REF_EXPR, CursorKind.CALL_EXPR, CursorKind.INIT_LIST_EXPR, CursorKind.UNARY_OPERATOR)
        for cursor in facts.cursors.of(*uses, CursorKind.VAR_DECL, CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD):
            kind = cursor.kind
            if kind == CursorKind.DECL_REF_EXPR and self._is_index(cursor):
                self._give_type(cursor, is_bound=False)
            elif kind == CursorKind.CALL_EXPR and cursor.spelling in _CONVERSIONS:
                self._conversion(cursor, *_CONVERSIONS[cursor.spelling])
            elif kind == CursorKind.CALL_EXPR:
                for argument in cursor.get_arguments():
                    if argument.kind == CursorKind.MEMBER_REF_EXPR and (index := self._index_in(argument)):
                        self._give_type(index, is_bound=True)
            elif kind == CursorKind.INIT_LIST_EXPR:
                self._braces(cursor)
            elif kind == CursorKind.VAR_DECL and cursor.type.kind == TypeKind.LVALUEREFERENCE:
                if (value := libclang.initializer(cursor)) and (index := self._index_in(value)):
                    self._give_type(index, is_bound=True)
            elif kind == CursorKind.UNARY_OPERATOR and cursor.type.kind == TypeKind.POINTER:
                self._refuse_address(libclang.children(cursor)[0])
            elif kind in (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD):
                self._refuse_returned_references(cursor)
        for (extent, target), copies in self.converted.items():
            if not facts.meanings.allow(extent, partial(_may_convert, target, copies)):
                self._refuse_conversion(Position(extent.file, extent.start))
            else:
                self.changes[extent.file].wrap(extent.start, extent.end, f"compat_{target}")

    def _is_index(self, name: Cursor) -> bool:
        return name.spelling in _INDICES and name.referenced is not None and self.unit.is_ours(name.referenced)

    def _index_in(self, place: Cursor) -> Cursor | None:
        """The index variable that an expression is, or is a component of."""
        while (place := without_implicit_casts(place)).kind in (CursorKind.MEMBER_REF_EXPR, CursorKind.PAREN_EXPR):
            if not (children := libclang.children(place)):
                return None
            place = children[0]
        return place if place.kind == CursorKind.DECL_REF_EXPR and self._is_index(place) else None

    def _give_type(self, index: Cursor, *, is_bound: bool) -> None:
        file, offset = place = self.unit.spelling_position(index.location)
        if file in self.changes and place not in self.typed:
            at = file.token_index(offset)
            if is_bound or [token.text for token in file.tokens[at + 1 : at + 2]] != ["."]:
                self.typed.add(place)
                self.changes[file].replace(file.tokens[at], f"compat_{index.spelling}()")
                self.changes[file].words.add(f"compat_{index.spelling}")

    def _conversion(self, call: Cursor, source: str, target: str) -> None:
        if target == "dim3":
            operands = list(call.get_arguments())
            if len(operands) != 1 or record_name(operands[0].type) != source:
                return
        elif not (operands := libclang.children(libclang.children(call)[0])) or not self.unit.is_ours(call.referenced):
            return
        if target == "uint3" and operands[0].extent != call.extent:
            self._refuse_conversion(self.unit.written_position(call.location))
        else:
            self._convert(as_written(operands[0]), source, target)

    def _braces(self, braces: Cursor) -> None:
        """The parse does not show the conversions of items in braces."""
        items = libclang.children(braces)
        for member, item in zip(member_types(braces.type.get_canonical(), len(items)), items, strict=False):
            parts = libclang.children(item)
            is_designated = len(parts) > 1 and parts[-2].kind == CursorKind.MEMBER_REF
            wanted, value = (parts[-2].type, parts[-1]) if is_designated else (member, item)
            while wanted.kind == TypeKind.CONSTANTARRAY:
                wanted = wanted.element_type
            if (pair := (record_name(value.type), record_name(wanted))) in _CONVERSIONS.values():
                self._convert(value, *pair)

    def _convert(self, operand: Cursor, source: str, target: str) -> None:
        extent = operand_extent(self.unit, operand)
        if extent and extent.file in self.changes and record_name(operand.type) == source:
            self.converted[extent, target].add(operand.extent.start.int_data)
        else:
            self._refuse_conversion(self.unit.written_position(operand.location))

    def _refuse_returned_references(self, function: Cursor) -> None:
        if function.result_type.get_canonical().kind == TypeKind.LVALUEREFERENCE:
            for statement in libclang.descendants(function):
                if statement.kind == CursorKind.RETURN_STMT:
                    for value in libclang.children(statement):
                        self._refuse_address(value)

    def _refuse_address(self, place: Cursor) -> None:
        if index := self._index_in(place):
            message = f"`{index.spelling}` has no address in HIP"
            gap_in(
                self.changes,
                self.unit.written_position(index.location),
                "E0701",
                message,
                "copy it to a variable first",
            )

    def _refuse_conversion(self, place: Position) -> None:
        message = "HIP does not convert between `uint3` and `dim3`, and no edit here would do so"
        gap_in(self.changes, place, "E0705", message, "build the one from the other's `x`, `y` and `z`")
