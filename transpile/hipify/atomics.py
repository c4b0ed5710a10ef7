"""Tells which atomic functions a file calls only on types that HIP has them for. Those need no more overloads."""

import re

from transpile.frontends.cuda.syntax import CursorKind, TypeKind
from transpile.hipify.facts import ParsedFacts

_WORDS = (TypeKind.INT, TypeKind.UINT, TypeKind.ULONGLONG, TypeKind.FLOAT, TypeKind.DOUBLE)


def plain_atomics(facts: ParsedFacts) -> set[str]:
    """Requires: every kernel was read, with all its instances."""
    names = {word for word in facts.words if re.fullmatch(r"atomic[A-Z]\w+", word)}
    names -= {word.removesuffix("_block") for word in facts.unread_words}
    for call in facts.cursors.of(CursorKind.CALL_EXPR) if names else ():
        if (name := call.spelling.removesuffix("_block")) in names and (
            address := next(call.get_arguments(), None)
        ) is not None:
            kind = address.type.get_canonical().get_pointee().kind
            if kind not in (*_WORDS, TypeKind.UNEXPOSED, TypeKind.INVALID):  # A template's instances come too.
                names.remove(name)
    return names
