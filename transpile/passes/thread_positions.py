"""`threadIdx`, `blockIdx`, `blockDim` and `gridDim`, as each target supplies them."""

from dataclasses import replace
from functools import partial
from typing import Literal

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import declared_variables
from transpile.passes.context import Context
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

    hoisted = {v.name: Hoisted(replace(v, attribute=_METAL[which]), v) for which, v in variables.items()}
    return pass_down(ir.rewrite_module(module, change, only=ir.ThreadIndex), hoisted)


def call_work_item_functions(module: ir.Module, context: Context) -> ir.Module:
    """For OpenCL, whose functions give a `size_t`. It is cut to CUDA's 32 bits before any arithmetic.

    Cutting only the result would often give the same value, but NVIDIA's compiler then keeps 64-bit operations.
    """
    return replace(module, functions=tuple(map(_with_work_items, module.functions)))


def _with_work_items(function: ir.Function) -> ir.Function:
    """A position that the user computes with is read once into a `uint`, such as `threadIdx_x`, and needs no casts."""
    direct = ir.map_expressions(function, partial(_work_items, {}), ir.ThreadIndex)
    if direct is function or function.support:
        return direct
    operations = ir.find(ir.Binary | ir.Update | ir.Unary | ir.Select, direct)
    operands = (child for operation in operations for child in ir.children(operation))
    cut = {
        child.operand for child in operands if isinstance(child, ir.Convert) and isinstance(child.operand, ir.Native)
    }
    names = build.Names(declared_variables(function))
    variables = {
        position: ir.Variable(names.fresh(f"{position.which}_{ir.COMPONENTS[position.axis]}"), ir.U32, const=True)
        for position in _POSITIONS
        if _call(position) in cut
    }
    if not variables:
        return direct
    declared = (ir.Declare(variable, ir.Convert(_call(position), ir.U32)) for position, variable in variables.items())
    body = ir.map_expressions(function, partial(_work_items, variables), ir.ThreadIndex).body
    return replace(function, body=(*declared, ir.Comment(""), *body))


def _work_items(variables: dict[ir.ThreadIndex, ir.Variable], node: ir.Node) -> ir.Node:
    if isinstance(node, ir.ThreadIndex) and node in variables:
        return replace(build.local(variables[node]), span=node.span)
    if isinstance(node, ir.ThreadIndex | ir.Binary) and (call := _as_call(node)):
        return ir.Convert(call, node.type, span=node.span)
    match node:
        case ir.Update(ir.Op.ADD, _, step, ir.U32, ir.Int(32)) if isinstance(step, ir.Binary):
            node = replace(node, value=call, computed_in=ir.U64) if (call := _as_call(step)) else node
        case ir.Index(_, ir.ThreadIndex() as position) if position not in variables:
            node = replace(node, index=_call(position))
        case ir.Binary(_, _, ir.ThreadIndex() as position, ir.Pointer()) if position not in variables:
            node = replace(node, right=_call(position))
        case ir.Convert(ir.ThreadIndex() as position, ir.Int(64)) if position not in variables:
            return build.convert(_call(position), node.type, implicit=node.implicit)
        case ir.Binary(op, ir.ThreadIndex() as position, ir.Convert(limit)) if position not in variables:
            value = value_of(limit) if op in ir.COMPARISONS and isinstance(limit.type, ir.Int) else None
            if value is not None and 0 <= value < 2**32:
                return replace(node, left=_call(position), right=build.convert(limit, ir.U64))
    return ir.map_children(node, partial(_work_items, variables))


def _as_call(node: ir.Node) -> ir.Expr | None:
    """The one call that gives this value, or a value with the same low 32 bits."""
    match node:
        case ir.ThreadIndex():
            return _call(node)
        case ir.Binary(ir.Op.ADD, left, right):
            left, right = _unsigned(left), _unsigned(right)
            own, start = (left, right) if isinstance(left, ir.ThreadIndex) else (right, left)
            if isinstance(own, ir.ThreadIndex) and own.which == "threadIdx":
                return _call(own, "get_global_id") if _times_block(start) == replace(own, which="blockIdx") else None
        case ir.Binary() if (blocks := _times_block(node)) and blocks.which == "gridDim":
            return _call(blocks, "get_global_size")
    return None


def _times_block(product: ir.Expr) -> ir.ThreadIndex | None:
    """For `x * blockDim` along one axis, that `x`."""
    if not (isinstance(product, ir.Binary) and product.op is ir.Op.MUL):
        return None
    match _unsigned(product.left), _unsigned(product.right):
        case ir.ThreadIndex() as left, ir.ThreadIndex() as right if left.axis == right.axis:
            return right if left.which == "blockDim" else left if right.which == "blockDim" else None
    return None


def _unsigned(value: ir.Expr) -> ir.Expr:
    """A position that was made an `int` has the same bits."""
    match value:
        case ir.Convert(ir.ThreadIndex() as position, ir.I32):
            return position
    return value


def _call(position: ir.ThreadIndex, over_grid: str = "") -> ir.Expr:
    function, support = over_grid or _OPENCL[position.which], over_grid and f"global_ids:{over_grid}"
    return ir.Native(function, (ir.Number(position.axis, ir.I32),), ir.U64, support, span=position.span)
