"""Lets a kernel's pointers begin anywhere in their buffers. OpenCL binds a buffer only at a few aligned offsets."""

from dataclasses import replace

from transpile import ir
from transpile.core.program import Origin
from transpile.ir import build


def with_starts(kernel: ir.Function) -> ir.Function:
    """Give each pointer parameter a `start`, unless it has one, and add that first."""
    assert kernel.entry
    started = {param.origin.argument for param in kernel.params if param.origin and param.origin.kind == "start"}
    params, starts, opening = list(kernel.params), [], []
    for position, param in enumerate(kernel.params):
        argument = param.origin.argument if param.origin else position
        if not isinstance(param.type, ir.Pointer) or argument in started:
            continue
        element = kernel.entry.parameters[argument].type.element
        if element is None or not element.size or isinstance(param.type.pointee, ir.Void):
            continue
        name = param.name.partition("#")[0]
        start = ir.Variable(f"{name}_start#{param.name}", ir.I64, origin=Origin("start", argument), span=param.span)
        pointer = build.local(param)
        params[position] = replace(param, const=False)
        starts.append(start)
        moved = ir.Binary(ir.Op.ADD, pointer, build.local(start), pointer.type)
        opening.append(replace(build.assign(pointer, moved), span=param.span))
    return replace(kernel, params=(*params, *starts), body=(*opening, *kernel.body))
