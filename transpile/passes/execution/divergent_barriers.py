"""Finds threads that meet, at a warp operation or a barrier, from the two arms of one branch.

NVIDIA GPUs let them wait for each other in different places. Elsewhere a group that runs in step takes one arm after
the other: a warp, an AMD wavefront, or the whole block once it is predicated.
"""

from collections.abc import Iterable, Iterator
from itertools import dropwhile

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.limits import WARP_SIZE
from transpile.core.target import Target
from transpile.ir.constants import value_of
from transpile.ir.places import declared_variables, root_of, written_place
from transpile.passes.execution import operations

Arm = tuple[ir.Node, ...]

_BARE_JUMPS = (ir.Return(), ir.Break(), ir.Continue())
_HINT = "prepare in the branch what each thread needs, and make the call once after the branch"


def find_divergent_barriers(module: ir.Module, target: Target) -> Iterator[tuple[str, Diagnostic]]:
    """Each such place, with the name of the function that holds it."""
    meetings: dict[str, set[str]] = {}
    for function in module.functions:
        meetings[function.name] = _meetings((function,), meetings)

    def holds_barrier(node: ir.Node) -> bool:
        return not _meetings((node,), meetings).isdisjoint(operations.BARRIERS)

    lanes, threads = _Splitting(module, meetings, WARP_SIZE), _Splitting(module, meetings, target.lockstep_width)
    for function in (function for function in module.functions if meetings[function.name]):
        for node, arms in _branches(function):
            if not (both := _meetings(arms[0], meetings)):
                continue
            both &= _meetings(arms[1], meetings)
            if both and not target.lockstep_width and isinstance(node, ir.If):
                if node.otherwise and operations.barriers_pair_up(node, holds_barrier):
                    both -= operations.BARRIERS  # Predication runs these arms side by side.
                if _only_waits(dropwhile(lambda part: not _meetings((part,), meetings), node.then)):
                    both = set()  # The first arm has nothing to learn from the second.
            for name in sorted(both):
                if (threads if name in operations.BARRIERS else lanes).splits(function.name, node.condition):
                    message = f"threads can take different arms here, and meet at `{name}` in each"
                    yield function.name, Diagnostic("E0503", node.span, message, _HINT)
                    break


def _branches(function: ir.Function) -> Iterator[tuple[ir.If | ir.Select, tuple[Arm, Arm]]]:
    """What follows an `if` that ends in a jump is its other arm."""
    for node in ir.walk(function):
        if isinstance(node, ir.Select):
            yield node, ((node.then,), (node.otherwise,))
        elif not isinstance(node, ir.Expr):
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


def _meetings(roots: Arm, callees: dict[str, set[str]]) -> set[str]:
    """The barriers, and the warp operations with a full mask, that code can reach."""
    found: set[str] = set()
    for node in ir.walk(*roots):
        if isinstance(node, ir.Call):
            found |= callees[node.function]
        elif isinstance(node, ir.Builtin) and node.name in operations.WARP_OPERATIONS and node.args:
            found |= {node.name} if value_of(node.args[0]) == operations.FULL_MASK.value else set()
        elif isinstance(node, ir.Builtin) and node.name in operations.BARRIERS:
            found.add(node.name)
    return found


class _Splitting:
    """Which values tell apart the threads of a group of `size`, or with a size of 0 those of a block.

    It goes by the idioms that code uses to find its group. `uniformity` errs the other way, and would refuse good code.
    """

    def __init__(self, module: ir.Module, meetings: dict[str, set[str]], size: int) -> None:
        self.module, self.meetings, self.size = module, meetings, size
        self.variables: dict[str, set[str]] = {}

    def splits(self, function: str, condition: ir.Expr) -> bool:
        if not self.variables:
            self._trace()
        return self._tells_apart(condition, self.variables[function])

    def _trace(self) -> None:
        functions = self.module.functions_by_name()
        self.variables = {name: set() for name in functions}
        for function in (function for function in reversed(self.module.functions) if self.meetings[function.name]):
            values, flows = self.variables[function.name], list(_flows(function))
            while new := {name for name, value in flows if name not in values and self._tells_apart(value, values)}:
                values |= new
            for call in (node for node in ir.walk(function) if isinstance(node, ir.Call)):
                pairs = zip(functions[call.function].params, call.args, strict=True)
                self.variables[call.function].update(param.name for param, a in pairs if self._tells_apart(a, values))

    def _tells_apart(self, node: ir.Node, values: set[str]) -> bool:
        match node:
            case ir.ThreadIndex("threadIdx", axis):
                return axis == 0 or self.size != WARP_SIZE
            case ir.Local(name):
                return name in values
            case ir.Builtin(name) if name in operations.ALL:
                return name == "__laneid"
            case ir.Call(name) if self.meetings[name]:  # Most often a reduction.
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


def _flows(function: ir.Function) -> Iterator[tuple[str, ir.Node]]:
    """Each private variable, with a value that goes into it."""
    variables = declared_variables(function)
    for node in ir.walk(function):
        if isinstance(node, ir.Declare) and node.init:
            yield node.variable.name, node.init
        elif place := written_place(node):
            root = root_of(place)
            if isinstance(root, ir.Local) and variables[root.name].space is ir.Space.PRIVATE:
                yield root.name, node.value if isinstance(node, ir.Assign) else node
