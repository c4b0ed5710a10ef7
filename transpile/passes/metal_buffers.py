"""A Metal kernel's argument buffer, which gets round two rules: there are 31 slots, and no two buffers overlap."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.build import unrestricted
from transpile.ir.places import changeable_locals, declared_variables, holds
from transpile.passes.context import Context
from transpile.passes.overlaps import overlapping_parameters
from transpile.rulebook.target_tables import spaces_of


def pack_parameters(module: ir.Module, context: Context) -> ir.Module:
    """Gather in one struct the values that find no slot, and the pointers that find none or may overlap."""
    slots, structs = spaces_of(context.target.name).buffer_slots or 0, list(module.structs)
    by_name = module.structs_by_name()
    names = build.Names(struct.name for struct in structs)

    def pack(kernel: ir.Function) -> ir.Function:
        bound = [param for param in kernel.params if param.origin and param.origin.kind != "shared"]
        pointers = [param for param in bound if isinstance(param.type, ir.Pointer)]
        packs_pointers = len(pointers) + (len(bound) > len(pointers)) > slots
        # A whole program's pointers may be null or lie outside their buffers, which only an address can say.
        packs_pointers |= context.options.overlap and context.options.status_buffer
        if packs_pointers or (context.options.overlap and overlapping_parameters(kernel, module)):
            chosen = bound
        else:
            chosen = [param for param in bound if param not in pointers and len(bound) > slots]
        if not chosen:
            return kernel
        fields = tuple(ir.Field(param.name, _field_type(param.type, by_name), origin=param.origin) for param in chosen)
        structs.append(ir.StructDef(names.fresh(f"{build.spelling(kernel.name)}_arguments"), fields))
        return _unpack(kernel, chosen, structs[-1])

    functions = tuple(pack(function) if function.entry else function for function in module.functions)
    return replace(module, functions=functions, structs=tuple(structs))


def _field_type(type_: ir.Type, structs: ir.Structs) -> ir.Type:
    """No pointer in a buffer's struct may lead to another."""
    leads_on = isinstance(type_, ir.Pointer) and holds(type_.pointee, ir.Pointer, structs)
    return unrestricted(replace(type_, pointee=ir.U64) if isinstance(type_, ir.Pointer) and leads_on else type_)


def _unpack(kernel: ir.Function, chosen: list[ir.Variable], struct: ir.StructDef) -> ir.Function:
    name = build.Names(declared_variables(kernel)).fresh("arguments")
    packed = ir.Variable(name, ir.Struct(struct.name), ir.Space.CONSTANT, origin=chosen[0].origin)

    def copy(param: ir.Variable, field: ir.Field) -> ir.Stmt:
        value: ir.Expr = ir.Member(build.local(packed), field.name, field.type)
        value = value if field.type == unrestricted(param.type) else ir.PointerCast(value, param.type)
        return ir.Declare(replace(param, space=ir.Space.PRIVATE, origin=None), value)

    # Pointers into one of these are in constant memory already.
    addressed = changeable_locals(kernel) & {param.name for param in chosen if param.space is ir.Space.CONSTANT}
    copies = [
        copy(param, field) for param, field in zip(chosen, struct.fields, strict=True) if param.name not in addressed
    ]

    def in_place(node: ir.Local) -> ir.Expr:
        return ir.Member(build.local(packed), node.name, node.type, span=node.span) if node.name in addressed else node

    kernel = ir.rewrite(kernel, in_place, ir.Local)
    assert kernel.entry
    remarks = kernel.entry.remarks
    if any(isinstance(param.type, ir.Pointer) for param in chosen):
        remarks += ("Store each buffer's gpuAddress at its byte, and call useResource on the buffer.",)
    return replace(
        kernel,
        params=(packed, *(p for p in kernel.params if p not in chosen)),
        body=(*copies, ir.Comment(""), *kernel.body),
        entry=replace(kernel.entry, remarks=remarks),
    )
