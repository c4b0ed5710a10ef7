"""Which code waits for other threads, directly or through calls."""

import re
from functools import cached_property

from transpile import ir
from transpile.core.reachability import closure
from transpile.core.target import Target
from transpile.ir.graph import callees, functions_reaching
from transpile.passes.execution import operations
from transpile.passes.execution.operations import Company

_FOR_THE_WHOLE_BLOCK = re.compile("sync_wide_tile|named_barrier|wait_until")


class Calls:
    def __init__(self, module: ir.Module, target: Target) -> None:
        self.module, self.target = module, target
        self.late_returns = target.synchronization is None or target.synchronization.late_returns
        self.masked_names: dict[str, str] = {}
        self._functions: dict[str, Company] = {}
        self._known: dict[int, tuple[ir.Node, Company]] = {}
        for function in module.functions:
            self._functions[function.name] = self.company(function)

    @cached_property
    def with_native_warps(self) -> set[str]:
        """The functions whose warp operations some devices have as instructions, which wait for a mask's lanes."""
        if self.target.synchronization is None or not self.target.synchronization.warps_in_memory:
            return set()
        return functions_reaching(self.module, lambda node: operations.company(node, self.target) is Company.WARP)

    @cached_property
    def skipping_barriers(self) -> set[str]:
        """The functions in which, with native warps, a thread that takes no part goes round barriers too.

        Its warp may be waiting for it to exit. Callers and callees must agree on this, and a few of the device
        library's barriers count on the whole block.
        """
        holders = [function for function in self.module.functions if self._functions[function.name] is Company.BLOCK]
        linked: dict[str, set[str]] = {function.name: set() for function in holders}
        for function in holders:
            for callee in linked.keys() & callees(function):
                linked[function.name].add(callee)
                linked[callee].add(function.name)
        fixed = (each.name for each in holders if each.support and _FOR_THE_WHOLE_BLOCK.search(each.name))
        return closure(self.with_native_warps & linked.keys(), linked) - closure(fixed, linked)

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
