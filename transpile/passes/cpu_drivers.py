"""Gives an OpenCL port the workarounds for the drivers of CPUs only where its code can meet their faults."""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.core.reachability import closure
from transpile.ir.places import changeable_locals, declared_variables, locals_in, root_of
from transpile.passes.context import Context
from transpile.passes.execution.effects import escaping_jumps

_POCL, _INTEL = "pocl", "opaque_ids"


def choose_workarounds(module: ir.Module, context: Context) -> ir.Module:
    """Requires: barriers are spelled, and thread positions are not."""
    functions, support = module.functions, [name for name in module.support if name != _POCL]
    if _POCL in module.support:
        # PoCL loses local memory that is passed to a static function.
        functions = tuple(replace(f, external=True) if _takes_local_memory(f) else f for f in functions)
        if not all(map(_suits_pocl, functions)):
            flags = any(variable.type == ir.BOOL for variable in ir.find(ir.Variable, *functions))
            inlines = any(function.inline for function in functions)
            support.insert(0, _POCL + (":flags" if flags else "") + (":inlines" if inlines else ""))
        if any(_waits(function) or _may_wait_in_support(function) for function in functions):
            support.insert(0, "pocl_loads")
    if any(_divides_scaled_id(function) for function in functions if not function.support):
        support.append(_INTEL)
    return replace(module, functions=functions, support=tuple(support))


def _takes_local_memory(function: ir.Function) -> bool:
    pointers = (type_ for type_ in ir.types_below(function) if isinstance(type_, ir.Pointer))
    return not function.entry and any(pointer.space is ir.Space.SHARED for pointer in pointers)


def _suits_pocl(function: ir.Function) -> bool:
    """PoCL is right about barriers that every work-item plainly reaches, and local memory that stays in the kernel."""
    if _may_wait_in_support(function):
        return False
    if not function.entry:
        return not _waits(function) and not function.external
    last = max((position for position, statement in enumerate(function.body) if _waits(statement)), default=-1)
    flags = {name for name, variable in declared_variables(function).items() if variable.type == ir.BOOL}
    return not ir.contains(ir.Return | ir.Goto, *function.body[: last + 1]) and _is_plain(function.body, flags)


def _is_plain(body: ir.Body, flags: set[str]) -> bool:
    """Whether barriers are only in loops that nothing leaves early, and that set no flag for the code after them."""
    for statement in filter(_waits, body):
        if isinstance(statement, ir.Block | ir.Loop):
            leaves = any(escaping_jumps(ir.Block(statement.body)))
            if leaves or flags & changeable_locals(statement) or not _is_plain(statement.body, flags):
                return False
        elif not isinstance(statement, ir.Evaluate):
            return False
    return True


def _waits(node: ir.Node) -> bool:
    return any(native.spelling == "barrier" for native in ir.find(ir.Native, node))


def _may_wait_in_support(function: ir.Function) -> bool:
    return any(n.support and not n.pure and not n.support.startswith("ptx") for n in ir.find(ir.Native, function))


def _divides_scaled_id(function: ir.Function) -> bool:
    """Whether a dividend may be computed from a thread's id, and is more than that id itself."""
    divisions = (n for n in ir.find(ir.Binary | ir.Update, function) if n.op in (ir.Op.DIV, ir.Op.SHR))
    dividends = [ir.children(node)[0] for node in divisions if isinstance(node.type, ir.Int)]
    if not dividends:
        return False
    if not function.entry:
        return True
    values: dict[str, list[ir.Expr]] = defaultdict(list)
    for node in ir.find(ir.Declare | ir.Write | ir.Call, function):
        if isinstance(node, ir.Declare):
            values[node.variable.name] += [node.init] if node.init else []
        elif isinstance(node, ir.Call):
            for name in changeable_locals(node):
                values[name].append(node)
        elif isinstance(target := root_of(node.target), ir.Local):
            values[target.name].append(node.value if isinstance(node, ir.Assign) else node)
    inputs = {name: locals_in(*given) for name, given in values.items()}
    for dividend in dividends:
        names = closure(locals_in(dividend), inputs)
        sources = [dividend, *(value for name in names for value in values[name])]
        positions = [node for node in ir.find(ir.ThreadIndex, *sources) if node.which == "threadIdx"]
        steps = [node for node in ir.find(ir.Binary | ir.Update, *sources) if not _is_of_the_block(node)]
        if ir.contains(ir.Call, *sources) or (positions and (len(positions) > 1 or steps)):
            return True
    return False


def _is_of_the_block(step: ir.Binary | ir.Update) -> bool:
    """Whether it is a part of `blockIdx.x * blockDim.x + threadIdx.x`."""
    operands = ir.children(step)
    own = any(isinstance(each, ir.ThreadIndex) and each.which == "threadIdx" for each in operands)
    return step.op is ir.Op.ADD if own else all(isinstance(each, ir.ThreadIndex) for each in operands)
