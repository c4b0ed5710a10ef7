"""Finds what a name means in a script that is never run.

A scope lists the statements that bind each name, and evaluates one only when a kernel needs it. A name that could
have more than one value when the kernel is compiled is refused, and so is an array or list that the script changes.
"""

import builtins
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import libcst as cst
import numpy as np

from transpile.core.diagnostics import Refused, Span, refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries, syntax
from transpile.frontends.python.script.changes import attributes_set, first_change
from transpile.frontends.python.script.evaluation import FAILURES, RUN_TIME_HINT, Evaluator, combine, spelling, unpack
from transpile.frontends.python.script.objects import Found, Function, Namespace, Symbol
from transpile.frontends.python.script.syntax import File, Statement

if TYPE_CHECKING:
    from transpile.frontends.python.script.project import Project

_END = 1 << 60
_MAX_CALLS = 10_000


Guard = tuple[cst.BaseExpression | None, bool, int]
"""A condition under which a statement runs, the truth that it must have, and its position. None may be either."""


@dataclass(eq=False)
class Binding:
    statement: Statement
    position: int
    guards: tuple[Guard, ...]
    compute: Callable[[], Any] | None
    """None for a value that only running the script gives, such as a loop's variable."""
    comment: str = ""
    result: list[Any] = field(default_factory=list)
    busy: bool = False


class Scope(Namespace):
    def __init__(
        self,
        project: "Project",
        file: File,
        owner: cst.Module | cst.FunctionDef | cst.ClassDef,
        outer: Namespace | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        """`arguments` are those of a function's call. Its other parameters are unknown."""
        self.project, self.file, self.owner, self.outer = project, file, owner, outer
        self.bindings: defaultdict[str, list[Binding]] = defaultdict(list)
        self.positions: dict[Statement, int] = {}
        self._guards: dict[Statement, tuple[Guard, ...]] = {}
        self._stars: list[Binding] = []
        if isinstance(owner, cst.FunctionDef):
            starred = (owner.params.star_arg, owner.params.star_kwarg)
            for param in (*syntax.parameters(owner), *(star for star in starred if isinstance(star, cst.Param))):
                name = param.name.value
                given = partial(arguments.get, name) if arguments and name in arguments else None
                self.bindings[name].append(Binding(owner, -1, (), given))
        self._collect(owner.body if isinstance(owner, cst.Module) else owner.body.body, ())

    def find(self, name: str, used_at: Span) -> Found | None:
        return self.find_between(name, used_at, _END, _END)

    def exported(self, name: str, used_at: Span) -> Found | None:
        """What the scope binds itself, or has from a `*`."""
        return self.find(name, used_at) if name in self.bindings else self._find_starred(name, used_at)

    def at(self, position: int) -> Evaluator:
        """Evaluates expressions as the statement at this position does."""
        return Evaluator(self.file, _Moment(self, position, position), partial(_call, self.project))

    def inner(self, definition: cst.FunctionDef | cst.ClassDef) -> "Scope":
        """The scope of a class, or of a call whose arguments are unknown."""
        position = self.positions[definition]
        outer = (
            self.function(definition).scope
            if isinstance(definition, cst.FunctionDef)
            else _Moment(self, position, position)
        )
        return Scope(self.project, self.file, definition, outer)

    def function(self, definition: cst.FunctionDef) -> Function:
        """The function before its decorators. It may be compiled at any time after its definition."""
        scope = _Moment(self, self.positions[definition], _END)
        if isinstance(self.owner, cst.ClassDef) and isinstance(self.outer, _Moment):
            scope = replace(self.outer, end=_END)  # A method does not see the names of its class.
        return Function(definition.name.value, definition, self.file, scope)

    def find_between(self, name: str, used_at: Span, start: int, end: int) -> Found | None:
        """The one value that a name has from position `start` to `end`."""
        if name in self.project.defines and not isinstance(self.owner, cst.ClassDef):
            return Found(self.project.defines[name])
        possible: list[Binding] = []
        for binding in reversed(self.bindings.get(name, ())):
            if binding.position < end and (runs := self._runs(binding.guards)) is not False:
                possible.append(binding)
                if runs and binding.position < start:
                    break
        if not possible:
            return self._find_elsewhere(name, used_at)
        value, *others = (self.value_of(name, binding, used_at) for binding in possible)
        if not all(_same(value, other) for other in others):
            lines = " and ".join(str(self.file.span(binding.statement).line) for binding in possible[1::-1])
            self._unknown(name, used_at, f"it is set on lines {lines}")
        if place := self._changed_at(name, value, end):
            self._unknown(name, used_at, f"{Path(place.file).name}:{place.line} may change it")
        return Found(value, self.file.span(possible[0].statement), possible[0].comment)

    def value_of(self, name: str, binding: Binding, used_at: Span) -> Any:
        if binding.compute is None or binding.busy:
            how = "it is a parameter" if binding.position < 0 else "it is set"
            self._unknown(name, used_at, f"{how} on line {self.file.span(binding.statement).line}")
        if not binding.result:
            binding.busy = True
            try:
                value = binding.compute()
            except FAILURES as error:
                self._unknown(name, self.file.span(binding.statement), str(error))
            finally:
                binding.busy = False
            unnamed = isinstance(value, t.Record) and not value.name
            binding.result.append(replace(value, name=name) if unnamed else value)
        return binding.result[0]

    def may_run(self, statement: Statement) -> bool:
        # The guards are set aside meanwhile, for their conditions may read what the statement changes.
        guards = self._guards.pop(statement, ())
        try:
            return self._runs(guards) is not False
        finally:
            self._guards[statement] = guards

    def returned(self, called_at: Span) -> Any:
        """What a call of this scope's function returns."""
        for statement, position in self.positions.items():
            if isinstance(statement, cst.Return) and (runs := self._runs(self._guards[statement])) is not False:
                if not runs:
                    break
                return statement.value and self.at(position).value(statement.value)
        refuse("E0602", called_at, "the result of this call is not known without running the script", RUN_TIME_HINT)

    def _find_starred(self, name: str, used_at: Span, seen: tuple["Scope", ...] = ()) -> Found | None:
        for star in reversed(self._stars):
            module = self.value_of("*", star, used_at)
            if isinstance(module, Symbol) and libraries.exports(module.name, name):
                return Found(libraries.member(module.name, name))
            if isinstance(module, Scope) and name in module.bindings:
                return module.find(name, used_at)
            if (
                isinstance(module, Scope)
                and module not in seen
                and (found := module._find_starred(name, used_at, (*seen, self)))
            ):
                return found
        return None

    def _find_elsewhere(self, name: str, used_at: Span) -> Found | None:
        if found := self._find_starred(name, used_at):
            return found
        if self.outer:
            return self.outer.find(name, used_at)
        if name in self._declared_global:
            self._unknown(name, used_at, f"line {self._declared_global[name].line} may change it")
        if name == "__name__":
            return Found("__main__")
        return Found(Symbol(f"builtins.{name}")) if hasattr(builtins, name) else None

    def _unknown(self, name: str, span: Span, reason: str) -> NoReturn:
        hint = RUN_TIME_HINT.replace("NAME", name)
        refuse("E0602", span, f"the value of `{name}` is not known without running the script: {reason}", hint)

    def _changed_at(self, name: str, value: Any, end: int) -> Span | None:
        if name in self._declared_global:
            return self._declared_global[name]
        modules = [] if isinstance(self.owner, cst.FunctionDef) else list(self.project.modules.values())
        if end != _END and _holds_only_scalars(value) and self._runs_alone_until(end):
            modules = [self]
        for module in modules:
            for statement in attributes_set(module.file.module).get(name, ()):
                if module.may_run(statement):
                    return module.file.span(statement)
        if isinstance(value, np.ndarray | list | dict | set):
            node = first_change(self.owner, name, getattr(value, "ndim", 1) > 1)
            return self.file.span(node) if node else None
        return None

    def _runs_alone_until(self, end: int) -> bool:
        """Whether this is a module that has imported none of the project's others by then, so that none has run."""
        if not isinstance(self.owner, cst.Module):
            return False
        for node in syntax.walk(self.owner):
            if isinstance(node, cst.Import | cst.ImportFrom) and self.positions.get(node, 0) < end:
                if isinstance(node, cst.ImportFrom) and node.relative:
                    return False
                names = [node.module] if isinstance(node, cst.ImportFrom) else [alias.name for alias in node.names]
                tops = (syntax.dotted(name).partition(".")[0] for name in names)
                if any(isinstance(self.project.module(self.file.path, 0, top), Scope) for top in tops):
                    return False
        return True

    @cached_property
    def _declared_global(self) -> dict[str, Span]:
        """The names that functions inside this scope assign to, with a place for each."""
        found: dict[str, Span] = {}
        kind = cst.Global if isinstance(self.owner, cst.Module) else cst.Nonlocal
        pending = [statement for statement in self.positions if isinstance(statement, cst.FunctionDef | cst.ClassDef)]
        while pending:
            body = pending.pop().body.body
            for statement in syntax.nested_statements(body):
                if isinstance(statement, cst.FunctionDef | cst.ClassDef):
                    pending.append(statement)
                elif isinstance(statement, kind):
                    inline = (self.file.named_inline.get(inner, ()) for inner in syntax.nested_statements(body))
                    assigned = set(syntax.assigned_names(body)).union(*inline)
                    names = {item.name.value for item in statement.names} & assigned
                    found.update(dict.fromkeys(names, self.file.span(statement)))
        return found

    def _runs(self, guards: tuple[Guard, ...]) -> bool | None:
        """None if only running the script would tell."""
        certain = True
        for test, wanted, position in guards:
            try:
                if test is None:
                    certain = False
                elif bool(self.at(position).data(test)) != wanted:
                    return False
            except (Refused, ValueError):
                certain = False
        return certain or None

    def _collect(self, body: Iterable[Statement], guards: tuple[Guard, ...]) -> None:
        for line in body:
            comment = ""
            if isinstance(line, cst.SimpleStatementLine):
                trailing = syntax.comment_text(line.trailing_whitespace.comment)
                comment = trailing or syntax.comment_above(line.leading_lines)
            for statement in syntax.simple_statements([line]):
                self.positions[statement] = position = len(self.positions)
                self._guards[statement] = guards
                for name in self.file.named_inline.get(statement, ()):
                    # It is placed earlier, since the rest of its own statement may read it.
                    self.bindings[name].append(Binding(statement, max(position - 1, 0), guards, None))
                for name, compute in self._bound_by(statement, position):
                    binding = Binding(statement, position, guards, compute, comment)
                    (self._stars if name == "*" else self.bindings[name]).append(binding)
                for block, guard in _guarded_blocks(statement, position):
                    self._collect(block, guards + guard)

    def _bound_by(self, statement: Statement, position: int) -> Iterator[tuple[str, Callable[[], Any] | None]]:
        def assigned(target: cst.BaseExpression, value: cst.BaseExpression, name: str) -> Any:
            return unpack(target, self.at(position).value(value))[name]

        def updated(update: cst.AugAssign) -> Any:
            here = self.at(position)
            return combine(spelling(update.operator), here.data(update.target), here.data(update.value))

        match statement:
            case cst.Import() | cst.ImportFrom():
                yield from self._imports(statement)
            case cst.FunctionDef():
                yield statement.name.value, partial(self._decorated, statement)
            case cst.ClassDef():
                yield statement.name.value, partial(self._class, statement)
            case cst.AugAssign(target=cst.Name(name)):
                yield name, partial(updated, statement)
            case _:
                value = statement.value if isinstance(statement, cst.Assign | cst.AnnAssign) else None
                for target in syntax.targets(statement):
                    for name in syntax.target_names(target):
                        yield name, partial(assigned, target, value, name) if value else None

    def _imports(self, statement: cst.Import | cst.ImportFrom) -> Iterator[tuple[str, Callable[[], Any]]]:
        level = len(statement.relative) if isinstance(statement, cst.ImportFrom) else 0
        module = partial(self.project.module, self.file.path, level)

        def imported(source: str, name: str) -> Any:
            owner = module(source)
            if isinstance(owner, Symbol):
                return libraries.member(owner.name, name)
            found = owner.exported(name, self.file.span(statement)) if owner is not self else None
            return found.value if found else module(f"{source}.{name}".lstrip("."))

        if isinstance(statement, cst.Import):
            for alias in statement.names:
                top = alias.evaluated_name.partition(".")[0]
                yield alias.evaluated_alias or top, partial(module, alias.evaluated_name if alias.asname else top)
        elif isinstance(statement.names, cst.ImportStar):
            yield "*", partial(module, syntax.dotted(statement.module))
        else:
            for alias in statement.names:
                name = alias.evaluated_name
                yield alias.evaluated_alias or name, partial(imported, syntax.dotted(statement.module), name)

    def _decorated(self, definition: cst.FunctionDef) -> Any:
        here, value = self.at(self.positions[definition]), self.function(definition)
        for decorator in reversed(definition.decorators):
            value = here.apply(here.value(decorator.decorator), [value], {}, decorator.decorator)
        return value

    def _class(self, definition: cst.ClassDef) -> Any:
        """A class is a namespace of constants, which serves for an `IntEnum` too."""
        position = self.positions[definition]
        if any(self.at(position).value(base.value) == Symbol("typing.NamedTuple") for base in definition.bases):
            members = syntax.simple_statements(definition.body.body)
            fields = [syntax.dotted(member.target) for member in members if isinstance(member, cst.AnnAssign)]
            return libraries.call(Symbol("collections.namedtuple"), [definition.name.value, fields], {})
        return self.inner(definition)


@dataclass(frozen=True)
class _Moment(Namespace):
    """A scope as it stands between two of its statements."""

    scope: Scope
    start: int
    end: int

    def find(self, name: str, used_at: Span) -> Found | None:
        return self.scope.find_between(name, used_at, self.start, self.end)


def _guarded_blocks(statement: Statement, position: int) -> Iterator[tuple[Sequence[Statement], tuple[Guard, ...]]]:
    if isinstance(statement, cst.If):
        yield statement.body.body, ((statement.test, True, position),)
        if otherwise := statement.orelse:
            block = [otherwise] if isinstance(otherwise, cst.If) else otherwise.body.body
            yield block, ((statement.test, False, position),)
    elif isinstance(statement, cst.Try) and all(map(_catches_imports, statement.handlers)):
        # The original ran where its libraries were installed, so the fallbacks did not.
        for clause in (statement, statement.orelse, statement.finalbody):
            yield clause.body.body if clause else (), ()
    else:
        guard: tuple[Guard, ...] = () if isinstance(statement, cst.With) else ((None, True, position),)
        yield from zip(syntax.inner_blocks(statement), itertools.repeat(guard))


def _catches_imports(handler: cst.ExceptHandler) -> bool:
    names = {
        syntax.dotted(node) for node in syntax.walk(handler.type or cst.Name("None")) if isinstance(node, cst.Name)
    }
    return bool(names & {"ImportError", "ModuleNotFoundError"})


def _holds_only_scalars(value: Any) -> bool:
    """Then what is read out of it stays the same, whatever happens to it later."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    return all(item is None or isinstance(item, int | float | complex | str | np.number | t.Number) for item in items)


def _same(value: Any, other: Any) -> bool:
    simple = isinstance(value, int | float | str | np.generic | Symbol | t.Number)
    return value is other or (simple and type(value) is type(other) and bool(value == other))


def _call(project: "Project", function: Function, args: list[Any], keywords: dict[str, Any], span: Span) -> Any:
    """Work out a call of a factory, or of any other function that returns what its assignments have built."""
    definition = function.node
    if not isinstance(definition, cst.FunctionDef) or next(project.calls) > _MAX_CALLS:
        refuse("E0602", span, "the result of this call is not known without running the script", RUN_TIME_HINT)
    names = [param.name.value for param in syntax.parameters(definition)]
    arguments = dict(zip(names, args, strict=False)) | keywords
    for param in syntax.parameters(definition):
        if param.default and param.name.value not in arguments:
            arguments[param.name.value] = Evaluator(function.file, function.scope).value(param.default)
    return Scope(project, function.file, definition, function.scope, arguments).returned(span)
