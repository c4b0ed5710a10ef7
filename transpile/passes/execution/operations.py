"""CUDA's barriers, fences and warp operations, and the few of our own that these passes use among themselves."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from itertools import pairwise

from transpile import ir
from transpile.core.target import Target

BARRIERS = frozenset({"__syncthreads", "__syncthreads_count", "__syncthreads_and", "__syncthreads_or"})
FENCES = frozenset({"__threadfence", "__threadfence_block", "__threadfence_system"})
SHUFFLES = frozenset({"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"})
VOTES = frozenset({"__ballot_sync", "__any_sync", "__all_sync"})
MATCHES = frozenset({"__match_any_sync", "__match_all_sync"})
REDUCTIONS = frozenset(f"__reduce_{op}_sync" for op in ("add", "min", "max", "and", "or", "xor"))
WARP_OPERATIONS = SHUFFLES | VOTES | MATCHES | REDUCTIONS | {"__syncwarp", "__activemask"}
"""After `with_masks`, the first argument of each is a mask. A thread that passes 0 takes no part."""
MASKLESS = frozenset(name.removesuffix("_sync") for name in SHUFFLES | VOTES)
GRID_SYNC = "__grid_sync"
ALL = BARRIERS | FENCES | WARP_OPERATIONS | MASKLESS | {GRID_SYNC, "__laneid", "__nanosleep"}

CONVERGED = "__converged"
"""A mask that names at least the lanes that are here together, and waits for no others."""
WARP_NEEDS = "__warp_needs"
"""Whether this thread must go through a region, given whether it takes part: others may need it at a barrier."""
WARP_REPEATS = "__warp_repeats"
"""Whether this thread must go round a loop again, given whether it takes part."""
IF_NEEDED = "__if_needed"
"""Takes whether this thread takes part, and a barrier's call, which it makes only where `WARP_NEEDS` says so."""

FULL_MASK = ir.Number(0xFFFFFFFF, ir.U32, "0xffffffff")
BARRIER = ir.Evaluate(ir.Builtin("__syncthreads", (), ir.VOID))
CALLS = ir.Call | ir.Builtin


class Company(IntEnum):
    """Who must reach an operation together on the target."""

    NONE = 0
    WARP = 1
    """The whole warp on Metal. On OpenCL the whole block, unless the device has warps of its own."""
    BLOCK = 2


def company(node: ir.Node, target: Target) -> Company:
    if not isinstance(node, ir.Builtin):
        return Company.NONE
    if node.name in BARRIERS:
        return Company.BLOCK
    in_memory = target.synchronization is not None and target.synchronization.warps_in_memory
    gathers = node.name in WARP_OPERATIONS if in_memory else node.name == "__syncwarp"
    return Company.WARP if gathers else Company.NONE


def waits_for_threads(node: ir.Node) -> bool:
    return isinstance(node, ir.Builtin) and any(node.name in names for names in (BARRIERS, WARP_OPERATIONS, MASKLESS))


def reaches_wait(node: ir.Node, waiting: set[str]) -> bool:
    """`waiting` are the functions that do."""
    calls = ir.find(CALLS, node)
    return any(call.function in waiting if isinstance(call, ir.Call) else waits_for_threads(call) for call in calls)


def between_barriers(body: ir.Body) -> list[ir.Body]:
    """A body cut at each of its own statements that is a plain `__syncthreads()`."""
    cuts = [at for at, statement in enumerate(body) if statement == BARRIER]
    return [body[start + 1 : end] for start, end in pairwise([-1, *cuts, len(body)])]


def barriers_pair_up(branch: ir.If, holds_barrier: Callable[[ir.Node], bool]) -> bool:
    """Whether both arms have barriers, and none but those that `between_barriers` cuts at."""
    arms = between_barriers(branch.then), between_barriers(branch.otherwise)
    return all(len(parts) > 1 and not any(holds_barrier(s) for part in parts for s in part) for parts in arms)


def converged() -> ir.Expr:
    return ir.Builtin(CONVERGED, (), ir.U32)


def with_masks(module: ir.Module) -> ir.Module:
    """Give a mask to the warp operations that have none."""

    def add_mask(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Builtin) and node.name in MASKLESS:
            return replace(node, name=f"{node.name}_sync", args=(converged(), *node.args))
        if isinstance(node, ir.Builtin) and node.name == "__activemask":
            return replace(node, args=(FULL_MASK,))
        return node

    return ir.rewrite_module(module, add_mask, ir.Builtin)
