"""Renames the calls of `min`, `max`, `pow` and `printf` to which HIP would give another result than nvcc.

Most calls of these mean the same in both, and keep their names. So does a call of the user's own overload.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Position,
    SourceFile,
    Token,
    TypeKind,
    libclang,
)
from transpile.hipify.arguments import as_written, without_implicit_casts
from transpile.hipify.edits import Changes, code_tokens, qualified
from transpile.hipify.facts import ParsedFacts, runs_only_on_device
from transpile.hipify.vectors import record_name

_EXTREMES = ("min", "max")
_UNPROMOTED = (
    *(TypeKind.UINT, TypeKind.LONG, TypeKind.ULONG, TypeKind.LONGLONG, TypeKind.ULONGLONG),
    *(TypeKind.FLOAT, TypeKind.DOUBLE),
)
_CALLABLE = (*FUNCTIONS, CursorKind.FIELD_DECL, CursorKind.MACRO_DEFINITION)
_USE_A_VALUE = (CursorKind.RETURN_STMT, CursorKind.SWITCH_STMT)


@dataclass(slots=True)
class _Site:
    """What one name in the text calls, over all instances of its template and all uses of its macro."""

    builtins: list[Cursor] = field(default_factory=list)
    others: list[Cursor] = field(default_factory=list)
    """The calls of functions of the user's or the standard library's."""
    is_open: bool = False
    """Whether a template's arguments decide, so that an instance which we do not see may call the built-in."""


def keep_call_results(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    for name in (name for name in (*_EXTREMES, "pow") if name in facts.words):
        # On the host, `pow` is the same standard library's under both compilers.
        sites = _sites(facts, name, facts.device_cursors if name == "pow" else facts.cursors)
        for change in changes.values():
            for first, token in _calls_of(name, change.file, facts):
                _rename(change, facts, first, token, sites.get(Position(change.file, token.start)))
    if "printf" in facts.words:
        for file, offset in _printfs_whose_result_is_used(facts):
            if file in changes:
                index = file.token_index(offset)
                changes[file].write(qualified(file.tokens, index), "compat_printf", file.tokens[index])


def _rename(change: Changes, facts: ParsedFacts, first: Token, token: Token, site: _Site | None) -> None:
    name = token.text
    declared = {cursor.kind for cursor in facts.declarations(name)}
    is_overloaded = not declared.isdisjoint(FUNCTIONS)
    if site is None:
        # The parse drops host statements that use a library which it has not read.
        # It also drops the branches that other `-D` settings would take.
        may_differ = name in _EXTREMES or facts.is_skipped(change.file, token.start)
        differs = may_differ and declared.isdisjoint(_CALLABLE) and not facts.declares(change.file, token)
    else:
        differs = site.is_open and not site.others and not (name in _EXTREMES and _takes_floats(site))
        differs |= not all(_resolves_alike(call, is_overloaded=is_overloaded) for call in site.builtins)
    if not differs:
        return
    if site and not all(any(record_name(each.type) for each in call.get_arguments()) for call in site.others):
        message = f"`{name}` is CUDA's function for some uses of this line, and another for the rest"
        change.gap(token, "E0707", message, "cast both arguments to one type")
        return
    change.write(first, f"compat_{name}", token)
    if name in _EXTREMES and (is_overloaded or (site and site.others)):
        change.words.add(f"{name}_of_classes")


def _takes_floats(site: _Site) -> bool:
    """Whether its instances do. HIP has CUDA's overloads for any other mix of `float` and `double`."""
    kinds = {as_written(each).type.get_canonical().kind for call in site.builtins for each in call.get_arguments()}
    return bool(kinds) and kinds <= {TypeKind.FLOAT, TypeKind.DOUBLE}


def _resolves_alike(call: Cursor, *, is_overloaded: bool) -> bool:
    """HIP has `min` for `int` everywhere, and in device code a template for two arguments of any one type."""
    kinds = [as_written(argument).type.get_canonical().kind for argument in call.get_arguments()]
    if call.spelling == "pow":
        return kinds != [TypeKind.FLOAT, TypeKind.INT]
    alike = (TypeKind.INT, *(_UNPROMOTED if runs_only_on_device(call) and not is_overloaded else ()))
    return len(set(kinds)) == 1 and kinds[0] in alike


def _sites(facts: ParsedFacts, name: str, cursors: libclang.Cursors) -> dict[Position, _Site]:
    sites: dict[Position, _Site] = defaultdict(_Site)
    for cursor in cursors.of(CursorKind.OVERLOADED_DECL_REF, CursorKind.CALL_EXPR):
        kind = cursor.kind
        if kind == CursorKind.OVERLOADED_DECL_REF and cursor.spelling == name:
            site = sites[facts.unit.spelling_position(cursor.location)]
            is_builtin = facts.unit.is_ours if name == "pow" else partial(_is_builtin, facts)  # `std::pow` is the same.
            site.is_open |= any(map(is_builtin, libclang.overloads(cursor)))
        elif kind == CursorKind.CALL_EXPR and cursor.spelling == name and (function := cursor.referenced):
            callee = next(map(without_implicit_casts, libclang.children(cursor)), cursor)
            site = sites[facts.unit.spelling_position(callee.location)]
            if function.kind != CursorKind.OVERLOADED_DECL_REF:
                (site.builtins if _is_builtin(facts, function) else site.others).append(cursor)
    return sites


def _is_builtin(facts: ParsedFacts, function: Cursor) -> bool:
    is_global = function.semantic_parent.kind in (CursorKind.TRANSLATION_UNIT, CursorKind.LINKAGE_SPEC)
    return is_global and facts.unit.is_ours(function.canonical)


def _calls_of(name: str, file: SourceFile, facts: ParsedFacts) -> Iterator[tuple[Token, Token]]:
    """The names that may call the built-in, each after the first token of its qualifier."""
    tokens = code_tokens(file)
    for index, token in enumerate(tokens[:-1]):
        if token.text != name or tokens[index + 1].text != "(":
            continue
        if facts.is_skipped(file, token.start) and not _is_in_device_function(facts, Position(file, token.start)):
            continue
        scope, before = (each.text for each in (tokens[index - 2], tokens[index - 1]))
        is_scoped = before == "::" and (scope == ">" or (scope.isidentifier() and scope not in ("return", "else")))
        if before not in (".", "->", "define") and (not is_scoped or (scope, name) == ("std", "pow")):
            yield qualified(tokens, index), token


def _is_in_device_function(facts: ParsedFacts, place: Position) -> bool:
    declaration = facts.kernel_index.outline.at(place)
    return declaration is not None and declaration.is_function and declaration in facts.kernel_index.graph.device_side


def _is_printf(cursor: Cursor) -> bool:
    return bool(cursor.kind == CursorKind.CALL_EXPR and cursor.spelling == "printf")


def _printfs_whose_result_is_used(facts: ParsedFacts) -> set[Position]:
    cursors = facts.device_cursors
    calls = {each.location.int_data: each for each in cursors.of(CursorKind.CALL_EXPR) if _is_printf(each)}
    for statement in cursors.of(
        *(kind for kind in CursorKind if calls and kind.is_statement() and kind not in _USE_A_VALUE)
    ):
        for unused in filter(_is_printf, libclang.children(statement)):
            calls.pop(unused.location.int_data, None)
    builtins = (call for call in calls.values() if call.referenced and _is_builtin(facts, call.referenced))
    callees = (libclang.children(call)[0] for call in builtins)
    return {facts.unit.spelling_position(without_implicit_casts(callee).location) for callee in callees}
