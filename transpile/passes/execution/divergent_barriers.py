"""Finds threads that meet, at a warp operation or a barrier, from different places in the code.

NVIDIA GPUs let them wait for each other in different places. Elsewhere a group that runs in step takes one arm after
the other: a warp, an AMD wavefront, or the whole block once it is predicated.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, dropwhile
from typing import NamedTuple

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.limits import WARP_SIZE
from transpile.core.target import Target
from transpile.ir import build
from transpile.ir.places import changeable_locals, locals_in
from transpile.passes.execution import operations
from transpile.passes.execution.broadcasts import name_broadcasts
from transpile.passes.execution.meeting_points import Computed, MeetingPoints, Rendezvous
from transpile.passes.execution.split_barriers import SplitBarriers
from transpile.passes.execution.splitting import Splitting

Arm = tuple[ir.Node, ...]

_TILE_SIZES = (32, 16, 8, 4, 2)
_BARE_JUMPS = (ir.Return(), ir.Break(), ir.Continue())
_HINT = "prepare in the branch what each thread needs, and make the call once after the branch"


class _Partial(NamedTuple):
    """A rendezvous that some threads go round, and may make up for at another call."""

    rendezvous: Rendezvous
    condition: ir.Expr
    bound: int | None
    """As `Splitting.bound` gives it."""


def find_divergent_barriers(module: ir.Module, target: Target, last_axis: int = 0) -> Iterator[tuple[str, Diagnostic]]:
    """Each such place, with the name of the function that holds it."""
    if not any(map(operations.waits_for_threads, ir.find(ir.Builtin, *module.functions))):
        return
    module = name_broadcasts(module)
    finder = _Finder(module, target, last_axis)
    for function in (function for function in module.functions if function.name in finder.points.waiting):
        found = {diagnostic.span: diagnostic for diagnostic in (*finder.in_arms(function), *finder.in_turn(function))}
        yield from ((function.name, diagnostic) for diagnostic in found.values())
    barriers = SplitBarriers(module)
    threads = Splitting(module, finder.points.waiting | barriers.arriving, target.lockstep_width, last_axis)
    for function in (function for function in module.functions if function.name in barriers.waiting):
        for branch, arms in _branches(function):
            conflicts = barriers.conflicts(function, branch, arms, threads, target) if isinstance(branch, ir.If) else ()
            yield from ((function.name, diagnostic) for diagnostic in conflicts)


class _Finder:
    def __init__(self, module: ir.Module, target: Target, last_axis: int) -> None:
        self.target, self.points = target, MeetingPoints(module)
        self.splitting = cache(lambda size: Splitting(module, self.points.waiting, size, last_axis))
        self.partials: dict[str, tuple[list[_Partial], list[_Partial]]] = {}
        """For each function, those that nothing common to all threads comes before, and those that none follows."""

    def group_of(self, rendezvous: Rendezvous) -> Splitting:
        """What tells apart the threads that come to it together."""
        mask = rendezvous.mask
        if not isinstance(mask, Computed):
            return self.splitting(WARP_SIZE if mask else self.target.lockstep_width)
        tiles = (size for size in _TILE_SIZES if not self.splitting(size).splits(mask.function, mask.value))
        # A mask that is worked out from the lane is some tile's. One that each lane loads may name the whole warp.
        return self.splitting(next(tiles, WARP_SIZE if isinstance(mask.value, ir.Index) else _TILE_SIZES[-1]))

    def is_for_the_warp(self, rendezvous: Rendezvous) -> bool:
        """Whether its mask is the same in every lane, and was not made to fit a branch."""
        mask = rendezvous.mask
        return not isinstance(mask, Computed) or (not mask.is_voted and self.group_of(rendezvous).size == WARP_SIZE)

    def may_meet(self, first: Rendezvous, second: Rendezvous) -> bool:
        if first == second or first.operation != second.operation:
            return first == second
        values = [each.mask.value for each in (first, second) if isinstance(each.mask, Computed)]
        opposite = any(isinstance(value, ir.Unary) for value in values)
        return bool(values) and not opposite and self.is_for_the_warp(first) and self.is_for_the_warp(second)

    def in_arms(self, function: ir.Function) -> Iterator[Diagnostic]:
        """The same rendezvous in two arms of one branch."""

        def holds_barrier(node: ir.Node) -> bool:
            return any(not each.mask for each in self.points.within(function, node))

        for node, arms in _branches(function):
            if not (first := self.points.within(function, *arms[0])):
                continue
            both = {a for b in self.points.within(function, *arms[1]) for a in first if self.may_meet(a, b)}
            if both and not self.target.lockstep_width and isinstance(node, ir.If):
                if node.otherwise and operations.barriers_pair_up(node, holds_barrier):
                    both = {each for each in both if each.mask}  # Predication runs these arms side by side.
                if _only_waits(dropwhile(lambda part: not self.points.within(function, part), node.then)):
                    both = set()  # The first arm has nothing to learn from the second.
            condition = node.value if isinstance(node, ir.Switch) else node.condition
            if both and self.points.was_voted_on(function, condition):
                both = {each for each in both if not isinstance(each.mask, Computed)}
            split = (each for each in both if self.group_of(each).splits_those_here(function.name, condition))
            if names := [each.operation for each in split]:
                message = f"threads can take different arms here, and meet at `{min(names)}` in each"
                yield Diagnostic("E0503", node.span, message, _HINT)

    def in_turn(self, function: ir.Function) -> list[Diagnostic]:
        """The same rendezvous in one branch after another, or in several rounds of a loop, for different threads."""
        found: list[Diagnostic] = []
        first: list[_Partial] = []
        start = _Partial(Rendezvous(""), build.zero(ir.BOOL), None)

        def enter(node: ir.Node, pending: list[_Partial], entered: list[_Partial]) -> None:
            first.extend(entered if start in pending else ())
            if names := [b.rendezvous.operation for a in pending for b in entered if _may_complete(a, b)]:
                message = f"threads that went round an earlier `{min(names)}` can meet it from this one"
                found.append(Diagnostic("E0503", node.span, message, _HINT))

        def visit(node: ir.Node, pending: list[_Partial]) -> list[_Partial]:
            if not (inside := self.points.within(function, node)):
                return pending
            if isinstance(node, ir.If | ir.Select) and (entered := self.partials_at(function, node)):
                enter(node, pending, entered)
                for arm in (node.then, node.otherwise) if isinstance(node, ir.If) else ():
                    visit(ir.Block(arm), [])
                return [*pending, *entered]
            if isinstance(node, ir.If):
                arms = (visit(ir.Block(arm), pending) for arm in (node.then, node.otherwise))
                return list(dict.fromkeys(partial for arm in arms for partial in arm))
            if isinstance(node, ir.Switch):
                return list(dict.fromkeys(partial for case in node.cases for partial in visit(case, pending)))
            for child in ir.children(node):
                pending = visit(child, pending)
            if isinstance(node, ir.Loop):
                changed = changeable_locals(*node.body, *filter(None, [node.step] if isinstance(node, ir.For) else []))
                for partial in pending:
                    if _picks_in_turn(partial.condition, changed) and partial.condition in ir.walk(node):
                        enter(partial.condition, [partial._replace(condition=start.condition)], [partial])
            elif isinstance(node, ir.Call) and node.function in self.points.waiting:
                opening, closing = self.partials[node.function]
                enter(node, pending, opening)
                return closing if start not in closing else [*pending, *(each for each in closing if each != start)]
            return [] if isinstance(node, ir.Builtin) and node.name in {each.operation for each in inside} else pending

        last = visit(ir.Block(function.body), [start])
        self.partials[function.name] = first, last
        return found

    def partials_at(self, function: ir.Function, branch: ir.If | ir.Select) -> list[_Partial]:
        arms = (branch.then, branch.otherwise) if isinstance(branch, ir.If) else ((branch.then,), (branch.otherwise,))
        then, otherwise = (self.points.within(function, *arm) for arm in arms)
        partials = []
        for each in sorted(then ^ otherwise, key=str):
            splitting = self.group_of(each)
            if self.is_for_the_warp(each) and splitting.splits(function.name, branch.condition):
                condition = branch.condition if each in then else build.logical_not(branch.condition)
                partials.append(_Partial(each, condition, splitting.bound(function.name, condition)))
        return partials


def _may_complete(earlier: _Partial, later: _Partial) -> bool:
    """Two bounds on the same side pick threads of which one set holds the other."""
    nested = earlier.condition == later.condition or (earlier.bound is not None and earlier.bound == later.bound)
    return earlier.rendezvous == later.rendezvous and not nested


def _picks_in_turn(condition: ir.Expr, changed: set[str]) -> bool:
    """As `lane / 8 == round` does."""
    if not isinstance(condition, ir.Binary) or condition.op is not ir.Op.EQ:
        return False
    sides = [side.operand if isinstance(side, ir.Convert) else side for side in (condition.left, condition.right)]
    return any(
        isinstance(counter, ir.Local) and counter.name in changed and changed.isdisjoint(locals_in(other))
        for counter, other in (sides, sides[::-1])
    )


def _branches(function: ir.Function) -> Iterator[tuple[ir.If | ir.Select | ir.Switch, tuple[Arm, Arm]]]:
    """What follows an `if` that ends in a jump is its other arm."""
    for node in ir.find(ir.Function | ir.Stmt | ir.Case | ir.Select, function):
        if isinstance(node, ir.Select):
            yield node, ((node.then,), (node.otherwise,))
        elif isinstance(node, ir.Switch):
            yield from ((node, (first.body, second.body)) for first, second in combinations(node.cases, 2))
        elif ir.contains(ir.If, node):
            for body in (node.then, node.otherwise) if isinstance(node, ir.If) else (tuple(ir.children(node)),):
                for position, branch in enumerate(body):
                    if isinstance(branch, ir.If) and branch.otherwise:
                        yield branch, (branch.then, branch.otherwise)
                    elif isinstance(branch, ir.If) and any(isinstance(part, ir.Jump) for part in branch.then):
                        yield branch, (branch.then, body[position + 1 :])


def _only_waits(statements: Iterable[ir.Stmt]) -> bool:
    """Whether they neither compute nor pass on anything."""
    code = (
        statement for statement in statements if not isinstance(statement, ir.Comment) and statement not in _BARE_JUMPS
    )
    calls = [statement.expr if isinstance(statement, ir.Evaluate) else None for statement in code]
    return all(isinstance(call, ir.Builtin) and call.name in ("__syncthreads", "__syncwarp") for call in calls)
