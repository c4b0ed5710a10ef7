"""Keeps NVIDIA's result for a shift by the width or more, as in `word << (32 - bit)`, by wrapping the count.

The wrapper leaves a shorter shift as it is, so where it is unclear which token is meant, each candidate is wrapped.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from clang.cindex import Cursor, CursorKind

from transpile.diagnostics import Span
from transpile.frontends.cuda import libclang
from transpile.frontends.cuda.describe import has_attribute
from transpile.frontends.cuda.text import BRACKETS, SourceFile, Token, closing_index
from transpile.frontends.cuda.unit import Extent, Position, Unit
from transpile.hipify.arguments import without_implicit_casts
from transpile.hipify.edits import Changes

ShiftCounts = Callable[[], Mapping[Span, bool]]
"""Gives the places of the shifts that could be analysed, each with whether its count is always below the width."""

_SHIFTS = ("<<", ">>", "<<=", ">>=")
_OPERATORS = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)
_FUNCTIONS = (
    *(CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, CursorKind.CXX_METHOD),
    *(CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR, CursorKind.CONVERSION_FUNCTION),
)
_VARIABLES = (CursorKind.VAR_DECL, CursorKind.PARM_DECL, CursorKind.FIELD_DECL)
_ENDS_A_VALUE = {",", ";", ":"}
_ENDS_A_COUNT = _ENDS_A_VALUE | {*_SHIFTS, "?", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||"}


def guard_shifts(changes: Mapping[SourceFile, Changes], unit: Unit, counts: ShiftCounts) -> None:
    if any(token.text in _SHIFTS for file in changes for token in file.tokens):
        _Shifts(changes, unit, counts).guard()


class _Shifts:
    def __init__(self, changes: Mapping[SourceFile, Changes], unit: Unit, counts: ShiftCounts) -> None:
        self.changes, self.unit, self.counts = changes, unit, counts

    def guard(self) -> None:
        shifts = (shift for shift in self._in_device_code() if self._may_be_too_long(shift))
        for file, start, end in dict.fromkeys(extent for shift in shifts for extent in self._counts_of(shift)):
            if file in self.changes:
                self._wrap(self.changes[file], start, end)

    def _in_device_code(self) -> Iterator[Cursor]:
        pending = list(self.unit.declarations)
        while pending:
            cursor = pending.pop()
            if cursor.kind not in _FUNCTIONS:
                pending += (child for child in libclang.children(cursor) if child.kind.is_declaration())
            elif has_attribute(cursor, CursorKind.CUDADEVICE_ATTR, CursorKind.CUDAGLOBAL_ATTR):
                inside = libclang.descendants(cursor)
                yield from (each for each in inside if each.kind in _OPERATORS and each.spelling in _SHIFTS)

    def _may_be_too_long(self, shift: Cursor) -> bool:
        count = libclang.children(shift)[-1]
        if (value := libclang.evaluate(count)) is not None:
            return not 0 <= value < 8 * max(shift.type.get_size(), 4)
        names = (each.referenced for each in (count, *libclang.descendants(count)))
        if not any(name is not None and name.kind in _VARIABLES for name in names):
            return False  # It is made of a template's arguments, and each instance is judged on its own.
        file, start, end = self.unit.extent(shift)
        first, last = ((at.file, at.line, at.column) for at in (file.span(start), file.span(end)))
        known = self._known[bisect_left(self._known, first) : bisect_left(self._known, last)]
        return not known or not all(fits for *_, fits in known)

    @cached_property
    def _known(self) -> list[tuple[str, int, int, bool]]:
        return sorted((at.file, at.line, at.column, fits) for at, fits in self.counts().items())

    def _counts_of(self, shift: Cursor) -> Iterator[Extent]:
        """The text of its count, which may be in a macro's definition."""
        unit, (left, count) = self.unit, libclang.children(shift)
        if shift.spelling.endswith("=") and _is_bit_field(left):
            self._refuse(unit.written_position(shift.location), "a bit-field")
            return
        file, start, end = whole = unit.extent(count)
        if _token_before(Position(file, start)) == shift.spelling and unit.extent(left).end <= start:
            yield whole
            return
        starts = (unit.spelling_position(count.extent.start), unit.written_position(count.extent.start))
        places = [place for place in starts if _token_before(place) == shift.spelling][:1]
        use = Extent(file, unit.extent(shift).start, end)
        for place in places or self._before_parameters(use, shift.spelling):
            yield Extent(*place, _end_of_count(*place, assigns=shift.spelling.endswith("=")))

    def _before_parameters(self, use: Extent, operator: str) -> Iterator[Position]:
        """The counts that start with a name, in the macros that some text uses: clang cannot say which is meant."""
        pending, seen = [use.file.tokens_between(use.start, use.end)], set()
        while pending:
            names = {token.text for token in pending.pop()} - seen
            seen |= names
            for macro in (macro for macro in self.unit.macro_definitions if macro.spelling in names):
                pending.append(body := [token for token in self.unit.tokens(macro) if token.kind != "comment"])
                for before, token in pairwise(body):
                    if before.text == operator and token.kind == "name":
                        yield Position(self.unit.extent(macro).file, token.start)

    def _wrap(self, change: Changes, start: int, end: int) -> None:
        file = change.file
        for directive in file.directives_between(start, end):
            if self._is_in_a_condition(directive.operands[0].text):
                self._refuse(Position(file, start), "a macro that `#if` uses too")
        tokens = file.tokens_between(start, end)
        is_bracketed = tokens[0].text == "(" and closing_index(tokens, 0) == len(tokens) - 1
        change.insert(start, "compat_count" if is_bracketed else "compat_count(")
        change.insert(end, "" if is_bracketed else ")")
        change.words.add("compat_count")

    def _is_in_a_condition(self, macro: str) -> bool:
        conditions = (each for file in self.changes for each in file.directives if each.name in ("if", "elif"))
        texts = (" ".join(token.text for token in each.operands) for each in conditions)
        return any(f" {macro} (" in f" {text}" for text in texts)

    def _refuse(self, place: Position, what: str) -> None:
        if place.file in self.changes:
            message = f"AMD GPUs shift by 32 or more otherwise, and that cannot be mended in {what}"
            token = place.file.tokens[place.file.token_index(place.offset)]
            self.changes[place.file].gap(token, "E0701", message, "write `count & 31` if it is always below 32")


def _is_bit_field(place: Cursor) -> bool:
    field = without_implicit_casts(place).referenced
    return field is not None and field.kind == CursorKind.FIELD_DECL and bool(field.is_bitfield())


def _token_before(place: Position) -> str:
    tokens = place.file.tokens
    earlier = (tokens[index] for index in reversed(range(place.file.token_index(place.offset))))
    return next((token.text for token in earlier if token.kind != "comment"), "")


def _end_of_count(file: SourceFile, start: int, *, assigns: bool) -> int:
    limit = next((directive.end for directive in file.directives_between(start, start + 1)), len(file.data))
    tokens = [token for token in file.tokens_between(start, limit) if token.kind != "comment"]
    last: Token = tokens[0]
    index = choices = 0
    while index < len(tokens) and BRACKETS.get(text := tokens[index].text, 0) >= 0:
        if text in BRACKETS or (text == "<" and last.text.endswith("_cast")):
            index = closing_index(tokens, index) or index
        elif assigns and (text == "?" or (text == ":" and choices)):
            choices += 1 if text == "?" else -1
        elif text in (_ENDS_A_VALUE if assigns else _ENDS_A_COUNT):
            break
        last, index = tokens[index], index + 1
    return last.end
