"""The calls of libclang's C API that its Python bindings leave out, or make slowly."""

import atexit
import os
from collections.abc import Callable, Iterable, Iterator
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_double,
    c_int,
    c_longlong,
    c_size_t,
    c_uint,
    c_ulonglong,
    c_void_p,
    sizeof,
)
from ctypes import string_at as bytes_at
from functools import cache
from io import BytesIO
from itertools import compress, count
from typing import Any

from clang import cindex
from clang.cindex import Cursor, SourceLocation, SourceRange, TranslationUnit

# Otherwise libclang parses on a thread of its own, whose stack is too small for generated kernels.
os.environ.setdefault("LIBCLANG_NOTHREADS", "1")

_api = cindex.conf.lib
_INTEGER, _FLOAT = 1, 2
_CONTINUE, _RECURSE = 1, 2
_INCLUSION_VISITOR = CFUNCTYPE(None, c_void_p, POINTER(SourceLocation), c_uint, c_void_p)


class _RangeList(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(SourceRange)))


_LOCATION_OUTPUTS = (SourceLocation, POINTER(c_void_p), c_void_p, c_void_p, POINTER(c_uint))
_SIGNATURES: dict[str, tuple[Any, tuple[Any, ...]]] = {
    "clang_Cursor_Evaluate": (c_void_p, (Cursor,)),
    "clang_Cursor_getVarDeclInitializer": (Cursor, (Cursor,)),
    "clang_Cursor_isDynamicCall": (c_int, (Cursor,)),
    "clang_EvalResult_dispose": (None, (c_void_p,)),
    "clang_EvalResult_getAsDouble": (c_double, (c_void_p,)),
    "clang_EvalResult_getAsLongLong": (c_longlong, (c_void_p,)),
    "clang_EvalResult_getAsUnsigned": (c_ulonglong, (c_void_p,)),
    "clang_EvalResult_getKind": (c_int, (c_void_p,)),
    "clang_EvalResult_isUnsignedInt": (c_uint, (c_void_p,)),
    "clang_disposeSourceRangeList": (None, (POINTER(_RangeList),)),
    "clang_getAllSkippedRanges": (POINTER(_RangeList), (TranslationUnit,)),
    "clang_getCursorUnaryOperatorKind": (c_int, (Cursor,)),
    "clang_getExpansionLocation": (None, _LOCATION_OUTPUTS),
    "clang_getFileContents": (c_void_p, (TranslationUnit, c_void_p, POINTER(c_size_t))),
    "clang_getFileLocation": (None, _LOCATION_OUTPUTS),
    "clang_getFileName": (cindex._CXString, (c_void_p,)),
    "clang_getIncludedFile": (c_void_p, (Cursor,)),
    "clang_getInclusions": (None, (TranslationUnit, _INCLUSION_VISITOR, c_void_p)),
    "clang_getSpellingLocation": (None, _LOCATION_OUTPUTS),
    "clang_isInvalidDeclaration": (c_uint, (Cursor,)),
}


# The bindings ask libclang twice whether a cursor is null before each property, which is most of a walk's time.
_NULL = cindex.CursorKind.INVALID_FILE.value
_KINDS = {kind.value: kind for kind in cindex.CursorKind}
Cursor.is_null = lambda self: self._kind_id == _NULL
Cursor.kind = property(lambda self: _KINDS[self._kind_id])


@atexit.register
def _leave_memory_to_the_system() -> None:
    """The bindings' destructors fail, noisily, once the interpreter has begun to take their module apart."""
    for class_ in (TranslationUnit, cindex.Index):
        class_.__del__ = lambda self: None


@cache
def function(name: str) -> Any:
    # Indexing gives a new function object, so the bindings' own signatures are left alone.
    found = _api[name]
    found.restype, found.argtypes = _SIGNATURES[name]
    return found


def evaluate(cursor: Cursor) -> int | float | None:
    """The value of a constant expression, or of a variable's constant initialiser."""
    result = function("clang_Cursor_Evaluate")(cursor)
    if not result:
        return None
    kind, value = function("clang_EvalResult_getKind")(result), None
    if kind == _FLOAT:
        value = function("clang_EvalResult_getAsDouble")(result)
    elif kind == _INTEGER:
        unsigned = function("clang_EvalResult_isUnsignedInt")(result)
        value = function("clang_EvalResult_getAsUnsigned" if unsigned else "clang_EvalResult_getAsLongLong")(result)
    function("clang_EvalResult_dispose")(result)
    return value


def extent(cursor: Cursor) -> SourceRange:
    return _api.clang_getCursorExtent(cursor)


def as_function(method: Cursor) -> Cursor:
    """libclang tells a method's template arguments only if it is taken for a plain function."""
    copy = Cursor.from_buffer_copy(method)
    copy._kind_id, copy._tu = cindex.CursorKind.FUNCTION_DECL.value, method._tu
    return copy


def initializer(variable: Cursor) -> Cursor | None:
    return Cursor.from_cursor_result(function("clang_Cursor_getVarDeclInitializer")(variable), variable)


def is_invalid(declaration: Cursor) -> bool:
    return bool(function("clang_isInvalidDeclaration")(declaration))


def is_dynamic_call(member: Cursor) -> bool:
    return bool(function("clang_Cursor_isDynamicCall")(member))


def _collect(cursor: Cursor, *rest: Any) -> int:
    rest[-1].append(cursor)
    return _CONTINUE


_COLLECT_CHILD = cindex.cursor_visit_callback(_collect)
COLLECT_MEMBER = cindex.fields_visit_callback(_collect)


def children(cursor: Cursor) -> list[Cursor]:
    """Several times faster than `get_children`."""
    found: list[Cursor] = []
    _api.clang_visitChildren(cursor, _COLLECT_CHILD, found)
    for child in found:
        child._tu = cursor._tu
    return found


def descendants(cursor: Cursor) -> list[Cursor]:
    """Everything below a cursor, parents first. Several times faster than `walk_preorder`."""
    return list(Cursors.below(cursor))


def descendants_of_kind(cursor: Cursor, *kinds: cindex.CursorKind) -> list[Cursor]:
    return list(Cursors.below(cursor).of(*kinds))


class Cursors:
    """A list that keeps only the bytes of its cursors, as the instances of a template may have millions."""

    def __init__(self, unit: TranslationUnit, runs: Iterable[bytes] = ()) -> None:
        self._unit, self._runs = unit, list(runs)

    @classmethod
    def below(cls, root: Cursor) -> "Cursors":
        found = BytesIO()

        def visit(child: Cursor, _parent: Cursor, _data: object) -> int:
            found.write(child)
            return _RECURSE

        _api.clang_visitChildren(root, cindex.cursor_visit_callback(visit), None)
        return cls(root._tu, [found.getvalue()])

    def append(self, cursor: Cursor) -> None:
        self._runs.append(bytes(cursor))

    def extend(self, others: "Cursors") -> None:
        """A loop over these goes on through the new ones."""
        self._runs += others._runs

    def __iter__(self) -> Iterator[Cursor]:
        return self._where(bool)

    def of(self, *kinds: cindex.CursorKind) -> Iterator[Cursor]:
        """Those of some kinds, without making objects of the others."""
        return self._where({kind.value for kind in kinds}.__contains__)

    def _where(self, is_wanted: Callable[[int], bool]) -> Iterator[Cursor]:
        size = sizeof(Cursor)
        for run in self._runs:
            numbers = memoryview(run).cast("i")[:: size // sizeof(c_int)]  # A cursor begins with its kind.
            for offset in compress(count(0, size), map(is_wanted, numbers)):
                cursor = Cursor.from_buffer_copy(run, offset)
                cursor._tu = self._unit
                yield cursor


def printed_call_operator(lambda_: Cursor) -> str | None:
    """With macros expanded, and `this->` before each member. The C API does not show that of a generic lambda."""
    operator = next((method for method in lambda_.type.get_methods() if method.spelling == "operator()"), None)
    return None if operator is None else str(operator.pretty_printed(cindex.PrintingPolicy.create(operator)))


def overloads(reference: Cursor) -> list[Cursor]:
    """The candidates that name lookup found for a call that a template's arguments decide."""
    found = (_api.clang_getOverloadedDecl(reference, i) for i in range(_api.clang_getNumOverloadedDecls(reference)))
    return [Cursor.from_non_null_cursor_result(cursor, reference) for cursor in found]


def inclusions(unit: TranslationUnit) -> list[tuple[int, int, SourceLocation]]:
    """Each time that a header was entered, in order: its handle, its depth and where it was named."""
    found = []

    def visit(handle: int, stack: Any, depth: int, _data: object) -> None:
        if depth:
            found.append((handle, depth, SourceLocation.from_buffer_copy(stack[0])))

    function("clang_getInclusions")(unit, _INCLUSION_VISITOR(visit), None)
    return found


def file_and_offset(location: SourceLocation, getter: str) -> tuple[int | None, int]:
    """A file's handle and a byte offset, from one of the `clang_get...Location` functions."""
    handle, offset = c_void_p(), c_uint()
    function(getter)(location, byref(handle), None, None, byref(offset))
    return handle.value, offset.value


def file_of(cursor: Cursor) -> int | None:
    """The handle of the file where it stands. Several times faster than by way of `Cursor.location`."""
    handle = c_void_p()
    location = _api.clang_getCursorLocation(cursor)
    function("clang_getExpansionLocation")(location, byref(handle), None, None, None)
    return handle.value


def file_name(handle: int) -> str:
    return str(cindex._CXString.from_result(function("clang_getFileName")(handle)))


def file_contents(unit: TranslationUnit, handle: int) -> bytes:
    size = c_size_t()
    address = function("clang_getFileContents")(unit, handle, byref(size))
    return bytes_at(address, size.value) if address else b""


def skipped_ranges(unit: TranslationUnit) -> list[SourceRange]:
    """What conditionals left out, each from the `#` of the directive that opens it into the one that closes it."""
    found = function("clang_getAllSkippedRanges")(unit)
    ranges = [SourceRange.from_buffer_copy(found.contents.ranges[index]) for index in range(found.contents.count)]
    function("clang_disposeSourceRangeList")(found)
    return ranges
