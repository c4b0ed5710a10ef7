"""Refuses GNU's `case 1 ... 4` in device code, where nvcc takes only the first value and AMD's compiler takes all."""

from collections.abc import Mapping

from transpile.frontends.cuda.syntax import CursorKind, SourceFile, libclang
from transpile.hipify.edits import Changes, gap_in
from transpile.hipify.facts import ParsedFacts


def refuse_case_ranges(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    if not {"case", "..."} <= facts.words:
        return
    for cursor in facts.device_cursors.of(CursorKind.CASE_STMT):
        if len(libclang.children(cursor)) > 2:
            message = "nvcc 13 takes only the first value of a `case` range in device code"
            hint = "write a `case` for each value"
            gap_in(changes, facts.unit.written_position(cursor.location), "E0701", message, hint)
