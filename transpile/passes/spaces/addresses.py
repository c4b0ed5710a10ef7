"""Finds the pointers from which an integer was computed, for code that casts it back to one."""

from transpile import ir


def trace_addresses(function: ir.Function) -> dict[int, list[ir.Expr]]:
    """For each cast of an integer to a pointer, by its `id`, the pointers that went into the integer."""
    casts = [node for node in ir.find(ir.PointerCast, function) if isinstance(node.operand.type, ir.Int)]
    if not casts:
        return {}
    stored: dict[str, list[ir.Expr]] = {}
    for node in ir.find(ir.Declare | ir.Write, function):
        match node:
            case (
                ir.Declare(ir.Variable(name), value)
                | ir.Assign(ir.Local(name), value)
                | ir.Update(_, ir.Local(name), value)
            ):
                stored.setdefault(name, []).extend([value] if value else [])

    def pointers_in(node: ir.Node, seen: set[str]) -> list[ir.Expr]:
        match node:
            case ir.PointerCast(operand, ir.Int()):
                return [operand]
            case ir.Local(name, ir.Int()) if name not in seen:
                seen.add(name)
                return [pointer for value in stored.get(name, ()) for pointer in pointers_in(value, seen)]
            case ir.Index() | ir.Deref() | ir.Member():
                return []
        return [pointer for part in ir.children(node) for pointer in pointers_in(part, seen)]

    return {id(cast): pointers_in(cast, set()) for cast in casts}
