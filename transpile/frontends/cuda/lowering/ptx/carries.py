"""How far PTX's carry flag is followed from one `asm` statement to the next."""

import re

from transpile.frontends.cuda.lowering import syntax
from transpile.frontends.cuda.lowering.frame import Carry
from transpile.frontends.cuda.lowering.tree import Kind, Node

_OPAQUE = (Kind.CALL_EXPR, Kind.LABEL_STMT)
_SETS_CARRY = re.compile(r"(add|mad)c?(\.\w+)?\.cc")
_SETS_BORROW = re.compile(r"subc?\.cc")


def carry_through(carry: Carry, statement: Node) -> Carry | None:
    """The flag during and after a statement: lost if that holds a call, a label or a chain of the other kind."""
    other = _SETS_CARRY if carry.is_borrow else _SETS_BORROW
    for node in statement.walk():
        if node.kind in _OPAQUE or (node.kind is Kind.ASM_STMT and other.search(syntax.assembly_text(node))):
            return None
    return carry
