"""Which of the IR's conversions C makes by itself, so that a port need not spell them."""

from transpile import ir
from transpile.ir.build import common_type, promoted
from transpile.ir.constants import as_literal, limits, value_of


def assigned(expr: ir.Expr) -> ir.Expr:
    """What to write where C converts to the expression's type: an initialiser, an argument, a result."""
    if not isinstance(expr, ir.Convert) or not expr.implicit or not isinstance(expr.type, ir.Int | ir.Float):
        return expr
    source, type_ = expr.operand.type, expr.type
    if isinstance(source, ir.Float) and (isinstance(type_, ir.Int) or isinstance(as_literal(expr), ir.Number)):
        return expr
    if (value := value_of(expr.operand)) is not None and value != value_of(expr):
        return expr  # compilers warn when a constant silently changes
    return widened(expr.operand) if value is not None else source_of(expr)


def source_of(expr: ir.Convert) -> ir.Expr:
    """The operand of a conversion, less an unwritten one that keeps all the bits which this one keeps."""
    match expr:
        case ir.Convert(ir.Convert(inner, ir.Int(kept), True), ir.Int(bits)):
            if isinstance(inner.type, ir.Int) and bits <= kept:
                return inner
    return widened(expr.operand)


def widened(expr: ir.Expr) -> ir.Expr:
    """What to write where any integer of the same value will do: an index, a shift count."""
    match expr:
        case ir.Convert(operand, ir.Int() as type_, True) if isinstance(operand.type, ir.Int | ir.Bool):
            (low, high), (least, most) = limits(operand.type), limits(type_)
            value = value_of(operand)
            if (least <= low and high <= most) or (value is not None and least <= value <= most):
                return widened(operand)
    return expr


def promotable(expr: ir.Expr) -> ir.Expr:
    """What to write where C applies the integer promotions."""
    inner = _operand(expr)
    return inner if promoted(inner.type) == expr.type else expr


def balanced(left: ir.Expr, right: ir.Expr) -> tuple[ir.Expr, ir.Expr]:
    """What to write where C applies the usual arithmetic conversions to two operands of one type."""
    type_ = left.type
    if isinstance(type_, ir.Int | ir.Float):
        bare_left, bare_right = _operand(left), _operand(right)
        for pair in ((bare_left, bare_right), (left, bare_right), (bare_left, right)):
            if common_type(pair[0].type, pair[1].type) == type_:
                return pair
    return left, right


def combined(target: ir.Type, value: ir.Expr) -> ir.Expr:
    """What to write after `+=` and its kin."""
    inner = _operand(value)
    return inner if common_type(target, inner.type) == value.type else value


def _operand(expr: ir.Expr) -> ir.Expr:
    inner = assigned(expr)
    return inner if not isinstance(expr, ir.Convert) or inner is expr else widened(expr.operand)


def tested(expr: ir.Expr) -> ir.Expr:
    """What to write where C compares with zero. OpenCL takes no float there."""
    match expr:
        case ir.Convert(operand, ir.Bool()) if isinstance(operand.type, ir.Int | ir.Pointer):
            if value_of(operand) in (None, 0, 1):
                return operand
    return expr
