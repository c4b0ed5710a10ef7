"""The barriers and warp operations that a piece of code reaches, each with its mask as far as that is known."""

from typing import NamedTuple

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.graph import functions_reaching
from transpile.ir.places import changeable_locals, locals_in
from transpile.passes.execution import operations
from transpile.passes.execution.effects import flows
from transpile.passes.execution.split_barriers import is_counted_wait

_VOTES_FOR_MASKS = ("__ballot_sync", "__match_any_sync")


class Computed(NamedTuple):
    """A mask that is no constant: an expression in some function."""

    function: str
    value: ir.Expr
    is_voted: bool


class Rendezvous(NamedTuple):
    """Calls with the same operation and mask meet each other."""

    operation: str
    mask: int | Computed = 0
    """A barrier has none."""


class MeetingPoints:
    def __init__(self, module: ir.Module) -> None:
        self.functions = module.functions_by_name()
        self.waiting = functions_reaching(module, operations.waits_for_threads)
        self._polling = functions_reaching(module, _asks_who_is_here)
        self._voting = functions_reaching(module, _is_vote)
        self._fixed: dict[str, dict[str, ir.Expr]] = {}
        self._voted: dict[str, set[str]] = {}
        self._reached: dict[str, set[Rendezvous]] = {}
        for function in (function for function in module.functions if function.name in self.waiting):
            changed, stored = changeable_locals(function), list(flows(function))
            self._fixed[function.name] = {name: value for name, value in stored if name not in changed}
            self._voted[function.name] = {name for name, value in stored if _holds_vote(value)}
            reached = self.within(function, function)
            if function.support and any(isinstance(each.mask, Computed) for each in reached):
                # The library takes a short cut with the full mask only for a group that is the whole warp.
                reached = {each for each in reached if each.mask != operations.FULL_MASK.value}
            self._reached[function.name] = reached

    def within(self, function: ir.Function, *roots: ir.Node) -> set[Rendezvous]:
        """Less those whose masks come from a vote in the same code, and so name only lanes that are in it."""
        found: set[Rendezvous] = set()
        polls = False
        for call in ir.find(operations.CALLS, *roots):
            if isinstance(call, ir.Call):
                found |= self._at_call(function, call)
                polls |= call.function in self._polling
            elif _asks_who_is_here(call):
                polls = True
            elif call.name in operations.BARRIERS:
                found.add(Rendezvous(call.name))
            elif call.name in operations.WARP_OPERATIONS and call.args and (mask := self._mask(function, call.args[0])):
                found.add(Rendezvous(call.name, mask))
        votes = any(each.operation in _VOTES_FOR_MASKS for each in found)

        def is_made_here(each: Rendezvous) -> bool:
            return isinstance(each.mask, Computed) and (polls or (votes and each.operation not in _VOTES_FOR_MASKS))

        return {each for each in found if not is_made_here(each)}

    def was_voted_on(self, function: ir.Function, condition: ir.Expr) -> bool:
        """Whether the function sorts lanes into groups by a value on which alone this condition depends."""
        calls = ir.find(operations.CALLS, function)
        votes = (each for each in calls if (each.function in self._voting if type(each) is ir.Call else _is_vote(each)))
        keys = (_bare(arg) for vote in votes for arg in vote.args[-1:])
        return any(key in ir.walk(condition) and set(locals_in(condition)) <= set(locals_in(key)) for key in keys)

    def _at_call(self, function: ir.Function, call: ir.Call) -> set[Rendezvous]:
        callee = self.functions[call.function]
        if callee.support and build.spelling(callee.name) == "named_barrier" and (number := value_of(call.args[0])):
            return {Rendezvous(f"bar.sync {number}")}  # PTX's barrier for part of a block. Number 0 is the block's.
        if is_counted_wait(callee):
            return set()
        given = dict[ir.Expr, ir.Expr](zip(map(build.local, callee.params), call.args, strict=True))

        def passed(mask: int | Computed) -> int | Computed:
            is_param = isinstance(mask, Computed) and mask.function == callee.name and mask.value in given
            return self._mask(function, given[mask.value]) if isinstance(mask, Computed) and is_param else mask

        return {Rendezvous(operation, passed(mask)) for operation, mask in self._reached.get(callee.name, ())}

    def _mask(self, function: ir.Function, value: ir.Expr) -> int | Computed:
        if (number := self._constant(value)) is not None:
            return int(number) % 2**32
        if isinstance(value, ir.Convert):
            return self._mask(function, value.operand)
        is_voted = not self._voted[function.name].isdisjoint(locals_in(value)) or _holds_vote(value)
        if isinstance(value, ir.Local) and not is_voted and value.name in self._fixed[function.name]:
            return self._mask(function, self._fixed[function.name][value.name])
        return Computed(function.name, value, is_voted)

    def _constant(self, value: ir.Expr) -> int | float | None:
        """Also that of a call of a function which only returns one."""
        if not isinstance(value, ir.Call):
            return value_of(value)
        returns = ir.find(ir.Return, self.functions[value.function])
        return self._constant(returns[0].value) if len(returns) == 1 and returns[0].value else None


def _asks_who_is_here(node: ir.Node) -> bool:
    return isinstance(node, ir.Builtin) and node.name == "__activemask"


def _is_vote(node: ir.Node) -> bool:
    return isinstance(node, ir.Builtin) and node.name in _VOTES_FOR_MASKS


def _holds_vote(value: ir.Node) -> bool:
    return any(_is_vote(call) or _asks_who_is_here(call) for call in ir.find(ir.Builtin, value))


def _bare(value: ir.Expr) -> ir.Expr:
    return _bare(value.operand) if isinstance(value, ir.Convert) else value
