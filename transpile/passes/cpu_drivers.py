"""Gives an OpenCL port the workarounds for the drivers of CPUs only where its code can meet their faults."""

from dataclasses import replace

from transpile import ir
from transpile.ir.places import changeable_locals, declared_variables, locals_in
from transpile.passes.context import Context
from transpile.passes.execution.effects import escaping_jumps
from transpile.passes.strides import Stride, Strides

_POCL, OPAQUE_IDS = "pocl", "opaque_ids"


def choose_workarounds(module: ir.Module, context: Context) -> ir.Module:
    """Requires: barriers are spelled, and thread positions are not."""
    functions, support = module.functions, [name for name in module.support if name != _POCL]
    if _POCL in module.support:
        # PoCL loses local memory that is passed to a static function.
        functions = tuple(replace(f, external=True) if _takes_local_memory(f) else f for f in functions)
        if not all(map(_suits_pocl, functions)):
            flags = any(variable.type == ir.BOOL for variable in ir.find(ir.Variable, *functions))
            # The printer may turn a template's values into the parameters of a function that it forces inline.
            inlines = any(f.inline or (f.family and f.family.parameters and not f.entry) for f in functions)
            support.insert(0, _POCL + (":flags" if flags else "") + (":inlines" if inlines else ""))
        if any(_waits(function) or _may_wait_in_support(function) for function in functions):
            support.insert(0, "pocl_loads")
    if any(_divides_scaled_id(function) for function in functions if not function.support):
        support.append(OPAQUE_IDS)
    if not any(node.support.startswith("warp") for node in ir.find(ir.Native, *functions)):
        functions = tuple(map(_without_saturation_fix, functions))  # Only warps ask for wide subgroups.
    return replace(module, functions=functions, support=tuple(support))


def _takes_local_memory(function: ir.Function) -> bool:
    pointers = (type_ for type_ in ir.types_below(function) if isinstance(type_, ir.Pointer))
    return not function.entry and any(pointer.space is ir.Space.SHARED for pointer in pointers)


def _suits_pocl(function: ir.Function) -> bool:
    """PoCL is right about barriers that every work-item plainly reaches."""
    if _may_wait_in_support(function):
        return False
    if not function.entry:
        return not _waits(function)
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


def _without_saturation_fix(function: ir.Function) -> ir.Function:
    def change(node: ir.Native) -> ir.Native:
        return replace(node, support="") if node.support.startswith("saturate") else node

    return ir.rewrite(function, change, only=ir.Native)


def _divides_scaled_id(function: ir.Function) -> bool:
    """Intel's fault needs a signed shift right by a constant, which is what such a division may become."""
    operations = (n for n in ir.find(ir.Binary | ir.Update, function) if n.op in (ir.Op.DIV, ir.Op.SHR))
    operands = [ir.children(node) for node in operations if _may_be_signed(node.type)]
    late = _known_only_at_launch(function) if operands else set()
    dividends = [dividend for dividend, divisor in operands if late.isdisjoint(locals_in(divisor))]
    return bool(dividends) and Stride.OTHER in map(Strides(function).of, dividends)


def _may_be_signed(type_: ir.Type) -> bool:
    return isinstance(type_, ir.Int) and type_ not in (ir.U32, ir.U64)


def _known_only_at_launch(function: ir.Function) -> set[str]:
    """A kernel's arguments, and the variables that are computed from them, if nothing changes them."""
    changed = changeable_locals(function)
    late = {param.name for param in function.params if function.entry} - changed
    for node in ir.find(ir.Declare, function):
        if node.init and node.variable.name not in changed and not late.isdisjoint(locals_in(node.init)):
            late.add(node.variable.name)
    return late
