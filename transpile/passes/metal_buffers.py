"""Metal's two rules for a kernel's parameters: there are 31 slots, and no two buffers overlap."""

from dataclasses import replace
from itertools import combinations

from transpile import ir
from transpile.ir import build
from transpile.ir.build import unrestricted
from transpile.ir.graph import functions_reaching
from transpile.ir.places import addressed_place, declared_variables, pointer_to, written_place
from transpile.passes.context import Context
from transpile.passes.target_tables import spaces_of


def pack_parameters(module: ir.Module, context: Context) -> ir.Module:
    """Gather in one struct the values that find no slot, and the pointers that find none or may overlap."""
    slots, structs = spaces_of(context.target).buffer_slots or 0, list(module.structs)
    names, writers = build.Names(struct.name for struct in structs), functions_reaching(module, _drops_const)

    def pack(kernel: ir.Function) -> ir.Function:
        bound = [param for param in kernel.params if param.origin and param.origin.kind != "shared"]
        pointers = [param for param in bound if isinstance(param.type, ir.Pointer)]
        packs_pointers = len(pointers) + (len(bound) > len(pointers)) > slots
        if packs_pointers or (context.options.overlap and _clashes(kernel, writers)):
            chosen = bound
        else:
            chosen = [param for param in bound if param not in pointers and len(bound) > slots]
        if not chosen:
            return kernel
        fields = tuple(ir.Field(param.name, unrestricted(param.type), origin=param.origin) for param in chosen)
        structs.append(ir.StructDef(names.fresh(f"{build.spelling(kernel.name)}_arguments"), fields))
        return _unpack(kernel, chosen, structs[-1])

    functions = tuple(pack(function) if function.entry else function for function in module.functions)
    return replace(module, functions=functions, structs=tuple(structs))


def _unpack(kernel: ir.Function, chosen: list[ir.Variable], struct: ir.StructDef) -> ir.Function:
    assert kernel.entry
    name = build.Names(declared_variables(kernel)).fresh("arguments")
    packed = ir.Variable(name, ir.Struct(struct.name), ir.Space.CONSTANT, origin=chosen[0].origin)
    copies = (
        ir.Declare(
            replace(param, space=ir.Space.PRIVATE, origin=None), ir.Member(build.local(packed), field.name, field.type)
        )
        for param, field in zip(chosen, struct.fields, strict=True)
    )
    remarks = kernel.entry.remarks
    if any(isinstance(param.type, ir.Pointer) for param in chosen):
        remarks += ("Store each buffer's gpuAddress at its byte, and call useResource on the buffer.",)
    return replace(
        kernel,
        params=(packed, *(p for p in kernel.params if p not in chosen)),
        body=(*copies, ir.Comment(""), *kernel.body),
        entry=replace(kernel.entry, remarks=remarks),
    )


def require_distinct_buffers(module: ir.Module, context: Context) -> ir.Module:
    """Record which arguments must not overlap, so that such a launch is refused. Two that are only read may."""
    writers = functions_reaching(module, _drops_const)

    def require(kernel: ir.Function) -> ir.Function:
        assert kernel.entry
        if not (pairs := _clashes(kernel, writers)):
            return kernel
        remark = "A buffer that it writes must not overlap another, unless it is ported with --overlap."
        return replace(kernel, entry=replace(kernel.entry, distinct=pairs, remarks=(*kernel.entry.remarks, remark)))

    return replace(module, functions=tuple(require(f) if f.entry else f for f in module.functions))


def _clashes(kernel: ir.Function, writers: set[str]) -> tuple[tuple[int, int], ...]:
    """The pairs of arguments that are bound as buffers, and of which one may be written.

    `writers` are the functions that cast `const` away.
    """
    written = _maybe_written(kernel, trusts_const=kernel.name not in writers)
    buffers = [(p.origin.argument, p.name in written) for p in kernel.params if _is_buffer(p) and p.origin]
    pairs = {(min(a, b), max(a, b)) for (a, first), (b, second) in combinations(buffers, 2) if first or second}
    return tuple(sorted(pairs))


def _is_buffer(param: ir.Variable) -> bool:
    return isinstance(param.type, ir.Pointer) and param.origin is not None and param.origin.kind == "buffer"


def _drops_const(node: ir.Node) -> bool:
    match node:
        case ir.PointerCast(operand, ir.Pointer(space=ir.Space.GLOBAL, const=False)):
            return isinstance(operand.type, ir.Pointer) and operand.type.const
    return False


def _maybe_written(kernel: ir.Function, trusts_const: bool) -> set[str]:
    """The pointer parameters that are neither const nor only ever read through."""
    nodes = list(ir.walk(*kernel.body))
    read = {id(pointer_to(node)) for node in nodes if isinstance(node, ir.Deref | ir.Index)}
    read -= {id(pointer_to(place)) for node in nodes if (place := written_place(node) or addressed_place(node))}
    changed = {node.name for node in nodes if isinstance(node, ir.Local) and id(node) not in read}
    const = {p.name for p in kernel.params if isinstance(p.type, ir.Pointer) and p.type.const}
    return changed - const if trusts_const else changed
