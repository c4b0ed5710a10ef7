"""An anonymous `union { float x, r, s; }` only gives one field several names. It becomes that field."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.passes.context import Context

_ANONYMOUS = "members"
"""How the name of a field begins that had none in the source."""


def collapse_synonyms(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: every size, alignment and offset is as it was."""
    unions = {ir.Struct(struct.name): struct.fields[0] for struct in module.structs if _only_renames(struct)}
    named = {f.type for struct in module.structs for f in struct.fields if not f.name.startswith(_ANONYMOUS)}
    unions = {type_: field for type_, field in unions.items() if type_ not in named}
    names: dict[tuple[ir.Type, str], str] = {}
    for struct in module.structs if unions else ():
        fresh = build.Names(field.name for field in struct.fields).fresh
        names |= {
            (ir.Struct(struct.name), f.name): fresh(unions[f.type].name) for f in struct.fields if f.type in unions
        }
    if not names:
        return module

    def change(node: ir.Node) -> ir.Node:
        match node:
            case ir.Member(base) if base.type in unions:
                return change(base)
            case ir.Member(base, name) if (base.type, name) in names:
                node = replace(node, name=names[base.type, name])
            case ir.Construct(items, type_) if type_ in unions:
                return change(items[0]) if items else build.zero(unions[type_].type)
        return ir.map_children(node, change)

    def renamed(struct: ir.StructDef) -> ir.StructDef:
        fields = (replace(f, name=names.get((ir.Struct(struct.name), f.name), f.name)) for f in struct.fields)
        return replace(struct, fields=tuple(fields))

    module = replace(
        module,
        functions=tuple(ir.map_children(function, change) for function in module.functions),
        variables=tuple(ir.map_children(variable, change) for variable in module.variables),
        structs=tuple(renamed(struct) for struct in module.structs if ir.Struct(struct.name) not in unions),
    )
    return ir.retype(module, lambda type_: unions[type_].type if type_ in unions else type_)


def _only_renames(struct: ir.StructDef) -> bool:
    if not struct.union or len(struct.fields) < 2 or struct.align or struct.packed:
        return False
    first = struct.fields[0].type
    return isinstance(first, ir.Scalar) and all(field.type == first and not field.align for field in struct.fields)
