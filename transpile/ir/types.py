"""The IR's types. Their sizes and alignments are CUDA's on a 64-bit Linux host; see `layout`."""

from dataclasses import field
from enum import Enum
from typing import TYPE_CHECKING

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.core.program import Origin

if TYPE_CHECKING:
    from transpile.ir.expressions import Expr


class Space(Enum):
    GENERIC = "generic"
    """Not yet inferred. Front ends give this to every pointer."""
    PRIVATE = "private"
    SHARED = "shared"
    GLOBAL = "global"
    CONSTANT = "constant"


@frozen
class Void:
    pass


@frozen
class Bool:
    """One byte that holds 0 or 1."""


@frozen
class Int:
    """Two's complement. Plain `char` is signed, and an enum is its underlying integer."""

    bits: int
    signed: bool
    alias: str = field(default="", compare=False)
    """The user's file-scope typedef, macro or enum name for it, which the port keeps."""


@frozen
class Float:
    """IEEE binary32 or binary64, rounded to nearest even."""

    bits: int
    alias: str = field(default="", compare=False)


@frozen
class Half:
    """`__half` or `__nv_bfloat16`. It is only copied and bit-cast: all arithmetic and conversion is by `Builtin`."""

    brain: bool = False


Scalar = Bool | Int | Float | Half


@frozen
class Vector:
    """A CUDA vector such as `float3` or `__half2`: a struct of x, y, z and w with no operators of its own."""

    element: Int | Float | Half
    count: int
    alias: str = field(default="", compare=False)

    @property
    def components(self) -> tuple[str, ...]:
        return COMPONENTS[: self.count]


Aliasable = Int | Float | Vector


@frozen
class Pointer:
    """`const`, `volatile` and `coherent` describe the memory pointed to, and `restrict` the pointer."""

    pointee: "Type"
    space: Space = Space.GENERIC
    const: bool = False
    volatile: bool = False
    restrict: bool = False
    coherent: bool = False
    """Other blocks of the same launch read what is written through it, or the reverse."""
    may_alias: bool = False
    """The memory behind it is also accessed as another type."""


@frozen
class Array:
    """A count of None is `extern __shared__`, whose length the launch gives."""

    element: "Type"
    count: int | None
    extent: "Expr | None" = field(default=None, compare=False)
    """The count as the user wrote it, in literals and `Constant`s."""


@frozen
class Struct:
    """Refers to the module's `StructDef` of this name."""

    name: str


@frozen
class NativeType:
    """A type of the target language or of our support code. Only passes make these."""

    spelling: str
    size: int
    align: int
    support: str = ""
    """The support template that defines it."""


Type = Void | Bool | Int | Float | Half | Vector | Pointer | Array | Struct | NativeType


@frozen
class Field:
    name: str
    type: Type
    align: int = 0
    """An alignment above the type's own, or 0."""
    comment: str = field(default="", compare=False)
    origin: Origin | None = None
    """In a struct that gathers several of a kernel's parameters, what the host puts here."""


@frozen
class StructDef:
    """A plain struct or union, laid out by C's rules. Bases and bit-fields have become ordinary fields."""

    name: str
    fields: tuple[Field, ...]
    union: bool = False
    align: int = 0
    packed: bool = False
    comment: str = field(default="", compare=False)
    span: Span = field(default=NOWHERE, compare=False)

    def field_named(self, name: str) -> Field:
        return next(member for member in self.fields if member.name == name)


VOID, BOOL = Void(), Bool()
I8, I16, I32, I64 = (Int(bits, signed=True) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Int(bits, signed=False) for bits in (8, 16, 32, 64))
F32, F64 = Float(32), Float(64)
F16, BF16 = Half(), Half(brain=True)
COMPONENTS = ("x", "y", "z", "w")
