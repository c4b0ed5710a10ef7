"""Tells whether functions can share a name in C++, with every call still reaching the one that it does now."""

from collections.abc import Sequence

from transpile import ir

_PLAIN = ir.Local | ir.Global | ir.Member | ir.Index | ir.Deref | ir.Call | ir.AddressOf | ir.PointerCast


def can_overload(functions: Sequence[ir.Function], module: ir.Module) -> bool:
    """They can if each argument that tells them apart has exactly its parameter's type, as it is printed."""
    if any(function.entry for function in functions) or len({len(function.params) for function in functions}) > 1:
        return False
    signatures = [[param.type for param in function.params] for function in functions]
    telling = [position for position, types in enumerate(zip(*signatures, strict=True)) if len(set(types)) > 1]
    keys = {tuple(_key(signature[position]) for position in telling) for signature in signatures}
    if len(keys) < len(functions) or any(None in key for key in keys):
        return False
    columns = ({signature[position] for signature in signatures} for position in telling)
    if any(len(set(map(_key, types))) < len(types) for types in columns):
        return False
    names = {function.name for function in functions}
    calls = (call for call in ir.find(ir.Call, *module.functions) if call.function in names)
    return all(_has_its_type(call.args[position]) for call in calls for position in telling)


def _key(type_: ir.Type) -> tuple[bool, ir.Type] | None:
    """What no implicit conversion of a pointer can change."""
    inner = type_.pointee if isinstance(type_, ir.Pointer) else type_
    return (inner is type_, inner) if isinstance(inner, ir.Scalar | ir.Vector | ir.Struct) else None


def _has_its_type(value: ir.Expr) -> bool:
    """The printer leaves out casts that C++ would make anyway, and writes some literals in another type."""
    match value:
        case ir.Decay():
            return True
        case ir.Binary(ir.Op.ADD | ir.Op.SUB, left) if isinstance(value.type, ir.Pointer):
            return _has_its_type(left)
        case ir.Binary(_, left, right, ir.F32):
            return _has_its_type(left) or _has_its_type(right)
    return isinstance(value, _PLAIN)
