"""Which conditions split a warp, a wavefront or a block."""

from collections import defaultdict

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.ir.constants import value_of
from transpile.ir.places import locals_in
from transpile.passes.execution import operations
from transpile.passes.execution.effects import flows


class Splitting:
    """Which values tell apart the threads of a group of `size`, or with a size of 0 those of a block.

    It goes by the idioms that code uses to find its group. `uniformity` errs the other way, and would refuse good code.
    """

    def __init__(self, module: ir.Module, waiting: set[str], size: int, last_axis: int = 0) -> None:
        self.module, self.waiting, self.size = module, waiting, size
        self.last_axis = last_axis
        """The last axis of `threadIdx` that is taken to differ within a warp."""
        self.variables: dict[str, set[str]] = {}

    def splits(self, function: str, condition: ir.Expr) -> bool:
        if not self.variables:
            self._trace()
        return self._tells_apart(condition, self.variables[function])

    def bound(self, function: str, condition: ir.Expr) -> int | None:
        """-1 if the condition picks the group's first threads, as `i < n` does, and 1 if its last. Else None."""
        values = self.variables[function]
        stored = list(flows(self.module.functions_by_name()[function]))

        def rises(node: ir.Node, seen: frozenset[str] = frozenset()) -> bool:
            if not self._tells_apart(node, values):
                return True
            match node:
                case ir.Local(name):
                    return name in seen or all(rises(v, seen | {name}) for each, v in stored if each == name)
                case ir.Binary(ir.Op.SUB, left, right):
                    return rises(left, seen) and not self._tells_apart(right, values)
                case ir.Binary(op) | ir.Update(op) if op in (ir.Op.XOR, ir.Op.SUB):
                    return False
                case ir.Index() | ir.Deref() | ir.Unary():
                    return False
            return all(rises(part, seen) for part in ir.children(node))

        match condition:
            case ir.Unary(ir.UnaryOp.NOT, inner):
                return (side := self.bound(function, inner)) and -side
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                sides = {self.bound(function, part) for part in (left, right) if self._tells_apart(part, values)}
                return sides.pop() if len(sides) == 1 else None
            case ir.Binary(op, left, right) if op in ir.MIRRORED and rises(left) and rises(right):
                return -1 if (op in (ir.Op.LT, ir.Op.LE)) == self._tells_apart(left, values) else 1
        return None

    def _trace(self) -> None:
        functions = self.module.functions_by_name()
        self.variables = {name: set() for name in functions}
        for function in (function for function in reversed(self.module.functions) if function.name in self.waiting):
            values, stored = self.variables[function.name], list(flows(function))
            readers = defaultdict(list)
            for flow in stored:
                for name in set(locals_in(flow[1])):
                    readers[name].append(flow)
            for name, value in stored:  # It grows by those that must be looked at again.
                if name not in values and self._tells_apart(value, values):
                    values.add(name)
                    stored += readers[name]
            for call in ir.find(ir.Call, function):
                pairs = zip(functions[call.function].params, call.args, strict=True)
                self.variables[call.function].update(param.name for param, a in pairs if self._tells_apart(a, values))

    def _tells_apart(self, node: ir.Node, values: set[str]) -> bool:
        match node:
            case ir.ThreadIndex("threadIdx", axis):
                return axis <= self.last_axis or self.size != WARP_SIZE
            case ir.Local(name):
                return name in values
            case ir.Builtin(name) if name in operations.ALL:
                return name == "__laneid"
            case ir.Call(name) if name in self.waiting:  # Most often a reduction.
                return False
            case ir.Binary(ir.Op.SHR, _, count) if self.size and 2 ** min(value_of(count) or 0, 32) >= self.size:
                return False
            case ir.Binary(ir.Op.DIV | ir.Op.AND | ir.Op.LT | ir.Op.GE, _, right) if self._whole_groups(right):
                return False
            case ir.Binary(ir.Op.GT | ir.Op.LE, _, right) if (
                self.size and (value_of(right) or 0) % self.size == self.size - 1
            ):
                return False
        return any(self._tells_apart(child, values) for child in ir.children(node))

    def _whole_groups(self, count: ir.Expr) -> bool:
        if not self.size or not isinstance(count.type, ir.Int):
            return False
        if (value := value_of(count)) is not None:
            return value != 0 and value % self.size == 0
        leaves = [node for node in ir.walk(count) if isinstance(node, ir.Local | ir.ThreadIndex)]
        return bool(leaves) and all(leaf == ir.ThreadIndex("blockDim", 0) for leaf in leaves)
