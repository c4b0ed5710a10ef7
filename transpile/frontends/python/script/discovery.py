"""Finds the kernels that a script defines, at its top level or inside its functions, and its launches of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import libcst as cst

from transpile.core.diagnostics import Diagnostic, Refused, Span
from transpile.core.frozen import frozen
from transpile.core.program import LaunchSite
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import Function, Jit, KernelObject, Partial, RawKernel, RawModule, Symbol
from transpile.frontends.python.script.scopes import Binding, Scope
from transpile.frontends.python.script.unfollowed import MAKERS, TEXT_MAKERS, compiler_uses, lost, unfollowed
from transpile.frontends.python.script.unported import unported


@frozen
class Definition:
    name: str
    span: Span
    scope: Scope
    kernel: KernelObject | RawModule | None
    problems: tuple[Diagnostic, ...] = ()
    """Why there is no `kernel`."""
    made_at: Span | None = None
    """The call that gives it, or the name in its `def`."""


def definitions(module: Scope) -> list[Definition]:
    """In source order. Where several have one name, all but the last get their line added to it."""
    search = _Search()
    every = list(search.definitions(module))
    for scope in search.scopes:
        every += (_refused(name, scope, problem) for name, problem in unfollowed(scope, search.compiled))
    reported = {entry.name for entry in every}
    for scope, use in search.lost:
        every += (_refused(name, scope, problem) for name, problem in lost(scope, use, reported))
    found = [entry for entry in every if entry.scope is module or not _gives_way(entry, every, module)]
    left = Counter(entry.name for entry in found)
    named = []
    for entry in found:
        left[entry.name] -= 1
        named.append(replace(entry, name=f"{entry.name}@{entry.span.line}") if left[entry.name] else entry)
    return named


def _gives_way(own: Definition, every: list[Definition], module: Scope) -> bool:
    """Whether this is a factory's own kernel, and those that calls of the factory make stand for it."""
    made = [entry for entry in every if entry.kernel and entry is not own]
    if own.kernel:
        twins = (e.kernel for e in made if e.scope is module and e.kernel and _origin(e.kernel) == _origin(own.kernel))
        return any(isinstance(twin, Function) or twin == own.kernel for twin in twins)
    if not isinstance(factory := own.scope.owner, cst.FunctionDef):
        return False
    if not any(entry.kernel and _origin(entry.kernel) == own.made_at for entry in made):
        return False
    # It depends on the factory's arguments, so a call that was not followed makes a kernel that has no port.
    calls = (node for node in syntax.walk(module.file.module) if isinstance(node, cst.Call))
    places = {module.file.span(call) for call in calls if syntax.dotted(call.func) == factory.name.value}
    return places <= {entry.made_at for entry in made}


def lines_of(found: Definition) -> set[int]:
    """Those at which a running program would place it: the `def` of a function, or the call that is given a text."""
    if found.kernel:
        return {_origin(found.kernel).line}
    lines = {found.span.line, (found.made_at or found.span).line}
    for statement in (each for each in found.scope.positions if isinstance(each, cst.FunctionDef)):
        if lines & {found.scope.file.span(decorator).line for decorator in statement.decorators}:
            lines.add(found.scope.file.span(statement.name).line)
    return lines


def _origin(kernel: KernelObject | RawModule) -> Span:
    return kernel.module.span if isinstance(kernel, RawKernel) else kernel.span


class _Search:
    def __init__(self) -> None:
        self.scopes: list[Scope] = []
        """Those of host code."""
        self.compiled: set[cst.CSTNode] = set()
        """The functions that were seen to become kernels or device functions."""
        self.lost: list[tuple[Scope, cst.BaseExpression]] = []
        """The uses of a compiler whose results are not known."""

    def definitions(self, scope: Scope) -> Iterator[Definition]:
        self.scopes.append(scope)
        bindings = [(name, each) for name, listed in scope.bindings.items() for each in listed if each.position >= 0]
        named: set[cst.CSTNode | None] = set()
        for name, binding in sorted(bindings, key=lambda entry: entry[1].position):
            statement = binding.statement
            if scope.may_run(statement) and (definition := self._named(scope, name, binding)):
                named.add(getattr(statement, "value", None))
                yield definition
            elif isinstance(statement, cst.FunctionDef | cst.ClassDef) and statement not in self.compiled:
                yield from self.definitions(scope.inner(statement))
        for statement, position in scope.positions.items():
            if not isinstance(statement, cst.FunctionDef | cst.Import | cst.ImportFrom) and scope.may_run(statement):
                yield from self._unnamed(scope, position, statement, named)
        yield from (_refused(name, scope, problem) for name, problem in unported(scope))

    def _named(self, scope: Scope, name: str, binding: Binding) -> Definition | None:
        statement = binding.statement
        if isinstance(statement, cst.FunctionDef) and statement.decorators:
            span = made_at = scope.file.span(statement.name)
            certain = any(_is_maker(scope, binding.position, found.decorator) for found in statement.decorators)
            if certain:
                self.compiled.add(statement)
            certain = certain and not any("device=True" in scope.file.code(found) for found in statement.decorators)
        elif isinstance(statement, cst.Assign | cst.AnnAssign) and isinstance(call := statement.value, cst.Call):
            span, made_at = scope.file.span(statement), scope.file.span(call)
            certain = _is_maker(scope, binding.position, call.func) and not isinstance(call.func, cst.Call)
            if not certain and not _may_make_kernel(scope, binding.position, call):
                return None
        else:
            return None
        try:
            value = scope.value_of(name, binding, span)
        except Refused as refused:
            return Definition(name, span, scope, None, refused.diagnostics, made_at) if certain else None
        return Definition(name, span, scope, value, made_at=made_at) if self._is_kernel(value) else None

    def _unnamed(
        self, scope: Scope, position: int, statement: syntax.Statement, named: Collection[cst.CSTNode | None]
    ) -> Iterator[Definition]:
        """Kernels that are made inside an expression, as in `return cupy.RawKernel(...)` or `{"k": cuda.jit(f)}`."""
        if getattr(statement, "value", statement) in named:
            return
        fallback = scope.owner.name.value if isinstance(scope.owner, cst.FunctionDef) else "kernel"
        for use in compiler_uses(scope, statement):
            span = scope.file.span(use)
            try:
                value = scope.at(position).value(use)
            except Refused as refused:
                if _is_maker(scope, position, use, TEXT_MAKERS):
                    yield Definition(fallback, span, scope, None, refused.diagnostics, span)
                else:
                    self.lost.append((scope, use))
                continue
            if isinstance(statement, cst.ClassDef):
                self.lost.append((scope, use))  # It derives from a kernel class.
            is_new = not isinstance(value, Function) or value.node not in self.compiled
            if self._is_kernel(value) and is_new:
                name = getattr(value, "entry", "") or getattr(value, "name", fallback)
                yield Definition(name, span, scope, value, (), span)

    def _is_kernel(self, value: Any) -> bool:
        if not isinstance(value, Function):
            return isinstance(value, KernelObject | RawModule)
        if value.jit is None:
            return False
        self.compiled.add(value.node)
        # Numba lets a function that returns a value go without `device=True`.
        return not value.jit.device and isinstance(value.node, cst.FunctionDef) and not syntax.returns_value(value.node)


def _refused(name: str, scope: Scope, problem: Diagnostic) -> Definition:
    return Definition(name, problem.span, scope, None, (problem,))


def _is_maker(scope: Scope, position: int, node: cst.BaseExpression, makers: Collection[str] = MAKERS) -> bool:
    while isinstance(node, cst.Call):
        node = node.func
    try:
        value = scope.at(position).value(node) if syntax.dotted(node) else None
    except Refused:
        spelled = syntax.dotted(node)
        return spelled.endswith(("cuda.jit", "rawkernel")) and "numba.cuda.jit" in makers
    if isinstance(value, Jit):
        return not value.device and "numba.cuda.jit" in makers
    if isinstance(value, Partial):
        value = None if value.keywords.get("device") else value.callee
    return isinstance(value, Symbol) and value.name in makers


def _may_make_kernel(scope: Scope, position: int, call: cst.Call) -> bool:
    """A call of a factory, of a decorator or of `get_function`."""
    if isinstance(call.func, cst.Attribute) and call.func.attr.value == "get_function":
        return True
    try:
        return isinstance(scope.at(position).value(call.func), Function | Jit | Partial)
    except Refused:
        return False


def is_only_called(definition: Definition) -> bool:
    """Numba lets a kernel be called as a device function, so people leave out `device=True`."""
    name, text = re.escape(definition.name), definition.scope.file.text
    is_numbas = isinstance(definition.kernel, Function) and (definition.kernel.jit or Jit()).dialect == "numba"
    called = re.search(rf"^\s+(?!def\b|#).*?(?<![\w.]){name}\(|^\s+{name}\(", text, re.MULTILINE)
    return is_numbas and bool(called) and not re.search(rf"\b{name}(\[|\.forall)", text)


def launch_sites(scope: Scope, names: dict[str, list[str]]) -> Iterator[LaunchSite]:
    """`kernel[grid, block](...)` and `kernel(grid, block, (...))`, for each instance that `names` gives a kernel."""
    for statement, position in scope.positions.items():
        if isinstance(statement, cst.FunctionDef):
            yield from launch_sites(scope.inner(statement), names)
        if not (isinstance(statement, cst.Expr) and isinstance(call := statement.value, cst.Call)):
            continue

        def known(node: cst.BaseExpression | None, position: int = position) -> Any:
            try:
                return node and scope.at(position).value(node)
            except Refused:
                return tuple(known(item.value) for item in node.elements) if isinstance(node, cst.Tuple) else None

        args = [arg.value for arg in call.args if not arg.keyword]
        kernel = call.func.value if isinstance(call.func, cst.Subscript) else call.func
        if isinstance(call.func, cst.Subscript):
            given = [getattr(element.slice, "value", None) for element in call.func.slice]
            grid, block, _, shared = (*given, None, None, None)[:4]
        elif len(args) > 2 and isinstance(args[2], cst.Tuple):
            shared = next((arg.value for arg in call.args if syntax.dotted(arg.keyword) == "shared_mem"), None)
            grid, block, args = args[0], args[1], [element.value for element in args[2].elements]
        else:
            continue
        for name in names.get(syntax.dotted(kernel), ()):
            numbers = tuple(_number(known(arg)) for arg in args)
            shared_mem = _number(known(shared)) if shared else 0
            size = shared_mem if isinstance(shared_mem, int) else None
            yield LaunchSite(name, scope.file.span(call), _extents(known(grid)), _extents(known(block)), size, numbers)


def _number(value: Any) -> int | float | None:
    value = value.item() if getattr(value, "shape", None) == () else value
    return value if isinstance(value, int | float) else None


def _extents(value: Any) -> tuple[int | None, int | None, int | None]:
    if value is None:
        return None, None, None
    given = map(_number, (*(value if isinstance(value, tuple | list) else (value,)), 1, 1, 1)[:3])
    x, y, z = (extent if isinstance(extent, int) and extent > 0 else None for extent in given)
    return x, y, z
