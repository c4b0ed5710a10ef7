"""Spells out `x += y` and `x++` on one floating-point type, so that each operation is a `Binary`."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.places import declared_variables, has_effects
from transpile.passes.helpers import in_order


def expand_updates(function: ir.Function, type_: ir.Float) -> ir.Function:
    """Ensures: no `Update` or `Step` involves the type, and each target is still evaluated once."""
    updates = (node for node in ir.walk(function) if isinstance(node, ir.Update | ir.Step))
    return _Updates(function, type_).expanded() if type_ in ir.types_in(updates) else function


class _Updates:
    def __init__(self, function: ir.Function, type_: ir.Float) -> None:
        self._function, self._type = function, type_
        self._names = build.Names(declared_variables(function))
        self._temporaries: list[ir.Declare] = []

    def expanded(self) -> ir.Function:
        function = ir.rewrite(ir.rewrite(self._function, _without_old_value), self._expand)
        return replace(function, body=(*self._temporaries, *function.body))

    def _expand(self, node: ir.Node) -> ir.Node:
        effects: list[ir.Expr] = []
        match node:
            case ir.Update(op, target, value, computed_in) if self._type in (computed_in, target.type):
                place = self._settled(target, effects)
                return in_order(effects, _assign(place, op, build.convert(place, computed_in), value))
            case ir.Step(target, delta, prefix) if target.type == self._type:
                place = self._settled(target, effects)
                old = place if prefix else self._saved(place, "old", effects)
                change = _assign(place, ir.Op.ADD if delta > 0 else ir.Op.SUB, old, ir.Number(1.0, self._type))
                return in_order(effects, change) if prefix else in_order([*effects, change], old)
        return node

    def _settled(self, place: ir.Expr, effects: list[ir.Expr]) -> ir.Expr:
        """The same place, with what may be evaluated only once done beforehand."""

        def operand(value: ir.Expr, name: str) -> ir.Expr:
            return self._saved(value, name, effects) if has_effects(value) else value

        match place:
            case ir.Member(base):
                return replace(place, base=self._settled(base, effects))
            case ir.Index(base, index):
                base = operand(base, "address") if isinstance(base.type, ir.Pointer) else self._settled(base, effects)
                return replace(place, base=base, index=operand(index, "index"))
            case ir.Deref(pointer):
                return replace(place, pointer=operand(pointer, "address"))
        return place

    def _saved(self, value: ir.Expr, name: str, effects: list[ir.Expr]) -> ir.Expr:
        type_ = replace(value.type, restrict=False) if isinstance(value.type, ir.Pointer) else value.type
        variable = ir.Variable(self._names.fresh(name), type_, span=value.span)
        self._temporaries.append(ir.Declare(variable))
        effects.append(build.assign(build.local(variable), value).expr)
        return build.local(variable)


def _without_old_value(node: ir.Node) -> ir.Node:
    """`x++` is `++x` where its value is not used."""
    match node:
        case ir.Evaluate(ir.Step(type=ir.Float()) as step):
            return replace(node, expr=replace(step, prefix=True))
        case ir.For(step=ir.Step(type=ir.Float()) as step):
            return replace(node, step=replace(step, prefix=True))
    return node


def _assign(place: ir.Expr, op: ir.Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    result = ir.Binary(op, left, right, left.type, span=place.span)
    return ir.Assign(place, build.convert(result, place.type), place.type, span=place.span)
