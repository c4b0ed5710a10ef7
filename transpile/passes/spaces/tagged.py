"""Operations on pointers whose space is known only at run time. Each is a small function that tests the tag."""

from collections.abc import Callable, Sequence
from functools import reduce

from transpile import ir
from transpile.ir import build
from transpile.ir.places import has_effects
from transpile.passes.helpers import Helpers, in_order
from transpile.passes.spaces.concrete import TAG, ConcreteTypes

Operand = tuple[str, ir.Expr]
"""A value that an operation needs besides the pointer, and a name for it."""

_TAGS = {ir.Space.GLOBAL: 0, ir.Space.SHARED: 1, ir.Space.CONSTANT: 2, ir.Space.PRIVATE: 3}


class TaggedPointers:
    def __init__(self, types: ConcreteTypes, helpers: Helpers) -> None:
        self.types, self.helpers = types, helpers

    def dispatch(
        self,
        name: str,
        pointer: ir.Expr,
        operands: Sequence[Operand],
        operate: Callable[[ir.Expr, list[ir.Expr]], ir.Expr],
        writes: bool = False,
    ) -> ir.Expr:
        """`operate(pointer, operands)`, with a plain pointer of whichever space this one has."""
        choices = self.types.choices(pointer.type)
        if not choices:
            return operate(pointer, [value for _, value in operands])
        names = build.Names()
        params = tuple(ir.Variable(names.fresh(wanted), value.type) for wanted, value in (("p", pointer), *operands))
        tagged, *values = map(build.local, params)
        *others, last = (choice for choice in choices if not (writes and choice.space is ir.Space.CONSTANT))
        result = operate(self._member(tagged, last), list(values))
        body: ir.Body = (_give(result),)
        for choice in reversed(others):
            test = build.binary(ir.Op.EQ, ir.Member(tagged, TAG, ir.I32), self._tag(choice))
            arm = (_give(operate(self._member(tagged, choice), list(values))),)
            body = (ir.If(test, arm, body),) if result.type == ir.VOID else (ir.If(test, arm), *body)
        return self.helpers.call(ir.Function(name, params, result.type, body), pointer, *(v for _, v in operands))

    def convert(self, value: ir.Expr, wanted: ir.Type) -> ir.Expr:
        """A value as a type that has the same spaces or more, and any qualifiers or pointee."""
        if value.type == wanted:
            return value
        if self.types.choices(value.type):
            return self.dispatch("convert_pointer", value, (), lambda plain, _: self.convert(plain, wanted))
        if not isinstance(value.type, ir.Pointer):
            return value
        choices = self.types.choices(wanted)
        choice = next(
            (c for c in choices or (wanted,) if isinstance(c, ir.Pointer) and c.space is value.type.space), None
        )
        if choice is None or isinstance(value, ir.Number):
            # No space flows from the value to here, so it is null.
            return in_order([value] if has_effects(value) else [], build.zero(wanted))
        if not _converts(value.type, choice):
            value = ir.PointerCast(value, choice, span=value.span)
        if not choices:
            return value
        members = [value if other is choice else build.zero(other) for other in choices]
        return ir.Construct((self._tag(choice), *members), wanted, span=value.span)

    def offset(self, op: ir.Op, pointer: ir.Expr, count: ir.Expr) -> ir.Expr:
        def move(plain: ir.Expr, values: list[ir.Expr]) -> ir.Expr:
            return self.convert(build.binary(op, plain, values[0]), pointer.type)

        return self.dispatch("advance" if op is ir.Op.ADD else "retreat", pointer, [("count", count)], move)

    def compare(self, op: ir.Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
        """A comparison or the difference of two tagged pointers of one type."""
        choices = self.types.choices(left.type)
        if op in (ir.Op.EQ, ir.Op.NE):
            params = ir.Variable("p", left.type), ir.Variable("q", left.type)
            tests = [build.binary(ir.Op.EQ, *(self._member(build.local(p), c) for p in params)) for c in choices]
            body = (ir.Return(reduce(lambda a, b: build.binary(ir.Op.LOGICAL_AND, a, b), tests)),)
            same = self.helpers.call(ir.Function("same_address", params, ir.BOOL, body), left, right)
            return same if op is ir.Op.EQ else build.logical_not(same)

        def operate(plain: ir.Expr, values: list[ir.Expr]) -> ir.Expr:
            assert isinstance(plain.type, ir.Pointer)
            return build.binary(op, plain, self._member(values[0], plain.type))

        return self.dispatch("difference" if op is ir.Op.SUB else "compare", left, [("q", right)], operate)

    def _member(self, tagged: ir.Expr, choice: ir.Pointer) -> ir.Expr:
        return ir.Member(tagged, self.types.field_for(choice), choice)

    def _tag(self, choice: ir.Pointer) -> ir.Expr:
        return ir.Constant(
            f"{self.types.field_for(choice).upper()}#tag", ir.Number(_TAGS[choice.space], ir.I32), ir.I32
        )


def _give(result: ir.Expr) -> ir.Stmt:
    return ir.Evaluate(result) if result.type == ir.VOID else ir.Return(result)


def _converts(source: ir.Pointer, wanted: ir.Pointer) -> bool:
    """Whether both C and C++ make this conversion unasked."""
    keeps_qualifiers = wanted.const >= source.const and wanted.volatile >= source.volatile
    return keeps_qualifiers and source.pointee == wanted.pointee and source.coherent == wanted.coherent
