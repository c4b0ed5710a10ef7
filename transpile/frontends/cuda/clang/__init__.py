"""The CUDA reader's one way to libclang: parsing, its cursors and types, and the text that they point into."""

from clang.cindex import (
    Cursor,
    CursorKind,
    PrintingPolicy,
    PrintingPolicyProperty,
    SourceLocation,
    SourceRange,
    Type,
    TypeKind,
)

__all__ = [
    "Cursor",
    "CursorKind",
    "PrintingPolicy",
    "PrintingPolicyProperty",
    "SourceLocation",
    "SourceRange",
    "Type",
    "TypeKind",
]
