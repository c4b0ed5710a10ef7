"""CUDA's vectors are structs. The target's own serve where they have the same layout, with two differences mended."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import types_of
from transpile.ir.graph import recast_types
from transpile.ir.places import address_of, declared_variables, has_effects, pointer_like, pointer_to, root_of
from transpile.passes.context import Context
from transpile.rulebook.target_tables import scalar_spelling

_LARGEST_ALIGN = 16
_WHY_CASTS = "Elements of vectors are stored through casts, since `v.x = ...` may write over another thread's `v.y`."


def lower_vectors(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are known, and no rule is still to be chosen by a vector's type.

    Ensures: every vector has 2 or 4 elements and at most 16 bytes, none has the address of an element taken, and
    no element is written where the target could write another thread's too.
    """
    if not any(isinstance(type_, ir.Vector) for type_ in types_of(module)):
        return module
    names, made = build.Names(struct.name for struct in module.structs), dict[ir.Vector, ir.StructDef]()

    def as_struct(type_: ir.Type) -> ir.Type:
        if not isinstance(type_, ir.Vector) or is_native(type_):
            return type_
        if type_ not in made:
            made[type_] = _struct_for(type_, names, context)
        return ir.Struct(made[type_].name)

    module = ir.retype(module, as_struct)
    tables = {entry.variable.name: entry.variable for entry in module.variables}
    punned = cache(partial(_is_punned, module, context.options.overlap))
    functions = tuple(_reach_elements(function, tables, punned) for function in module.functions)
    return replace(module, functions=functions, structs=(*made.values(), *module.structs))


def is_native(vector: ir.Vector) -> bool:
    return vector.count in (2, 4) and ir.layout_of(vector, {}).size <= _LARGEST_ALIGN


def _struct_for(vector: ir.Vector, names: build.Names, context: Context) -> ir.StructDef:
    element = replace(vector.element, alias="") if isinstance(vector.element, ir.Int | ir.Float) else vector.element
    spelled = f"{scalar_spelling(element, context.target.name).name}{vector.count}"
    size, align, _ = ir.layout_of(vector, {})
    return ir.StructDef(
        names.fresh(f"cuda_{spelled}"),
        tuple(ir.Field(name, element) for name in vector.components),
        align=align if vector.count == 4 else 0,
        comment=f"CUDA's {spelled}, which has {size} bytes and is aligned to {align}.",
    )


def _is_punned(module: ir.Module, overlap: bool, vector: ir.Pointer) -> bool:
    """Whether a vector's memory may be seen as another type too. Compilers allow for that with no single element."""
    assert isinstance(vector.pointee, ir.Vector)
    if overlap and vector.space is ir.Space.GLOBAL:
        return True
    own = {vector.pointee, vector.pointee.element}
    return any(vector.pointee in types and not types <= own for types in recast_types(module))


def _writes_of_whole_vectors(function: ir.Function) -> list[ir.Write]:
    """Those in a run of statements that writes every element, so that no other thread has a part in the vector."""
    found: list[ir.Write] = []

    def search(body: ir.Body) -> ir.Body:
        writes = (_element_write(statement) for statement in body if not isinstance(statement, ir.Comment))
        for _, run in groupby(writes, lambda write: write is None):
            by_vector: dict[ir.Expr, list[tuple[str, ir.Write]]] = defaultdict(list)
            for element, write in filter(None, run):
                by_vector[element.base].append((element.name, write))
            for vector, own in by_vector.items():
                if isinstance(vector.type, ir.Vector) and len(dict(own)) == vector.type.count:
                    found.extend(write for _, write in own)
        for statement in body:
            ir.map_bodies(statement, search)
        return body

    search(function.body)
    return found


def _element_write(statement: ir.Stmt) -> tuple[ir.Member, ir.Write] | None:
    """If it does nothing else, and no such write can change which vector it means."""
    match statement:
        case ir.Evaluate(ir.Assign(ir.Member() as element, value) | ir.Update(_, ir.Member() as element, value) as it):
            reads = ir.find(ir.Deref | ir.Index | ir.Member, element.base)
            is_fixed = not any(isinstance(node.type, ir.Scalar | ir.Pointer) for node in reads)
            is_alone = not (has_effects(element) or has_effects(value) or _may_read(value, element.base))
            return (element, it) if isinstance(element.base.type, ir.Vector) and is_fixed and is_alone else None
    return None


def _may_read(value: ir.Expr, vector: ir.Expr) -> bool:
    """By another name. The compiler could then not merge the stores, and would make each of the whole vector."""
    own = pointer.type if (pointer := pointer_to(vector)) else None
    others = [node for node in ir.find(ir.Deref | ir.Index, value) if node != vector]
    if any(node.type == vector.type and root_of(node) == root_of(vector) for node in others):
        return True
    types = (other.type for other in map(pointer_to, others) if other and isinstance(other.type, ir.Pointer))
    space = own.space if isinstance(own, ir.Pointer) else ir.Space.SHARED
    return any(type_.space is space and not type_.restrict for type_ in types)


def _reach_elements(
    function: ir.Function, tables: dict[str, ir.Variable], punned: Callable[[ir.Pointer], bool]
) -> ir.Function:
    variables, stores = declared_variables(function), list[ir.Node]()
    harmless = {id(write) for write in _writes_of_whole_vectors(function)}

    def as_array(element: ir.Member) -> tuple[ir.Expr, ir.Expr]:
        """A pointer to the vector's first element, and this one's index."""
        whole, part = (pointer_like(place, variables, tables) for place in (element.base, element))
        part = replace(part, may_alias=True) if punned(whole) else part
        first = ir.PointerCast(address_of(element.base, whole), part, span=element.span)
        return first, ir.Number(ir.COMPONENTS.index(element.name), ir.I32)

    def change(node: ir.Node) -> ir.Node:
        match node:
            case _ if id(node) in harmless:
                return node
            case ir.AddressOf(ir.Member(base, name) as element) if isinstance(base.type, ir.Vector):
                first, position = as_array(element)
                return first if name == "x" else build.binary(ir.Op.ADD, first, position)
            case (
                ir.Assign(ir.Member() as element)
                | ir.Update(_, ir.Member() as element)
                | ir.Step(ir.Member() as element)
            ):
                if (
                    isinstance(element.base.type, ir.Vector)
                    and pointer_like(element, variables, tables).space is not ir.Space.PRIVATE
                ):
                    stores.append(node)
                    return replace(node, target=build.index(*as_array(element)))
        return node

    function = ir.rewrite(function, change, only=ir.AddressOf | ir.Write)
    return replace(function, comment=f"{function.comment}\n{_WHY_CASTS}".lstrip()) if stores else function
