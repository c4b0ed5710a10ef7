"""In an instance of a template, a plain `if` on constants keeps only the branch that it takes, as `if constexpr` does.

Code from before C++17 chooses its variants so, and most of such a kernel is dead in any one instance.
"""

from collections.abc import Iterable, Sequence

from transpile import ir
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.ir.constants import value_of
from transpile.ir.places import has_effects


def known_truth(frame: Frame, condition: ir.Expr) -> bool | None:
    """Of a condition that need not be evaluated."""
    return _truth(condition) if frame.function and _is_instance(frame.function) else None


def _is_instance(function: Node) -> bool:
    return function.template is not None or (function.kind is Kind.CXX_METHOD and _is_in_instance(function.parent))


def _is_in_instance(class_: Node) -> bool:
    """As a lambda may be."""
    return class_.is_local and _is_instance(class_.parent)


def _truth(condition: ir.Expr) -> bool | None:
    match condition:
        case ir.Binary(ir.Op.LOGICAL_AND | ir.Op.LOGICAL_OR as op, left, right):
            deciding, first = op is ir.Op.LOGICAL_OR, _truth(left)
            if first is not None:
                return first if first is deciding else _truth(right)
            return deciding if _truth(right) is deciding and _only_reads_locals(left) else None
        case ir.Unary(ir.UnaryOp.NOT, operand):
            return None if (truth := _truth(operand)) is None else not truth
    return None if (value := value_of(condition)) is None else bool(value)


def _only_reads_locals(value: ir.Expr) -> bool:
    return not has_effects(value) and not any(isinstance(node, ir.Deref | ir.Index) for node in ir.walk(value))


def can_be_entered(statements: Iterable[Node | None], *, by_case: bool = True) -> bool:
    """Whether a jump from outside may lead into these."""
    for statement in statements:
        if statement is None or statement.is_expression or statement.kind is Kind.DECL_STMT:
            continue
        if statement.kind is Kind.LABEL_STMT or (by_case and statement.kind in (Kind.CASE_STMT, Kind.DEFAULT_STMT)):
            return True
        if can_be_entered(statement.children, by_case=by_case and statement.kind is not Kind.SWITCH_STMT):
            return True
    return False


def ends_in_return(statements: Sequence[ir.Stmt]) -> bool:
    last = next((each for each in reversed(statements) if not isinstance(each, ir.Comment)), None)
    return ends_in_return(last.body) if isinstance(last, ir.Block) else isinstance(last, ir.Return)
