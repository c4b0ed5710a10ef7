"""What an expression evaluates to. The IR inside a value has no effects, so it may be used any number of times."""

from collections.abc import Callable

from transpile import ir
from transpile.diagnostics import Diagnostic
from transpile.frontends.python import types as t
from transpile.frozen import frozen


@frozen
class Scalar:
    expr: ir.Expr
    type: t.Number
    constant: int | float | complex | None = None
    """Its value, where the original's compiler knows it too."""
    decides: bool = True
    """Whether a branch on the constant is dropped. Numba keeps those on an item of a tuple or of a module."""
    is_numpy: bool = False
    """The constant is a NumPy scalar, whose type `cupyx.jit` keeps, and not one of Python's numbers."""
    is_bare_sum: bool = False
    """It is `jit.grid(1)`, which CuPy pastes into its CUDA as a sum with no parentheses."""

    @property
    def deciding(self) -> int | float | complex | None:
        return self.constant if self.decides else None


@frozen
class Items:
    """A tuple."""

    items: tuple["Value", ...]
    names: tuple[str, ...] = ()

    @property
    def type(self) -> t.Tuple:
        return t.Tuple(tuple(item.type for item in self.items), self.names)


@frozen
class View:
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
class RecordAt:
    place: ir.Expr
    type: t.Record


@frozen
class Static:
    """Something that exists only while compiling."""

    value: object

    @property
    def type(self) -> t.Known:
        return t.Known(self.value)


@frozen
class Maybe:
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
class Method:
    owner: Value
    name: str

    def __str__(self) -> str:
        return f"method `{self.name}`"
