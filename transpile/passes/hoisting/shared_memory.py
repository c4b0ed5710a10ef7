"""Puts a kernel's shared variables where OpenCL and Metal want them."""

from dataclasses import replace

from transpile import ir
from transpile.diagnostics import refuse
from transpile.ir import build
from transpile.ir.constants import extents_of
from transpile.ir.places import declared_variables
from transpile.passes.context import Context
from transpile.passes.hoisting.pass_down import place_in, pointer_form, use_element_pointer
from transpile.passes.target_tables import spaces_of
from transpile.program import Origin

# With this alignment a compiler can read four words at once, as nvcc does.
_VECTOR_ALIGN = 16


def place_shared_memory(module: ir.Module, context: Context) -> ir.Module:
    """Requires: only kernels have shared variables.

    Ensures: the static ones are declared in the kernel's outermost scope, and the dynamic ones are pointers into
    one added parameter.
    """
    structs = module.structs_by_name()

    def place(kernel: ir.Function) -> ir.Function:
        shared = [variable for variable in declared_variables(kernel).values() if variable.space is ir.Space.SHARED]
        dynamic = [v for v in shared if isinstance(v.type, ir.Array) and v.type.count is None]
        kernel = _point_into_parameter(kernel, dynamic, structs, context) if dynamic else kernel
        if len(shared) == len(dynamic):
            return kernel
        return _check_size(_lift(kernel, structs), structs, context)

    return replace(module, functions=tuple(place(f) if f.entry else f for f in module.functions))


def _point_into_parameter(
    kernel: ir.Function, arrays: list[ir.Variable], structs: ir.Structs, context: Context
) -> ir.Function:
    pointers = {array.name: pointer_form(array) for array in arrays}
    # OpenCL aligns the memory only as the parameter's type asks, where CUDA and Metal give 16 bytes.
    aligned = context.target == "metal" or ir.layout_of(arrays[0].type, structs).align >= _VECTOR_ALIGN
    if len(arrays) == 1 and aligned:
        param = replace(pointers[arrays[0].name], origin=Origin("shared"))
    else:
        name = build.Names(declared_variables(kernel)).fresh("dynamic_shared")
        param = ir.Variable(name, ir.Pointer(ir.Vector(ir.U32, 4), ir.Space.SHARED), origin=Origin("shared"))

    def change(node: ir.Node) -> ir.Node | ir.Body:
        match node:
            case ir.Declare(ir.Variable(name)) if name in pointers:
                start = ir.PointerCast(build.local(param), pointers[name].type, span=node.span)
                return () if name == param.name else ir.Declare(pointers[name], start, span=node.span)
            case ir.Local(name) if name in pointers:
                return place_in(pointers[name], node)
        return use_element_pointer(node)

    return replace(ir.rewrite(kernel, change), params=(*kernel.params, param))


def _lift(kernel: ir.Function, structs: ir.Structs) -> ir.Function:
    """Each declaration goes just before the outermost statement that holds it."""
    body: list[ir.Stmt] = []
    for statement in kernel.body:
        nodes = list(ir.walk(statement))
        hidden = {node.constant.name for node in nodes if isinstance(node, ir.DeclareConstant)}
        shared = {node.variable.name: node for node in nodes if isinstance(node, ir.Declare) and _is_shared(node)}
        body += [replace(node, variable=_outermost(node.variable, hidden, structs)) for node in shared.values()]
        rest = ir.Block((statement,))
        body += (ir.rewrite(rest, lambda node: () if _is_shared(node) else node) if shared else rest).body
    return replace(kernel, body=tuple(body))


def _is_shared(node: ir.Node) -> bool:
    return isinstance(node, ir.Declare) and node.variable.space is ir.Space.SHARED


def _outermost(variable: ir.Variable, hidden: set[str], structs: ir.Structs) -> ir.Variable:
    """`hidden` are the constants that the outermost scope cannot see."""
    if any(isinstance(node, ir.Constant) and node.name in hidden for node in ir.walk(*extents_of(variable.type))):
        plain = ir.rewrite_type(variable.type, lambda t: replace(t, extent=None) if isinstance(t, ir.Array) else t)
        variable = replace(variable, type=plain)
    size, align, _ = ir.layout_of(variable.type, structs)
    if isinstance(variable.type, ir.Array) and size >= _VECTOR_ALIGN > max(align, variable.align):
        return replace(variable, align=_VECTOR_ALIGN)
    return variable


def _check_size(kernel: ir.Function, structs: ir.Structs, context: Context) -> ir.Function:
    assert kernel.entry
    limit, total = spaces_of(context.target).shared_bytes, 0
    for statement in kernel.body:
        if isinstance(statement, ir.Declare) and (variable := statement.variable).space is ir.Space.SHARED:
            size, align, _ = ir.layout_of(variable.type, structs)
            total = ir.round_up(total, max(align, variable.align)) + size
            if total > limit and context.target == "metal":
                name = build.spelling(variable.name)
                message = f"`{name}` brings the shared memory to {total} bytes, and Apple's GPUs have {limit}"
                refuse("E0411", statement.span if statement.span.file else kernel.span, message, "use smaller tiles")
    if total <= limit:
        return kernel
    remark = f"Needs up to {total} bytes of local memory, and some devices have only {limit}."
    return replace(kernel, entry=replace(kernel.entry, remarks=(*kernel.entry.remarks, remark)))
