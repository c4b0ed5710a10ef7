"""What an expression evaluates to. The IR inside a value has no effects, so it may be used any number of times."""

from collections.abc import Callable
from dataclasses import field
from enum import Enum
from typing import Any

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t


class Made(Enum):
    CONSTANT = "a literal or a global"
    OPERATION = "one operator between two constants"
    NONE = "an argument that is None"
    NOT_NONE = "an argument typed as a literal, or a global array"
    ARGUMENT = "any other argument"
    COMPUTED = "anything else"


@frozen
class Definition:
    """How a value was made, which is all that Numba goes by when it drops branches. See `pruning`."""

    made: Made
    value: Any = None
    late: bool = False
    """Numba may not see it until its last look."""
    sure: bool = True
    """Otherwise Numba may not see it at all."""
    literal: int | tuple[int, ...] | None = None
    """For a parameter, the integers that the call wrote out. Numba knows them, and they can size an array."""


COMPUTED = Definition(Made.COMPUTED)


@frozen
class _Assignable:
    definition: Definition = field(default=COMPUTED, compare=False, kw_only=True)
    """Kept up only for what a name holds, and for the arguments of a call."""


@frozen
class Scalar(_Assignable):
    expr: ir.Expr
    type: t.Number
    constant: int | float | complex | None = None
    """Its value, where the original's compiler knows it too."""
    is_numpy: bool = False
    """The constant is a NumPy scalar, whose type `cupyx.jit` keeps, and not one of Python's numbers."""
    is_bare_sum: bool = False
    """It is `jit.grid(1)`, which CuPy pastes into its CUDA as a sum with no parentheses."""


@frozen
class Items(_Assignable):
    """A tuple."""

    items: tuple["Value", ...]
    names: tuple[str, ...] = ()

    @property
    def type(self) -> t.Tuple:
        return t.Tuple(tuple(item.type for item in self.items), self.names)


@frozen
class View(_Assignable):
    """An array. `data` points to its first element, or is a C array of the same shape. Strides count elements."""

    type: t.Array
    data: ir.Expr
    shape: tuple[ir.Expr, ...]
    strides: tuple[ir.Expr, ...]
    read_only: bool = False

    @property
    def is_storage(self) -> bool:
        """It is the whole of a shared, local or constant array, so a name for it needs no variables."""
        return isinstance(self.data, ir.Local | ir.Global) and isinstance(self.data.type, ir.Array)


@frozen
class RecordAt(_Assignable):
    place: ir.Expr
    type: t.Record


@frozen
class Static(_Assignable):
    """Something that exists only while compiling."""

    value: object

    @property
    def type(self) -> t.Known:
        return t.Known(self.value)


@frozen
class Maybe(_Assignable):
    """A number or None. Using None as a number stops the thread, as Numba's TypeError does."""

    is_set: ir.Expr
    number: Scalar

    @property
    def type(self) -> t.Optional:
        return t.Optional(self.number.type)


Value = Scalar | Items | View | RecordAt | Static | Maybe
NONE = Static(None)


@frozen
class Unusable:
    """What a name holds after paths that disagree about its type. Only reading it is an error."""

    diagnostic: Diagnostic


@frozen
class Slice:
    start: Scalar | None = None
    stop: Scalar | None = None
    step: Scalar | None = None


@frozen
class Range:
    start: Scalar
    stop: Scalar
    step: Scalar
    unroll: int | None = None

    def __str__(self) -> str:
        return "range"


@frozen
class Counted:
    """What `enumerate`, `zip` and `reversed` give: `item` makes the value at a position from 0 to `length`."""

    length: Scalar
    item: Callable[[Scalar], Value]

    def __str__(self) -> str:
        return "iterator"


@frozen
class Unrolled:
    """What `literal_unroll` makes of a tuple whose items differ in type."""

    items: tuple[Value, ...]

    def __str__(self) -> str:
        return "literal_unroll"


@frozen
class Method:
    owner: Value
    name: str

    def __str__(self) -> str:
        return f"method `{self.name}`"
