"""Expressions and types as text, with the parentheses that C needs and those that a reader would miss."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, assert_never

from transpile import ir
from transpile.backends import conversions, literals
from transpile.backends.dialect import Dialect
from transpile.backends.macros import MacroPrinter
from transpile.backends.wrapping import RELUCTANT, SPACE, flat, group, listed
from transpile.ir.build import promoted, unrestricted, zero
from transpile.ir.constants import as_literal, limits
from transpile.ir.places import root_of
from transpile.ir.validate import is_place

_SPACE_IN_BRACKETS = re.compile(r"\(\*+ ?(const )?(constant|device|threadgroup|thread)\b")


class Level(IntEnum):
    """C's precedence, loosest first."""

    COMMA = 0
    ASSIGN = 1
    SELECT = 2
    LOGICAL_OR = 3
    LOGICAL_AND = 4
    OR = 5
    XOR = 6
    AND = 7
    EQUALITY = 8
    RELATION = 9
    SHIFT = 10
    SUM = 11
    PRODUCT = 12
    PREFIX = 13
    POSTFIX = 14


_LEVELS = {
    ir.Op.LOGICAL_OR: Level.LOGICAL_OR,
    ir.Op.LOGICAL_AND: Level.LOGICAL_AND,
    ir.Op.OR: Level.OR,
    ir.Op.XOR: Level.XOR,
    ir.Op.AND: Level.AND,
    **dict.fromkeys((ir.Op.EQ, ir.Op.NE), Level.EQUALITY),
    **dict.fromkeys((ir.Op.LT, ir.Op.LE, ir.Op.GT, ir.Op.GE), Level.RELATION),
    **dict.fromkeys(ir.SHIFTS, Level.SHIFT),
    **dict.fromkeys((ir.Op.ADD, ir.Op.SUB), Level.SUM),
    **dict.fromkeys((ir.Op.MUL, ir.Op.DIV, ir.Op.REM), Level.PRODUCT),
}
# The loosest operand that reads clearly without parentheses, where that is tighter than C demands.
_CLEAR = {
    Level.LOGICAL_OR: Level.EQUALITY,
    Level.LOGICAL_AND: Level.EQUALITY,
    **dict.fromkeys((Level.OR, Level.XOR, Level.AND, Level.SHIFT), Level.PREFIX),
    **dict.fromkeys((Level.EQUALITY, Level.RELATION), Level.SUM),
}
_OVERLOADS = frozenset(f"operator{op.value}" for op in (*ir.Op, *ir.UnaryOp))
_UPDATES = frozenset(f"operator{sign}=" for sign in "+-*/")


class Code(NamedTuple):
    text: str
    level: Level = Level.POSTFIX

    def at(self, level: Level) -> str:
        """The text as an operand that must bind at least this tightly."""
        if self.level >= Level.PREFIX:
            return self.text if self.level >= level else f"({self.text})"
        return group(self.text) if self.level >= level else f"({group(self.text)})"


class ExpressionPrinter:
    def __init__(self, dialect: Dialect, structs: ir.Structs, macros: Sequence[ir.Macro] = ()) -> None:
        self.dialect, self.structs, self.macros = dialect, structs, MacroPrinter(macros)

    def type_name(self, type_: ir.Type) -> str:
        """Of a type that is no pointer or array."""
        if isinstance(type_, ir.Struct):
            return type_.name
        alias = type_.alias if isinstance(type_, ir.Aliasable) else ""
        return alias or self.dialect.aliases.get(type_) or self.dialect.builtin_type(type_)

    def aliasing_name(self, type_: ir.Type) -> str:
        """The typedef through which memory of any type may be accessed as this one."""
        return self.type_name(type_).replace(" ", "_") + "_may_alias"

    def declare(self, type_: ir.Type, name: str = "", qualifiers: tuple[str, ...] = (), aliasing: bool = False) -> str:
        """A declaration of `name`, or with no name the type itself."""
        match type_:
            case ir.Array(element, count, extent):
                length = flat(self.any_integer(extent)) if extent else "" if count is None else count
                return self.declare(element, f"{name}[{length}]", qualifiers, aliasing)
            case ir.Pointer(pointee):
                inner = _spaced("*", *qualifiers, self.dialect.restrict if type_.restrict else "", name)
                if isinstance(pointee, ir.Array):
                    inner = f"(*{inner[1:].lstrip()})"
                return self.declare(pointee, inner, self._pointee_qualifiers(type_), type_.may_alias)
            case _:
                base = self.aliasing_name(type_) if aliasing else self.type_name(type_)
                # Clang takes `ulong (*constant* p)[4]` for an expression, unless a qualifier follows the type's name.
                is_ambiguous = not self.dialect.is_c and _SPACE_IN_BRACKETS.match(name)
                return _spaced(base, *qualifiers, name) if is_ambiguous else _spaced(*qualifiers, base, name)

    def _pointee_qualifiers(self, pointer: ir.Pointer) -> tuple[str, ...]:
        const = pointer.const and pointer.space is not ir.Space.CONSTANT
        return self.dialect.pointee_space(pointer), "const" * const, "volatile" * pointer.volatile

    def whole(self, expr: ir.Expr) -> str:
        """An expression that stands alone. Its lines break to the statement's margin."""
        return self.code(expr).text

    def value(self, expr: ir.Expr) -> str:
        """For a place where C converts to the type that is wanted."""
        return self.code(conversions.assigned(expr)).at(Level.ASSIGN)

    def exact(self, expr: ir.Expr) -> str:
        """For a place where the type decides something, as in a call of an overloaded function."""
        return self.exact_code(expr).at(Level.ASSIGN)

    def exact_code(self, expr: ir.Expr) -> Code:
        expr = expr if self.macros.is_argument(expr) else _as_literal(expr)
        narrow = promoted(expr.type) != expr.type and (self.dialect.is_c or expr.type != ir.BOOL)
        keeps_type = isinstance(root_of(expr), ir.Local | ir.Global | ir.Deref | ir.Index | ir.Call | ir.Native)
        is_cast = isinstance(expr, ir.BitCast) or (isinstance(expr, ir.Convert) and expr.type != ir.BOOL)
        is_null = isinstance(expr, ir.Number) and isinstance(expr.type, ir.Pointer)
        if (narrow and not keeps_type and not is_cast) or is_null:
            return self._cast(expr.type, self.code(expr))
        return self.code(expr)

    def any_integer(self, expr: ir.Expr) -> str:
        return self.code(conversions.widened(expr)).at(Level.SELECT)

    def condition(self, expr: ir.Expr) -> str:
        return self.code(conversions.tested(expr)).at(Level.SELECT)

    def initialiser(self, expr: ir.Expr) -> str:
        if isinstance(expr, ir.Construct) and not isinstance(expr.type, ir.Vector):
            return f"{{{self._items(expr)}}}"
        return self.value(expr)

    def code(self, expr: ir.Expr) -> Code:
        if self.macros.is_argument(expr):
            return Code(self.macros.parameter(expr, lambda: self.code(expr).at(Level.ASSIGN)))
        site = self.macros.site_of(expr)
        call = site and self.macros.call(site, lambda: [self._code(expr).at(Level.POSTFIX)])
        return Code(call) if call else self._code(expr)

    def _code(self, expr: ir.Expr) -> Code:
        match expr:
            case ir.Number():
                return self._number(expr)
            case ir.Text(value):
                return Code(literals.string_literal(value))
            case ir.Constant(name) | ir.Local(name) | ir.Global(name):
                return Code(name)
            case ir.SizeOf(of):
                return Code(f"sizeof({self.declare(of)})")
            case ir.ThreadIndex(which, axis):
                return Code(f"{which}.{ir.COMPONENTS[axis]}")
            case ir.Unary(op, operand):
                bare = conversions.tested(operand) if op is ir.UnaryOp.NOT else conversions.promotable(operand)
                return _prefixed(op.value, self.code(bare))
            case ir.Binary():
                return self._binary(expr)
            case ir.Select():
                return self._select(expr)
            case ir.Sequence(first, second):
                return Code(f"{self.code(first).text},{SPACE}{self.code(second).at(Level.COMMA)}", Level.COMMA)
            case ir.Assign(target, value):
                return Code(f"{self.code(target).at(Level.PREFIX)} ={RELUCTANT}{self.value(value)}", Level.ASSIGN)
            case ir.Update(op, target, value):
                counts = op in ir.SHIFTS or isinstance(target.type, ir.Pointer)
                bare = conversions.widened(value) if counts else conversions.combined(target.type, value)
                text = f"{self.code(target).at(Level.PREFIX)} {op.value}={RELUCTANT}{self.code(bare).at(Level.ASSIGN)}"
                return Code(text, Level.ASSIGN)
            case ir.Step(target, delta, prefix):
                sign = "++" if delta > 0 else "--"
                place = self.code(target)
                return _prefixed(sign, place) if prefix else Code(place.at(Level.POSTFIX) + sign)
            case ir.Convert():
                return self._convert(expr)
            case ir.PointerCast(operand, type_):
                code = self.code(operand)
                if any(isinstance(side, ir.Int) and side.bits < 64 for side in (operand.type, type_)):
                    code = self._cast(ir.U64, code)
                return self._cast(type_, code)
            case ir.BitCast(operand, type_):
                name = self.dialect.builtin_type(type_)
                if name == self.dialect.builtin_type(operand.type):
                    return self.exact_code(operand)
                return Code(f"{self.dialect.bit_cast(name)}({self.exact(operand)})")
            case ir.AddressOf(place):
                return _prefixed("&", self.code(place))
            case ir.Decay(array):
                return self.code(array)
            case ir.Deref(pointer):
                return _prefixed("*", self.exact_code(pointer))
            case ir.Index(base, index):
                return Code(f"{self.exact_code(base).at(Level.POSTFIX)}[{self.any_integer(index)}]")
            case ir.Member(ir.Deref(pointer), name):
                return Code(f"{self.exact_code(pointer).at(Level.POSTFIX)}->{name}")
            case ir.Member(base, name):
                # `(float2)(a, b).x` would take the member of `b`.
                text = self.code(base).at(Level.POSTFIX)
                return Code(f"({text}).{name}" if isinstance(base, ir.Construct) else f"{text}.{name}")
            case ir.Construct(_, type_):
                build = self.dialect.vector if isinstance(type_, ir.Vector) else self.dialect.aggregate
                return Code(build(self.declare(type_), self._items(expr)))
            case ir.Native(name, (ir.Call(callee, (target, value)) as call,)) if name in _UPDATES:
                if callee not in _OVERLOADS:  # It has a twin, so `+=` would find no `+`.
                    return self.code(ir.Assign(target, call, target.type))
                sign = name.removeprefix("operator")
                return Code(f"{self.code(target).text} {sign}{RELUCTANT}{self.exact(value)}", Level.ASSIGN)
            case ir.Call(name, args) | ir.Native(name, args) if args and name in _OVERLOADS:
                return self._overloaded(name.removeprefix("operator"), args)
            case ir.Call(name, args):
                return Code(f"{name}({listed([self.value(arg) for arg in args])})")
            case ir.Native(name, arguments, support=support) if arguments and support.startswith("warp"):
                return Code(f"{name}({listed([self.value(arg) for arg in arguments])})")  # None is overloaded.
            case ir.Native(name, arguments):
                return Code(name if arguments is None else f"{name}({listed([self.exact(a) for a in arguments])})")
            case ir.Builtin(name):
                raise AssertionError(f"{expr.span}: no pass replaced the built-in {name}")
            case _:
                assert_never(expr)

    def _number(self, number: ir.Number) -> Code:
        value, type_ = number.value, number.type
        if isinstance(type_, ir.Pointer):
            return Code(self.dialect.null)
        if isinstance(type_, ir.Bool):
            return Code("true" if value else "false")
        assert isinstance(type_, ir.Int | ir.Float), type_
        suffix = self.dialect.scalar(type_).suffix
        if isinstance(type_, ir.Int):
            if literals.is_character(number) and not suffix:
                return Code(number.text)
            if type_.bits >= 32 and value < 0 and value == limits(type_)[0]:
                return Code(f"({value + 1}{suffix} - 1)")
            digits = literals.integer_digits(abs(int(value)), number.text)
            magnitude = Code(digits + suffix)
        elif math.isfinite(value):
            magnitude = Code(literals.float_digits(abs(value), type_, number.text) + suffix)
        else:
            magnitude = self.code(self.dialect.non_finite("NAN" if math.isnan(value) else "INFINITY", type_))
        return _prefixed("-", magnitude) if math.copysign(1, value) < 0 else magnitude

    def _binary(self, expr: ir.Binary) -> Code:
        left, right, level = expr.left, expr.right, _LEVELS[expr.op]
        if expr.op in ir.LOGICAL:
            left, right = conversions.tested(left), conversions.tested(right)
        elif expr.op in ir.SHIFTS:
            left, right = conversions.promotable(left), conversions.widened(right)
        elif isinstance(left.type, ir.Pointer):
            right = conversions.widened(right)
        elif left.type != ir.F64 or level != Level.EQUALITY:  # compilers warn when a float cannot equal a literal
            left, right = conversions.balanced(left, right)
        first = self.exact_code(left) if isinstance(expr.type, ir.Pointer) else self._operand(left)
        if isinstance(left, ir.Unary) and left.op is ir.UnaryOp.NOT and expr.op not in ir.LOGICAL:
            first = Code(first.at(Level.POSTFIX))  # compilers take `!a == b` for a slip
        return _infix(first, expr.op, self._operand(right))

    def _operand(self, expr: ir.Expr) -> Code:
        code = self.code(expr)
        return Code(code.at(Level.POSTFIX)) if isinstance(expr, ir.Binary) and expr.parenthesized else code

    def _overloaded(self, sign: str, args: tuple[ir.Expr, ...]) -> Code:
        first, *second = map(self.exact_code, args)
        return _infix(first, ir.Op(sign), second[0]) if second else _prefixed(sign, first)

    def _select(self, expr: ir.Select) -> Code:
        then, otherwise = conversions.balanced(expr.then, expr.otherwise)
        if expr.type not in (then.type, otherwise.type):
            then = expr.then  # C++ does not promote two arms of one type
        test = self._operand(conversions.tested(expr.condition))
        arithmetic = test.level not in (Level.LOGICAL_OR, Level.LOGICAL_AND, Level.EQUALITY, Level.RELATION)
        chosen, other = self._arm(then), self._arm(otherwise)
        if isinstance(then, ir.Number) and isinstance(otherwise, ir.Number) and isinstance(expr.type, ir.Pointer):
            chosen = self.exact_code(then)
        rest = other.text if other.level == Level.SELECT else other.at(Level.SELECT)
        start = test.at(Level.PREFIX if arithmetic else Level.LOGICAL_OR)
        return Code(f"{start}{SPACE}? {chosen.at(Level.LOGICAL_OR)}{SPACE}: {rest}", Level.SELECT)

    def _arm(self, arm: ir.Expr) -> Code:
        if isinstance(arm.type, ir.Struct) and self.dialect.copies_arms and is_place(arm):
            return Code(f"{arm.type.name}({self.exact(arm)})")
        return self._operand(arm)

    def _convert(self, expr: ir.Convert) -> Code:
        if isinstance(literal := _as_literal(expr), ir.Number):
            code = self._number(literal)
            return (
                code
                if isinstance(expr.type, ir.Bool) or promoted(expr.type) == expr.type
                else self._cast(expr.type, code)
            )
        if isinstance(expr.type, ir.Bool) and not isinstance(expr.operand.type, ir.Bool):
            nothing = self.code(
                ir.Number(0, ir.I32) if isinstance(expr.operand.type, ir.Int) else zero(expr.operand.type)
            )
            return Code(f"{self.code(expr.operand).at(Level.SUM)} != {nothing.text}", Level.EQUALITY)
        return self._cast(expr.type, self.code(conversions.source_of(expr)))

    def _cast(self, type_: ir.Type, operand: Code) -> Code:
        return Code(f"({self.declare(unrestricted(type_))}){operand.at(Level.PREFIX)}", Level.PREFIX)

    def _items(self, expr: ir.Construct) -> str:
        items, type_ = expr.items, expr.type
        if isinstance(type_, ir.Vector):
            items += (zero(type_.element),) * (type_.count - len(items))
        elif not items and self.dialect.is_c:
            items = (self._first_zero(type_),)  # C has no empty braces
        return listed([self._item(item) for item in items])

    def _first_zero(self, type_: ir.Type) -> ir.Expr:
        if isinstance(type_, ir.Struct) and (fields := self.structs[type_.name].fields):
            return zero(fields[0].type)
        return zero(type_.element if isinstance(type_, ir.Array) else ir.I32)

    def _item(self, item: ir.Expr) -> str:
        if isinstance(item, ir.Construct) or self.dialect.is_c:
            return self.initialiser(item)
        # C++ allows no narrowing between braces, but for a constant that fits.
        literal = as_literal(item)
        return self.code(literal).at(Level.ASSIGN) if isinstance(literal, ir.Number) else self.exact(item)


def _as_literal(expr: ir.Expr) -> ir.Expr:
    """But the author's `(float)0x80000001u` stays a cast, since no float literal would look like it."""
    match expr:
        case ir.Convert(ir.Number(value, ir.Int()), ir.Float(), False) if value > 2**24:
            return expr
    return as_literal(expr)


def _infix(left: Code, op: ir.Op, right: Code) -> Code:
    level = _LEVELS[op]
    tight = _CLEAR.get(level, Level(level + 1))
    chains = left.level == level and level not in (Level.EQUALITY, Level.RELATION, Level.SHIFT)
    return Code(f"{left.text if chains else left.at(tight)} {op.value}{SPACE}{right.at(tight)}", level)


def _prefixed(sign: str, operand: Code) -> Code:
    clashes = operand.text[:1] == sign[-1] and sign[-1] in "+-&"
    return Code(sign + operand.at(Level.POSTFIX if clashes else Level.PREFIX), Level.PREFIX)


def _spaced(*words: str) -> str:
    """The words of a declaration. A star, an ampersand and a bracket keep to the word before."""
    text = ""
    for word in filter(None, words):
        text += word if not text or word[0] in "*&[" else f" {word}"
    return text
