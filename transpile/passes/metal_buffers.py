"""Metal's two rules for a kernel's buffers: there are 31 slots, and no two buffers overlap."""

from dataclasses import replace
from itertools import combinations

from transpile import ir
from transpile.diagnostics import refuse
from transpile.ir import build
from transpile.ir.places import addressed_place, declared_variables, pointer_to, written_place
from transpile.passes.context import Context
from transpile.passes.target_tables import spaces_of


def pack_values(module: ir.Module, context: Context) -> ir.Module:
    """Where a kernel has more parameters than slots, gather those passed by value in one struct."""
    slots, structs = spaces_of(context.target).buffer_slots, list(module.structs)
    assert slots

    def pack(kernel: ir.Function) -> ir.Function:
        bound = [param for param in kernel.params if param.origin and param.origin.kind != "shared"]
        if len(bound) <= slots:
            return kernel
        values = {param.name: param for param in bound if param.space is ir.Space.CONSTANT}
        if (needed := len(bound) - len(values) + bool(values)) > slots:
            message = f"this kernel needs {needed} buffers, and Metal has {slots}"
            refuse("E0414", kernel.span, message, "put several arrays in one buffer, or split the kernel")
        name = build.Names(struct.name for struct in structs).fresh(f"{build.spelling(kernel.name)}_values")
        structs.append(ir.StructDef(name, tuple(ir.Field(v.name, v.type, origin=v.origin) for v in values.values())))
        wanted = build.Names(declared_variables(kernel)).fresh("values")
        packed = ir.Variable(wanted, ir.Struct(name), ir.Space.CONSTANT, origin=structs[-1].fields[0].origin)

        def change(node: ir.Node) -> ir.Node:
            if isinstance(node, ir.Local) and node.name in values:
                return ir.Member(build.local(packed), node.name, node.type, span=node.span)
            return node

        return replace(ir.rewrite(kernel, change), params=(*(p for p in kernel.params if p.name not in values), packed))

    functions = tuple(pack(function) if function.entry else function for function in module.functions)
    return replace(module, functions=functions, structs=tuple(structs))


def require_distinct_buffers(module: ir.Module, context: Context) -> ir.Module:
    """Record which arguments must not overlap, so that such a launch is refused. Two that are only read may."""

    def require(kernel: ir.Function) -> ir.Function:
        assert kernel.entry
        written = _maybe_written(kernel)
        buffers = [
            (p.origin.argument, p.name in written) for p in kernel.params if p.origin and p.origin.kind == "buffer"
        ]
        pairs = {(min(a, b), max(a, b)) for (a, first), (b, second) in combinations(buffers, 2) if first or second}
        if not pairs:
            return kernel
        remark = "A buffer that it writes must not overlap another of its buffers: Metal assumes that none does."
        return replace(
            kernel, entry=replace(kernel.entry, distinct=tuple(sorted(pairs)), remarks=(*kernel.entry.remarks, remark))
        )

    return replace(module, functions=tuple(require(f) if f.entry else f for f in module.functions))


def _maybe_written(kernel: ir.Function) -> set[str]:
    """The pointer parameters that are neither const nor only ever read through."""
    nodes = list(ir.walk(*kernel.body))
    read = {id(pointer_to(node)) for node in nodes if isinstance(node, ir.Deref | ir.Index)}
    read -= {id(pointer_to(place)) for node in nodes if (place := written_place(node) or addressed_place(node))}
    changed = {node.name for node in nodes if isinstance(node, ir.Local) and id(node) not in read}
    return {p.name for p in kernel.params if isinstance(p.type, ir.Pointer) and not p.type.const and p.name in changed}
