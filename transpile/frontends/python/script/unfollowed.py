"""Finds the functions that must be kernels, though we cannot tell how they are compiled, so that none is missed."""

import re
from collections.abc import Collection, Iterator

import libcst as cst

from transpile.core.diagnostics import Diagnostic, Refused
from transpile.frontends.python.foreign import is_library
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import LEARN_HINT, Evaluator
from transpile.frontends.python.script.objects import Function, Jit, Partial, Symbol
from transpile.frontends.python.script.scopes import Scope

_DECORATED = re.compile(r"\b(cuda\.jit|rawkernel)\b.*def\s", re.DOTALL)
_KERNEL_LIBRARIES = ("numba.cuda.", "cupyx.jit.")
_ONLY_IN_KERNELS = frozenset(
    {"grid", "gridsize", "threadIdx", "blockIdx", "blockDim", "gridDim", "laneid", "syncthreads", "atomic"}
    | {"shared", "local", "shared_memory"}
)
TEXT_MAKERS = frozenset(
    {f"cupy.{name}" for name in ("RawKernel", "RawModule", "ElementwiseKernel", "ReductionKernel")}
    | {"pycuda.compiler.SourceModule"}
)
MAKERS = TEXT_MAKERS | {"numba.cuda.jit", "cupyx.jit.rawkernel", "transpile.jit"}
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


def compiler_uses(scope: Scope, statement: syntax.Statement) -> Iterator[cst.BaseExpression]:
    """The calls that may make a kernel: of a compiler, or of anything that is given one, or that calls one."""
    nodes = list(syntax.own_nodes(statement))
    parents = {child: node for node in nodes if isinstance(node, cst.Call | cst.Arg) for child in node.children}
    for node in nodes:
        if isinstance(node, cst.Call) and _is_used_up(scope, statement, node):
            use: cst.CSTNode = node
        elif not isinstance(parents.get(node), cst.Arg) or not _is_compiler(scope, statement, node):
            continue
        else:
            use = parents.get(parents[node], node)
        while isinstance(outer := parents.get(use), cst.Call):
            use = outer
        assert isinstance(use, cst.BaseExpression)
        yield use


def _is_used_up(scope: Scope, statement: syntax.Statement, call: cst.Call) -> bool:
    if syntax.dotted(call.func) == "exec":
        strings = (node for node in syntax.walk(scope.file.module) if isinstance(node, cst.BaseString))
        return any(_DECORATED.search(scope.file.code(string)) for string in strings)
    if _is_compiler(scope, statement, call.func):
        return True
    is_given_function = any(syntax.dotted(arg.value) in scope.file.function_names for arg in call.args)
    return is_given_function and bool(syntax.dotted(call.func)) and _compiles(_value(scope, statement, call))


def _is_compiler(scope: Scope, statement: syntax.Statement, node: cst.CSTNode) -> bool:
    if not isinstance(node, cst.Name | cst.Attribute) or not syntax.dotted(node):
        return False
    word = syntax.dotted(node).rpartition(".")[2]
    if not any(name.endswith(f".{word}") for name in MAKERS) and word not in scope.file.compiler_aliases:
        return False
    value = _value(scope, statement, node)
    value = value.callee if isinstance(value, Partial) else value
    return isinstance(value, Jit) or (isinstance(value, Symbol) and value.name in MAKERS)


def lost(scope: Scope, use: cst.BaseExpression, reported: Collection[str]) -> Iterator[tuple[str, Diagnostic]]:
    """For a use of a compiler that cannot be worked out, unless it is reported where its function is named."""
    args = [arg for node in syntax.walk(use) if isinstance(node, cst.Call) for arg in node.args]
    given = [syntax.dotted(arg.value) for arg in args if not arg.keyword]
    if "device=True" in scope.file.code(use) or any(name in reported for name in given):
        return
    if any(_is_parameter(scope, name.partition(".")[0]) for name in given) or _only_decorates(use):
        return  # This is the project's own decorator, whose callers are looked at instead.
    message = "only running the script would tell which kernel this compiles"
    name = next((name for name in given if name.isidentifier()), "kernel")
    yield name, Diagnostic("E0621", scope.file.span(use), message, LEARN_HINT)


def _is_parameter(scope: Scope, name: str) -> bool:
    """Of the function whose scope this is, or of one round it."""
    owners = (node for node in syntax.walk(scope.file.module) if isinstance(node, cst.FunctionDef))
    round_it = (node for node in owners if scope.owner in syntax.walk(node))
    return any(name == param.name.value for node in round_it for param in syntax.parameters(node))


def _only_decorates(use: cst.BaseExpression) -> bool:
    """Whether it is `cuda.jit(**options)` with no function yet."""
    is_compiler = isinstance(use, cst.Call) and syntax.dotted(use.func).endswith(("jit", "rawkernel"))
    return is_compiler and all(arg.keyword or arg.star for arg in cst.ensure_type(use, cst.Call).args)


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
