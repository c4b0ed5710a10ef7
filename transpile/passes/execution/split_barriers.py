"""The device library's barriers at which a thread may arrive in one place and another wait in another.

They count arrivals, and trap where a thread would go on too soon. Predication runs one arm of a branch and then the
other, so an arm that waits must come after the one that it waits for.
"""

from collections.abc import Iterator
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.target import Target
from transpile.ir import build
from transpile.ir.graph import callees
from transpile.passes.execution.splitting import Splitting

Arm = tuple[ir.Node, ...]

_HINT = "put the branch inside the loop, with the threads that must go first in its first arm"


def is_counted_wait(function: ir.Function) -> bool:
    return function.support and build.spelling(function.name).startswith("wait_until")


class SplitBarriers:
    def __init__(self, module: ir.Module) -> None:
        self.module = module
        self.waiting: set[str] = set()
        self.arriving: set[str] = set()
        self.looping: set[str] = set()
        """The functions that wait round after round."""
        for function in module.functions if any(map(is_counted_wait, module.functions)) else ():
            called = set(callees(function))
            if is_counted_wait(function) or called & self.waiting:
                self.waiting.add(function.name)
            if (function.support and build.spelling(function.name) == "count_arrival") or called & self.arriving:
                self.arriving.add(function.name)
            if self._waits_in_loop(function.body):
                self.looping.add(function.name)

    def arrivals_first(self) -> ir.Module:
        def reorder(branch: ir.If) -> ir.If:
            if not self._waits_for(branch.then, branch.otherwise) or _calls(branch.otherwise, self.waiting):
                return branch
            opposite = build.logical_not(branch.condition)
            return replace(branch, condition=opposite, then=branch.otherwise, otherwise=branch.then)

        return ir.rewrite_module(self.module, reorder, only=ir.If) if self.waiting else self.module

    def conflicts(
        self, function: ir.Function, branch: ir.If, arms: tuple[Arm, Arm], threads: Splitting, target: Target
    ) -> Iterator[Diagnostic]:
        """Where neither arm can run before the other."""
        first, second = arms
        if not (self._waits_for(first, second) or self._waits_for(second, first)):
            return
        if self._can_take_turns(function, branch, arms, is_reordered=not target.lockstep_width):
            return
        if threads.splits(function.name, branch.condition):
            message = "threads in one arm wait for those in the other, and this target runs one arm after the other"
            hint = f"give each role a multiple of {target.lockstep_width} threads" if target.lockstep_width else _HINT
            yield Diagnostic("E0503", branch.span, message, hint)

    def _can_take_turns(
        self, function: ir.Function, branch: ir.If, arms: tuple[Arm, Arm], *, is_reordered: bool
    ) -> bool:
        """If both arms wait, the first must be waiting for what the second did in an earlier round."""
        first, second = (_calls(arm, self.waiting) for arm in arms)
        if not (first and second):
            return not first or (is_reordered and bool(branch.otherwise))
        is_in_loop = any(inner is branch for loop in ir.find(ir.Loop, function) for inner in ir.find(ir.If, loop))
        return is_in_loop and not any(call in second for call in first) and not any(map(self._waits_in_loop, arms))

    def _waits_for(self, arm: Arm, other: Arm) -> bool:
        return bool(_calls(arm, self.waiting) and _calls(other, self.arriving))

    def _waits_in_loop(self, arm: Arm) -> bool:
        """A loop that only tests a barrier ends at once, and arrives at none."""
        rounds = (loop for loop in ir.find(ir.Loop, *arm) if _calls((loop,), self.waiting))
        return any(_calls((loop,), self.arriving) for loop in rounds) or bool(_calls(arm, self.looping))


def _calls(arm: Arm, functions: set[str]) -> list[ir.Call]:
    return [call for call in ir.find(ir.Call, *arm) if call.function in functions]
