"""`threadIdx`, `blockIdx`, `blockDim` and `gridDim`, as each target supplies them."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.passes.context import Context
from transpile.passes.hoisting import Hoisted, pass_down

_OPENCL = {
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
    functions = (ir.map_expressions(function, _work_items, ir.ThreadIndex) for function in module.functions)
    return replace(module, functions=tuple(functions))


def _work_items(node: ir.Node) -> ir.Node:
    if call := _as_call(node):
        return ir.Convert(call, ir.U32, span=node.span)
    match node:
        case ir.Index(_, ir.ThreadIndex() as position):
            node = replace(node, index=_call(_OPENCL[position.which], position))
        case ir.Binary(_, pointer, ir.ThreadIndex() as position) if isinstance(pointer.type, ir.Pointer):
            node = replace(node, right=_call(_OPENCL[position.which], position))
        case ir.Convert(ir.ThreadIndex() as position, ir.Int(64)):
            return build.convert(_call(_OPENCL[position.which], position), node.type, implicit=node.implicit)
        case ir.Binary(op, ir.ThreadIndex() as position, ir.Convert(limit)) if op in ir.COMPARISONS:
            if isinstance(limit.type, ir.Int) and (value := value_of(limit)) is not None and 0 <= value < 2**32:
                return replace(node, left=_call(_OPENCL[position.which], position), right=build.convert(limit, ir.U64))
    return ir.map_children(node, _work_items)


def _as_call(node: ir.Node) -> ir.Expr | None:
    """The one call that gives this value, or a value with the same low 32 bits."""
    match node:
        case ir.ThreadIndex(which):
            return _call(_OPENCL[which], node)
        case ir.Binary(ir.Op.ADD, left, right):
            own, start = (left, right) if isinstance(left, ir.ThreadIndex) else (right, left)
            if isinstance(own, ir.ThreadIndex) and own.which == "threadIdx":
                return _call("get_global_id", own) if _times_block(start) == replace(own, which="blockIdx") else None
        case ir.Binary() if (blocks := _times_block(node)) and blocks.which == "gridDim":
            return _call("get_global_size", blocks)
    return None


def _times_block(product: ir.Expr) -> ir.ThreadIndex | None:
    """For `x * blockDim` along one axis, that `x`."""
    match product:
        case ir.Binary(ir.Op.MUL, ir.ThreadIndex() as left, ir.ThreadIndex() as right) if left.axis == right.axis:
            return right if left.which == "blockDim" else left if right.which == "blockDim" else None
    return None


def _call(function: str, position: ir.ThreadIndex) -> ir.Expr:
    return ir.Native(function, (ir.Number(position.axis, ir.I32),), ir.U64, span=position.span)
