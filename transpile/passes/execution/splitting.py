"""Which conditions split a warp, a part of one, a wavefront or a block."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from enum import IntEnum
from functools import cache

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.ir.constants import value_of
from transpile.ir.places import addressed_place, changeable_locals, declared_variables, locals_in, root_of
from transpile.passes.execution import operations
from transpile.passes.execution.effects import assignments, flows


class Spread(IntEnum):
    """How a value differs within a group."""

    SAME = 0
    RANK = 1
    """It counts the threads, so dividing it by the group's size gives the group."""
    ANY = 2


_MAY_SPREAD = ir.ThreadIndex | ir.Local | ir.Call | ir.Builtin
_Values = Mapping[str, Spread]
_Argument = Spread | ir.Expr
"""A constant stands for itself."""


class Splitting:
    """Which values tell apart the threads of a group of `size`, or with a size of 0 those of a block.

    Unlike `uniformity`, it knows how code finds its group, and that lanes agree after a vote or a broadcast.
    """

    def __init__(self, module: ir.Module, waiting: set[str], size: int, last_axis: int = 0) -> None:
        self.module, self.functions = module, module.functions_by_name()
        self.waiting, self.size = waiting, size
        self.last_axis = last_axis if 0 < size <= WARP_SIZE else 2
        """The last axis of `threadIdx` that is taken to differ within a group."""
        self._variables: dict[str, _Values] = {}
        self._given: dict[str, dict[str, Spread]] = defaultdict(dict)
        self._result = cache(self._result_of)

    def splits(self, function: str, value: ir.Node) -> bool:
        if not self._variables:
            self._trace_waiting_functions()
        return self._spread(value, self._variables[function]) is not Spread.SAME

    def splits_those_here(self, function: str, condition: ir.Expr) -> bool:
        """`splits`, for the threads that reach this condition. They took the same way at the branches around it."""
        if not self.splits(function, condition):
            return False
        shared = set(map(id, _tests_around(condition, self.functions[function])))
        values = self._trace(self.functions[function], self._given[function], shared)
        return self._spread(condition, values) is not Spread.SAME

    def bound(self, function: str, condition: ir.Expr) -> int | None:
        """-1 if the condition picks the group's first threads, as `i < n` does, and 1 if its last. Else None."""
        stored = list(flows(self.functions[function]))

        def rises(node: ir.Node, seen: frozenset[str] = frozenset()) -> bool:
            if not self.splits(function, node):
                return True
            match node:
                case ir.Local(name):
                    return name in seen or all(rises(v, seen | {name}) for each, v in stored if each == name)
                case ir.Binary(ir.Op.SUB, left, right):
                    return rises(left, seen) and not self.splits(function, right)
                case ir.Binary(op) | ir.Update(op) if op in (ir.Op.XOR, ir.Op.SUB):
                    return False
                case ir.Index() | ir.Deref() | ir.Unary():
                    return False
            return all(rises(part, seen) for part in ir.children(node))

        match condition:
            case ir.Unary(ir.UnaryOp.NOT, inner):
                return (side := self.bound(function, inner)) and -side
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                sides = {self.bound(function, part) for part in (left, right) if self.splits(function, part)}
                return sides.pop() if len(sides) == 1 else None
            case ir.Binary(op, left, right) if op in ir.MIRRORED and rises(left) and rises(right):
                return -1 if (op in (ir.Op.LT, ir.Op.LE)) == self.splits(function, left) else 1
        return None

    # Variables

    def _trace_waiting_functions(self) -> None:
        """Callers first. A parameter has the widest spread that any call gives it."""
        for function in (function for function in reversed(self.module.functions) if function.name in self.waiting):
            values = self._trace(function, self._given[function.name], set(map(id, self._last_test(function))))
            self._variables[function.name] = values
            for call in (call for call in ir.find(ir.Call, function) if call.function in self.waiting):
                params = self._given[call.function]
                for param, arg in zip(self.functions[call.function].params, call.args, strict=True):
                    params[param.name] = max(params.get(param.name, Spread.SAME), self._spread(arg, values))

    def _last_test(self, function: ir.Function) -> Iterator[ir.Expr]:
        """That of the branch or loop after which nothing waits. Threads that fail it never meet the others again."""
        for statement in reversed(function.body):
            if operations.reaches_wait(statement, self.waiting):
                yield from filter(None, [statement.condition] if isinstance(statement, ir.If | ir.Loop) else [])
                return

    def _trace(self, function: ir.Function, params: _Values, ignored: Container[int] = ()) -> _Values:
        """`ignored` are the ids of conditions that are taken to decide nothing."""
        values = dict(params)
        shared = {name for name, each in declared_variables(function).items() if each.space is not ir.Space.PRIVATE}
        influences = (each for each in _influences(function) if id(each[1]) not in ignored)
        pending = [(name, value, False) for name, value in flows(function)]
        pending += ((name, source, True) for name, source in influences if name not in shared)
        readers = defaultdict(list)
        for entry in pending:
            for name in set(locals_in(entry[1])):
                readers[name].append(entry)
        for name, source, is_indirect in pending:  # It grows by those that must be looked at again.
            if (known := values.get(name, Spread.SAME)) is Spread.ANY:
                continue
            spread = self._spread(source, values)
            if (spread := _any_of(spread) if is_indirect else spread) > known:
                values[name] = spread
                pending += readers[name]
        return values

    def _result_of(self, name: str, args: tuple[_Argument, ...]) -> Spread:
        function = self.functions[name]
        given = dict(zip((param.name for param in function.params), args, strict=True))
        changed = changeable_locals(function)
        constants = {param: arg for param, arg in given.items() if isinstance(arg, ir.Expr) and param not in changed}
        if constants:
            function = ir.rewrite(function, lambda local: constants.get(local.name, local), only=ir.Local)
        values = self._trace(function, {param: arg for param, arg in given.items() if isinstance(arg, Spread)})
        found = Spread.SAME
        for node, controls in assignments(function):
            if isinstance(node, ir.Return) and node.value:
                chosen = _any_of(*(self._spread(control, values) for control in controls))
                found = max(found, chosen, self._spread(node.value, values))
        return found

    # Values

    def _spread(self, node: ir.Node, values: _Values) -> Spread:
        if not ir.contains(_MAY_SPREAD, node):
            return Spread.SAME
        match node:
            case ir.ThreadIndex("threadIdx", axis):
                return Spread.RANK if axis <= self.last_axis else Spread.SAME
            case ir.Local(name):
                return values.get(name, Spread.SAME)
            case ir.Binary(op, left, right) | ir.Update(op, left, right):
                return self._combined(op, self._spread(left, values), self._spread(right, values), left, right)
            case ir.Call(name, args):
                given = (self._spread(arg, values) if value_of(arg) is None else arg for arg in args)
                return self._result(name, tuple(given))
        parts = [self._spread(child, values) for child in ir.children(node)]
        if isinstance(node, ir.Builtin):
            return self._of_builtin(node, parts)
        copies = isinstance(node, ir.Member | ir.Construct) or (isinstance(node, ir.Convert) and node.type != ir.BOOL)
        return max(parts, default=Spread.SAME) if copies else _any_of(*parts)

    def _combined(self, op: ir.Op, left: Spread, right: Spread, first: ir.Expr, second: ir.Expr) -> Spread:
        if not self.size or max(left, right) is not Spread.RANK or not isinstance(first.type, ir.Int):
            return _any_of(left, right)
        if left is Spread.SAME:
            if op in ir.MIRRORED or op in (ir.Op.ADD, ir.Op.MUL, ir.Op.AND):
                return self._combined(ir.MIRRORED.get(op, op), right, left, second, first)
            return Spread.ANY
        if op is ir.Op.SUB and right is Spread.RANK:  # As in `i - lane`.
            return Spread.SAME
        number = value_of(second)
        if number is None:  # As in `threadIdx.y * blockDim.x + threadIdx.x + blockIdx.x * blockDim.x`.
            is_row = op is ir.Op.MUL and right is Spread.SAME and ir.ThreadIndex("threadIdx", 0) not in ir.walk(first)
            return Spread.RANK if op in (ir.Op.ADD, ir.Op.AND) or (is_row and self.last_axis) else Spread.ANY
        whole, all_but_one = number % self.size == 0, number % self.size == self.size - 1
        if op in (ir.Op.DIV, ir.Op.AND, ir.Op.LT, ir.Op.GE) and whole:
            return Spread.SAME
        if (op in (ir.Op.GT, ir.Op.LE) and all_but_one) or (op is ir.Op.SHR and 2 ** min(number, 32) >= self.size):
            return Spread.SAME
        keeps = (op in (ir.Op.ADD, ir.Op.SUB, ir.Op.REM) and whole) or (op is ir.Op.AND and all_but_one)
        return Spread.RANK if keeps else Spread.ANY

    def _of_builtin(self, call: ir.Builtin, args: list[Spread]) -> Spread:
        if call.name == "__laneid":
            return Spread.RANK if 0 < self.size <= WARP_SIZE else Spread.ANY
        if call.name.startswith("atomic"):
            return Spread.ANY
        if call.name in operations.BARRIERS:
            return Spread.SAME
        if not 0 < self.size <= WARP_SIZE:
            return _any_of(*args)
        if call.name in operations.VOTES | operations.REDUCTIONS:
            return _any_of(args[0])
        if call.name in ("__ballot", "__any", "__all"):
            return Spread.SAME
        if call.name in ("__shfl_sync", "__shfl") and (value_of(call.args[-1]) or 0) >= self.size:
            return min(_any_of(args[-3]), _any_of(args[-2]))
        return _any_of(*args)


def _any_of(*parts: Spread) -> Spread:
    return Spread.ANY if any(parts) else Spread.SAME


def _tests_around(inner: ir.Node, outer: ir.Node) -> Iterator[ir.Expr]:
    """Outermost first, as far as the first loop. Within that, threads may have gone other ways in earlier rounds."""
    while outer is not inner:
        if isinstance(outer, ir.If | ir.Loop) and outer.condition and outer.condition is not inner:
            yield outer.condition
        if isinstance(outer, ir.Loop):
            return
        outer = next(child for child in ir.children(outer) if any(node is inner for node in ir.walk(child)))


def _influences(function: ir.Function) -> Iterator[tuple[str, ir.Expr]]:
    """Each variable with what decides whether it is assigned, and with what a call that may change it is given."""
    depths: dict[str, int] = {}
    for node, controls in assignments(function):
        if isinstance(node, ir.Declare):
            depths[node.variable.name] = len(controls)
        elif isinstance(node, ir.Write) and isinstance(root := root_of(node.target), ir.Local):
            yield from ((root.name, control) for control in controls[depths.get(root.name, 0) :])
    for call in ir.find(ir.Call, function):
        lent = (addressed_place(arg) for arg in call.args if isinstance(arg.type, ir.Pointer) and not arg.type.const)
        for root in (root for place in lent if place and isinstance(root := root_of(place), ir.Local)):
            yield from ((root.name, arg) for arg in call.args)
