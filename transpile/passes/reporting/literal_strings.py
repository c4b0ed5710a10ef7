"""OpenCL's `printf` prints only literals. So a helper that is handed some to print is copied for each set."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.graph import prune
from transpile.ir.places import changeable_locals


def pass_literals_down(module: ir.Module) -> ir.Module:
    """Ensures: a literal that reaches `printf` through parameters alone stands in the call itself."""
    printed: dict[str, set[int]] = {}
    for function in module.functions:
        if not function.entry and (positions := _printed_parameters(function, printed)):
            printed[function.name] = positions
    if not printed:
        return module
    originals, names = module.functions_by_name(), build.Names(module.functions_by_name())
    copies: dict[tuple[str, tuple[tuple[int, ir.Expr], ...]], str] = {}
    functions: list[ir.Function] = []

    def redirect(call: ir.Call) -> ir.Call:
        literals = {n: call.args[n] for n in printed.get(call.function, ()) if isinstance(call.args[n], ir.Text)}
        if not literals:
            return call
        if (key := (call.function, tuple(literals.items()))) not in copies:
            copies[key] = names.fresh(call.function)
            copy = replace(_with_literals(originals[call.function], literals), name=copies[key])
            functions.append(ir.rewrite(copy, redirect, only=ir.Call))
        return replace(call, function=copies[key], args=tuple(a for n, a in enumerate(call.args) if n not in literals))

    for function in module.functions:
        functions.append(ir.rewrite(function, redirect, only=ir.Call))
    return prune(replace(module, functions=tuple(functions)))


def _printed_parameters(function: ir.Function, printed: dict[str, set[int]]) -> set[int]:
    given: list[ir.Expr] = []
    for node in ir.find(ir.Builtin | ir.Call, function):
        if isinstance(node, ir.Builtin) and node.name == "printf":
            given += node.args
        elif isinstance(node, ir.Call):
            given += (node.args[position] for position in printed.get(node.function, ()))
    names = {arg.name for arg in given if isinstance(arg, ir.Local) and isinstance(arg.type, ir.Pointer)}
    names -= changeable_locals(function) if names else set()
    return {position for position, param in enumerate(function.params) if param.name in names}


def _with_literals(function: ir.Function, literals: dict[int, ir.Expr]) -> ir.Function:
    values = {function.params[position].name: text for position, text in literals.items()}
    params = tuple(param for param in function.params if param.name not in values)
    return ir.rewrite(replace(function, params=params), lambda local: values.get(local.name, local), only=ir.Local)
