"""Gives host code the built-ins that it has under nvcc. HIP declares most of them for the device alone."""

from transpile.frontends.cuda.syntax import Cursor, CursorKind, SourceFile, TypeKind
from transpile.hipify import tables
from transpile.hipify.arguments import as_written
from transpile.hipify.facts import ParsedFacts, runs_only_on_device
from transpile.hipify.includes import includes_of


def host_support(facts: ParsedFacts, file: SourceFile) -> set[str]:
    """The pieces of support that the calls in host code need."""
    table = tables.load()
    pieces = {word: piece for piece, pattern in table.host.items() for word in facts.words if pattern.fullmatch(word)}
    calls = facts.cursors.of(CursorKind.CALL_EXPR) if pieces else ()
    on_host = (call for call in calls if call.spelling in pieces and not runs_only_on_device(call))
    called = {call.spelling for call in on_host if pieces[call.spelling] != "math_header" or not _is_as_in_c(call)}
    needed = {pieces[name] for name in called if not facts.owns(name)}
    own = (name for place, name in includes_of(file) if not facts.is_skipped(file, place.start))
    return needed - {"math_header"} if "math.h" in own else needed


def _is_as_in_c(call: Cursor) -> bool:
    """Whether it means C's function of doubles, which needs no overload."""
    is_macro_in_c = call.spelling.startswith("is") or call.spelling == "signbit"
    kinds = {as_written(argument).type.get_canonical().kind for argument in call.get_arguments()}
    return not is_macro_in_c and bool(kinds) and kinds <= {TypeKind.DOUBLE, TypeKind.INT}
