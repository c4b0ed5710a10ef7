"""Whether a port needs C++20. Device code can call only the `constexpr` functions of the host's standard library."""

from transpile.frontends.cuda.syntax import Cursor, CursorKind
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.includes import includes_of
from transpile.hipify.vectors import record_name

_CONSTEXPR_SINCE_20 = {
    "operator=": ("tuple", "pair"),
    "operator==": ("array",),
    "operator!=": ("array",),
    "fill": ("array",),
}
"""The classes of the standard library for which each function is."""


def needs_cpp20(facts: ParsedFacts) -> bool:
    files = facts.kernel_index.preprocessed.files
    if any(name == "bit" for file in files for _, name in includes_of(file)):
        return True
    calls = facts.device_cursors.of(CursorKind.CALL_EXPR) if "std" in facts.words else ()
    return any(_is_recent_call(facts, call) for call in calls)


def _is_recent_call(facts: ParsedFacts, call: Cursor) -> bool:
    if (name := call.spelling) not in ("swap", *_CONSTEXPR_SINCE_20):
        return False
    if not (function := call.referenced) or not facts.unit.is_ours(function):
        return False
    owner = function.semantic_parent if function.kind == CursorKind.CXX_METHOD else next(function.get_arguments())
    return name == "swap" or record_name(owner.type) in _CONSTEXPR_SINCE_20[name]
