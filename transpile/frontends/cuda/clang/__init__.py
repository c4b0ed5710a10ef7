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

# `Enum` hashes a member's name in Python, and each node's kind is looked up in several sets.
CursorKind.__hash__ = TypeKind.__hash__ = object.__hash__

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
