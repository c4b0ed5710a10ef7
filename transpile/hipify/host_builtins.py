"""Gives host code the built-ins that it has under nvcc. HIP declares most of them for the device alone."""

from transpile.frontends.cuda.syntax import CursorKind, SourceFile
from transpile.hipify import tables
from transpile.hipify.facts import ParsedFacts, runs_only_on_device
from transpile.hipify.includes import includes_of


def host_support(facts: ParsedFacts, file: SourceFile) -> set[str]:
    """The pieces of support that the calls in host code need."""
    table = tables.load()
    pieces = {word: piece for piece, pattern in table.host.items() for word in facts.words if pattern.fullmatch(word)}
    calls = facts.cursors.of(CursorKind.CALL_EXPR) if pieces else ()
    called = {call.spelling for call in calls if call.spelling in pieces and not runs_only_on_device(call)}
    needed = {pieces[name] for name in called if not facts.owns(name)}
    own = (name for place, name in includes_of(file) if not facts.is_skipped(file, place.start))
    return needed - {"math_header"} if "math.h" in own else needed
