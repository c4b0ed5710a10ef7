"""Finds lanes that meet at a warp operation from the two arms of one branch.

NVIDIA GPUs since Volta let the lanes of a full mask wait for each other in different places. No other device does.
"""

from collections.abc import Iterator

from transpile import ir
from transpile.diagnostics import Diagnostic
from transpile.ir.constants import value_of
from transpile.ir.places import root_of, written_place
from transpile.passes.execution import operations

_HINT = "choose the operands in the branch, and call it once after the branch"


def split_meetings(module: ir.Module) -> Iterator[tuple[str, Diagnostic]]:
    """Each such place, with the name of the function that holds it."""
    whole_warp: dict[str, set[str]] = {}
    for function in module.functions:
        whole_warp[function.name] = _whole_warp_operations((function,), whole_warp)
    functions = module.functions_by_name()
    lane_values: dict[str, set[str]] = {name: set() for name in functions}
    for function in (function for function in reversed(module.functions) if whole_warp[function.name]):
        values = _spread(function, lane_values[function.name])
        for node in ir.walk(function):
            if isinstance(node, ir.Call):
                pairs = zip(functions[node.function].params, node.args, strict=True)
                lane_values[node.function].update(param.name for param, arg in pairs if _tells_lanes_apart(arg, values))
            elif isinstance(node, ir.If | ir.Select) and node.otherwise and _tells_lanes_apart(node.condition, values):
                arms = (node.then, node.otherwise) if isinstance(node, ir.If) else ((node.then,), (node.otherwise,))
                if both := set.intersection(*(_whole_warp_operations(arm, whole_warp) for arm in arms)):
                    message = f"lanes of one warp can take different arms here, and meet at `{min(both)}` in each"
                    yield function.name, Diagnostic("E0503", node.span, message, _HINT)


def _whole_warp_operations(roots: tuple[ir.Node, ...], callees: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    for node in ir.walk(*roots):
        if isinstance(node, ir.Call):
            found |= callees[node.function]
        elif isinstance(node, ir.Builtin) and node.name in operations.WARP_OPERATIONS and node.args:
            found |= {node.name} if value_of(node.args[0]) == operations.FULL_MASK.value else set()
    return found


def _spread(function: ir.Function, values: set[str]) -> set[str]:
    """The variables that are computed from something that tells lanes apart."""
    flows: list[tuple[str, ir.Node]] = []
    for node in ir.walk(function):
        if isinstance(node, ir.Declare) and node.init:
            flows.append((node.variable.name, node.init))
        elif (place := written_place(node)) and isinstance(root := root_of(place), ir.Local):
            flows.append((root.name, node.value if isinstance(node, ir.Assign) else node))
    while new := {name for name, value in flows if name not in values and _tells_lanes_apart(value, values)}:
        values = values | new
    return values


def _tells_lanes_apart(node: ir.Node, values: set[str]) -> bool:
    """By the idioms that code uses to find its warp. A wrong "no" misses a refusal; a wrong "yes" refuses good code."""
    match node:
        case ir.ThreadIndex("threadIdx", 0) | ir.Builtin("__laneid"):
            return True
        case ir.Local(name):
            return name in values
        case ir.Builtin(name) if name in operations.ALL:
            return False
        case ir.Binary(ir.Op.SHR, _, count) if (value_of(count) or 0) >= 5:
            return False
        case ir.Binary(ir.Op.DIV | ir.Op.AND | ir.Op.LT | ir.Op.GE, _, right) if _whole_warps(right):
            return False
    return any(_tells_lanes_apart(child, values) for child in ir.children(node))


def _whole_warps(count: ir.Expr) -> bool:
    if not isinstance(count.type, ir.Int):
        return False
    if (value := value_of(count)) is not None:
        return value != 0 and value % 32 == 0
    leaves = [node for node in ir.walk(count) if isinstance(node, ir.Local | ir.ThreadIndex)]
    return bool(leaves) and all(leaf == ir.ThreadIndex("blockDim", 0) for leaf in leaves)
