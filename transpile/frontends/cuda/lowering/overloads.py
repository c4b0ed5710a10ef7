"""Finds the constructor or conversion function that clang chose for an item in braces, where libclang hides it.

The code is known to compile, so this only has to tell candidates apart. When it cannot, the code is refused.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, Tree, TypeKind
from transpile.frontends.cuda.lowering import classes, syntax
from transpile.frontends.cuda.lowering.refusals import Unsupported

_SMALL = {
    TypeKind.BOOL,
    TypeKind.CHAR_S,
    TypeKind.SCHAR,
    TypeKind.UCHAR,
    TypeKind.SHORT,
    TypeKind.USHORT,
    TypeKind.ENUM,
}


class _Rank(IntEnum):
    EXACT = 0
    PROMOTION = 1
    CONVERSION = 2
    USER = 3
    NONE = 4


def constructor(type_: CType, items: list[Node], span: Span) -> Node:
    if (exact := _exact_for_numbers(type_, items)) is not None:
        return exact
    ranked = {}
    for candidate in classes.constructors(type_):
        parameters = candidate.arguments
        fits = len(items) <= len(parameters) and all(parameter.initialiser for parameter in parameters[len(items) :])
        if fits and not (classes.copies(candidate) and len(items) == 1) and (candidate.definition or candidate.is_ours):
            ranks = [_rank(item, parameter.type) for item, parameter in zip(items, parameters, strict=False)]
            if _Rank.NONE not in ranks:
                ranked[candidate] = ranks
    best = [
        candidate
        for candidate, ranks in ranked.items()
        if all(mine <= theirs for others in ranked.values() for mine, theirs in zip(ranks, others, strict=True))
    ]
    from_list = any("initializer_list" in p.type.spelling for c in classes.constructors(type_) for p in c.arguments)
    if len(best) != 1 or from_list or (any(ranked[best[0]]) and classes.has_constructor_template(type_, len(items))):
        Unsupported.HIDDEN.refuse(span, f"cannot tell which constructor of `{type_.plain.spelling}` these braces call")
    return best[0]


def _exact_for_numbers(type_: CType, items: list[Node]) -> Node | None:
    """Those of `std::pair` and `std::tuple` are templates. From numbers, all that take just these types do the same."""
    is_tuple = classes.is_standard(type_, "pair") or classes.is_standard(type_, "tuple")
    if not is_tuple or not items or any(item.type.is_class or item.type.is_array for item in items):
        return None
    wanted = [item.type.plain for item in items]
    fitting = (
        c for c in classes.instantiated_constructors(type_) if [p.type.referent.plain for p in c.arguments] == wanted
    )
    return None if "&" in type_.plain.spelling else next(fitting, None)


def conversion_function(source: CType, target: CType) -> Node | None:
    """The one implicit conversion function that suits best."""
    ranked = {
        function: _standard_rank(function.result.referent, target)
        for function in classes.conversion_functions(source)
        if not function.cursor.is_explicit_method()
    }
    best = [function for function, rank in ranked.items() if rank == min(ranked.values()) < _Rank.USER]
    return best[0] if len(best) == 1 else None


def free_function(name: str, operands: Sequence[CType]) -> Node | None:
    """The only friend, or function outside any class, that has this name and takes exactly these types."""
    owner, wanted = operands[0].declaration, [operand.plain for operand in operands]
    found = {
        function.first_declaration
        for function in (*_functions(owner.children), *free_functions(owner.tree))
        if function.name == name and [parameter.type.referent.plain for parameter in function.arguments] == wanted
    }
    return found.pop() if len(found) == 1 else None


def free_functions(tree: Tree) -> Iterator[Node]:
    return _functions(list(map(tree.node, tree.unit.declarations)))


def _functions(declarations: list[Node]) -> Iterator[Node]:
    for declaration in declarations:
        if declaration.kind is Kind.FUNCTION_DECL:
            yield declaration
        elif declaration.kind in (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.FRIEND_DECL):
            yield from _functions(declaration.children)


def _rank(item: Node, parameter: CType) -> _Rank:
    target = parameter.referent
    if item.kind is Kind.INIT_LIST_EXPR:
        return _Rank.USER if target.is_class else _Rank.CONVERSION
    if (
        parameter.kind is TypeKind.LVALUEREFERENCE
        and not target.const
        and (item.type.const or syntax.is_expiring(item))
    ):
        return _Rank.NONE
    if parameter.kind is TypeKind.RVALUEREFERENCE and item.type.plain is target.plain and not syntax.is_expiring(item):
        return _Rank.NONE
    if target.kind is TypeKind.POINTER and item.kind in (Kind.INTEGER_LITERAL, Kind.GNU_NULL_EXPR):
        return _Rank.NONE if item.evaluate() else _Rank.CONVERSION
    rank = _standard_rank(item.type, target)
    if rank is _Rank.NONE and (conversion_function(item.type, target) or _converts_to(target, item.type)):
        return _Rank.USER
    return rank


def _converts_to(target: CType, source: CType) -> bool:
    converting = (c for c in classes.constructors(target) if c.arguments and c.cursor.is_converting_constructor())
    return any(_standard_rank(source, c.arguments[0].type.referent) < _Rank.USER for c in converting)


def _standard_rank(source: CType, target: CType) -> _Rank:
    if source.plain is target.plain:
        return _Rank.EXACT
    if source.is_class or target.is_class:
        return _Rank.CONVERSION if classes.derives_from(source, target) else _Rank.NONE
    pointee, wanted = _pointee(source), _pointee(target)
    if pointee and wanted:
        if pointee.plain is wanted.plain:
            return _Rank.EXACT
        return _Rank.CONVERSION if wanted.kind is TypeKind.VOID or classes.derives_from(pointee, wanted) else _Rank.NONE
    if pointee or wanted:
        return _Rank.CONVERSION if target.kind is TypeKind.BOOL or source.kind is TypeKind.NULLPTR else _Rank.NONE
    if target.kind is TypeKind.ENUM or (source.kind is TypeKind.ENUM and source.declaration.cursor.is_scoped_enum()):
        return _Rank.NONE
    widens = (source.kind, target.kind) == (TypeKind.FLOAT, TypeKind.DOUBLE)
    return _Rank.PROMOTION if widens or (source.kind in _SMALL and target.kind is TypeKind.INT) else _Rank.CONVERSION


def _pointee(type_: CType) -> CType | None:
    return type_.element if type_.is_array else type_.pointee if type_.kind is TypeKind.POINTER else None
