"""The IR's expressions.

**Conversions are explicit.** Operands already have the type that the operation is done in, arguments have their
parameters' types, and conditions are `Bool`. Pointers may differ from what is wanted in their qualifiers alone.

**Order is C's.** `&&`, `||`, `Select` and `Sequence` order their operands, and a call's arguments come before its body.
Nothing else is ordered, so a front end puts what its language does order into separate statements.

**Places.** `Local`, `Global`, `Deref`, `Index` into a pointer, and `Index` or `Member` of a place denote memory.
A place is read wherever a value is wanted. References have become pointers.

**Names** are unique keys: a function's variables within that function, and functions, structs and module variables
within the module. What precedes a `#` is the spelling wanted in the port, so `i` and `i#2` both ask for `i`.
"""

from dataclasses import field
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.ir.types import I8, U32, U64, Pointer, Space, Type


class _Walked:
    """What `traversal` keeps of the nodes below one. These are no fields, so that a copy starts with None in each."""

    __slots__ = __caches__ = ("children_", "found_", "kinds_")
    children_: Any
    found_: Any
    kinds_: Any


@frozen
class Node(_Walked):
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


class Expression(Node):
    __slots__ = ()


class Op(Enum):
    """Integer arithmetic is done in 32 or 64 bits. Unsigned results wrap; signed overflow is undefined."""

    ADD = "+"
    SUB = "-"
    MUL = "*"
    DIV = "/"
    """Integers truncate towards zero. Floats are correctly rounded."""
    REM = "%"
    """Integers only. The result has the dividend's sign."""
    SHL = "<<"
    SHR = ">>"
    """The count of a shift has its own type. One outside the width shifts every bit out, as on NVIDIA GPUs."""
    AND = "&"
    OR = "|"
    XOR = "^"
    EQ = "=="
    NE = "!="
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    LOGICAL_AND = "&&"
    LOGICAL_OR = "||"


COMPARISONS = frozenset({Op.EQ, Op.NE, Op.LT, Op.LE, Op.GT, Op.GE})
LOGICAL = frozenset({Op.LOGICAL_AND, Op.LOGICAL_OR})
SHIFTS = frozenset({Op.SHL, Op.SHR})
NEGATED = {Op.EQ: Op.NE, Op.NE: Op.EQ, Op.LT: Op.GE, Op.GE: Op.LT, Op.GT: Op.LE, Op.LE: Op.GT}
"""The comparison that holds where one fails, unless an operand is a NaN."""
MIRRORED = {Op.LT: Op.GT, Op.GT: Op.LT, Op.LE: Op.GE, Op.GE: Op.LE}
"""The ordering that says the same with its operands swapped."""


class UnaryOp(Enum):
    NEGATE = "-"
    NOT = "!"
    COMPLEMENT = "~"


@frozen
class Number(Expression):
    """A `Bool`, `Int` or `Float` value that its type holds exactly, or 0 as a null pointer."""

    value: int | float
    type: Type
    text: str = field(default="", compare=False)
    """The user's spelling without its suffix, such as `0xff`, `1e-3` or `'B'`."""


@frozen
class Text(Expression):
    """A string literal, unescaped."""

    value: str
    type: ClassVar[Type] = Pointer(I8, Space.CONSTANT, const=True)


@frozen
class Constant(Expression):
    """A named compile-time scalar: an object-like macro, `constexpr`, enumerator or template argument.

    It means `value`, which uses no variable. The port defines it at file scope, in order of `defined_at`,
    unless a `DeclareConstant` of the same name in the function does.
    """

    name: str
    value: "Expr"
    type: Type
    comment: str = field(default="", compare=False)
    defined_at: Span = field(default=NOWHERE, compare=False)
    formula: str = field(default="", compare=False, repr=False)
    """How the user wrote a value that is computed with doubles, for a comment where a pass has folded it."""


@frozen
class SizeOf(Expression):
    """`value` is CUDA's size of the type, whatever passes later do to `of`."""

    of: Type
    value: int
    type: ClassVar[Type] = U64


@frozen
class Local(Expression):
    """A parameter, or a variable that the function declares."""

    name: str
    type: Type


@frozen
class Global(Expression):
    """One of the module's variables."""

    name: str
    type: Type


@frozen
class ThreadIndex(Expression):
    which: Literal["threadIdx", "blockIdx", "blockDim", "gridDim"]
    axis: int
    type: ClassVar[Type] = U32


@frozen
class Unary(Expression):
    op: UnaryOp
    operand: "Expr"
    type: Type


@frozen
class Binary(Expression):
    """Also pointer + integer, pointer - integer, pointer - pointer (an I64 count) and comparisons of pointers.

    A float product may fuse with a sum that uses it, as under nvcc.
    """

    op: Op
    left: "Expr"
    right: "Expr"
    type: Type
    parenthesized: bool = field(default=False, compare=False, repr=False)
    """The user wrote parentheses around it, which the port keeps where it is an operand."""


@frozen
class Select(Expression):
    """`condition ? then : otherwise`. It is a value, never a place, and evaluates one arm."""

    condition: "Expr"
    then: "Expr"
    otherwise: "Expr"
    type: Type


@frozen
class Sequence(Expression):
    """The comma operator."""

    first: "Expr"
    second: "Expr"
    type: Type


@frozen
class Assign(Expression):
    """Stores into a place of any type but `Array`, and yields the value."""

    target: "Expr"
    value: "Expr"
    type: Type


@frozen
class Update(Expression):
    """`target op= value`: the target, evaluated once, is converted to `computed_in`, combined, and converted back."""

    op: Op
    target: "Expr"
    value: "Expr"
    computed_in: Type
    type: Type


@frozen
class Step(Expression):
    """`++` (a delta of 1) or `--` (-1)."""

    target: "Expr"
    delta: int
    prefix: bool
    type: Type


@frozen
class Convert(Expression):
    """Between `Bool`, `Int` and `Float` by value, from a pointer to `Bool`, or from anything to `Void`.

    From a struct to its own type, it makes a copy.
    Integers wrap. Float to integer truncates, and for 32 and 64 bits saturates, as on NVIDIA GPUs.
    """

    operand: "Expr"
    type: Type
    implicit: bool = field(default=True, compare=False)
    """The user wrote no cast, so the port needs one only where its language would do otherwise."""


@frozen
class PointerCast(Expression):
    """The same address as another pointer type, or between a pointer and an integer. The types may alias."""

    operand: "Expr"
    type: Type


@frozen
class BitCast(Expression):
    """The same bits as another scalar or vector type of equal size."""

    operand: "Expr"
    type: Type


@frozen
class AddressOf(Expression):
    place: "Expr"
    type: Type


@frozen
class Decay(Expression):
    """A pointer to the first element of an array place."""

    array: "Expr"
    type: Type


@frozen
class Deref(Expression):
    pointer: "Expr"
    type: Type


@frozen
class Index(Expression):
    """`base[index]`, where the base is a pointer or an array (with no `Decay`), and the index any integer."""

    base: "Expr"
    index: "Expr"
    type: Type


@frozen
class Member(Expression):
    """A field of a struct, or x, y, z or w of a vector. `p->f` is a `Member` of a `Deref`."""

    base: "Expr"
    name: str
    type: Type


@frozen
class Construct(Expression):
    """A struct, vector or array from its first parts, the rest being zero. A union takes its first field.

    An array is constructed only as an initialiser or inside another `Construct`.
    """

    items: tuple["Expr", ...]
    type: Type


@frozen
class Call(Expression):
    """A call of one of the module's functions. Nothing is recursive."""

    function: str
    args: tuple["Expr", ...]
    type: Type


@frozen
class Builtin(Expression):
    """A CUDA built-in under its CUDA name, with the meaning that CUDA documents and every argument present.

    The name and the argument types select a rule. `printf` takes a `Text` and promoted arguments, `assert` a `Bool`
    and perhaps a `Text`, and `memcpy` and `memset` take pointers of any type.
    """

    name: str
    args: tuple["Expr", ...]
    type: Type


@frozen
class Native(Expression):
    """A function of the target language or of our support code, or with `args` of None a bare name.

    Only passes make these.
    """

    spelling: str
    args: tuple["Expr", ...] | None
    type: Type
    support: str = ""
    """The support template that defines it."""
    pure: bool = True
    """It writes no memory and waits for no other thread."""


Write = Assign | Update | Step
Expr = (
    Number
    | Text
    | Constant
    | SizeOf
    | Local
    | Global
    | ThreadIndex
    | Unary
    | Binary
    | Select
    | Sequence
    | Assign
    | Update
    | Step
    | Convert
    | PointerCast
    | BitCast
    | AddressOf
    | Decay
    | Deref
    | Index
    | Member
    | Construct
    | Call
    | Builtin
    | Native
)
if not TYPE_CHECKING:  # The union lets mypy check that a `match` is whole. `isinstance` would try each member in turn.
    Expr = Expression
