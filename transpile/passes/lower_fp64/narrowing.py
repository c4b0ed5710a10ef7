"""Takes doubles out of the code where `float` gives the very same result.

A double has more than twice a float's precision, so one sum, product, quotient or root of floats that is rounded to
double and then to float is the same as one rounded to float at once. nvcc narrows these too, and then lets
them fuse: its `float(0.5 + a * b)` is one fused multiply-add.
"""

import math
from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import NOWHERE
from transpile.ir import build
from transpile.ir.constants import converted, value_of

_EXACT = frozenset(
    {"abs", "fabs", "copysign", "min", "max", "fmin", "fmax", "floor", "ceil", "trunc", "rint", "round", "fmod"}
)
_MONOTONIC = frozenset({"abs", "fabs", "min", "max", "fmin", "fmax"})
_TESTS = frozenset({"isnan", "isinf", "isfinite", "signbit"})
_LONGEST_FORMULA = 60
_LEAST_NORMAL = 2.0**-126
_Operation = ir.Unary | ir.Binary | ir.Convert | ir.Select


def narrow(module: ir.Module) -> ir.Module:
    module = ir.rewrite_module(fold_constants(ir.retype(module, _with_plain_length)), _narrowed)
    return replace(module, functions=tuple(map(_without_unused_constants, module.functions)))


def fold_constants(module: ir.Module) -> ir.Module:
    """Ensures: no operation on doubles has only constant operands, so initialisers need no calls."""
    return ir.rewrite_module(module, _folded, only=_Operation)


def _folded(node: _Operation) -> ir.Expr:
    parts = [part for part in ir.children(node) if isinstance(part, ir.Expr)]
    if all(part.type != ir.F64 for part in (node, *parts)) or (value := value_of(node)) is None:
        return node
    match node:
        case ir.Convert(ir.Constant() as named, ir.F32) if named.defined_at != NOWHERE:
            return _float_constant(named, value)
        case ir.Convert(ir.Constant(name), ir.F32) if build.spelling(name) == "M_PI":
            return ir.Constant("M_PI_F", ir.Number(value, ir.F32), ir.F32, span=node.span)
        case ir.Convert(ir.Number(text=text, type=ir.F64), ir.F32) if " " not in text:
            # The printer uses the author's digits only if they read as this value, and writes the sign itself.
            return ir.Number(value, ir.F32, text.removeprefix("-"), span=node.span)
        case ir.Unary(_, ir.Number(text=text, type=ir.F64)) if text[:1].isdigit() and " " not in text:
            return ir.Number(value, ir.F64, f"-{text}", span=node.span)
        case ir.Binary(op, left, right, ir.F64) if any(map(is_named, (left, right))):
            if len(formula := f"{_term(left)} {op.value} {_term(right)}") <= _LONGEST_FORMULA:
                return ir.Number(value, node.type, formula, span=node.span)
    return ir.Number(value, node.type, span=node.span)


def is_named(constant: ir.Expr) -> bool:
    """Whether it is the user's constant, or was folded from one. Its text is then the formula."""
    return isinstance(constant, ir.Constant) or (isinstance(constant, ir.Number) and " " in constant.text)


def _term(constant: ir.Expr) -> str:
    if isinstance(constant, ir.Constant):
        return build.spelling(constant.name)
    text = constant.text if isinstance(constant, ir.Number) else ""
    return f"({text})" if " " in text else text or repr(value_of(constant))


def _float_constant(named: ir.Constant, value: float) -> ir.Expr:
    text = named.value.text if isinstance(named.value, ir.Number) and not is_named(named.value) else ""
    return replace(
        named, name=f"{named.name}#float", value=ir.Number(value, ir.F32, text.removeprefix("-")), type=ir.F32
    )


def _with_plain_length(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.Array) and type_.extent and ir.F64 in ir.types_in(ir.walk(type_.extent)):
        return replace(type_, extent=None)
    return type_


def _without_unused_constants(function: ir.Function) -> ir.Function:
    mentions = Counter(node.name for node in ir.walk(function) if isinstance(node, ir.Constant))

    def keep(statement: ir.Stmt) -> ir.Stmt | ir.Body:
        match statement:
            case ir.DeclareConstant(ir.Constant(name, type=ir.F64)) if mentions[name] == 1:
                return ()
        return statement

    return ir.rewrite_statements(function, keep)


def _narrowed(node: ir.Node) -> ir.Node:
    match node:
        case ir.Convert(operand, ir.F32) if operand.type == ir.F64:
            return _rounded(operand) or node
        case ir.Convert(operand, ir.BOOL) if operand.type == ir.F64 and (same := as_exact_float(operand)):
            return replace(node, operand=same)
        case ir.Update(value=value, computed_in=ir.F64, type=ir.F32) if same := as_exact_float(value):
            return replace(node, value=same, computed_in=ir.F32)
        case ir.Binary(ir.Op.DIV, _, ir.Number(divisor), ir.F64) if _is_power_of_two(divisor):
            return replace(node, op=ir.Op.MUL, right=ir.Number(1 / divisor, ir.F64))
        case ir.Binary(op, left) if op in ir.COMPARISONS and left.type == ir.F64:
            return _comparison(node) or node
        case ir.Builtin(name, (operand,)) if (
            name in _TESTS and operand.type == ir.F64 and (same := as_exact_float(operand))
        ):
            return replace(node, args=(same,))
    return node


def _is_power_of_two(number: float) -> bool:
    """Dividing by one is multiplying by another, which software does four times as fast."""
    return 2.0**-100 < abs(number) < 2.0**100 and abs(math.frexp(number)[0]) == 0.5


def as_exact_float(value: ir.Expr) -> ir.Expr | None:
    """A float expression with the same value as this one, which is a double or an argument that becomes one."""
    match value:
        case ir.Number() | ir.Constant() if (number := value_of(value)) is not None:
            return _as_float(value) if is_float(number) else None
        case _ if value.type == ir.F32:
            return value
        case _ if value.type == ir.BOOL or (isinstance(value.type, ir.Int) and value.type.bits <= 16):
            return build.convert(value, ir.F32)
        case ir.Convert(operand, ir.F64):
            return as_exact_float(operand)
        case ir.Builtin(name, args, ir.F64) if name in _EXACT:
            return _on_floats(value, [as_exact_float(arg) for arg in args])
        case ir.Unary(_, operand, ir.F64):
            return _on_floats(value, [as_exact_float(operand)])
        case ir.Select(condition, then, otherwise, ir.F64):
            return _on_floats(value, [condition, as_exact_float(then), as_exact_float(otherwise)])
    return None


def _rounded(value: ir.Expr) -> ir.Expr | None:
    """A float expression with the value that this double one rounds to."""
    match value:
        case ir.Number() | ir.Constant():
            return _as_float(value)
        case ir.Convert(operand) if isinstance(operand.type, ir.Int) and operand.type.bits <= 32:
            return build.convert(operand, ir.F32)
        case ir.Binary(_, left, right):
            return _on_floats(value, [as_exact_float(left), as_exact_float(right)])
        case ir.Builtin("sqrt", (operand,)):
            return _on_floats(value, [as_exact_float(operand)])
        case ir.Builtin(name, args) if name in _MONOTONIC:
            return _on_floats(value, [_rounded(arg) if arg.type == ir.F64 else as_exact_float(arg) for arg in args])
        case ir.Unary(_, operand):
            return _on_floats(value, [_rounded(operand)])
        case ir.Select(condition, then, otherwise):
            return _on_floats(value, [condition, _rounded(then), _rounded(otherwise)])
    return as_exact_float(value)


def _on_floats(
    operation: ir.Unary | ir.Binary | ir.Select | ir.Builtin, operands: list[ir.Expr | None]
) -> ir.Expr | None:
    if any(operand is None for operand in operands):
        return None
    pending = iter(operands)
    return replace(ir.map_children(operation, lambda _: next(pending)), type=ir.F32)


def _as_float(constant: ir.Expr) -> ir.Expr:
    return constant if constant.type == ir.F32 else _folded(ir.Convert(constant, ir.F32, span=constant.span))


def is_float(number: float) -> bool:
    """Subnormals do not count, since a GPU may take them for zero."""
    return number != number or (converted(number, ir.F32) == number and not 0 < abs(number) < _LEAST_NORMAL)


def _comparison(node: ir.Binary) -> ir.Expr | None:
    left, right = as_exact_float(node.left), as_exact_float(node.right)
    if left and right:
        return replace(node, left=left, right=right)
    if node.op not in ir.MIRRORED:
        return None
    if left and (op := _with_nearest_float(node.op, node.right)):
        return replace(node, op=op, left=left, right=_as_float(node.right))
    if right and (op := _with_nearest_float(ir.MIRRORED[node.op], node.left)):
        return replace(node, op=ir.MIRRORED[op], left=_as_float(node.left), right=right)
    return None


def _with_nearest_float(op: ir.Op, limit: ir.Expr) -> ir.Op | None:
    """The comparison with the rounded constant that every float answers alike: `x <= 0.1` is `x < 0.1f`."""
    number = value_of(limit)
    if number is None or abs(number) < _LEAST_NORMAL or (nearest := converted(number, ir.F32)) is None:
        return None
    is_less = op in (ir.Op.LT, ir.Op.LE)
    if nearest > number:
        return ir.Op.LT if is_less else ir.Op.GE
    if nearest < number:
        return ir.Op.LE if is_less else ir.Op.GT
    return op
