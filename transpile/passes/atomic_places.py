"""Which word an atomic's address is, where a kernel says so in constants."""

from collections.abc import Sequence, Set

from transpile import ir
from transpile.ir.places import changeable_locals
from transpile.passes.atomic_retries import WIDE

Word = tuple[object, object]
"""A struct and its member, or a kernel's pointer and an index."""


def words_at(address: ir.Expr, function: ir.Function, reached: Sequence[ir.Function], structs: ir.Structs) -> set[Word]:
    """All that it may be, from any call in the functions that a kernel has `reached`. None, if one is unknown."""
    match address:
        case ir.PointerCast(inner) if getattr(inner.type, "pointee", None) in WIDE:
            return words_at(inner, function, reached, structs)
        case ir.AddressOf(ir.Member(base, member)) if isinstance(base.type, ir.Struct):
            return set() if structs[base.type.name].union else {(base.type, member)}
        case ir.AddressOf(ir.Index(base, ir.Number(step))) | ir.Binary(ir.Op.ADD, base, ir.Number(step)):
            starts = words_at(base, function, reached, structs)
            moved: set[Word] = {(name, index + step) for name, index in starts if isinstance(index, int)}
            return moved if len(moved) == len(starts) else set()
        case ir.Local(name) if name not in changeable_locals(function):
            position = next((at for at, param in enumerate(function.params) if param.name == name), None)
            if position is None:
                given = [(s.init, function) for s in ir.find(ir.Declare, function) if s.variable.name == name]
            elif function.entry:
                return {(name, 0)}
            else:
                calls = ((call, caller) for caller in reached for call in ir.find(ir.Call, caller))
                given = [(call.args[position], caller) for call, caller in calls if call.function == function.name]
            found = [words_at(value, holder, reached, structs) if value else set() for value, holder in given]
            return set[Word]().union(*found) if all(found) else set()
    return set()


def are_other_words(first: Set[Word], second: Set[Word]) -> bool:
    """They are known, and lie apart in one struct or buffer."""
    return bool(first and second) and len({whole for whole, _ in first | second}) == 1 and first.isdisjoint(second)
