"""Keeps NVIDIA's result for a shift by the width or more, as in `word << (32 - bit)`, by wrapping the count.

The wrapper leaves a shorter shift as it is, so where it is unclear which token is meant, each candidate is wrapped.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from transpile.core.diagnostics import Span
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Directive,
    Extent,
    Position,
    SourceFile,
    closing_index,
    libclang,
)
from transpile.hipify.arguments import as_written, is_bit_field
from transpile.hipify.edits import Changes, gap_in, macro_parts
from transpile.hipify.facts import ParsedFacts

ShiftCounts = Callable[[CudaSource], Mapping[Span, bool]]
"""Gives the places of the shifts that could be analysed, each with whether its count is always below the width."""

_SHIFTS = {
    "<<": "guarded_left_shift",
    ">>": "guarded_right_shift",
    "<<=": "guarded_left_update",
    ">>=": "guarded_right_update",
}
"""Each with its piece of support."""
_WEAKER = frozenset({"<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||", "?", "=", "<<", ">>"})
_OPERATORS = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)
_RUN_TIME_VALUES = (CursorKind.VAR_DECL, CursorKind.PARM_DECL, CursorKind.FIELD_DECL, *FUNCTIONS)


def guard_shifts(
    changes: Mapping[SourceFile, Changes], facts: ParsedFacts, source: CudaSource, counts: ShiftCounts
) -> None:
    if not facts.words.isdisjoint(_SHIFTS):
        _Shifts(changes, source, counts).guard(facts.device_cursors)


class _Shifts:
    def __init__(self, changes: Mapping[SourceFile, Changes], source: CudaSource, counts: ShiftCounts) -> None:
        self.changes, self.source, self.counts = changes, source, counts
        self.unit, self.graph = source.unit, source.kernel_index.graph
        self.insertions: dict[tuple[Position, str, int], None] = {}
        """Each once, however many instances ask for it. The number tells apart those that close different counts."""

    def guard(self, cursors: libclang.Cursors) -> None:
        shifts = (each for each in cursors.of(*_OPERATORS) if each.spelling in _SHIFTS)
        pieces = set()
        for shift in filter(self._may_be_too_long, shifts):
            self._guard(shift)
            pieces.add(_SHIFTS[shift.spelling])
        for (file, offset), text, _ in self.insertions:
            if file in self.changes:
                self.changes[file].insert(offset, text)
                self.changes[file].words.update(pieces, ["compat_shift_by"] if "()" in text else [])

    def _may_be_too_long(self, shift: Cursor) -> bool:
        count = libclang.children(shift)[-1]
        width, whole = 8 * max(shift.type.get_size(), 4), as_written(count)
        if (value := libclang.evaluate(count)) is not None:
            return not 0 <= value < width
        if whole.kind == CursorKind.BINARY_OPERATOR and whole.spelling == "&":
            masks = map(libclang.evaluate, libclang.children(whole))
            if any(mask is not None and 0 <= mask < width for mask in masks):
                return False
        names = (each.referenced for each in (count, *libclang.descendants(count)))
        if not any(name is not None and name.kind in _RUN_TIME_VALUES for name in names):
            return False  # It is made of a template's arguments, and each instance is judged on its own.
        file, start, end = self.unit.extent(shift)
        first, last = ((at.file, at.line, at.column) for at in (file.span(start), file.span(end)))
        known = self._known[bisect_left(self._known, first) : bisect_left(self._known, last)]
        return not known or not all(fits for *_, fits in known)

    @cached_property
    def _known(self) -> list[tuple[str, int, int, bool]]:
        return sorted((at.file, at.line, at.column, fits) for at, fits in self.counts(self.source).items())

    def _guard(self, shift: Cursor) -> None:
        unit, (left, count) = self.unit, libclang.children(shift)
        file, start, end = unit.extent(count)
        is_plain = _token_before(Position(file, start)) == shift.spelling and unit.extent(left).end <= start
        if is_bit_field(left) and (shift.spelling.endswith("=") or not is_plain):
            self._refuse(unit.written_position(shift.location), "a bit-field")
        elif is_plain:
            self._wrap(Extent(file, start, end))
            if is_bit_field(left):  # Passed to a template, it would not become an `int`.
                self.insertions[Position(file, unit.extent(left).start), "+", 0] = None
        else:
            starts = (unit.spelling_position(count.extent.start), unit.written_position(count.extent.start))
            places = [place for place in starts if _token_before(place) == shift.spelling][:1]
            use = Extent(file, unit.extent(shift).start, end)
            for place in places or self._before_parameters(use, shift.spelling):
                self._guard_in_macro(place, assigns=shift.spelling.endswith("="))

    def _before_parameters(self, use: Extent, operator: str) -> Iterator[Position]:
        """The counts that start with a name, in the macros that some text uses: clang cannot say which is meant."""
        names = self.graph.expanded(use.file.tokens_between(use.start, use.end))
        for macro in (macro for macro in self.unit.macro_definitions if macro.spelling in names):
            for before, token in pairwise(token for token in self.unit.tokens(macro) if token.kind != "comment"):
                if before.text == operator and token.kind == "name":
                    yield Position(self.unit.extent(macro).file, token.start)

    def _guard_in_macro(self, count: Position, *, assigns: bool) -> None:
        """Where a count ends may depend on the arguments, so unless it is in brackets only its start is marked."""
        file, first = count.file, count.file.token_index(count.offset)
        if any(
            each.operands[0].text in self._in_conditions
            for each in file.directives_between(count.offset, count.offset + 1)
        ):
            self._refuse(count, "a macro that `#if` uses too")
        last = closing_index(file.tokens, first) if file.tokens[first].text == "(" else None
        if last is None and file.tokens[first].kind == "name" and self._binds_tightly(count):
            last = first
        if last and "".join(token.text for token in file.tokens[last + 1 : last + 2]) in (")", ";", ",", "]"):
            self._wrap(Extent(file, count.offset, file.tokens[last].end))
        else:
            self.insertions[count, f"compat_shift_by() {'=' if assigns else '+'} ", 0] = None

    def _binds_tightly(self, name: Position) -> bool:
        """Whether a name in a macro's definition never stands for text with an operator that is weaker than a shift."""
        word = name.file.tokens[name.file.token_index(name.offset)].text
        directive = next(iter(name.file.directives_between(name.offset, name.offset + 1)), None)
        macros = {macro.spelling: macro for macro in self.unit.macro_definitions}
        if directive is None or word in macros:
            return False
        if word not in macro_parts(directive.operands)[0]:
            return True
        own = directive.operands[0].text
        if any(token.text == own for macro in macros.values() for token in self.unit.tokens(macro)[1:]):
            return False
        uses = (use for use in self.unit.macro_uses.values() if use.spelling == own)
        return _WEAKER.isdisjoint(self.graph.expanded(token for use in uses for token in self.unit.tokens(use)[1:]))

    def _wrap(self, count: Extent) -> None:
        file, start, end = count
        tokens = file.tokens_between(start, end)
        is_bracketed = tokens[0].text == "(" and closing_index(tokens, 0) == len(tokens) - 1
        opening = "compat_shift_count" if is_bracketed else "compat_shift_count("
        self.insertions[Position(file, start), opening, 0] = None
        if not is_bracketed:
            self.insertions[Position(file, end), ")", start] = None

    @cached_property
    def _in_conditions(self) -> set[str]:
        conditions = (each for file in self.changes for each in file.directives if each.name in ("if", "elif"))
        used = (token for each in conditions for at, token in enumerate(each.operands) if not _is_tested(each, at))
        return self.graph.expanded(used)

    def _refuse(self, place: Position, what: str) -> None:
        message = f"this shift count may be >= the width of the type, and HIP cannot be given CUDA's result in {what}"
        gap_in(self.changes, place, "E0708", message, "write `count & 31` if it is always below 32")


def _is_tested(condition: Directive, position: int) -> bool:
    return "defined" in (token.text for token in condition.operands[max(position - 2, 0) : position])


def _token_before(place: Position) -> str:
    tokens = place.file.tokens
    earlier = (tokens[index] for index in reversed(range(place.file.token_index(place.offset))))
    return next((token.text for token in earlier if token.kind != "comment"), "")
