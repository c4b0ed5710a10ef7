"""Gives `x += y` on software doubles its operator back, where the target is C++."""

from dataclasses import replace

from transpile import ir
from transpile.ir.places import declared_variables, pointer_to, root_of
from transpile.passes.context import Context


def restore_compound_assignments(module: ir.Module, context: Context) -> ir.Module:
    """Only on a thread's own variables, since a reference names its address space.

    Requires: no other pass follows. Ensures: `operator+=` has the call of `+` as its argument, which keeps that alive.
    """
    signs = {f.name: f.operator for f in module.functions if f.support and f.operator and f.returns == ir.F64}

    def restored(function: ir.Function) -> ir.Function:
        variables = declared_variables(function)

        def is_plain(place: ir.Expr) -> bool:
            if pointer_to(place) or not isinstance(root := root_of(place), ir.Local):
                return False
            return variables[root.name].space is ir.Space.PRIVATE and not variables[root.name].volatile

        def change(statement: ir.Evaluate) -> ir.Evaluate:
            match statement.expr:
                # One that the author spelled out has a place of its own for each operation.
                case ir.Assign(target, ir.Call(name, (left, _), span=span) as call) if span == target.span:
                    if name in signs and left == target and target.type == ir.F64 and is_plain(target):
                        operator, support = f"operator{signs[name]}=", f"soft_f64_update:{signs[name]}"
                        update = ir.Native(operator, (call,), ir.VOID, support, pure=False, span=span)
                        return replace(statement, expr=update)
            return statement

        return function if function.support else ir.rewrite(function, change, only=ir.Evaluate)

    return replace(module, functions=tuple(map(restored, module.functions))) if signs else module
