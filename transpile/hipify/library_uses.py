"""What a file really uses of the device library, so that its port can leave out other overloads and branches."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from transpile.core import device_library
from transpile.frontends.cuda.syntax import FUNCTIONS, Cursor, CursorKind, libclang
from transpile.hipify.facts import ParsedFacts

_REFERENCES = (CursorKind.CALL_EXPR, CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR)


class Lines(NamedTuple):
    """In one of the library's files."""

    functions: set[int]
    """Where those that are called are defined."""
    named: set[int]
    """The same for those that a template may name and never call."""
    tests: set[int]
    """Where an instance has an `if`."""
    code: set[int]
    """Where an instance has a call or a declaration."""


class Uses(NamedTuple):
    lines: Mapping[str, Lines]
    unread: frozenset[str]
    """The words of code that the parse left out, which may call any overload."""


def library_uses(facts: ParsedFacts) -> Uses:
    """Requires: every kernel was read, with all its instances."""
    unit, seen = facts.unit, set[Cursor]()
    found: dict[str, Lines] = defaultdict(lambda: Lines(set(), set(), set(), set()))
    cursors = libclang.Cursors(unit.translation_unit)
    cursors.extend(facts.cursors)

    def line_of(cursor: Cursor) -> int:
        file, offset = unit.position(cursor.location)
        return file.line_of(offset)

    for reference in cursors.of(*_REFERENCES):
        function = reference.referenced
        if function is None or function.kind not in FUNCTIONS or function in seen:
            continue
        seen.add(function)
        definition = function.get_definition()
        if definition and (name := _library_file(unit.position(definition.location).file.name)):
            cursors.extend(body := libclang.Cursors.below(definition))
            # A template also needs what it is sure to call in a branch that its instances leave out.
            if (template := definition.specialized_template) and template not in seen:
                seen.add(template)
                for call in libclang.descendants_of_kind(template.get_definition() or template, CursorKind.CALL_EXPR):
                    if (callee := call.referenced) and (callee := callee.get_definition()):
                        place = _library_file(unit.position(callee.location).file.name)
                        found[place].named.add(line_of(callee))
            found[name].functions.add(line_of(definition))
            found[name].tests.update(map(line_of, body.of(CursorKind.IF_STMT)))
            found[name].code.update(map(line_of, body.of(CursorKind.CALL_EXPR, CursorKind.VAR_DECL)))
        elif definition and unit.is_ours(definition):
            cursors.extend(libclang.Cursors.below(definition))
    return Uses(found, frozenset(facts.unread_words))


@cache
def _library_file(name: str) -> str:
    path = Path(name)
    return path.relative_to(device_library.FOLDER).as_posix() if path.is_relative_to(device_library.FOLDER) else ""
