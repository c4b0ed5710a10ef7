"""Recognises the GPU code that has no port, such as Numba's ufuncs, so that it is refused and not passed over."""

import re
from collections.abc import Iterator

import libcst as cst

from transpile.core.diagnostics import Diagnostic, Refused
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import LEARN_HINT, Evaluator
from transpile.frontends.python.script.objects import Symbol
from transpile.frontends.python.script.scopes import Scope

_WORDS = re.compile(r"vectorize|[Rr]educe|fuse")
_PER_ELEMENT = "make it a device function, and call it from a `@cuda.jit` kernel for the element `cuda.grid(1)`"
_PER_ROW = "make it a device function, and call it from a `@cuda.jit` kernel on the rows `a[cuda.grid(1)]`"
_FOLD = "write a `@cuda.jit` kernel that combines the elements with `cuda.atomic`, or use `cupy.ReductionKernel`"
_HINTS = {
    **dict.fromkeys(("numba.vectorize", "numba.cuda.vectorize"), _PER_ELEMENT),
    **dict.fromkeys(("numba.guvectorize", "numba.cuda.guvectorize"), _PER_ROW),
    **dict.fromkeys(("numba.cuda.reduce", "numba.cuda.Reduce", "numba.cuda.kernels.reduction.Reduce"), _FOLD),
    "cupy.vectorize": "write it as a `cupy.ElementwiseKernel` or a `cupyx.jit.rawkernel`",
    "cupy.fuse": "write it as a `cupy.ElementwiseKernel` or a `cupy.ReductionKernel`",
}
_FOR_THE_CPU_BY_DEFAULT = ("numba.vectorize", "numba.guvectorize")


def unported(scope: Scope) -> Iterator[tuple[str, Diagnostic]]:
    """Those of the scope's own statements, each with the name that it is given."""
    if not _WORDS.search(scope.file.text):
        return
    for statement, position in scope.positions.items():
        for node in _applications(statement):
            if (problem := _problem(scope.at(position), node)) and scope.may_run(statement):
                names = [name for target in syntax.targets(statement) for name in syntax.target_names(target)]
                yield names[0] if names else syntax.dotted(getattr(node, "func", node)).rpartition(".")[2], problem


def _applications(statement: syntax.Statement) -> Iterator[cst.BaseExpression]:
    if isinstance(statement, cst.FunctionDef):
        yield from (decorator.decorator for decorator in statement.decorators)
    elif isinstance(statement, cst.BaseSmallStatement):
        yield from (node for node in syntax.walk(statement) if isinstance(node, cst.Call))


def _problem(here: Evaluator, node: cst.BaseExpression) -> Diagnostic | None:
    callee, args = (node.func, node.args) if isinstance(node, cst.Call) else (node, ())
    maker = _library_name(here, callee)
    if maker not in _HINTS:
        return None
    hint = _HINTS[maker] + ("" if maker == "cupy.fuse" else f"; or {LEARN_HINT}")
    try:
        if maker in _FOR_THE_CPU_BY_DEFAULT and not any(_asks_for_cuda(here, arg) for arg in args):
            return None
    except Refused:
        hint = f"only running the script would tell its target: if that is the CPU, write so; otherwise {hint}"
    return Diagnostic("E0616", here.file.span(node), f"GPU code made by `{maker}` cannot be ported", hint)


def _library_name(here: Evaluator, node: cst.BaseExpression) -> str:
    if not (isinstance(node, cst.Name) or _WORDS.search(syntax.dotted(node))):
        return ""
    try:
        value = here.value(node)
    except Refused:
        return ""
    return value.name if isinstance(value, Symbol) else ""


def _asks_for_cuda(here: Evaluator, arg: cst.Arg) -> bool:
    if arg.star == "**":
        options = here.data(arg.value)
        return isinstance(options, dict) and options.get("target") == "cuda"
    return syntax.dotted(arg.keyword) == "target" and str(here.data(arg.value)) == "cuda"
