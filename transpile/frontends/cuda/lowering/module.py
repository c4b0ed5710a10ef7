"""What the functions of one file share, and the IR module that they become."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from transpile import ir
from transpile.core.diagnostics import NOWHERE, Refused, Span
from transpile.frontends.cuda.clang.tree import FUNCTIONS, Kind, Node, Tree
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.preprocessor import Preprocessed
from transpile.frontends.cuda.lowering import constants, effects, function_pointers, functions
from transpile.frontends.cuda.lowering.comments import Comments
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.macro_uses import MacroUses
from transpile.frontends.cuda.lowering.macros import Macros
from transpile.frontends.cuda.lowering.naming import Naming
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee, Known
from transpile.frontends.cuda.lowering.types import Types
from transpile.ir import graph
from transpile.ir.build import Names
from transpile.ir.text import dump

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.sharing import Expander, Instance, Template
    from transpile.frontends.cuda.lowering.virtuals import Virtuals


class ModuleBuilder:
    """Lowers each function, type and variable once, when something first needs it."""

    def __init__(self, unit: Unit, expand: "Expander | None" = None) -> None:
        """Without `expand`, each instance of a template is lowered afresh."""
        self.unit, self.tree = unit, Tree(unit)
        self.names, self.naming = Names(), Naming(self.tree)
        self.comments, self.macros = Comments(unit), Macros(self.tree)
        self.macro_uses = MacroUses(self.tree, self.comments)
        self.types = Types(self.names, self.naming, self.comments, self._as_declared)
        self.functions: dict[str, ir.Function] = {}
        self.summaries: dict[str, effects.Summary] = {}
        self.variables: dict[str, ir.ModuleVariable] = {}
        self.globals: dict[Node, str] = {}
        """The key in `variables` for each declaration."""
        self.dispatchers: dict[function_pointers.Signature, function_pointers.Dispatcher] = defaultdict(
            function_pointers.Dispatcher
        )
        self.numbered: dict[str, list[Node]] = defaultdict(list)
        """The functions that each constant is the number of. Namesakes that differ in signature may share one."""
        self._expand = expand
        self._virtuals: Virtuals | None = None
        self._templates: dict[Node, Template] = {}
        self.recursion_depth = 0
        self.calls_made: dict[str, int] = {}
        """By each level of a recursion, counting itself and those below it."""
        self._callees: dict[tuple[Node, Known], Callee | Refused | None] = {}
        self._calls: dict[str, list[str]] = {}
        self._constants: dict[tuple[str, ir.Expr, bool, str], ir.Constant] = {}
        self._constant_names = Names()
        self._local_constants: set[str] = set()

    @property
    def virtuals(self) -> "Virtuals":
        from transpile.frontends.cuda.lowering.virtuals import Virtuals

        self._virtuals = self._virtuals or Virtuals(self)
        return self._virtuals

    @cached_property
    def preprocessed(self) -> Preprocessed:
        return Preprocessed(self.unit)

    @cached_property
    def _namesakes(self) -> Counter[str]:
        """How many of the user's functions and instances have each name."""
        return Counter(self.tree.node(each).name for each in self.unit.declarations if each.kind in FUNCTIONS)

    def callee(self, function: Node, site: Span, known: Known = ()) -> Callee:
        key = function.first_declaration, known
        if key not in self._callees:
            self._callees[key] = None
            try:
                self._callees[key] = callee = functions.lower(self, function, site, known)
            except Refused as refusal:
                self._callees[key] = refusal
            except BaseException:
                del self._callees[key]
                raise
            else:
                if callee.function:
                    self.summaries[callee.name] = effects.summarise(callee.function, self.summaries)
                    self.functions[callee.name] = callee.function
        found = self._callees[key] or Unsupported.RECURSION.refuse(site, f"`{function.name}` is recursive")
        if isinstance(found, Refused):
            raise Refused(*(replace(d, span=site) if function.is_ours else d for d in found.diagnostics))
        return found

    def instance(self, frame: Frame, function: Node) -> "Instance | None":
        """For one of several instances of the user's function template, once its parameters are declared."""
        template = function.template
        pattern = template.definition if template and template.kind is Kind.FUNCTION_TEMPLATE else None
        if not (self._expand and template and pattern) or pattern.written != function.written:
            return None
        if (
            function.is_ours
            or function.parent.is_local
            or frame.elided
            or frame.is_level
            or self._namesakes[function.name] < 2
        ):
            return None
        from transpile.frontends.cuda.lowering.sharing import Instance, Template

        if template not in self._templates:
            self._templates[template] = Template(pattern, self._expand)
        return Instance(frame, self._templates[template]) if self._templates[template].is_plain else None

    def constant(
        self, name: str, value: ir.Expr, *, defined_at: Span = NOWHERE, comment: str = "", local: bool = False
    ) -> ir.Constant:
        """Constants of one name that differ in value get different keys."""
        key = name, value, local, dump(value) if isinstance(value.type, ir.Float) else ""  # `==` takes -0.0 for 0.0.
        if key not in self._constants:
            unique = self._constant_names.fresh(name)
            self._constants[key] = ir.Constant(unique, value, value.type, comment, defined_at)
            if local:
                self._local_constants.add(unique)
        return self._constants[key]

    def uses_local_constants(self, value: ir.Expr) -> bool:
        return any(isinstance(node, ir.Constant) and node.name in self._local_constants for node in ir.walk(value))

    def add_dispatchers(self) -> bool:
        """Once every kernel is lowered, so that all the functions whose address is taken are known. Tells if any is."""
        has_virtual_calls, known = False, -1
        while known != (known := len(self.functions)):  # Each kind may lead to more of the other.
            for signature, dispatcher in list(self.dispatchers.items()):
                if dispatcher.name:
                    self.functions[dispatcher.name] = function_pointers.dispatch(self, signature, dispatcher)
            has_virtual_calls = self._virtuals is not None and self._virtuals.finish()
        return has_virtual_calls or bool(self.dispatchers)

    def ordered(self, roots: Iterable[str], done: dict[str, ir.Function | None]) -> None:
        """Add functions to `done`, each after those that it calls."""
        for name in roots:
            if self._virtuals and name in self._virtuals.refusals:
                raise self._virtuals.refusals[name]
            function = self.functions[name]
            if name not in done:
                done[name] = None
                try:
                    if name not in self._calls:
                        self._calls[name] = graph.callees(function)
                    self.ordered(self._calls[name], done)
                finally:
                    del done[name]
                done[name] = function
            elif done[name] is None:
                Unsupported.RECURSION.refuse(
                    function.span, "this virtual call or call through a pointer may be recursive"
                )

    def module(self, roots: list[str]) -> ir.Module:
        """The named functions and what they need, in the source's order as far as definition before use allows."""
        needed: dict[str, ir.Function | None] = {}
        self.ordered(roots, needed)
        done: dict[str, ir.Function | None] = {}
        self.ordered(sorted(needed, key=lambda name: self._order(self.functions[name].span)), done)
        variables = sorted(self.variables.values(), key=lambda variable: self._order(variable.span))
        structs = tuple(self.types.structs.values())
        comment, span = self.comments.opening(), Span(self.unit.main.name)
        lowered, macros = tuple(filter(None, done.values())), self.macro_uses.macros()
        module = ir.Module(lowered, structs, tuple(variables), comment=comment, macros=macros, span=span)
        return replace(module, class_templates=tuple(self.naming.class_templates.items()))

    def _order(self, span: Span) -> tuple[bool, Span]:
        return span.file == self.unit.main.name, span

    def _as_declared(self, field: Node, type_: ir.Type) -> ir.Type:
        return constants.as_declared(Frame(self), field, type_)
