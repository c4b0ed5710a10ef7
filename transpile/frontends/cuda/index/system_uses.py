"""Whether device code uses the C and C++ libraries, which most files include only for their host code."""

from collections.abc import Collection, Iterator

from transpile.frontends.cuda.clang import Cursor, CursorKind, headers, libclang
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.kernel_index import KernelIndex

_REFERENCES = {CursorKind.DECL_REF_EXPR, CursorKind.TYPE_REF, CursorKind.TEMPLATE_REF}


def headers_used(kernel_index: KernelIndex, code: Collection[Declaration]) -> list[str]:
    """The headers of either library to compile `code` with: all that the file includes, or none."""
    unit = kernel_index.unit
    names = sorted({*unit.library, *kernel_index.preprocessed.system.values()})
    if names and uses_libraries(kernel_index, code):
        return names
    # The language itself calls for the first two. The third is ours, so its macros count as no use of a library.
    has_new = any(token.text == "new" for declaration in code for token in declaration.tokens)
    few = (("initializer_list", unit.library), ("new", has_new), ("float.h", "cfloat" in names))
    return [name for name, is_used in few if is_used]


def uses_libraries(kernel_index: KernelIndex, code: Collection[Declaration]) -> bool:
    return any(_uses_system(kernel_index, declaration) for declaration in code)


def opens_inner_namespace(kernel_index: KernelIndex, declaration: Declaration) -> bool:
    """Whether it is a using-directive for a namespace within `std`."""
    directives = (cursor for cursor in declaration.cursors if cursor.kind == CursorKind.USING_DIRECTIVE)
    named = (child.referenced for cursor in directives for child in libclang.children(cursor))
    inner = (namespace for namespace in named if namespace is not None and namespace.spelling != "std")
    return any(headers.is_cpp_library(kernel_index.unit.file(libclang.file_of(each)).name) for each in inner)


def _uses_system(kernel_index: KernelIndex, declaration: Declaration) -> bool:
    unit = kernel_index.unit
    if any(cursor.kind == CursorKind.USING_DIRECTIVE for cursor in declaration.cursors):
        return False
    if declaration.fragments or any(token.text == "std" for token in declaration.tokens):
        return True
    places = (Position(declaration.file, token.start) for token in declaration.tokens)
    macros = (use.referenced for place in places if (use := unit.macro_uses.get(place)))
    targets = (*macros, *(target for cursor in declaration.cursors for target in _referenced(cursor)))
    return any(target is not None and headers.is_system(unit.file(libclang.file_of(target)).name) for target in targets)


def _referenced(root: Cursor) -> Iterator[Cursor | None]:
    for cursor in libclang.descendants(root):
        if cursor.kind == CursorKind.OVERLOADED_DECL_REF:
            yield from libclang.overloads(cursor)
        elif cursor.kind in _REFERENCES:
            yield cursor.referenced
