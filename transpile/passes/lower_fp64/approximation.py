"""`--fp64 pair` and `--fp64 float`: computes with two floats, or one, in place of a double.

Values in flight and plain variables take the faster form. Whatever has an address stays an IEEE double, and is
converted as it is read or written. So do the arguments of those built-ins that have no faster form.
"""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import replace

from transpile import ir, rulebook
from transpile.ir import build
from transpile.ir.constants import converted, value_of
from transpile.ir.places import declared_variables
from transpile.passes.context import Context
from transpile.passes.lower_fp64.software import binary_call
from transpile.rulebook.library import ir_name, library_call, load_library

_PAIR_NAMES = {
    "sqrt": "wide_sqrt_float",
    "fabs": "pair_abs",
    "min": "pair_fmin",
    "max": "pair_fmax",
    "__dmul_rn": "pair_mul",
}


def approximate(module: ir.Module, context: Context) -> ir.Module:
    """Requires: constants are folded and updates are spelled out. The library is still to be linked afterwards."""
    form = _Pairs() if context.options.fp64 == "pair" else _Floats(rulebook.load(context.options.rules))
    done: dict[str, ir.Function] = {}
    for function in module.functions:
        done[function.name] = _Rewriter(form, function, done).function()
    return replace(module, functions=tuple(done.values()))


class _Form(ABC):
    type: ir.Type

    @abstractmethod
    def of(self, value: ir.Expr) -> ir.Expr:
        """A number of any type, in this form."""

    @abstractmethod
    def to(self, value: ir.Expr, type_: ir.Type) -> ir.Expr:
        """A value in this form, as a number of any type."""

    @abstractmethod
    def operation(self, node: ir.Unary | ir.Binary) -> ir.Expr:
        """The operands are in this form already."""

    @abstractmethod
    def builtin(self, node: ir.Builtin) -> ir.Expr | None:
        """The arguments that were doubles are in this form already."""


class _Floats(_Form):
    type = ir.F32

    def __init__(self, book: rulebook.Rulebook) -> None:
        self._book = book

    def of(self, value: ir.Expr) -> ir.Expr:
        return build.convert(value, ir.F32)

    def to(self, value: ir.Expr, type_: ir.Type) -> ir.Expr:
        return build.convert(value, type_)

    def operation(self, node: ir.Unary | ir.Binary) -> ir.Expr:
        return replace(node, type=ir.F32) if node.type == ir.F64 else node

    def builtin(self, node: ir.Builtin) -> ir.Expr | None:
        name = re.sub(r"^__double2(?=u?(int|ll)_)", "__float2", node.name).replace("__dmul_", "__fmul_")
        rule = self._book.find(name, tuple(arg.type for arg in node.args))
        if rule is None or rule.uses_double:
            return None
        return replace(node, name=name, type=rule.prototype.returns)


class _Pairs(_Form):
    type = ir.Vector(ir.F32, 2)

    def of(self, value: ir.Expr) -> ir.Expr:
        if (number := value_of(value)) is not None and (high := converted(number, ir.F32)) is not None:
            low = converted(number - high, ir.F32) if math.isfinite(high) else 0.0
            return ir.Construct((ir.Number(high, ir.F32), ir.Number(low or 0.0, ir.F32)), self.type, span=value.span)
        if value.type == ir.F32:
            return ir.Construct((value, ir.Number(0.0, ir.F32)), self.type, span=value.span)
        if build.promoted(value.type) == ir.I32:
            return library_call("pair_from_int", (build.convert(value, ir.I32),), self.type, value.span)
        return library_call("pair_from_double", (build.convert(value, ir.F64),), self.type, value.span)

    def to(self, value: ir.Expr, type_: ir.Type) -> ir.Expr:
        if type_ in (ir.F32, ir.BOOL):
            return build.convert(ir.Member(value, "x", ir.F32, span=value.span), type_)
        if isinstance(value, ir.Call) and value.function == ir_name("pair_from_double"):
            return build.convert(value.args[0], type_)
        return build.convert(library_call("pair_to_double", (value,), ir.F64, value.span), type_)

    def operation(self, node: ir.Unary | ir.Binary) -> ir.Expr:
        if isinstance(node, ir.Unary):
            return library_call("wide_negate_float", (node.operand,), self.type, node.span)
        return binary_call("pair_", node, ir.BOOL if node.op in ir.COMPARISONS else self.type)

    def builtin(self, node: ir.Builtin) -> ir.Expr | None:
        name = _PAIR_NAMES.get(node.name, f"pair_{node.name}")
        if name in load_library().prototypes and all(arg.type == self.type for arg in node.args):
            return library_call(name, node.args, self.type, node.span)
        return None


class _Rewriter:
    """Where the original has a double, `_either` gives the faster form or a double, whichever needs no conversion."""

    def __init__(self, form: _Form, function: ir.Function, callees: dict[str, ir.Function]) -> None:
        self._form, self._original, self._callees = form, function, callees
        addressed = {
            node.place.name
            for node in ir.walk(function)
            if isinstance(node, ir.AddressOf) and isinstance(node.place, ir.Local)
        }
        self._fast = {
            name
            for name, variable in declared_variables(function).items()
            if variable.type == ir.F64
            and variable.space is ir.Space.PRIVATE
            and not (variable.origin or variable.volatile or name in addressed)
        }
        self._returns = form.type if function.returns == ir.F64 else function.returns

    def function(self) -> ir.Function:
        return replace(ir.map_children(self._original, self._unchanged_type), returns=self._returns)

    def _as(self, value: ir.Expr, type_: ir.Type) -> ir.Expr:
        if value.type != ir.F64:
            return self._either(value)
        value = self._either(value)
        if value.type == type_:
            return value
        return self._form.to(value, ir.F64) if type_ == ir.F64 else self._form.of(value)

    def _unchanged_type(self, node: ir.Node) -> ir.Node:
        match node:
            case ir.Variable(name) if name in self._fast:
                return replace(node, type=self._form.type)
            case ir.Declare(variable, init) if variable.name in self._fast:
                fast = replace(variable, type=self._form.type)
                return replace(node, variable=fast, init=init and self._as(init, fast.type))
            case ir.Return(value) if value:
                return replace(node, value=self._as(value, self._returns))
            case ir.Evaluate(expr):
                return replace(node, expr=self._either(expr))
            case ir.For(step=step) if step:
                return replace(ir.map_children(replace(node, step=None), self._unchanged_type), step=self._either(step))
        if isinstance(node, ir.Expr):
            return self._as(node, node.type)
        return ir.map_children(node, self._unchanged_type)

    def _either(self, node: ir.Expr) -> ir.Expr:
        form = self._form
        match node:
            case ir.Local(name) if name in self._fast:
                return replace(node, type=form.type)
            case ir.Constant():
                return node
            case ir.Unary(_, operand) | ir.Binary(_, operand) if operand.type == ir.F64:
                return form.operation(ir.map_children(node, self._in_form))
            case ir.Select(type=ir.F64):
                return replace(ir.map_children(node, self._in_form), type=form.type)
            case ir.Sequence(first, second):
                second = self._either(second)
                return replace(node, first=self._either(first), second=second, type=second.type)
            case ir.Assign(target, value):
                target = self._either(target)
                return replace(node, target=target, value=self._as(value, target.type), type=target.type)
            case ir.Convert(operand, ir.F64):
                return self._in_form(operand) if operand.type == ir.F64 else form.of(self._either(operand))
            case ir.Convert(operand, type_) if operand.type == ir.F64 and type_ != ir.VOID:
                value = self._either(operand)
                return replace(node, operand=value) if value.type == ir.F64 else form.to(value, type_)
            case ir.Call(name, args) if callee := self._callees.get(name):
                args = tuple(self._as(arg, param.type) for arg, param in zip(args, callee.params, strict=True))
                return replace(node, args=args, type=callee.returns)
            case ir.Builtin(_, args) if any(part.type == ir.F64 for part in (node, *args)):
                return self._builtin(node)
        return ir.map_children(node, self._unchanged_type)

    def _builtin(self, node: ir.Builtin) -> ir.Expr:
        args = [(arg.type == ir.F64, self._either(arg)) for arg in node.args]
        form = self._form
        fast = tuple(form.of(arg) if arg.type == ir.F64 else arg for _, arg in args)
        if any(double for double, _ in args) and (result := form.builtin(replace(node, args=fast))):
            return result
        return replace(node, args=tuple(form.to(a, ir.F64) if double and a.type != ir.F64 else a for double, a in args))

    def _in_form(self, node: ir.Expr) -> ir.Expr:
        return self._as(node, self._form.type)
