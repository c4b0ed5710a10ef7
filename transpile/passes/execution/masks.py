"""The regions of a function that only some threads take part in, their masks, and expressions that use a mask."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from transpile import ir
from transpile.ir import build
from transpile.passes.execution.uniformity import Varying

TRUE, FALSE = ir.Number(1, ir.BOOL), ir.Number(0, ir.BOOL)

Role = Literal["active", "looping", "working", "in_branch", "in_else"]
"""A kind of region, and the name of its mask: the function, a loop, one round of a loop, and the arms of an `if`."""

_LEFT_BY: dict[type, Role] = {ir.Return: "active", ir.Break: "looping", ir.Continue: "working"}


@dataclass(slots=True)
class Region:
    node: ir.Node
    role: Role
    declared: set[str] = field(default_factory=set)


class Masks:
    """The regions that a walk is inside, and the mask of each region that has so far needed one."""

    def __init__(self, taken_names: Iterable[str]) -> None:
        self.names = build.Names(taken_names)
        self.regions: list[Region] = []
        """Outermost first."""
        self._masks: dict[tuple[int, Role], ir.Local] = {}

    @property
    def count(self) -> int:
        return len(self._masks)

    def of(self, region: Region) -> ir.Local | None:
        return self._masks.get((id(region.node), region.role))

    def require(self, region: Region) -> ir.Local:
        key = id(region.node), region.role
        if key not in self._masks:
            self._masks[key] = ir.Local(self.names.fresh(region.role), ir.BOOL)
        return self._masks[key]

    @contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        self.regions.append(region)
        yield
        self.regions.pop()

    def guarding_depth(self, varying: Varying) -> int | None:
        """The innermost region whose mask may be false here. A mask is never true where an outer one is false."""
        masks = map(self.of, self.regions)
        return max((depth for depth, mask in enumerate(masks) if mask and mask.name in varying), default=None)

    def guard(self, varying: Varying) -> ir.Local | None:
        depth = self.guarding_depth(varying)
        return None if depth is None else self.of(self.regions[depth])

    def innermost_loop(self) -> ir.Node | None:
        return next((region.node for region in reversed(self.regions) if region.role == "looping"), None)

    def cleared_by(self, jump: ir.Jump) -> Iterator[ir.Local]:
        """The masks of the regions that a jump leaves. The outermost of them, and each loop, must have one."""
        start = max(depth for depth, region in enumerate(self.regions) if region.role == _LEFT_BY[type(jump)])
        for region in self.regions[start:]:
            needed = region is self.regions[start] or region.role == "looping"
            if mask := self.require(region) if needed else self.of(region):
                yield mask


def declare(variable: ir.Local, value: ir.Expr) -> ir.Declare:
    return ir.Declare(ir.Variable(variable.name, variable.type), value, span=value.span)


def both(guard: ir.Expr | None, condition: ir.Expr | None) -> ir.Expr:
    assert condition
    return build.binary(ir.Op.LOGICAL_AND, guard, condition) if guard else condition


def when(guard: ir.Expr, value: ir.Expr, otherwise: ir.Expr | None = None) -> ir.Expr:
    """A value that is evaluated only under a guard, and is otherwise zero unless another is given."""
    if value.type == ir.BOOL and otherwise is None:
        return both(guard, value)
    return ir.Select(guard, value, otherwise or build.zero(value.type), value.type, span=value.span)


def ask(question: str, mask: ir.Expr) -> ir.Expr:
    """`question` is `WARP_NEEDS` or `WARP_REPEATS`."""
    return ir.Builtin(question, (mask,), ir.BOOL)
