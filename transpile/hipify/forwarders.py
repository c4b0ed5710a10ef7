"""Overloads that pass a number on to the user's operator for vectors, where a cast would harm another use."""

from typing import NamedTuple

from transpile.frontends.cuda.syntax import Cursor, CursorKind, Position, Type, TypeKind, has_attribute, number_kind
from transpile.hipify.arguments import as_written
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.vectors import NARROW_FLOATS, record_name, referent, vector_size

_SPACES = {"__host__": CursorKind.CUDAHOST_ATTR, "__device__": CursorKind.CUDADEVICE_ATTR}


class Forwarder(NamedTuple):
    place: Position
    text: str


def forwarder(facts: ParsedFacts, operator: Cursor, arguments: list[Cursor]) -> Forwarder | None:
    """One that takes these operands as they are. None unless they are a vector and a number, for a plain function."""
    operator = operator.canonical
    place = facts.unit.position(operator.location)
    declaration = facts.kernel_index.outline.at(place)
    is_plain = operator.kind == CursorKind.FUNCTION_DECL and operator.specialized_template is None
    if not (is_plain and declaration and operator.lexical_parent == operator.semantic_parent):
        return None
    if len(arguments) != 2:
        return None
    # It follows all that a macro declares with the operator, which must then hold neither the scope nor the call.
    for other in (operator.semantic_parent.location, arguments[0].location):
        if facts.unit.position(other) == place:
            return None
    parameters, passed = [], []
    for name, parameter, argument in zip(("compat_a", "compat_b"), operator.get_arguments(), arguments, strict=True):
        wanted, given = parameter.type.get_canonical(), as_written(argument).type.get_canonical()
        if vector_size(wanted) and given.get_declaration() == referent(wanted).get_declaration():
            parameters.append(f"{wanted.spelling} {name}")
            passed.append(f"static_cast<{wanted.spelling}>({name})")
        elif (number := _number_name(given)) and number_kind(referent(wanted)):
            parameters.append(f"{number} {name}")
            passed.append(f"static_cast<{referent(wanted).spelling.removeprefix('const ')}>({name})")
        else:
            return None
    spaces = "".join(f"{word} " for word, kind in _SPACES.items() if has_attribute(operator, kind))
    head = f"{spaces}static inline decltype(auto) COMPAT_PREFER {operator.spelling}({', '.join(parameters)})"
    text = f"\n{head} {{ return {operator.spelling}({', '.join(passed)}); }}"
    return Forwarder(Position(declaration.file, declaration.end), text)


def _number_name(type_: Type) -> str | None:
    if type_.kind != TypeKind.ENUM and number_kind(type_):
        return str(type_.spelling).removeprefix("const ").removeprefix("volatile ")
    return NARROW_FLOATS.get(record_name(type_))
