"""The state of one pass over one function."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn

import libcst as cst

from transpile import ir
from transpile.core.diagnostics import NOWHERE, Diagnostic, Refused, Span, refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Function, Jit
from transpile.frontends.python.tidy.roles import Kind, Role
from transpile.frontends.python.translate.unit import Unit
from transpile.frontends.python.translate.values import Definition, Unusable, Value
from transpile.ir import build

if TYPE_CHECKING:
    from transpile.frontends.python.translate.dialect import Dialect
    from transpile.frontends.python.translate.joins import Loop


@dataclass(slots=True)
class Inference:
    """What passes over a function have learned. Types only widen, and the pass that widens none is the last."""

    types: dict[object, t.Type | Diagnostic] = field(default_factory=dict)
    changed: bool = False
    seeds: dict[object, t.Type] = field(default_factory=dict)
    """The constants that reach the heads of loops. Numba types those before anything else."""
    restarts: bool = False
    """A seed was found, so what was inferred without it must be forgotten."""


@dataclass(slots=True)
class Pruning:
    """What one pass has seen of the branches that Numba drops."""

    sole: dict[str, Definition] = field(default_factory=dict)
    """Of the names that are assigned once."""
    results: dict[cst.Call, Definition] = field(default_factory=dict)
    returned: list[Definition] = field(default_factory=list)
    late_drops: int = 0
    doubts: list[Diagnostic] = field(default_factory=list)
    """The branches that it may or may not drop, unless that is known not to matter."""
    choices: list[object] = field(default_factory=list)
    """The ways that dropped branches went, and the functions called. With the types, they settle the translation."""


@dataclass(slots=True)
class Frame:
    unit: Unit
    function: Function
    jit: Jit
    dialect: "Dialect"
    inference: Inference
    assignments: Counter[str]
    """How often each local name is assigned. A parameter is once by the call."""
    is_kernel: bool
    shared_bytes: ir.Expr
    stopped: ir.Expr
    """The flag by which a device function that raises tells its callers."""
    declared_result: t.Type | None
    span: Span = NOWHERE
    names: ChainMap[str, Value | Unusable] = field(default_factory=ChainMap)
    pruning: Pruning = field(default_factory=Pruning)
    first_types: dict[str, t.Type] = field(default_factory=dict)
    prologue: list[ir.Stmt] = field(default_factory=list)
    code: list[ir.Stmt] = field(default_factory=list)
    loops: list["Loop"] = field(default_factory=list)
    errors: list[Refused] = field(default_factory=list)
    target_name: str = ""
    """The name that the expression at hand is assigned to, if any."""
    loop_changes: Callable[[ir.Expr], bool] | None = None
    """While the source of a `for` is evaluated, whether the loop may change an expression's value."""
    copy: tuple[int, ...] = ()
    """In the body of a `literal_unroll`, which item it is translated for. Each copy has types of its own."""
    depth: int = 0
    effects: int = 0
    reachable: bool = True
    stops: bool = False

    def emit(self, statement: ir.Stmt) -> None:
        self.code.append(replace(statement, span=self.span))

    @contextmanager
    def block(self) -> Iterator[list[ir.Stmt]]:
        """Collects what is emitted inside it."""
        outer, self.code = self.code, []
        self.depth += 1
        try:
            yield self.code
        finally:
            self.code = outer
            self.depth -= 1

    @contextmanager
    def branch(self) -> Iterator[Mapping[str, Value | Unusable]]:
        """Collects the names that are set inside it, and forgets them afterwards."""
        self.names.maps.insert(0, {})
        try:
            yield self.names.maps[0]
        finally:
            del self.names.maps[0]

    @contextmanager
    def at(self, node: cst.CSTNode) -> Iterator[None]:
        """Errors in our support code are reported at the user's line that called it."""
        outer = self.span
        self.span = outer if self.jit.is_support else self.function.file.span(node)
        try:
            yield
        finally:
            self.span = outer

    def variable(self, spelling: str, type_: ir.Type, kind: Kind, origin: str = "") -> ir.Local:
        name = self.unit.names.fresh(spelling)
        self.unit.roles.variables[name] = Role(origin or name + "#", kind)
        return ir.Local(name, type_, span=self.span)

    def hold(self, expr: ir.Expr, spelling: str = "value") -> ir.Expr:
        """The value that `expr` has now."""
        held = self.variable(spelling, expr.type, Kind.TEMPORARY)
        self.emit(build.assign(held, expr))
        return held

    def once(self, expr: ir.Expr, spelling: str = "value") -> ir.Expr:
        """`expr` in a form that is cheap to repeat."""
        return expr if is_simple(expr) else self.hold(expr, spelling)

    def effect(self, expr: ir.Expr, spelling: str = "result") -> ir.Expr:
        """Do something now, and give its result."""
        self.effects += 1
        expr = replace(expr, span=self.span)
        if expr.type == ir.VOID:
            self.emit(ir.Evaluate(expr))
            return expr
        result = self.variable(spelling, expr.type, Kind.EFFECT)
        self.emit(build.assign(result, expr))
        return result

    def scratch(self, spelling: str, type_: ir.Type) -> ir.Local:
        """A variable whose address may be taken."""
        variable = ir.Variable(self.unit.names.fresh(spelling), type_, span=self.span)
        self.prologue.append(ir.Declare(variable, build.zero(type_), span=self.span))
        return build.local(variable)

    def builtin(self, name: str, result: ir.Type, *args: ir.Expr) -> ir.Expr:
        return ir.Builtin(name, args, result, span=self.span)

    def support(self, name: str, *args: Value) -> Value:
        """Call a function of the support code in `templates/python/`."""
        return self.dialect.call_support(self, name, args)

    def mistake(self, message: str, hint: str = "") -> NoReturn:
        """Refuse code that the original's own compiler would not take either."""
        refuse("E0606", self.span, message, hint or "check the kernel's argument types, and convert the value")

    def unsupported(self, what: str, hint: str = "") -> NoReturn:
        hint = hint or "write it with numbers, tuples, arrays, `if`, `for` and `while`"
        refuse("E0605", self.span, f"{what} cannot be ported", hint)


def is_simple(expr: ir.Expr) -> bool:
    while isinstance(expr, ir.Convert | ir.Member):
        expr = expr.operand if isinstance(expr, ir.Convert) else expr.base
    return isinstance(expr, ir.Local | ir.Number | ir.Constant | ir.ThreadIndex)


def reads_memory(expr: ir.Expr) -> bool:
    return any(isinstance(node, ir.Index | ir.Deref | ir.Call) for node in ir.walk(expr))
