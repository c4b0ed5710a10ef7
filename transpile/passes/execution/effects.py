"""The volatile accesses, writes and jumps in a piece of code."""

from collections.abc import Callable, Iterator

from transpile import ir
from transpile.ir.places import declared_variables, pointer_to, root_of

_PLACES = ir.Local | ir.Global | ir.Deref | ir.Index | ir.Member
_SIMPLE = ir.Declare | ir.Evaluate | ir.Return
_STEPS = ir.Write | ir.Declare | ir.Goto | ir.Jump


def address_parts(place: ir.Expr) -> Iterator[ir.Expr]:
    """The values that are computed to find a place."""
    while isinstance(place, ir.Member | ir.Index):
        if isinstance(place, ir.Index):
            yield place.index
            if isinstance(place.base.type, ir.Pointer):
                yield place.base
                return
        place = place.base
    if isinstance(place, ir.Deref):
        yield place.pointer
    elif not isinstance(place, ir.Local | ir.Global):
        yield place


def variables_of(module: ir.Module, function: ir.Function) -> dict[tuple[type, str], ir.Variable]:
    """What each `Local` and `Global` of a function refers to, by the node's class and name."""
    found: dict[tuple[type, str], ir.Variable] = {(ir.Global, v.variable.name): v.variable for v in module.variables}
    return found | {(ir.Local, name): variable for name, variable in declared_variables(function).items()}


def mentions_volatile(module: ir.Module) -> bool:
    roots = (*module.variables, *module.functions)
    holders = (*ir.types_below(*roots), *ir.find(ir.Variable, *roots))
    return any(holder.volatile for holder in holders if isinstance(holder, ir.Pointer | ir.Variable))


def is_volatile(place: ir.Node, variables: dict[tuple[type, str], ir.Variable]) -> bool:
    """Whether a place is volatile memory that other threads can reach."""
    if not isinstance(place, _PLACES):
        return False
    whole = root_of(place)
    if isinstance(whole, ir.Local | ir.Global):
        variable = variables[type(whole), whole.name]
        return variable.volatile and variable.space is not ir.Space.PRIVATE
    pointer = pointer_to(whole)
    return pointer is not None and isinstance(pointer.type, ir.Pointer) and pointer.type.volatile


def volatile_reads(node: ir.Node, variables: dict[tuple[type, str], ir.Variable]) -> Iterator[ir.Expr]:
    """The volatile places whose contents a node reads."""
    return reads(node, lambda place: is_volatile(place, variables))


def reads(node: ir.Node, is_wanted: Callable[[ir.Node], bool]) -> Iterator[ir.Expr]:
    """The wanted places whose contents a node reads."""
    pending = [node]
    while pending:
        match inner := pending.pop():
            case ir.AddressOf(place) | ir.Decay(place):
                pending.extend(address_parts(place))
            case ir.Assign(place, value):
                pending.extend((*address_parts(place), value))
            case _ if isinstance(inner, ir.Expr) and is_wanted(inner):
                yield inner
                pending.extend(address_parts(inner))
            case _:
                pending.extend(ir.children(inner))


def escaping_jumps(statement: ir.Node, *, in_loop: bool = False, in_switch: bool = False) -> Iterator[ir.Jump]:
    """The jumps that leave a statement."""
    if isinstance(statement, ir.Jump):
        caught = in_loop or (in_switch and isinstance(statement, ir.Break))
        if isinstance(statement, ir.Return) or not caught:
            yield statement
        return
    in_loop, in_switch = in_loop or isinstance(statement, ir.Loop), in_switch or isinstance(statement, ir.Switch)
    for child in ir.children(statement):
        if not isinstance(child, ir.Expr) and ir.contains(ir.Jump, child):
            yield from escaping_jumps(child, in_loop=in_loop, in_switch=in_switch)


def assignments(node: ir.Node, controls: tuple[ir.Expr, ...] = ()) -> Iterator[tuple[ir.Node, tuple[ir.Expr, ...]]]:
    """Each write, declaration and jump in a node, with the conditions inside that node that decide whether it runs."""
    if isinstance(node, _STEPS):
        yield node, controls
    if isinstance(node, _SIMPLE):
        writes = ir.find(ir.Write, node)
        if not writes or (isinstance(node, ir.Evaluate) and len(writes) == 1 and writes[0] is node.expr):
            yield from ((write, controls) for write in writes)  # Most statements, without a look at each operand.
            return
    deciding: ir.Expr | None = None
    if isinstance(node, ir.If | ir.Select | ir.Loop):
        deciding = node.condition
    elif isinstance(node, ir.Switch):
        deciding = node.value
    elif isinstance(node, ir.Binary) and node.op in ir.LOGICAL:
        deciding = node.left
    for child in (child for child in ir.children(node) if ir.contains(_STEPS, child)):
        once = child is deciding and not isinstance(node, ir.Loop)
        yield from assignments(child, controls if once or deciding is None else (*controls, deciding))


def final_statements(body: ir.Body) -> Iterator[ir.Stmt]:
    """The statements after which nothing more of a body runs."""
    match next((statement for statement in reversed(body) if not isinstance(statement, ir.Comment)), None):
        case ir.If(_, then, otherwise):
            yield from (*final_statements(then), *final_statements(otherwise))
        case ir.Block(inner):
            yield from final_statements(inner)
        case None:
            pass
        case last:
            yield last


def flows(function: ir.Function) -> Iterator[tuple[str, ir.Expr]]:
    """Each private variable, with a value that goes into it."""
    variables = declared_variables(function)
    for node in ir.find(ir.Declare | ir.Write, function):
        if isinstance(node, ir.Declare) and node.init:
            yield node.variable.name, node.init
        elif isinstance(node, ir.Write):
            root = root_of(node.target)
            if isinstance(root, ir.Local) and variables[root.name].space is ir.Space.PRIVATE:
                yield root.name, node.value if isinstance(node, ir.Assign) else node
