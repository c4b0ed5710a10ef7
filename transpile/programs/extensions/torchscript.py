"""Gives `cuda` its meaning in TorchScript, whose interpreter sees the real device."""

import re
from collections.abc import Iterator
from typing import Any

import torch

from transpile.programs.extensions.placement import is_cuda
from transpile.programs.extensions.stand_ins import StandIn

_ASKS_FOR_CUDA = re.compile(r'prim::is_cuda|aten::cuda|prim::type\(|value="cuda')


def asks_for_cuda(compiled: Any) -> bool:
    """`compiled` is a function, method or module."""
    return bool(_ASKS_FOR_CUDA.search(str(getattr(compiled, "inlined_graph", None))))


def retarget(module: Any, stand_in: StandIn) -> None:
    """Rewrites the methods of a module that has been loaded and has not yet run."""
    methods = (part._c._get_method(name) for part in module.modules() for name in part._c._method_names())
    for method in filter(asks_for_cuda, methods):
        torch._C._jit_pass_inline(graph := method.graph)
        for node in list(_nodes(graph)):
            with graph.insert_point_guard(node):
                if value := _replacement(graph, node, stand_in):
                    node.output().replaceAllUsesWith(value)
        torch._C._jit_pass_dce(graph)


def _nodes(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _nodes(inner)


def _replacement(graph: Any, node: Any, stand_in: StandIn) -> Any:
    """The value that takes the place of the node's, if it concerns `cuda`."""

    def renamed(name: Any, old: str, new: str) -> Any:
        return graph.insert("aten::replace", [name, graph.insertConstant(old), graph.insertConstant(new)])

    inputs = list(node.inputs())
    match node.kind():
        case "prim::is_cuda":
            return graph.insert("aten::__not__", [graph.insert("prim::is_cpu", inputs)])
        case "aten::cuda":
            return graph.insert("aten::to", [*inputs, graph.insertConstant(stand_in.device)])
        case "prim::type":
            return renamed(graph.insert("prim::type", inputs), stand_in.name, "cuda")
        case "aten::device":
            return graph.insert("aten::device", [renamed(inputs[0], "cuda", stand_in.device.type), *inputs[1:]])
        case "prim::Constant" if node.output().type().kind() == "DeviceObjType" and is_cuda(node.output().toIValue()):
            return graph.insertConstant(stand_in.device)
    return None
