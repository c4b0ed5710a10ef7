"""The variables behind Python's names: a new one for each assignment, and one more wherever paths meet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t
from transpile.frontends.python.rules.numba import unify
from transpile.frontends.python.tidy.roles import Kind
from transpile.frontends.python.translate import parts
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import COMPUTED, Items, Scalar, Static, Unusable, Value, View
from transpile.ir import build


def variables(frame: Frame, name: str, type_: t.Type) -> list[ir.Local]:
    kind = Kind.NAMED if isinstance(type_, t.Number | t.Record) else Kind.PART
    layout = parts.layout(frame.unit, type_)
    return [frame.variable(name + suffix, part, kind, f"{name}.{suffix}") for suffix, part in layout]


def origin_name(frame: Frame, variable: ir.Local) -> str:
    """The Python name that a variable belongs to."""
    role = frame.unit.roles.variables.get(variable.name)
    return role.origin.partition(".")[0] if role else ""


def mentions(frame: Frame, expr: ir.Expr, names: Iterable[str]) -> bool:
    wanted = set(names)
    return any(isinstance(node, ir.Local) and origin_name(frame, node) in wanted for node in ir.walk(expr))


def assign(frame: Frame, name: str, value: Value) -> None:
    value = frame.dialect.assigned(frame, name, value)
    if isinstance(value, Static) or (isinstance(value, View) and value.is_storage):
        frame.names[name] = replace(value, definition=COMPUTED)
        return
    fresh = variables(frame, name, value.type)
    _copy(frame, fresh, parts.take_apart(frame, value, value.type))
    frame.names[name] = _with_constants(parts.assemble(value.type, iter(fresh)), value)


def _with_constants(variable: Value, value: Value) -> Value:
    if isinstance(variable, Scalar) and isinstance(value, Scalar):
        return replace(variable, constant=value.constant)
    if isinstance(variable, Items) and isinstance(value, Items):
        return replace(variable, items=tuple(map(_with_constants, variable.items, value.items)))
    return variable


def _copy(frame: Frame, targets: Sequence[ir.Local], sources: Sequence[ir.Expr]) -> None:
    """Assigns as if all at once, for tidying may put a target in the same variable as what a later source reads."""
    roles = frame.unit.roles.variables
    written: set[str] = set()
    held = []
    for target, source in zip(targets, sources, strict=True):
        read = (roles.get(node.name) for node in (ir.walk(source) if written else ()) if isinstance(node, ir.Local))
        held.append(frame.hold(source) if any(role and role.origin in written for role in read) else source)
        written.add(roles[target.name].origin)
    for target, source in zip(targets, held, strict=True):
        frame.emit(build.assign(target, source))


def _flow(frame: Frame, value: Value | Unusable | None, targets: list[ir.Local], type_: t.Type) -> None:
    """A name that is unset on this path reads as zero."""
    if value is None or isinstance(value, Unusable):
        _copy(frame, targets, [build.zero(target.type) for target in targets])
    else:
        _copy(frame, targets, parts.take_apart(frame, value, type_))


def _meet(frame: Frame, name: str, left: t.Type, right: t.Type) -> t.Type | Diagnostic:
    message = f"{name} is `{left}` on one path and `{right}` on another"
    return unify(left, right) or Diagnostic("E0608", frame.span, message, "give both paths one kind of value")


Branch = tuple[list[ir.Stmt], Mapping[str, Value | Unusable]]
"""Its code, and the names that it set."""


def translate_branches(frame: Frame, arms: Sequence[Callable[[], None]]) -> tuple[list[list[ir.Stmt]], list[Branch]]:
    """The code of each arm, and those that reach their end."""
    blocks, continuing = [], []
    for translate in arms:
        frame.reachable = True
        with frame.block() as code, frame.branch() as changed:
            translate()
        blocks.append(code)
        if frame.reachable:
            continuing.append((code, changed))
    frame.reachable = bool(continuing)
    return blocks, continuing


def join_branches(frame: Frame, branches: Sequence[Branch]) -> None:
    """Carry on after the branches that reach their end."""
    if len(branches) == 1:
        frame.names.update(branches[0][1])
        return
    for name in dict.fromkeys(name for _, changed in branches for name in changed):
        values = [changed.get(name, frame.names.get(name)) for _, changed in branches]
        if unusable := next((value for value in values if isinstance(value, Unusable)), None):
            frame.names[name] = unusable
            continue
        first, *others = (value for value in values if value and not isinstance(value, Unusable))
        type_ = _meet(frame, f"`{name}`", first.type, others[0].type) if others else first.type
        if isinstance(type_, Diagnostic):
            frame.names[name] = Unusable(type_)
        elif isinstance(first, View) and first.is_storage and all(other == first for other in others):
            frame.names[name] = first
        else:
            joined = variables(frame, name, type_)
            for (code, _), value in zip(branches, values, strict=True):
                with frame.block() as copies:
                    _flow(frame, value, joined, type_)
                code.extend(copies)
            frame.names[name] = parts.assemble(type_, iter(joined))


def widen(frame: Frame, key: object, what: str, type_: t.Type) -> t.Type | Diagnostic:
    """Unify `type_` with all that has reached `key`, in this pass or an earlier one."""
    known = frame.inference.types.get(key)
    if not isinstance(known, Diagnostic):
        frame.inference.types[key] = type_ if known is None else _meet(frame, what, known, type_)
    return frame.inference.types[key]


class Junction:
    """A place, such as a loop's head, that paths reach after it is translated. Its types come from the last pass."""

    def __init__(self, frame: Frame, key: object, names: Sequence[str], *, entered_here: bool) -> None:
        self._frame, self._key, self._names = frame, (key, frame.copy), names
        if entered_here:
            self._widen()
        self._types = {name: frame.inference.types.get((self._key, name)) for name in names}
        self._variables = {
            name: variables(frame, name, type_) for name, type_ in self._types.items() if isinstance(type_, t.Type)
        }
        self.reached = False

    def seed(self) -> None:
        """Note the constants that the current path brings."""
        inference = self._frame.inference
        for name in self._names:
            value, key = self._frame.names.get(name), (self._key, name)
            is_new = key not in inference.seeds and isinstance(value, Scalar) and value.constant is not None
            if is_new and isinstance(value, Scalar) and inference.types.get(key) != value.type:
                inference.seeds[key], inference.restarts = value.type, True

    def arrive(self) -> None:
        """Send the current path here."""
        frame, self.reached = self._frame, True
        self._widen()
        for name, type_ in self._types.items():
            if frame.inference.types.get((self._key, name)) != type_:
                frame.inference.changed = True
            elif isinstance(type_, t.Type):
                _flow(frame, frame.names.get(name), self._variables[name], type_)

    def resume(self) -> None:
        """Carry on from here."""
        frame = self._frame
        for name in self._names:
            type_ = frame.inference.types.get((self._key, name))
            if isinstance(type_, Diagnostic):
                frame.names[name] = Unusable(type_)
            elif type_ is not None:
                # Where the type has just widened, this pass only infers, and any variables will do.
                own = self._variables[name] if type_ == self._types[name] else variables(frame, name, type_)
                frame.names[name] = parts.assemble(type_, iter(own))

    def _widen(self) -> None:
        for name in self._names:
            value = self._frame.names.get(name)
            if not isinstance(value, Unusable):
                if value:
                    widen(self._frame, (self._key, name), f"`{name}`", value.type)
            elif value.diagnostic.code == "E0608" and not self._frame.errors:
                self._frame.inference.types[self._key, name] = value.diagnostic


@frozen
class Loop:
    head: Junction
    endless: bool
    entered: bool
    """Its body runs at least once."""
    exit: Junction | None = None
    """Absent where the loop ends only at its head, with the types that names have there."""
    ending: Junction | None = None
    """The start of the `else` of a loop that is `entered`."""
    completed: ir.Local | None = None
    """For a loop with an `else`, whether no `break` ran."""
