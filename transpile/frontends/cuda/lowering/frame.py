"""The state of one function while it is lowered.

Lowering an expression returns an IR expression, and may first emit statements that must run before it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Node
from transpile.frontends.cuda.lowering import syntax
from transpile.frontends.cuda.lowering.comments import Reader
from transpile.frontends.cuda.lowering.effects import Analysis
from transpile.ir import build
from transpile.ir.build import unrestricted

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder
    from transpile.frontends.cuda.lowering.sharing import Declared, Instance


@dataclass
class Cleanup:
    """The statements that destroy one object."""

    place: ir.Expr
    body: list[ir.Stmt]


@dataclass
class Scope:
    cleanups: list[Cleanup] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    """Those of its own statements that are still ahead."""
    exits: tuple[type, ...] = ()
    """Which of `Break` and `Continue` leave this scope and no further one."""
    next_label: str = ""
    """Where `continue` goes instead, in a loop whose step or test had to move to the end of its body."""
    repeats_from: str = ""
    """In a loop that is made of jumps back to a label, that label."""
    declared: list["Declared"] = field(default_factory=list)
    """Kept only where the frame has an `instance`."""


class Frame:
    """With no function, it lowers a constant or the initialiser of a module variable.

    Code of our own headers has a `site`, which is the user's first use of it.
    """

    def __init__(self, module: "ModuleBuilder", function: Node | None = None, site: Span | None = None) -> None:
        self.module, self.types, self.function = module, module.types, function
        self.effects = Analysis(module.summaries)
        self.body: list[ir.Stmt] = []
        self.variables: dict[str, ir.Variable] = {}
        self.bindings: dict[Node, ir.Expr] = {}
        """The place or constant that each declaration stands for."""
        self.constants: dict[str, ir.Constant] = {}
        """Those to declare at the top: template arguments, and an enclosing function's constants."""
        self.this: tuple[ir.Expr, CType] | None = None
        self.scopes: list[Scope] = []
        self.temporaries: list[Cleanup] = []
        """Those that die at the end of the current full expression."""
        self.jumped_to: set[str] = set()
        self.again = ""
        """The label for calls of the function by itself, if it has any."""
        self.range_indices: set[str] = set()
        """The counters of range-`for` loops, which change only between turns."""
        self.elided: Node | None = None
        """The variable that is the returned object itself, so is neither copied nor destroyed."""
        self.instance: Instance | None = None
        """Set while statements can be shared with other instances of the function's template."""
        self.returns: ir.Type = ir.VOID
        self.is_kernel = False
        self.is_level = False
        """Whether it is one level of a recursion, in which some parameters are constants."""
        self.is_ours = site is not None
        self.names = build.Names()
        self._site = site

    def span(self, node: Node) -> Span:
        """Code of our own headers is blamed on the user's call of it."""
        return self._site or node.span

    def type(self, node: Node) -> ir.Type:
        return self.types.of(node.type, self.span(node))

    @cached_property
    def comments(self) -> Reader:
        assert self.function and self.function.body
        return Reader(self.module.comments, self.function.body)

    @cached_property
    def used_by_lambdas(self) -> set[Node]:
        return syntax.used_by_lambdas(self.function) if self.function else set()

    @cached_property
    def unroll_hints(self) -> dict[int, str]:
        return syntax.unroll_hints(self.function) if self.function else {}

    def emit(self, *statements: ir.Stmt) -> None:
        self.body += statements

    @contextmanager
    def capture(self) -> Iterator[list[ir.Stmt]]:
        """Collect what is emitted, for the caller to put somewhere."""
        outer, self.body = self.body, []
        try:
            yield self.body
        finally:
            self.body = outer

    @contextmanager
    def acting_on(self, place: ir.Expr, type_: CType) -> Iterator[None]:
        """Make `this` another object, as it is in that object's default member values."""
        outer, self.this = self.this, (place, type_)
        yield
        self.this = outer

    def add(self, variable: ir.Variable) -> ir.Variable:
        """Give a variable a name of its own, without declaring it yet."""
        variable = replace(variable, name=self.names.fresh(variable.name))
        self.variables[variable.name] = variable
        return variable

    def invent(self, name: str, type_: ir.Type, span: Span) -> ir.Variable:
        """A variable that the source does not have."""
        return self.add(ir.Variable(self.unused(name), unrestricted(type_), span=span))

    def unused(self, name: str) -> str:
        """A name that takes none from the user's function."""
        spellings = (f"{name}_{number}" if number > 1 else name for number in count(1))
        return next(spelling for spelling in spellings if spelling not in self._words)

    def temporary(self, name: str, value: ir.Expr) -> ir.Local:
        variable = self.invent(name, value.type, value.span)
        self.emit(ir.Declare(variable, value, span=value.span))
        return build.local(variable)

    def storage(self, name: str, type_: ir.Type, span: Span) -> ir.Local:
        variable = self.invent(name, type_, span)
        self.emit(ir.Declare(variable, span=span))
        return build.local(variable)

    @cached_property
    def _words(self) -> set[str]:
        tokens = self.module.unit.tokens(self.function.cursor) if self.function else []
        return {token.text for token in tokens}
