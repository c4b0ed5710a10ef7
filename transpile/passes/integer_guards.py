"""Keeps NVIDIA's answers where a target's integer operators give others, or none.

- A shift by the width or more shifts every bit out. OpenCL and Metal take the count modulo the width.
- `%` takes the dividend's sign. On Metal it is undefined for a negative operand.
- A float that does not fit its integer saturates. Elsewhere that is undefined.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import address_of, declared_variables, has_effects
from transpile.passes.context import Context
from transpile.passes.helpers import Helpers, change_functions
from transpile.passes.ranges import Ranges, ranges_in
from transpile.passes.shift_counts import count_fits

_GUARDED = ir.Convert | ir.Binary | ir.Update
_CUDA_NAMES = {ir.I32: "int", ir.U32: "uint", ir.I64: "ll", ir.U64: "ull"}


def guard_integers(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are not yet inferred, and built-ins not yet replaced.

    Ensures: each `Update` means what C's compound assignment does.
    """
    helpers, ranges_of = Helpers(module), ranges_in(module)

    def guarded(function: ir.Function) -> ir.Function:
        return _Guards(function, ranges_of(function.name), helpers, context).function()

    return helpers.add_to(change_functions(module, _may_need_guard, guarded, _GUARDED))


def _may_need_guard(node: ir.Node) -> bool:
    match node:
        case ir.Convert(operand, type_):
            return _truncates(operand.type, type_)
        case ir.Binary(op) | ir.Update(op) if op in ir.SHIFTS or op is ir.Op.REM:
            return True
    return isinstance(node, ir.Update) and not _as_in_c(node)


class _Guards:
    def __init__(self, function: ir.Function, ranges: Ranges, helpers: Helpers, context: Context) -> None:
        self.original, self.helpers, self.target = function, helpers, context.target
        self.ranges, self.names = ranges, build.Names(declared_variables(function))
        self.temporaries: list[ir.Stmt] = []

    def function(self) -> ir.Function:
        guarded = ir.map_children(self.original, self._node)
        return replace(guarded, body=(*self.temporaries, *guarded.body))

    def _node(self, original: ir.Node) -> ir.Node:
        if not ir.contains(_GUARDED, original):
            return original
        match original:
            case ir.Binary(
                ir.Op.EQ | ir.Op.NE, ir.Binary(ir.Op.REM, left, ir.Number(int(power))) as rest, ir.Number(0)
            ):
                # Whether a power of two divides a number does not depend on its sign.
                if power > 0 and power.bit_count() == 1 and self._needs_guard(rest.op, left, rest.right):
                    original = replace(
                        original, left=replace(rest, op=ir.Op.AND, right=ir.Number(power - 1, rest.type))
                    )
        node = ir.map_children(original, self._node)
        match original, node:
            case ir.Binary(op, left, right), ir.Binary() if self._needs_guard(op, left, right):
                return _folded(node) or self._guarded(op, node.left, node.right)
            case ir.Convert(), ir.Convert() if _truncates(node.operand.type, node.type):
                return self._convert(node)
            case ir.Update(op, target, value, computed_in), ir.Update():
                guard = isinstance(computed_in, ir.Int) and self._needs_guard(
                    op, build.convert(target, computed_in), value
                )
                if guard or not _as_in_c(node):
                    return self._spell_out(node, guard)
        return node

    def _needs_guard(self, op: ir.Op, left: ir.Expr, right: ir.Expr) -> bool:
        if not isinstance(left.type, ir.Int):
            return False
        if op in ir.SHIFTS:
            return not count_fits(self.ranges, right, left.type)
        return (
            op is ir.Op.REM
            and not self.target.signed_remainder
            and min(self.ranges.of(left).low, self.ranges.of(right).low) < 0
        )

    def _guarded(self, op: ir.Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
        type_ = left.type
        assert isinstance(type_, ir.Int)
        if op is ir.Op.REM:
            return self.helpers.call(_remainder(type_), left, right)
        return self.helpers.call(_shift(op, type_), left, build.convert(right, ir.U32))

    def _convert(self, node: ir.Convert) -> ir.Expr:
        source, type_ = node.operand.type, node.type
        assert isinstance(type_, ir.Int)
        value = value_of(node.operand)
        if value is not None and value - value == 0 and int(value) == value_of(node):
            return node
        if self.target.saturating_casts:
            return node
        wide = ir.Int(max(type_.bits, 32), type_.signed)
        name = f"__{'float' if source == ir.F32 else 'double'}2{_CUDA_NAMES[wide]}_rz"
        if source == ir.F32 and wide.bits == 32 and self.target.cheap_float_casts:
            name = f"__cast_float2{_CUDA_NAMES[wide]}"
        saturated = ir.Builtin(name, (node.operand,), wide, span=node.span)
        return _folded(node) or build.convert(saturated, type_, implicit=False)

    def _spell_out(self, update: ir.Update, guard: bool) -> ir.Expr:
        """`target = target op value`."""
        target, first = update.target, None
        if has_effects(target):
            address = address_of(target)
            pointer = ir.Variable(self.names.fresh("updated"), address.type)
            self.temporaries.append(ir.Declare(pointer))
            target, first = build.deref(build.local(pointer)), build.assign(build.local(pointer), address).expr
        old = self._converted(target, update.computed_in)
        new = (
            self._guarded(update.op, old, update.value) if guard else ir.Binary(update.op, old, update.value, old.type)
        )
        stored = ir.Assign(target, self._converted(new, update.type), update.type, span=update.span)
        return ir.Sequence(first, stored, update.type, span=update.span) if first else stored

    def _converted(self, value: ir.Expr, type_: ir.Type) -> ir.Expr:
        return (
            self._convert(ir.Convert(value, type_, span=value.span))
            if _truncates(value.type, type_)
            else build.convert(value, type_)
        )


def _truncates(source: ir.Type, wanted: ir.Type) -> bool:
    return isinstance(source, ir.Float) and isinstance(wanted, ir.Int)


def _as_in_c(update: ir.Update) -> bool:
    """Whether `op=` computes in the wanted type, and converts back with no guard."""
    if isinstance(update.type, ir.Pointer):
        return True
    usual = build.promoted(update.type) if update.op in ir.SHIFTS else build.common_type(update.type, update.value.type)
    return usual == update.computed_in and not _truncates(usual, update.type)


def _folded(expr: ir.Expr) -> ir.Expr | None:
    value = value_of(expr)
    return None if value is None else ir.Number(value, expr.type, span=expr.span)


def _name(stem: str, type_: ir.Int) -> str:
    return stem if type_ == ir.I32 else f"{stem}_{'' if type_.signed else 'u'}{'int' if type_.bits == 32 else 'long'}"


def _remainder(type_: ir.Int) -> ir.Function:
    plain = ir.Int(type_.bits, type_.signed)
    params = ir.Variable("a", plain), ir.Variable("b", plain)
    a, b = map(build.local, params)
    value = build.binary(ir.Op.SUB, a, build.binary(ir.Op.MUL, build.binary(ir.Op.DIV, a, b), b))
    comment = "C's a % b. Metal's is undefined if either is negative."
    return ir.Function(_name("signed_mod", plain), params, plain, (ir.Return(value),), comment=comment)


def _shift(op: ir.Op, type_: ir.Int) -> ir.Function:
    plain = ir.Int(type_.bits, type_.signed)
    params = ir.Variable("value", plain), ir.Variable("count", ir.U32)
    value, count = map(build.local, params)
    keeps_sign = op is ir.Op.SHR and type_.signed
    emptied = build.binary(op, value, ir.Number(type_.bits - 1, ir.I32)) if keeps_sign else ir.Number(0, plain)
    fits = build.binary(ir.Op.LT, count, ir.Number(type_.bits, ir.I32))
    body = (ir.Return(ir.Select(fits, build.binary(op, value, count), emptied, plain)),)
    comment = f"CUDA's value {op.value} count, in which a count of {type_.bits} or more shifts every bit out."
    return ir.Function(
        _name("shift_left" if op is ir.Op.SHL else "shift_right", plain), params, plain, body, comment=comment
    )
