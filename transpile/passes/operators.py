"""Keeps the operators that the source overloads, as far as the target's language allows."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.passes.context import Context

_ARITHMETIC = ("+", "-", "*", "/")
_OPERATORS = {
    1: ("-", "~"),
    2: tuple(op.value for op in ir.Op if op not in ir.LOGICAL),
}


def use_vector_operators(module: ir.Module, context: Context) -> ir.Module:
    """Calls the target's own `+` on vectors in place of an overload that does just what that does.

    Requires: vectors are lowered, so that those which remain are the target's own.
    """
    same = {function.name: function.operator for function in module.functions if _is_elementwise(function)}
    same = {name: sign for name, sign in same.items() if sign != "/" or not context.options.software_divide}

    def change(call: ir.Call) -> ir.Expr:
        if call.function not in same:
            return call
        return ir.Native(f"operator{same[call.function]}", call.args, call.type, span=call.span)

    return ir.rewrite_module(module, change, only=ir.Call) if same else module


def _is_elementwise(function: ir.Function) -> bool:
    vector = function.returns
    if function.operator not in _ARITHMETIC or not isinstance(vector, ir.Vector) or vector.element != ir.F32:
        return False
    if len(function.params) != 2 or not all(param.type in (vector, ir.F32) for param in function.params):
        return False

    def operand(param: ir.Variable, component: str) -> ir.Expr:
        whole = ir.Local(param.name, param.type)
        return ir.Member(whole, component, ir.F32) if param.type == vector else whole

    first, second = function.params
    items = (
        ir.Binary(ir.Op(function.operator), operand(first, c), operand(second, c), ir.F32) for c in vector.components
    )
    code = [statement for statement in function.body if not isinstance(statement, ir.Comment)]
    return code == [ir.Return(ir.Construct(tuple(items), vector))]


def name_operators(module: ir.Module) -> ir.Module:
    """For C++. Requires: names are final. Ensures: a function called `operator+` is the one overload for its types."""
    candidates = {f.name: (f.operator, tuple(p.type for p in f.params)) for f in module.functions if _can_overload(f)}
    counts = Counter(candidates.values())
    names = {name: f"operator{signature[0]}" for name, signature in candidates.items() if counts[signature] == 1}
    if not names:
        return module

    def change(node: ir.Call | ir.Function) -> ir.Node:
        if isinstance(node, ir.Function):
            return replace(node, name=names.get(node.name, node.name))
        return replace(node, function=names[node.function]) if node.function in names else node

    return ir.rewrite_module(module, change, only=ir.Call | ir.Function)


def _can_overload(function: ir.Function) -> bool:
    """C++ asks for an operand of a type that the program defines, which a software double's is."""
    types = [param.type for param in function.params]
    own = any(isinstance(type_, ir.Struct) or (type_ == ir.F64 and function.support) for type_ in types)
    plain = all(isinstance(type_, ir.Struct | ir.Int | ir.Float) for type_ in types)
    return own and plain and function.operator in _OPERATORS.get(len(types), ())
