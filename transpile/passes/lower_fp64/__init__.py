"""Makes `double` out of integers and floats, where the target has none."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.ir.graph import callees
from transpile.passes.apply_rules import expand_builtins, has_software_doubles, use_fast_math
from transpile.passes.context import Context
from transpile.passes.updates import expand_updates
from transpile.rulebook.library import ir_name, library_call
from transpile.rulebook.rule import holds_double

_MOST_INLINED = 64


def lower_fp64(module: ir.Module, context: Context) -> ir.Module:
    """Requires: pointers have their memory spaces.

    Ensures: where doubles are made in software, none remains, nor any `Builtin`. Memory holds IEEE doubles as before.
    """
    if not has_software_doubles(context):
        return _without_needless_doubles(module, context) if _mentions_double(module) else module
    module = use_fast_math(module, context)
    if not _mentions_double(module):
        module = expand_builtins(module, context)
        if not _mentions_double(module):
            return module
    return _without_doubles(module, context)


def _without_needless_doubles(module: ir.Module, context: Context) -> ir.Module:
    """A port then runs on devices that have none. If any must stay, all stay as they were written."""
    from transpile.passes.lower_fp64.narrowing import narrow

    if context.options.fast_math or context.device_flushes:  # Floats are then computed otherwise than doubles.
        return module
    narrowed = narrow(module)
    return module if _mentions_double(narrowed) else narrowed


def _without_doubles(module: ir.Module, context: Context) -> ir.Module:
    """Most kernels have none, and are spared these imports."""
    from transpile.passes.lower_fp64.approximation import approximate
    from transpile.passes.lower_fp64.narrowing import fold_constants, narrow
    from transpile.passes.lower_fp64.notes import notes_on_doubles
    from transpile.passes.lower_fp64.software import use_software
    from transpile.passes.lower_fp64.weighted_sums import speed_up_weighted_sums

    module = _without_updates(narrow(module))
    exact = context.options.fp64 == "exact"
    module = speed_up_weighted_sums(module) if exact else module
    context.notes += notes_on_doubles(module, context.options.fp64)
    module = module if exact else approximate(module, context)
    module = ir.rewrite_module(module, _truncation, only=ir.Builtin)
    module = _without_updates(fold_constants(expand_builtins(module, context)))
    return _outline_operations(expand_builtins(use_software(module, context.target.overloading), context))


def _truncation(call: ir.Builtin) -> ir.Expr:
    """The rules compare with each limit in turn, where one test of the exponent will do."""
    name = {"__double2int_rz": "int_from_double", "__double2uint_rz": "uint_from_double"}.get(call.name)
    return library_call(name, call.args, call.type, call.span) if name and call.args[0].type == ir.F64 else call


def _outline_operations(module: ir.Module) -> ir.Module:
    """An operation is inlined only where it has few uses. Hundreds of copies take a compiler minutes."""
    uses = Counter(node.function for node in ir.walk(*module.functions) if isinstance(node, ir.Call))
    operations = {ir_name(f"f64_{name}") for name in ("add", "sub", "mul", "div", "sqrt")}
    overloads = {f.name for f in module.functions if f.operator and operations.intersection(callees(f))}
    if sum(uses[name] for name in operations | overloads) <= _MOST_INLINED:
        return module
    functions = tuple(replace(f, inline=False) if f.name in operations else f for f in module.functions)
    return replace(module, functions=functions)


def _without_updates(module: ir.Module) -> ir.Module:
    return replace(module, functions=tuple(expand_updates(function, ir.F64) for function in module.functions))


def _mentions_double(module: ir.Module) -> bool:
    fields = (field.type for struct in module.structs for field in struct.fields)
    return any(map(holds_double, (*fields, *ir.types_below(*module.functions, *module.variables))))
