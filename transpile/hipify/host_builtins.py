"""Gives host code the built-ins that it has under nvcc. HIP declares most of them for the device alone."""

from transpile.frontends.cuda.syntax import CursorKind
from transpile.hipify import tables
from transpile.hipify.facts import ParsedFacts, runs_only_on_device


def host_support(facts: ParsedFacts) -> set[str]:
    """The pieces of support that the calls in host code need."""
    table = tables.load()
    pieces = {word: piece for piece, pattern in table.host.items() for word in facts.words if pattern.fullmatch(word)}
    calls = facts.cursors.of(CursorKind.CALL_EXPR) if pieces else ()
    called = {call.spelling for call in calls if call.spelling in pieces and not runs_only_on_device(call)}
    return {pieces[name] for name in called if not facts.owns(name)}
