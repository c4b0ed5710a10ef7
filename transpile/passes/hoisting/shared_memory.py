"""Puts a kernel's shared variables where OpenCL and Metal want them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.program import Origin
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import declared_variables, locals_in, root_of
from transpile.passes.context import Context
from transpile.passes.hoisting.pass_down import place_in, pointer_form, use_element_pointer
from transpile.passes.strides import Stride, Strides
from transpile.rulebook.target_tables import spaces_of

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
        return _fit(_lift(kernel, structs), structs, context)

    return replace(module, functions=tuple(place(f) if f.entry else f for f in module.functions))


def _point_into_parameter(
    kernel: ir.Function, arrays: list[ir.Variable], structs: ir.Structs, context: Context
) -> ir.Function:
    pointers = {array.name: pointer_form(array) for array in arrays}
    # OpenCL aligns the memory only as the parameter's type asks, where CUDA and Metal give 16 bytes.
    aligned = context.target.aligned_dynamic_shared or ir.layout_of(arrays[0].type, structs).align >= _VECTOR_ALIGN
    if len(arrays) == 1 and aligned:
        param = replace(pointers[arrays[0].name], origin=Origin("shared"))
    else:
        name = build.Names(declared_variables(kernel)).fresh("dynamic_shared")
        param = ir.Variable(name, ir.Pointer(ir.Vector(ir.U32, 4), ir.Space.SHARED), origin=Origin("shared"))

    starts = {name: ir.PointerCast(build.local(param), pointer.type) for name, pointer in pointers.items()}
    return _as_pointers(kernel, pointers, starts, param)


def _as_pointers(
    kernel: ir.Function, pointers: Mapping[str, ir.Variable], starts: Mapping[str, ir.Expr], param: ir.Variable
) -> ir.Function:
    """Turn some of the kernel's variables into pointers to the memory of a new parameter."""

    def change(node: ir.Node) -> ir.Node | ir.Body:
        match node:
            case ir.Declare(ir.Variable(name)) if name in pointers:
                return () if name == param.name else ir.Declare(pointers[name], starts[name], span=node.span)
            case ir.Local(name) if name in pointers:
                return place_in(pointers[name], node)
        return use_element_pointer(node)

    return replace(ir.rewrite(kernel, change), params=(*kernel.params, param))


def _lift(kernel: ir.Function, structs: ir.Structs) -> ir.Function:
    """Each declaration goes, with its comment, just before the outermost statement that holds it and that one's."""
    body: list[ir.Stmt] = []
    joinable = _with_neighboring_accesses(kernel)
    for statement in kernel.body:
        shared = {n.variable.name: n for n in ir.find(ir.Declare, statement) if _is_shared(n)}
        declared = {
            name: replace(n, variable=_aligned(n.variable, structs, kernel)) if name in joinable else n
            for name, n in shared.items()
        }
        if _is_shared(statement) or not declared:
            body += declared.values() or (statement,)
            continue
        at = len(body)
        while at and _is_heading(body[at - 1]):
            at -= 1
        rest, lifted = _without_shared(statement, declared)
        body[at:] = (*lifted, ir.Comment(""), *body[at:], rest)
    return replace(kernel, body=tuple(body))


def _without_shared(statement: ir.Stmt, declared: Mapping[str, ir.Declare]) -> tuple[ir.Stmt, list[ir.Stmt]]:
    """The statement, and what was taken out of it."""
    lifted: list[ir.Stmt] = []

    def take(body: ir.Body) -> ir.Body:
        kept: list[ir.Stmt] = []
        for before, each in zip((None, *body), body, strict=False):
            if isinstance(each, ir.Declare) and _is_shared(each):
                lifted.extend([kept.pop()] if kept and _is_heading(kept[-1]) else [])
                lifted.append(declared[each.variable.name])
            elif isinstance(each, ir.Comment) and each.trailing and before and _is_shared(before):
                lifted.append(each)
            else:
                kept.append(ir.map_bodies(each, take))
        return tuple(kept)

    return ir.map_bodies(statement, take), lifted


def _is_heading(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Comment) and bool(statement.text) and not statement.trailing


def _with_neighboring_accesses(kernel: ir.Function) -> set[str]:
    """The variables in which one thread's accesses may be known to share 16 bytes, so that alignment can join them.

    That cannot be known of `tile[y][threadIdx.x + 1]`, nor does it matter to a lone `sums[0]`.
    """
    strides, mentions = Strides(kernel), Counter(locals_in(kernel))
    constants: dict[str, set[ir.Expr]] = defaultdict(set)
    for node in ir.find(ir.Index, kernel):
        if isinstance(node.type, ir.Scalar) and isinstance(root := root_of(node), ir.Local):
            is_fixed = isinstance(node.base, ir.Local) and value_of(node.index) is not None
            constants[root.name] |= {node.index} if is_fixed else set()
            mentions[root.name] -= is_fixed or strides.of(node.index) is Stride.ONE
    return {name for name, count in mentions.items() if count or len(constants[name]) > 1}


def _is_shared(node: ir.Node) -> bool:
    return isinstance(node, ir.Declare) and node.variable.space is ir.Space.SHARED


def _aligned(variable: ir.Variable, structs: ir.Structs, kernel: ir.Function) -> ir.Variable:
    """A template's small instances are aligned like its large ones, so that all can share one text."""
    size, align, _ = ir.layout_of(variable.type, structs)
    is_large = size >= _VECTOR_ALIGN or bool(kernel.family and kernel.family.parameters)
    if isinstance(variable.type, ir.Array) and is_large and max(align, variable.align) < _VECTOR_ALIGN:
        return replace(variable, align=_VECTOR_ALIGN)
    return variable


def _fit(kernel: ir.Function, structs: ir.Structs, context: Context) -> ir.Function:
    assert kernel.entry
    variables = [s.variable for s in kernel.body if isinstance(s, ir.Declare) and _is_shared(s)]
    limit = spaces_of(context.target.name).shared_bytes
    if (total := _offsets(variables, structs)[-1]) <= limit:
        return kernel
    if not context.target.fixed_shared_limit:
        remark = f"Needs up to {total} bytes of local memory, and some devices have only {limit}."
        return replace(kernel, entry=replace(kernel.entry, remarks=(*kernel.entry.remarks, remark)))
    by_size = sorted(variables, key=lambda variable: ir.layout_of(variable.type, structs).size)
    fitting = next(n for n in reversed(range(len(by_size))) if _offsets(by_size[:n], structs)[-1] <= limit)
    for variable in (spilled := by_size[fitting:]):
        name = build.spelling(variable.name)
        message = f"`{name}` is kept in device memory, which is slower: Metal has {limit} shared bytes, not {total}"
        context.notes.append(Diagnostic("W0411", variable.span, message, "use smaller tiles"))
    return _spill(kernel, spilled, structs)


def _offsets(variables: list[ir.Variable], structs: ir.Structs) -> tuple[int, ...]:
    """Where each variable starts if they follow each other, and then the bytes that they take."""
    struct = ir.StructDef("", tuple(ir.Field(v.name, v.type, v.align) for v in variables))
    size, _, offsets = ir.layout_of(ir.Struct(""), {**structs, "": struct})
    return (*offsets, size)


def _spill(kernel: ir.Function, variables: list[ir.Variable], structs: ir.Structs) -> ir.Function:
    """Each block gets its own part of a buffer. Barriers order device memory too, so only the speed changes."""
    *offsets, size = _offsets(variables, structs)
    names, bytes_ = build.Names(declared_variables(kernel)), ir.Pointer(ir.U8, ir.Space.GLOBAL)
    param = ir.Variable(names.fresh("spilled_shared"), bytes_, origin=Origin("scratch", offset=size))
    block = build.convert(ir.ThreadIndex("blockIdx", 2), ir.U64)
    for axis in (1, 0):
        block = build.binary(ir.Op.MUL, block, ir.ThreadIndex("gridDim", axis))
        block = build.binary(ir.Op.ADD, block, ir.ThreadIndex("blockIdx", axis))
    own = ir.Variable(names.fresh("own_part"), bytes_)
    start = build.binary(ir.Op.ADD, build.local(param), build.binary(ir.Op.MUL, block, ir.Number(size, ir.I32)))
    pointers = {v.name: pointer_form(replace(v, space=ir.Space.GLOBAL)) for v in variables}
    starts = {
        name: ir.PointerCast(build.binary(ir.Op.ADD, build.local(own), ir.Number(offset, ir.I32)), pointer.type)
        for (name, pointer), offset in zip(pointers.items(), offsets, strict=True)
    }
    return _as_pointers(replace(kernel, body=(ir.Declare(own, start), *kernel.body)), pointers, starts, param)
