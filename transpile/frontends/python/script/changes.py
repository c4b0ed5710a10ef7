"""Finds where a script may change an array, list or dict after making it, so that it is not taken for a constant."""

from functools import lru_cache

import libcst as cst

from transpile.frontends.python.script import libraries, syntax

_READING_CALLS = frozenset(
    {"array_like", "to_device", "len", "print", "sum", "max", "min", "enumerate", "zip", "tuple", "list", "sorted"}
    | {"array", "dtype", "jit", "join", "format", "substitute", "dot", "allclose", "assert_allclose", "array_equal"}
    | {"RawKernel", "RawModule", "ElementwiseKernel", "ReductionKernel", "concatenate", "cumsum", "outer"}
    | {"zeros_like", "ones_like", "empty_like", "full_like", "device_array_like", "copy", "mean", "all", "any"}
    | {"assert_equal", "assert_array_equal", "assertEqual", "convolve", "convolve2d", "correlate", "plot", "imshow"}
    | {"abs", "sqrt", "exp", "log", "sin", "cos"}
)
"""By their last name, the functions known to leave their arguments alone and keep no view of them."""


@lru_cache(maxsize=256)
def first_change(owner: cst.CSTNode, name: str, has_rows: bool) -> cst.CSTNode | None:
    """The first use of `name` in host code that is not plainly a read. Device code cannot write to a global.

    With `has_rows`, an item of the value is a view of it.
    """
    pending: list[tuple[cst.CSTNode, tuple[cst.CSTNode, ...]]] = [(child, ()) for child in reversed(owner.children)]
    while pending:
        node, parents = pending.pop()
        if isinstance(node, cst.Name):
            if node.value == name and parents and not _only_reads(node, parents, has_rows):
                return node
        elif not _is_device_code(node):
            pending.extend((child, (node, *parents[:4])) for child in reversed(node.children))
    return None


@lru_cache(maxsize=256)
def attributes_set(module: cst.Module) -> dict[str, list[syntax.Statement]]:
    """What a file assigns to in the modules that it imports and the classes that it defines: `config.SIZE = 8`."""
    owners, targets = set(), []
    pending: list[syntax.Statement] = list(module.body)
    while pending:
        for statement in syntax.nested_statements([pending.pop()]):
            targets += [(target, statement) for target in syntax.targets(statement)]
            if isinstance(statement, cst.FunctionDef | cst.ClassDef):
                pending += statement.body.body
            if isinstance(statement, cst.ClassDef):
                owners.add(statement.name.value)
            elif isinstance(statement, cst.Import | cst.ImportFrom) and not isinstance(statement.names, cst.ImportStar):
                owners |= {alias.evaluated_alias or alias.evaluated_name.partition(".")[0] for alias in statement.names}
    found: dict[str, list[syntax.Statement]] = {}
    for target, statement in targets:
        while isinstance(target, cst.Subscript):
            target = target.value
        if isinstance(target, cst.Attribute) and syntax.dotted(target).partition(".")[0] in owners:
            found.setdefault(target.attr.value, []).append(statement)
    return found


def _is_device_code(node: cst.CSTNode) -> bool:
    decorators = (decorator.decorator for decorator in getattr(node, "decorators", ()))
    names = (syntax.dotted(found.func if isinstance(found, cst.Call) else found) for found in decorators)
    return any(name.endswith(("jit", "rawkernel")) for name in names)


def _only_reads(node: cst.CSTNode, parents: tuple[cst.CSTNode, ...], has_rows: bool) -> bool:
    parent = parents[0]
    match parent:
        case cst.AssignTarget() | cst.AnnAssign() | cst.AugAssign() | cst.Del() if parent.target is node:
            # Binding the name anew is no change of the old value; `+=` and a store through it are.
            return isinstance(node, cst.Name) and not isinstance(parent, cst.AugAssign)
        case cst.Subscript():
            is_view = any(isinstance(element.slice, cst.Slice) for element in parent.slice)
            is_view = is_view or (has_rows and len(parent.slice) == 1)
            is_target = isinstance(parents[1], cst.AssignTarget | cst.Subscript | cst.Attribute | cst.Del)
            if is_view or is_target or getattr(parents[1], "target", None) is parent:
                return len(parents) > 2 and _only_reads(
                    parent, parents[1:], has_rows and isinstance(parent.slice[0].slice, cst.Slice)
                )
            return True
        case cst.Attribute():
            return parent.attr is node or parent.attr.value in libraries.READING_ATTRIBUTES
        case cst.Arg():
            if parent.keyword is node or parent.star:
                return True
            callee = getattr(parents[1], "func", None)
            last_name = callee.attr.value if isinstance(callee, cst.Attribute) else syntax.dotted(callee)
            return last_name in _READING_CALLS and syntax.dotted(parent.keyword) != "out"
        case cst.For():
            return not has_rows
        case cst.Assign() | cst.AnnAssign() | cst.Element() | cst.DictElement() | cst.Return() | cst.NamedExpr():
            return False
    return True
