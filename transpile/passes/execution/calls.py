"""Which code waits for other threads, directly or through calls."""

from transpile import ir
from transpile.core.target import Target
from transpile.ir.graph import functions_reaching
from transpile.passes.execution import operations
from transpile.passes.execution.operations import Company


class Calls:
    def __init__(self, module: ir.Module, target: Target) -> None:
        self.target = target
        self.late_returns = target.synchronization is None or target.synchronization.late_returns
        in_memory = target.synchronization is not None and target.synchronization.warps_in_memory
        self.with_native_warps = functions_reaching(module, self._is_warp_operation) if in_memory else set()
        """The functions whose warp operations some devices have as instructions, which wait for the lanes of a mask."""
        self.masked_names: dict[str, str] = {}
        self._functions: dict[str, Company] = {}
        self._known: dict[int, tuple[ir.Node, Company]] = {}
        for function in module.functions:
            self._functions[function.name] = self.company(function)

    def _is_warp_operation(self, node: ir.Node) -> bool:
        return operations.company(node, self.target) is Company.WARP

    def own_company(self, node: ir.Node) -> Company:
        return self._functions[node.function] if isinstance(node, ir.Call) else operations.company(node, self.target)

    def company(self, node: ir.Node) -> Company:
        if id(node) not in self._known:  # The entry holds the node, so that its id is not reused.
            found = map(self.own_company, ir.find(operations.CALLS, node))
            self._known[id(node)] = node, max(found, default=Company.NONE)
        return self._known[id(node)][1]


def call_varies(call: ir.Expr) -> bool:
    """Whether a waiting call under a mask can give threads different results."""
    return not (isinstance(call, ir.Builtin) and call.name in operations.BARRIERS)
