"""How far PTX's carry flag is followed from one `asm` statement to the next."""

import re

from transpile.frontends.cuda.clang.tree import FUNCTIONS, Kind, Node
from transpile.frontends.cuda.lowering import syntax
from transpile.frontends.cuda.lowering.frame import Carry

_OPAQUE = (Kind.CALL_EXPR, Kind.LABEL_STMT)
_SETS_CARRY = re.compile(r"(add|mad)c?(\.\w+)?\.cc")
_SETS_BORROW = re.compile(r"subc?\.cc")


def carry_through(carry: Carry, statement: Node) -> Carry | None:
    """The flag during and after a statement: lost if that holds a call, a label or a chain of the other kind."""
    if statement.kind is Kind.ASM_STMT:
        # Its own instructions are followed one by one, and its operands may call accessors.
        return None if _may_run_assembly(statement.operands) else carry
    other = _SETS_CARRY if carry.is_borrow else _SETS_BORROW
    for node in statement.walk():
        if node.kind in _OPAQUE or (node.kind is Kind.ASM_STMT and other.search(syntax.assembly_text(node))):
            return None
    return carry


def _may_run_assembly(operands: list[Node]) -> bool:
    pending, seen = list(operands), set[Node]()
    while pending:
        for node in pending.pop().walk():
            if node.kind is Kind.ASM_STMT:
                return True
            if node.kind is Kind.CALL_EXPR:
                if not node.referenced or node.referenced.kind not in FUNCTIONS:
                    return True
                if (definition := node.referenced.definition) and definition not in seen:
                    seen.add(definition)
                    pending.append(definition)
    return False
