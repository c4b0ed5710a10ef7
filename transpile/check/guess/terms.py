"""Values as far as they can be known without running a kernel: what they depend on, and a rough formula."""

from collections.abc import Callable, Mapping
from functools import partial

from transpile.core.frozen import frozen
from transpile.ir import Op
from transpile.ir.constants import operate

LOOP = "#loop"
"""The source of whatever changes from one turn of a loop to the next."""

Assignment = Mapping[str, int | float]
Cell = tuple[str, ...]
"""A variable or input, and a path of fields in it. All the elements of an array are one cell."""

_MAX_FORMULA_SIZE = 80
_FOLLOWED = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.REM, Op.SHL, Op.SHR, Op.AND, Op.OR})


@frozen
class Term:
    sources: frozenset[str] = frozenset()
    """Names of leaves, of extents (`extent_name`) and of thread indices (`thread_name`), and `LOOP`."""
    formula: Callable[[Assignment], int | float] | None = None
    """Its value on the first turn of each loop, given the scalars and thread indices."""
    size: int = 1
    cells: tuple[Cell, ...] = ()
    """What a pointer may point to, or what a struct is a copy of."""

    @property
    def constant(self) -> int | float | None:
        return self.formula({}) if self.formula and not self.sources else None


def thread_name(which: str, axis: int) -> str:
    return f"#{which}.{'xyz'[axis]}"


def extent_name(array: str, axis: int) -> str:
    return f"{array}#{axis}"


POSITIONS = frozenset(thread_name(which, axis) for which in ("threadIdx", "blockIdx") for axis in range(3))


def constant(value: int | float) -> Term:
    return Term(formula=lambda _: value)


def named(name: str) -> Term:
    return Term(frozenset({name}), lambda values: values.get(name, 1))


def opaque(*parts: Term) -> Term:
    """Something computed from the parts in a way that is not followed."""
    cells = tuple(dict.fromkeys(cell for part in parts for cell in part.cells))
    return Term(frozenset().union(*(part.sources for part in parts)), cells=cells[:8])


def combine(op: Op, left: Term, right: Term) -> Term:
    return apply(partial(operate, op), left, right) if op in _FOLLOWED else opaque(left, right)


def apply(operation: Callable[..., int | float], *parts: Term) -> Term:
    unknown, size = opaque(*parts), 1 + sum(part.size for part in parts)
    formulas = [part.formula for part in parts if part.formula]
    if len(formulas) < len(parts) or size > _MAX_FORMULA_SIZE:
        return unknown

    def formula(values: Assignment) -> int | float:
        try:
            return operation(*(inner(values) for inner in formulas))
        except (ArithmeticError, TypeError, ValueError):
            return 0

    return Term(unknown.sources, formula, size, unknown.cells) if unknown.sources else constant(formula({}))


def either(usual: Term, other: Term) -> Term:
    """One of two values, taken to be the first where that has a formula with something to vary."""
    both = opaque(usual, other)
    chosen = usual if usual.formula and usual.sources else other if other.formula else usual
    return Term(both.sources, chosen.formula if both.sources else None, chosen.size, both.cells)
