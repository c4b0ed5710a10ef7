"""What Metal forbids and C++ for OpenCL allows, where no macro in the stand-in's header can tell."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind, StorageClass, TypeKind

from transpile.runtimes.metal.tree import FUNCTIONS, Fault, Tree, attributes_of, is_kernel, space_of, unwrapped

_CASTS = {CursorKind.CSTYLE_CAST_EXPR, CursorKind.CXX_STATIC_CAST_EXPR, CursorKind.CXX_REINTERPRET_CAST_EXPR}
_CASTS |= {CursorKind.CXX_CONST_CAST_EXPR, CursorKind.CXX_FUNCTIONAL_CAST_EXPR}
_TYPED = {CursorKind.VAR_DECL, CursorKind.PARM_DECL, CursorKind.FIELD_DECL, CursorKind.INTEGER_LITERAL, *_CASTS}
_ALIASES = {CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL}
_ABSENT = {
    CursorKind.CXX_BASE_SPECIFIER: "Metal has no derived classes",
    CursorKind.LABEL_STMT: "Metal has no labels",
    CursorKind.CXX_DELETE_EXPR: "Metal has no 'delete'",
    CursorKind.ASM_STMT: "Metal has no inline assembly",
}


def faults(tree: Tree) -> Iterator[Fault]:
    for cursor in tree.cursors:
        kind = cursor.kind
        if kind in _ABSENT:
            yield cursor, _ABSENT[kind]
        if kind in _TYPED or kind in _ALIASES or kind in FUNCTIONS:
            yield from _type_faults(tree, cursor)
        if kind == CursorKind.VAR_DECL:
            yield from _variable_faults(tree, cursor)
        elif kind == CursorKind.CALL_EXPR:
            yield from _call_faults(tree, cursor)


def _type_faults(tree: Tree, cursor: Cursor) -> Iterator[Fault]:
    kind = cursor.kind
    type_ = (
        cursor.result_type if kind in FUNCTIONS else cursor.underlying_typedef_type if kind in _ALIASES else cursor.type
    )
    spelling = type_.spelling
    if re.search(r"\blong long\b|__int128", spelling):
        yield cursor, "Metal has no 'long long'"
    # Clang puts what a pointer or reference names no space for in OpenCL's generic one.
    # Apple's compiler lets a reference to an array go without one.
    is_exempt = type_.kind == TypeKind.AUTO or "(__generic &" in spelling
    if "__generic" in spelling and not is_exempt and not re.match(r"[^=]*\bauto\b", tree.text(cursor)):
        yield cursor, "a pointer or reference must name an address space"


def _variable_faults(tree: Tree, variable: Cursor) -> Iterator[Fault]:
    if variable.semantic_parent.kind in FUNCTIONS:
        if variable.storage_class == StorageClass.STATIC:
            yield variable, "a function cannot have a static variable"
    elif not variable.type.get_canonical().spelling.count("const") or not _says_constant(tree, variable):
        yield variable, "a variable at program scope must be in the constant address space"


def _says_constant(tree: Tree, variable: Cursor) -> bool:
    """To clang such a variable is the same as one that is merely `const`, so the text is asked, macros included."""
    start = max(tree.data.rfind(mark, 0, variable.extent.start.offset) for mark in (b";", b"}", b"\n"))
    words = set(re.findall(rb"\w+", tree.data[start + 1 : variable.location.offset + len(variable.spelling)]))
    return b"constant" in words or not words.isdisjoint(re.findall(rb"#\s*define\s+(\w+).*\bconstant\b", tree.data))


def _call_faults(tree: Tree, call: Cursor) -> Iterator[Fault]:
    if (callee := call.referenced) is None or not tree.is_users(callee):
        return
    if is_kernel(callee):
        yield call, "a kernel cannot be called"
    elif callee.kind == CursorKind.CXX_METHOD and not callee.is_default_method() and not callee.is_static_method():
        object_ = unwrapped(next(call.get_children()))
        if object_.kind == CursorKind.MEMBER_REF_EXPR and object_.referenced == callee:
            object_ = unwrapped(next(object_.get_children(), object_))
        type_ = object_.type.get_canonical()
        space = space_of(type_.get_pointee() if type_.kind == TypeKind.POINTER else type_)
        if space not in ("", "thread") and _is_for_thread(callee):
            yield call, f"'{callee.spelling}' is a method for objects in the thread address space, and not in {space}"


def _is_for_thread(method: Cursor) -> bool:
    return method.type.spelling.endswith("__generic") and "for_device" not in attributes_of(method)
