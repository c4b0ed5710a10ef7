"""`threadIdx`, `blockIdx`, `blockDim` and `gridDim`, as each target supplies them."""

from collections import Counter
from dataclasses import replace
from typing import Literal

from transpile import ir
from transpile.core.frozen import frozen
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import declared_variables
from transpile.passes.context import Context
from transpile.passes.cpu_drivers import OPAQUE_IDS
from transpile.passes.hoisting import Hoisted, pass_down

_OPENCL: dict[Literal["threadIdx", "blockIdx", "blockDim", "gridDim"], str] = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_METAL = {
    "threadIdx": "thread_position_in_threadgroup",
    "blockIdx": "threadgroup_position_in_grid",
    "blockDim": "threads_per_threadgroup",
    "gridDim": "threadgroups_per_grid",
}
_POSITIONS = [ir.ThreadIndex(which, axis) for which in _OPENCL for axis in range(3)]
_UINT3 = ir.Vector(ir.U32, 3)


def pass_positions_down(module: ir.Module, context: Context) -> ir.Module:
    """For Metal, where they are parameters of the kernel. They keep CUDA's names.

    Requires: vectors are lowered, so that a `uint3` is Metal's own.
    """
    names = build.Names(entry.variable.name for entry in module.variables)
    variables = {which: ir.Variable(names.fresh(which), _UINT3) for which in _METAL}

    def change(node: ir.ThreadIndex) -> ir.Node:
        return ir.Member(
            ir.Global(variables[node.which].name, _UINT3), ir.COMPONENTS[node.axis], ir.U32, span=node.span
        )

    def with_rank(node: ir.Binary) -> ir.Expr:
        return ir.Global(rank.name, rank.type, span=node.span) if _is_rank(node) else node

    rank = ir.Variable(names.fresh("thread_rank"), ir.U32)
    hoisted = {v.name: Hoisted(replace(v, attribute=_METAL[which]), v) for which, v in variables.items()}
    hoisted[rank.name] = Hoisted(replace(rank, attribute="thread_index_in_threadgroup"), rank)
    if any(node.axis == 2 for node in ir.find(ir.ThreadIndex, *module.functions)):
        module = ir.rewrite_module(module, with_rank, only=ir.Binary)
    return pass_down(ir.rewrite_module(module, change, only=ir.ThreadIndex), hoisted)


def call_work_item_functions(module: ir.Module, context: Context) -> ir.Module:
    """For OpenCL, whose functions give a `size_t`. It is cut to CUDA's 32 bits before any arithmetic.

    Cutting only the result would often give the same value, but NVIDIA's compiler then keeps 64-bit operations.
    """
    wide = OPAQUE_IDS not in module.support  # It hides only the local id.
    functions = tuple(_with_work_items(function, wide) for function in module.functions)
    keeps_64_bits = any(_is_wide_thread_index(node.init) for node in ir.find(ir.Declare, *module.functions))
    return replace(module, functions=functions, support=(*module.support, *["narrow_local_id"] * keeps_64_bits))


def _is_wide_thread_index(value: ir.Expr | None) -> bool:
    match value:
        case ir.Convert(ir.ThreadIndex("threadIdx"), ir.Int(64)):
            return True
    return False


def _with_work_items(function: ir.Function, wide: bool) -> ir.Function:
    """A position that would need several casts is read once into a `uint`, such as `threadIdx_x`."""
    direct = ir.map_expressions(function, _WorkItems({}, wide).change, ir.ThreadIndex)
    if direct is function or function.support:
        return direct
    operations = ir.find(ir.Binary | ir.Update | ir.Unary | ir.Select, direct)
    casts = (child for operation in operations for child in ir.children(operation) if isinstance(child, ir.Convert))
    counts = Counter(cast.operand for cast in casts if isinstance(cast.operand, ir.Native))
    names = build.Names(declared_variables(function))
    variables = {
        position: ir.Variable(names.fresh(f"{position.which}_{ir.COMPONENTS[position.axis]}"), ir.U32, const=True)
        for position in _POSITIONS
        if counts[_call(position)] > 1
    }
    if not variables:
        return direct
    declared = (ir.Declare(variable, ir.Convert(_call(position), ir.U32)) for position, variable in variables.items())
    body = ir.map_expressions(function, _WorkItems(variables, wide).change, ir.ThreadIndex).body
    return replace(function, body=(*declared, ir.Comment(""), *body))


@frozen
class _WorkItems:
    variables: dict[ir.ThreadIndex, ir.Variable]
    wide: bool
    """Whether `get_global_id` may be called, for a 64-bit result."""

    def change(self, node: ir.Node) -> ir.Node:
        match node:
            case ir.ThreadIndex() if node in self.variables:
                return replace(build.local(self.variables[node]), span=node.span)
            case ir.ThreadIndex():
                return ir.Convert(_call(node), ir.U32, span=node.span)
            case ir.Binary() if _is_rank(node):
                return ir.Native("tp_local_linear_id", (), ir.U32, "local_linear_id", span=node.span)
            case ir.Binary(type=ir.Int(bits)) if (bits == 32 or self.wide) and (found := _over_grid(node)):
                name, axis = found
                call = (f"tp_{name}", ir.U32, f"global_ids:{name}") if bits == 32 else (f"get_{name}", ir.U64, "")
                native = ir.Native(call[0], (ir.Number(axis, ir.I32),), *call[1:], span=node.span)
                return build.convert(native, node.type)
            case ir.Index(_, ir.ThreadIndex() as position) if position not in self.variables:
                node = replace(node, index=_call(position))
            case ir.Binary(_, _, ir.ThreadIndex() as position, ir.Pointer()) if position not in self.variables:
                node = replace(node, right=_call(position))
            case ir.Convert(ir.ThreadIndex() as position, ir.Int(64)) if position not in self.variables:
                return build.convert(_call(position), node.type, implicit=node.implicit)
            case ir.Binary(op, ir.ThreadIndex() as position, ir.Convert(limit)) if position not in self.variables:
                value = value_of(limit) if op in ir.COMPARISONS and isinstance(limit.type, ir.Int) else None
                if value is not None and 0 <= value < 2**32:
                    return replace(node, left=_call(position), right=build.convert(limit, ir.U64))
        return ir.map_children(node, self.change)


def _is_rank(node: ir.Binary) -> bool:
    """Whether it is a library's `thread_rank()`, written out at the place of its call."""
    if not isinstance(node.right, ir.ThreadIndex) or node.right.span != node.span:
        return False
    rank: ir.Expr = ir.ThreadIndex("threadIdx", 2)
    for axis in (1, 0):
        rank = build.binary(ir.Op.MUL, rank, ir.ThreadIndex("blockDim", axis))
        rank = build.binary(ir.Op.ADD, rank, ir.ThreadIndex("threadIdx", axis))
    return node == rank


def _over_grid(node: ir.Binary) -> tuple[str, int] | None:
    """The name and axis of a thread's index in the whole grid, or of their count."""
    if node.op is not ir.Op.ADD:
        blocks = _times_block(node)
        return ("global_size", blocks.axis) if blocks and blocks.which == "gridDim" else None
    for own, start in (node.left, node.right), (node.right, node.left):
        if (thread := _position(own)) and thread.which == "threadIdx":
            return ("global_id", thread.axis) if _times_block(start) == replace(thread, which="blockIdx") else None
    return None


def _times_block(product: ir.Expr) -> ir.ThreadIndex | None:
    """For `x * blockDim` along one axis, that `x`."""
    if isinstance(product, ir.Binary) and product.op is ir.Op.MUL:
        left, right = _position(product.left), _position(product.right)
        if left and right and left.axis == right.axis:
            return right if left.which == "blockDim" else left if right.which == "blockDim" else None
    return None


def _position(value: ir.Expr) -> ir.ThreadIndex | None:
    """Any integer of 32 bits or more holds one."""
    while isinstance(value, ir.Convert) and isinstance(value.type, ir.Int) and value.type.bits >= 32:
        value = value.operand
    return value if isinstance(value, ir.ThreadIndex) else None


def _call(position: ir.ThreadIndex) -> ir.Native:
    return ir.Native(_OPENCL[position.which], (ir.Number(position.axis, ir.I32),), ir.U64, span=position.span)
