"""Prepares an accepted text for a C++ compiler, to which the address spaces mean nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind

from transpile.core.splicing import Change, edited
from transpile.runtimes.metal.kernels import threadgroup_variables
from transpile.runtimes.metal.tree import FUNCTIONS, SPACE_WORDS, Tree, is_kernel


def without_spaces(tree: Tree) -> str:
    shared = {
        variable.extent.start.offset
        for cursor in tree.of_kind(CursorKind.FUNCTION_DECL)
        if is_kernel(cursor)
        for variable in threadgroup_variables(cursor)
        # In `int a, b;` the extent of `b` is its name alone.
        if variable.extent.start.offset != variable.location.offset
    }
    edits = [*((offset, offset, b"EMU_SHARED ") for offset in shared), *_separate_overloads(tree)]
    return edited(tree.data, set(edits)).decode()


def _separate_overloads(tree: Tree) -> Iterator[Change]:
    """Of functions that differ only in their spaces, one serves if the bodies are alike. Otherwise each gets a name."""
    overloads: dict[tuple[str, ...], list[Cursor]] = defaultdict(list)
    for function in tree.of_kind(*FUNCTIONS):
        if function.is_definition():
            scope, type_ = function.semantic_parent.get_usr(), function.type.get_canonical().spelling
            overloads[scope, function.spelling, SPACE_WORDS.sub("", type_).replace(" ", "")].append(function)
    suffixes: dict[Cursor, bytes] = {}
    for first, *others in overloads.values():
        for number, function in enumerate(others):
            start, end = function.extent.start.offset, function.extent.end.offset
            if _body(tree, function) == _body(tree, first):
                yield start, end, b"\n" * tree.data.count(b"\n", start, end)
            else:
                suffixes[function.canonical] = b"_in_space_%d" % number
    mentions = tree.of_kind(CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR, *FUNCTIONS) if suffixes else ()
    for cursor in mentions:
        if cursor.referenced is not None and (suffix := suffixes.get(cursor.referenced.canonical)):
            end = cursor.location.offset + len(cursor.spelling)
            yield end, end, suffix


def _body(tree: Tree, function: Cursor) -> list[str]:
    """A body that passes a pointer on may reach other overloads, so only one that calls nothing can be alike."""
    calls = (each.referenced for each in function.walk_preorder() if each.kind == CursorKind.CALL_EXPR)
    if any(
        callee is not None and callee.kind in FUNCTIONS and tree.is_users(callee) and callee.spelling.isidentifier()
        for callee in calls
    ):
        return [function.get_usr(), str(function.location.offset)]
    words = re.findall(r"\w+|\S", tree.text(function).replace("constant", "const"))
    return [word for word in words if word not in ("device", "threadgroup", "thread", "const")]
