"""Finds kernels that wait for other threads without a barrier: spin locks, polled flags and grid-wide barriers.

Only NVIDIA promises that the awaited thread runs meanwhile. A loop waits if

- it ends on something that it polls, and nothing that it ends on moves by the loop's own doing, as an index or the
  value in a compare-and-swap retry does. A count of tries is no such thing, since it only limits the wait,
  and nor is the index of a sweep that each round starts again; or
- what it polls can send it round without any such move, as in a scan that looks back at other blocks' sums; or
- it takes and releases a lock, and tries the same one again if it fails.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.reachability import closure
from transpile.ir.constants import value_of
from transpile.ir.places import address_of, addressed_place, locals_in, pointer_to, root_of, written_place
from transpile.passes.execution import operations
from transpile.passes.execution.effects import (
    assignments,
    escaping_jumps,
    flows,
    is_volatile,
    mentions_volatile,
    variables_of,
    volatile_reads,
)
from transpile.passes.ranges import Ranges

SPIN, GRID_BARRIER = "E0501", "E0502"

_POLLS, _MOVES = "#polls", "#moves"
_HINT = (
    "only NVIDIA promises that the awaited thread runs meanwhile: use a barrier, an atomic or a second launch, "
    "or pass `--allow-locks` and risk a hang"
)
_FEW_ROUNDS = 4
_UNCACHED_LOADS = ("__ldcv", "__ldcg")
_RELOADING = (*operations.FENCES, "__nanosleep")
_Step = tuple[ir.Node, tuple[ir.Expr, ...]]
_Way = Literal["ends", "continues"]
_LockUse = tuple[Literal["acquire", "release"], ir.Expr]
"""With the lock's address."""


@dataclass(frozen=True, slots=True)
class _Summary:
    """What a function does, as its callers see it."""

    sources: set[str]
    written: set[int]
    """The positions of the pointer parameters that it stores through."""
    locks: list[_LockUse]
    """In terms of its parameters."""
    params: tuple[str, ...]


def spin_waits(module: ir.Module) -> Iterator[tuple[str, Diagnostic]]:
    """Each place that waits, with the name of the function that holds it."""
    summaries: dict[str, _Summary] = {}
    for function in module.functions:
        finder = _Finder(module, function, summaries)
        summaries[function.name] = finder.summary()
        yield from ((function.name, diagnostic) for diagnostic in finder.waits())


def _unconverted(value: ir.Expr) -> ir.Expr:
    return _unconverted(value.operand) if isinstance(value, ir.Convert) else value


def _builtins_in(node: ir.Node) -> set[str]:
    return {part.name for part in ir.find(ir.Builtin, node)}


class _Finder:
    def __init__(self, module: ir.Module, function: ir.Function, summaries: dict[str, _Summary]) -> None:
        self.function, self.summaries = function, summaries
        self.variables = variables_of(module, function)
        self.has_volatiles = mentions_volatile(ir.Module((function,), variables=module.variables))
        self.reloads = False
        """In the loop at hand a fence or a sleep makes every load poll."""

    def summary(self) -> _Summary:
        params = tuple(param.name for param in self.function.params)
        stored = {pointer.name for pointer in self.stored_through(self.function) if isinstance(pointer, ir.Local)}
        locks = [use for use in dict.fromkeys(self.locks(self.function)) if set(locals_in(use[1])) <= set(params)]
        written = {position for position, name in enumerate(params) if name in stored}
        sources = self.sources(self.function, set()) & {_POLLS, _MOVES}
        return _Summary(sources | {_MOVES} if _POLLS in sources and self.draws() else sources, written, locks, params)

    def draws(self) -> bool:
        """Whether each call steps a volatile index and returns what that picks, as a random generator does."""
        results = [each.value for each in ir.find(ir.Return, self.function) if each.value]
        for store in ir.find(ir.Assign, self.function):
            if isinstance(index := _unconverted(store.value), ir.Local) and is_volatile(store.target, self.variables):
                values = (value for name, value in flows(self.function) if name == index.name)
                steps = any(isinstance(v, ir.Binary) and _unconverted(v.left) == store.target for v in values)
                if steps and all(isinstance(r, ir.Index) and index in ir.walk(r.index) for r in results):
                    return bool(results)
        return False

    def waits(self) -> Iterator[Diagnostic]:
        polls = _POLLS in self.summaries[self.function.name].sources
        everywhere = _builtins_in(self.function)
        any_may_wait = polls or not everywhere.isdisjoint(_RELOADING) or self.may_lock(self.function, everywhere)
        for node in ir.find(ir.Builtin | ir.Loop, self.function):
            if isinstance(node, ir.Builtin) and node.name == operations.GRID_SYNC:
                hint = "end the kernel here, and launch the rest as a second kernel"
                yield Diagnostic(GRID_BARRIER, node.span, "this waits for every block of the grid", hint)
            elif any_may_wait and isinstance(node, ir.Loop):
                names = _builtins_in(node)
                synchronizes = not names.isdisjoint(operations.BARRIERS)
                self.reloads = not synchronizes and not names.isdisjoint(_RELOADING)
                if (polls or self.reloads or self.may_lock(node, names)) and _Loop(self, node).waits(synchronizes):
                    yield Diagnostic(SPIN, node.span, "this loop spins on a lock or flag of another thread's", _HINT)

    def may_lock(self, node: ir.Node, builtins: set[str]) -> bool:
        has_atomic = any(name.startswith("atomic") for name in builtins)
        return any(has_atomic or verb == "acquire" for verb, _ in self.locks(node))

    def stored_through(self, node: ir.Node) -> Iterator[ir.Expr]:
        """The pointers that plain stores go through, in the node or in what it calls."""
        for inner in ir.find(ir.Write | ir.Call, node):
            if (place := written_place(inner)) and (pointer := pointer_to(place)):
                yield _base(pointer)
            elif isinstance(inner, ir.Call):
                yield from (_base(inner.args[position]) for position in self.summaries[inner.function].written)

    def changed_by(self, call: ir.Call) -> list[str]:
        """The variables that it stores to through its arguments."""
        lent = (call.args[position] for position in self.summaries[call.function].written)
        roots = (root_of(place) for arg in lent if (place := addressed_place(_base(arg))))
        return [root.name for root in roots if isinstance(root, ir.Local)]

    def locks(self, node: ir.Node) -> Iterator[_LockUse]:
        dropped = {id(inner.expr) for inner in ir.find(ir.Evaluate, node)}
        for inner in ir.find(ir.Builtin | ir.Assign | ir.Call, node):
            match inner:
                case ir.Builtin(name, (address, *values)) if name.startswith("atomic"):
                    if id(inner) in dropped and value_of(values[-1]) is not None:
                        yield "release", _uncast(address)
                    elif value_of(values[0]) is not None and name.startswith(("atomicCAS", "atomicExch", "atomicOr")):
                        yield "acquire", _uncast(address)
                case ir.Assign(target, value) if pointer_to(target) and value_of(value) is not None:
                    yield "release", _uncast(address_of(target))
                case ir.Call(name, args):
                    given = dict(zip(self.summaries[name].params, args, strict=True))
                    for verb, address in self.summaries[name].locks:
                        yield verb, _uncast(_substituted(address, given))

    def sources(self, node: ir.Node, changed: set[str], reset: frozenset[str] = frozenset()) -> set[str]:
        """The local variables that a node reads, and whether it polls memory or moves it on.

        `reset` are the variables that start afresh in each round.
        """
        found = {_POLLS} if self.has_volatiles and any(volatile_reads(node, self.variables)) else set()
        for inner in ir.find(ir.Local | ir.Call | ir.Builtin | ir.Deref | ir.Index | ir.Global, node):
            if isinstance(inner, ir.Local):
                found.add(inner.name)
            elif isinstance(inner, ir.Call):
                found |= self.summaries[inner.function].sources
                found.update(_MOVES for name in self.changed_by(inner) if name not in reset)
            elif isinstance(inner, ir.Builtin) and inner.name.startswith(("atomic", *_UNCACHED_LOADS)):
                found.add(_POLLS if _only_looks(inner, changed) else _MOVES)
            elif self.reloads and isinstance(inner, ir.Deref | ir.Index | ir.Global):
                found.add(_POLLS)
        return found


class _Loop:
    def __init__(self, finder: _Finder, loop: ir.Loop) -> None:
        self.finder, self.loop = finder, loop
        self._known: dict[int, set[str]] = {}
        self.repeated = [part for part in ir.children(loop) if not isinstance(loop, ir.For) or part not in loop.init]
        self.steps = [step for part in self.repeated for step in assignments(part)]
        self.writes = [(name, node, controls) for node, controls in self.steps if (name := _written(node))]
        self.changed = {name for name, _, _ in self.writes}
        self.reset = frozenset(name for name, node, _ in self.writes if _stores_constant(node))
        self.values: dict[str, set[str]] = {name: set() for name in self.changed}
        """What each variable's next value is computed from."""
        self.feeds: dict[str, set[str]] = {name: set() for name in self.changed}
        """The same, and what decides whether it gets one."""
        for name, node, controls in self.writes:
            self.values[name] |= self.sources([_stored(node)])
            self.feeds[name] |= self.sources([_stored(node), *controls])
        self.advancing = {name for name in self.changed if name in closure(self.values[name], self.values)}
        statements = (each.expr for each in loop.body if isinstance(each, ir.Evaluate))
        self.stepped = {name for each in statements if isinstance(each, ir.Call) for name in finder.changed_by(each)}
        """The objects that a call changes in every round, as `index.next()` does."""

    def sources(self, nodes: Iterable[ir.Node]) -> set[str]:
        found: set[str] = set()
        for node in nodes:
            if id(node) not in self._known:  # One condition controls many writes.
                self._known[id(node)] = self.finder.sources(node, self.changed, self.reset)
            found |= self._known[id(node)]
        return found

    def waits(self, synchronizes: bool) -> bool:
        stores = (place for node, _ in self.steps if (place := written_place(node)))
        if synchronizes and any(is_volatile(place, self.finder.variables) for place in stores):
            return False  # The block sets the flag itself, between barriers.
        leaving = {id(jump) for jump in escaping_jumps(ir.Block(self.loop.body)) if not isinstance(jump, ir.Continue)}
        exits = [c for node, tests in self.steps if id(node) in leaving or isinstance(node, ir.Goto) for c in tests]
        exits += [self.loop.condition] if self.loop.condition and value_of(self.loop.condition) is None else []
        # A loop that otherwise always ends goes on by `continue`.
        exits = exits or [c for node, tests in self.steps if isinstance(node, ir.Continue) for c in tests]
        behind = closure(self.sources(exits), self.feeds)
        if self.polls_own_ticket(exits) or self.probes():
            return False
        if _POLLS in behind and self.can_idle(behind, set(locals_in(*exits))):
            return True
        if _MOVES in behind:
            return _POLLS not in behind and self.undoes_its_atomic(exits)
        if _POLLS in behind and (
            not behind & self.advancing or (self.only_counts_tries(behind) and not self.is_brief())
        ):
            return True
        return (_POLLS in behind and self.sweeps_again(behind)) or self.retries_a_lock()

    def probes(self) -> bool:
        """Whether it polls only by atomics, each at an address that moves on in every round."""
        atomics = [call for call in ir.find(ir.Builtin, *self.repeated) if call.name.startswith("atomic")]
        calls = (self.finder.summaries[call.function] for call in ir.find(ir.Call, *self.repeated))
        if self.finder.has_volatiles or self.finder.reloads or any(_POLLS in each.sources for each in calls):
            return False
        return bool(atomics) and all(not self.stepped.isdisjoint(locals_in(call.args[0])) for call in atomics)

    def polls_own_ticket(self, exits: list[ir.Expr]) -> bool:
        """Whether it ends on a value read from where one lane has just put this round's ticket from a work queue."""
        stores = (node for node, _ in self.steps if isinstance(node, ir.Assign) and not _written(node))
        tickets = [store.target for store in stores if _MOVES in self.sources([store.value])]
        declared = (each for each in self.loop.body if isinstance(each, ir.Declare))
        drawn = {each.variable.name for each in declared if each.init and _unconverted(each.init) in tickets}
        return any(not drawn.isdisjoint(locals_in(test)) and _POLLS not in self.sources([test]) for test in exits)

    def can_idle(self, behind: set[str], tested: set[str]) -> bool:
        """Whether its polls can lead a round past every step towards its end."""

        def steps(node: ir.Node) -> bool:
            names = {_written(write) for write in ir.find(ir.Write, node)}
            flags = tested & self.reset
            return _MOVES in self.sources([node]) or not names.isdisjoint((behind & self.advancing) | flags)

        def ways(body: Iterable[ir.Node]) -> set[_Way]:
            """How a body can be left with no step made."""
            found: set[_Way] = set()
            for node in body:
                if isinstance(node, ir.If) and not steps(node.condition):
                    then, otherwise = ways(node.then), ways(node.otherwise)
                    is_polled = self.on_success(branch.condition for branch in ir.find(ir.If, node))
                    inner = then | otherwise if is_polled or not steps(node) else then & otherwise
                elif isinstance(node, ir.Block):
                    inner = ways(node.body)
                elif isinstance(node, ir.Jump | ir.Goto):
                    inner = {"continues"} if isinstance(node, ir.Continue) else set()
                else:
                    inner = set() if steps(node) else {"ends"}
                found |= inner - {"ends"}
                if "ends" not in inner:
                    return found
            return {*found, "ends"}

        header = (part for part in self.repeated if isinstance(part, ir.Expr))
        return not any(map(steps, header)) and bool(ways(self.loop.body))

    def sweeps_again(self, behind: set[str]) -> bool:
        """Whether it goes round on a flag, and all that moves belongs to an inner loop that starts afresh each time."""
        body = [statement.expr if isinstance(statement, ir.Evaluate) else statement for statement in self.loop.body]
        flags = {_written(statement) for statement in body if _stores_constant(statement)}
        declared = {node.variable.name for node in ir.walk(*body) if isinstance(node, ir.Declare)}
        sweeps = any(isinstance(node, ir.Loop) for node in ir.walk(*body))
        return sweeps and bool(flags & behind) and behind & self.advancing <= flags | declared

    def on_success(self, controls: Iterable[ir.Expr]) -> bool:
        return _POLLS in closure(self.sources(controls), self.values)

    def only_counts_tries(self, behind: set[str]) -> bool:
        """Whether a round in which the poll fails does no work: it only counts, and perhaps sleeps."""
        idle = [(name, node) for name, node, controls in self.writes if not self.on_success(controls)]
        counters = {name for name, _ in idle if name in self.advancing} | (behind & self.advancing)
        derived = {name for name in self.changed if closure({name}, self.values) & counters}
        for node in ir.walk(*self.repeated):
            sleeps = isinstance(node, ir.Builtin) and node.name in ("__nanosleep", "min", "umin")
            works = isinstance(node, ir.Index | ir.Deref | ir.Call | ir.Builtin) and not sleeps
            if works and derived.intersection(locals_in(node)):
                return False
        stores = [controls for node, controls in self.steps if isinstance(node, ir.Write) and not _written(node)]
        computes = any(not isinstance(n.type, ir.Int | ir.Bool) for _, n in idle if isinstance(n, ir.Write))
        return not computes and all(map(self.on_success, stores))

    def is_brief(self) -> bool:
        """Whether its own condition ends it after so few rounds that it cannot be counting on another thread."""
        if not self.loop.condition or _POLLS in self.sources([self.loop.condition]):
            return False
        ranges, counters = Ranges(self.finder.function), self.advancing & set(locals_in(self.loop.condition))
        starts = [each.init for each in ir.find(ir.Declare, self.finder.function) if each.variable.name in counters]
        limit = self.loop.condition
        while isinstance(limit, ir.Convert):
            limit = limit.operand
        bounds = [*starts, *([limit.right] if isinstance(limit, ir.Binary) else [])]
        known = [ranges.of(each).magnitude for each in bounds if each and isinstance(each.type, ir.Int)]
        return len(counters) == 1 == len(starts) and len(known) == len(bounds) and max(known) <= _FEW_ROUNDS

    def retries_a_lock(self) -> bool:
        uses = {use for part in self.repeated for use in self.finder.locks(part)}
        always = {name for name, _, controls in self.writes if name in self.advancing and not self.on_success(controls)}
        return any(
            verb == "acquire" and ("release", lock) in uses and not closure(set(locals_in(lock)), self.values) & always
            for verb, lock in uses
        )

    def undoes_its_atomic(self, exits: list[ir.Expr]) -> bool:
        """A semaphore: it takes one, and puts it back if there was none to take."""
        taken = set(_constant_adds(exits))
        return any((address, -amount) in taken for address, amount in _constant_adds(self.repeated))


def _constant_adds(roots: Iterable[ir.Node]) -> Iterator[tuple[ir.Expr, int]]:
    for node in ir.walk(*roots):
        match node:
            case ir.Builtin("atomicAdd" | "atomicSub" as name, (address, value)) if amount := value_of(value):
                signed = (int(amount) + 2**31) % 2**32 - 2**31
                yield _uncast(address), signed if name == "atomicAdd" else -signed


def _only_looks(call: ir.Builtin, changed: set[str]) -> bool:
    """Whether repeating an atomic can end differently only because of another thread."""
    if call.name.startswith("atomicCAS"):
        return changed.isdisjoint(locals_in(call.args[1]))
    if call.name.startswith(("atomicAdd", "atomicSub", "atomicXor")):
        return value_of(call.args[1]) == 0
    return not call.name.startswith(("atomicInc", "atomicDec"))


def _written(node: ir.Node) -> str | None:
    if isinstance(node, ir.Declare):
        return node.variable.name
    whole = root_of(node.target) if isinstance(node, ir.Write) else None
    return whole.name if isinstance(whole, ir.Local) else None


def _stored(write: ir.Node) -> ir.Node:
    return write.value if isinstance(write, ir.Assign) else write


def _stores_constant(node: ir.Node) -> bool:
    value = node.init if isinstance(node, ir.Declare) else node.value if isinstance(node, ir.Assign) else None
    return value is not None and value_of(value) is not None


def _base(pointer: ir.Expr) -> ir.Expr:
    """The pointer that this one is an offset from, or the address of the variable that it points into."""
    match pointer:
        case ir.PointerCast(inner) | ir.Binary(_, inner) if isinstance(inner.type, ir.Pointer):
            return _base(inner)
        case ir.AddressOf(place) | ir.Decay(place) if through := pointer_to(place):
            return _base(through)
    return pointer


def _uncast(address: ir.Expr) -> ir.Expr:
    """An address in a form in which two spellings of it compare equal."""
    match address:
        case ir.PointerCast(inner) if isinstance(inner.type, ir.Pointer):
            return _uncast(inner)
        case ir.AddressOf(ir.Index(base, index)) | ir.Binary(ir.Op.ADD, base, index):
            whole = base.array if isinstance(base, ir.Decay) else _uncast(base)
            return ir.Binary(ir.Op.ADD, whole, index.operand if isinstance(index, ir.Convert) else index, ir.VOID)
        case ir.AddressOf(place):
            return ir.AddressOf(place, ir.VOID)
    return address


def _substituted(expr: ir.Expr, given: dict[str, ir.Expr]) -> ir.Expr:
    return ir.rewrite(expr, lambda local: given[local.name], only=ir.Local)
