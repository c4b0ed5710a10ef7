"""What a token edit may know of a parsed file: its tokens, cursors and declarations.

The edits to HIP and to host C++ import the front end through this module and the package itself, and nothing deeper.
"""

from transpile.frontends.cuda.clang import (
    Cursor,
    CursorKind,
    SourceLocation,
    Type,
    TypeKind,
    describe,
    headers,
    libclang,
)
from transpile.frontends.cuda.clang.describe import has_attribute, is_device_code, number_kind
from transpile.frontends.cuda.clang.text import (
    BRACKETS,
    Directive,
    SourceFile,
    Token,
    closing_index,
    decode,
    split_at,
    tokens_of,
)
from transpile.frontends.cuda.clang.unit import Extent, Position, Unit
from transpile.frontends.cuda.index.declarations import FUNCTIONS, Declaration
from transpile.frontends.cuda.index.instances import instance_name
from transpile.frontends.cuda.index.kernel_index import Definition, KernelIndex, is_nameable
from transpile.frontends.cuda.index.preprocessor import Conditional
from transpile.frontends.cuda.index.reachable import DEVICE_WORDS, Graph, head_of
from transpile.frontends.cuda.original import device_text
from transpile.frontends.cuda.ptx import why_unsupported
from transpile.frontends.cuda.texture_references import reference_at

__all__ = [
    "BRACKETS",
    "DEVICE_WORDS",
    "FUNCTIONS",
    "Conditional",
    "Cursor",
    "CursorKind",
    "Declaration",
    "Definition",
    "Directive",
    "Extent",
    "Graph",
    "KernelIndex",
    "Position",
    "SourceFile",
    "SourceLocation",
    "Token",
    "Type",
    "TypeKind",
    "Unit",
    "closing_index",
    "decode",
    "describe",
    "device_text",
    "has_attribute",
    "head_of",
    "headers",
    "instance_name",
    "is_device_code",
    "is_nameable",
    "libclang",
    "number_kind",
    "reference_at",
    "split_at",
    "tokens_of",
    "why_unsupported",
]
