"""What the names in a lambda mean where it stands, and would not at the end of the file, where its copy goes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Type,
    TypeKind,
    Unit,
    is_device_code,
    libclang,
)

_USINGS = {CursorKind.USING_DECLARATION, CursorKind.USING_DIRECTIVE, CursorKind.NAMESPACE_ALIAS}
_SCOPES = {CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC}
REFERENCES = {CursorKind.DECL_REF_EXPR, CursorKind.TYPE_REF, CursorKind.TEMPLATE_REF}
CLASSES = {
    CursorKind.STRUCT_DECL,
    CursorKind.CLASS_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
}
PLACE_MACROS = {"__LINE__", "__FILE__", "__COUNTER__"}


def scopes_of(cursor: Cursor) -> Iterator[Cursor]:
    """Those that hold a declaration, from the innermost."""
    while (cursor := cursor.semantic_parent) is not None:
        yield cursor


def namespaces_of(declaration: Cursor) -> tuple[str, ...]:
    named = [each.spelling for each in scopes_of(declaration) if each.kind == CursorKind.NAMESPACE and each.spelling]
    return tuple(reversed(named))


class Surroundings:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def usings(self, lambda_: Cursor) -> str:
        """The using-declarations, using-directives and namespace aliases of the blocks around it."""
        start, found = lambda_.extent.start, []
        around = [each for each in scopes_of(lambda_.type.get_declaration()) if each.kind in FUNCTIONS][-1:]
        while around:
            for child in libclang.children(around.pop()):
                # Implicit nodes have no place, and libclang crashes if it is asked to compare one.
                if not (child.extent.start.file and child.extent.end.file and child.extent.start < start):
                    continue
                if start < child.extent.end:
                    around.append(child)
                elif child.kind == CursorKind.DECL_STMT and libclang.children(child)[0].kind in _USINGS:
                    found.append(f"{self._unit.text(child).removesuffix(';')}; ")
        return "".join(found)

    def changing_macros(self, lambda_: Cursor, words: set[str]) -> set[str]:
        """Those of the words that may expand to something else after it."""
        file, offset = self._unit.position(lambda_.extent.start)
        defined = (each for each in self._unit.macro_definitions if each.spelling in words)
        undefined = {
            directive.operands[0].text
            for other in self._unit.files
            for directive in other.directives
            if directive.name == "undef" and directive.operands and (other is not file or directive.start > offset)
        }
        later = {each.spelling for each in defined if lambda_.extent.start < each.location}
        return words & (later | undefined | PLACE_MACROS)

    def later_namesake(self, lambda_: Cursor, parts: Iterable[Cursor]) -> str | None:
        """A name in it that is declared again further on, so as to hide or overload what it means."""
        home = namespaces_of(lambda_.type.get_declaration())
        for part in parts:
            target = part.referenced if part.kind in (CursorKind.CALL_EXPR, *REFERENCES) else None
            if target is not None and _is_at_namespace_scope(target):
                scope = namespaces_of(target)
                rivals = [
                    each
                    for each in self._later(lambda_, target.spelling, home, scope)
                    if len(namespaces_of(each)) > len(scope) or _may_beat(each, part)
                ]
            elif part.kind == CursorKind.OVERLOADED_DECL_REF and not any(map(_is_member, libclang.overloads(part))):
                rivals = [each for each in self._later(lambda_, part.spelling, home, home) if _takes_no_class(each)]
            else:
                continue
            if rivals:
                return str(rivals[0].spelling)
        return None

    def _later(self, lambda_: Cursor, name: str, home: tuple[str, ...], scope: tuple[str, ...]) -> Iterator[Cursor]:
        for declaration in self._declarations[name]:
            own = namespaces_of(declaration)
            if own in (scope, home[: len(own)]) and lambda_.extent.start < declaration.canonical.location:
                yield declaration

    @cached_property
    def _declarations(self) -> dict[str, list[Cursor]]:
        """Those at namespace scope, by name, but for host functions and the instances of templates."""
        found, pending = defaultdict(list), list(self._unit.declarations)
        while pending:
            cursor = pending.pop()
            if cursor.kind in _SCOPES:
                pending += libclang.children(cursor)
            elif cursor.kind not in FUNCTIONS or (is_device_code(cursor) and not _is_instance(cursor)):
                found[cursor.spelling].append(cursor)
        return found


def _is_at_namespace_scope(declaration: Cursor) -> bool:
    parent = declaration.semantic_parent
    return parent is not None and parent.kind in (*_SCOPES, CursorKind.TRANSLATION_UNIT)


def _is_member(function: Cursor) -> bool:
    return function.semantic_parent.kind in CLASSES


def _is_instance(function: Cursor) -> bool:
    return bool(function.get_num_template_arguments() > 0)


def _may_beat(rival: Cursor, call: Cursor) -> bool:
    """An overload cannot, if the callee is no template and takes the arguments as they are."""
    callee = call.referenced
    if call.kind != CursorKind.CALL_EXPR or callee.kind != CursorKind.FUNCTION_DECL:
        return False
    given, taken = [_as_written(each).type for each in call.get_arguments()], list(callee.type.argument_types())
    is_exact = list(map(_unqualified_name, given)) == list(map(_unqualified_name, taken))
    return not is_exact or (_is_instance(callee) and rival.kind == CursorKind.FUNCTION_DECL)


def _takes_no_class(function: Cursor) -> bool:
    """A call in a template finds any other by its arguments, wherever it is declared."""
    return function.kind == CursorKind.FUNCTION_DECL and not any(
        _referred(each).kind in (TypeKind.RECORD, TypeKind.ENUM) for each in function.type.argument_types()
    )


def _as_written(argument: Cursor) -> Cursor:
    while argument.kind == CursorKind.UNEXPOSED_EXPR and len(inner := libclang.children(argument)) == 1:
        argument = inner[0]
    return argument


def _referred(type_: Type) -> Type:
    canonical = type_.get_canonical()
    is_reference = canonical.kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
    return canonical.get_pointee() if is_reference else canonical


def _unqualified_name(type_: Type) -> str:
    referred = _referred(type_)
    name = str(referred.spelling)
    return name.removesuffix("const") if referred.kind == TypeKind.POINTER else name.removeprefix("const ")
