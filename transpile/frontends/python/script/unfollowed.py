"""Finds the functions that must be kernels, though we cannot tell how they are compiled, so that none is missed."""

from collections.abc import Collection, Iterator

import libcst as cst

from transpile.core.diagnostics import Diagnostic, Refused
from transpile.frontends.python.foreign import is_library
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import LEARN_HINT, Evaluator
from transpile.frontends.python.script.objects import Function, Symbol
from transpile.frontends.python.script.scopes import Scope

_KERNEL_LIBRARIES = ("numba.cuda.", "cupyx.jit.")
_ONLY_IN_KERNELS = frozenset(
    {"grid", "gridsize", "threadIdx", "blockIdx", "blockDim", "gridDim", "laneid", "syncthreads", "atomic"}
    | {"shared", "local", "shared_memory"}
)
_COMPILERS = (Symbol("numba.cuda.jit"), Symbol("cupyx.jit.rawkernel"))


def unfollowed(scope: Scope, compiled: Collection[cst.CSTNode]) -> Iterator[tuple[str, Diagnostic]]:
    """Among the scope's own functions. `compiled` are those that a decorator of Numba's or CuPy's is known to get."""
    for statement in scope.positions:
        if not isinstance(statement, cst.FunctionDef) or statement in compiled or not scope.may_run(statement):
            continue
        name = statement.name.value
        if syntax.returns_value(statement) or not _is_gpu_code(scope, statement) or _is_called(scope, name):
            continue
        message = f"`{name}` is a kernel, but only running the script would tell how it is compiled"
        hint = f"{LEARN_HINT}; or decorate it with `@cuda.jit` itself"
        yield name, Diagnostic("E0621", scope.file.span(statement.name), message, hint)


def _is_gpu_code(scope: Scope, definition: cst.FunctionDef) -> bool:
    decorators = [_value(scope, definition, found.decorator) for found in definition.decorators]
    if any(isinstance(found, Symbol) and is_library(found.name) for found in decorators):
        return False  # Numba's `njit` and `overload` make what only kernels call.
    if any(map(_compiles, decorators)):
        return True
    inner = scope.inner(definition)
    names = (_value(inner, owner, node) for owner, node in _references(inner, _ONLY_IN_KERNELS))
    return any(isinstance(found, Symbol) and found.name.startswith(_KERNEL_LIBRARIES) for found in names)


def _compiles(decorator: object) -> bool:
    """Whether one of the project's own functions or classes hands something to a GPU compiler."""
    if isinstance(decorator, Function):
        node, names = decorator.node, decorator.scope
    elif isinstance(decorator, Scope) and isinstance(decorator.owner, cst.ClassDef):
        node, names = decorator.owner, decorator  # type: ignore[assignment]
    else:
        return False
    for found in syntax.walk(node):
        if syntax.dotted(found).rpartition(".")[2] in ("jit", "rawkernel"):  # type: ignore[arg-type]
            try:
                if Evaluator(decorator.file, names).value(found) in _COMPILERS:  # type: ignore[arg-type]
                    return True
            except Refused:
                continue
    return False


def _references(scope: Scope, words: frozenset[str]) -> Iterator[tuple[syntax.Statement, cst.BaseExpression]]:
    """The dotted names in the scope's own statements that end in one of `words`."""
    for statement in scope.positions:
        for node in syntax.own_nodes(statement):
            if isinstance(node, cst.Name | cst.Attribute) and syntax.dotted(node).rpartition(".")[2] in words:
                yield statement, node


def _value(scope: Scope, statement: syntax.Statement, node: cst.BaseExpression) -> object:
    try:
        return scope.at(scope.positions[statement]).value(node.func if isinstance(node, cst.Call) else node)
    except Refused:
        return None


def _is_called(scope: Scope, name: str) -> bool:
    """Then it is a device function, and is refused where a kernel calls it."""
    calls = (node.func for node in syntax.walk(scope.file.module) if isinstance(node, cst.Call))
    return any(syntax.dotted(callee) == name for callee in calls)
