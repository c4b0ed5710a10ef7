"""Turns a rule's C expression into typed IR.

In `portable` and `fast` a call is of another built-in, and in a target's column it is of that target's own function;
`cuda::name`, `native::name` and `library::name` say otherwise. We do not know the prototypes of a target's functions.
One that gives the rule's result is taken to return the rule's type, and any other the type of its first argument.
"""

import struct
from collections.abc import Mapping
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import did_you_mean
from transpile.core.frozen import frozen
from transpile.ir import build
from transpile.rulebook import parsed
from transpile.rulebook.book import Rulebook
from transpile.rulebook.library import ir_name, load_library
from transpile.rulebook.rule import SCOPE, Prototype, Rule, RuleSyntaxError, Term

_NUMBERS = ir.Bool | ir.Int | ir.Float


@frozen
class Code:
    """One of a rule's expressions, and how to read it."""

    text: str
    native: bool = False
    support: str = ""


def meaning(book: Rulebook, rule: Rule, code: Code, args: tuple[ir.Expr, ...]) -> ir.Expr:
    """The expression with `args` for its parameters, each as often as it is named. A `void` rule's has any type."""
    names = [param.name for param in rule.prototype.params]
    returns = rule.prototype.returns
    writes = any(isinstance(type_, ir.Pointer) and not type_.const for type_ in rule.prototype.types)

    def read(values: list[ir.Expr], type_: ir.Type) -> ir.Expr:
        reader = _Reader(book, code, dict(zip(names, values, strict=True)), pure=not writes and returns != ir.VOID)
        value = reader.expression(parsed.expression(code.text), type_)
        return value if type_ == ir.VOID else converted(value, type_)

    if rule.lanes is None or code.native:
        return read(list(args), returns)
    vectors = [bit_cast(arg, rule.lanes) for arg in args]
    element = rule.lanes.element
    components = rule.lanes.components
    items = tuple(read([ir.Member(vector, name, element) for vector in vectors], element) for name in components)
    return bit_cast(ir.Construct(items, rule.lanes), returns)


def converted(value: ir.Expr, type_: ir.Type, *, implicit: bool = True) -> ir.Expr:
    """C's conversion as if by assignment."""
    match value.type, type_:
        case given, wanted if given == wanted:
            return value
        case ir.Pointer(given), ir.Pointer(wanted) if given == wanted:
            return value
        case ir.Int(), ir.Float() if isinstance(value, ir.Number) and abs(value.value) <= 1 << 24:
            return ir.Number(float(value.value), type_)
        case ir.Int(), ir.Int(bits) if isinstance(value, ir.Number) and bits >= 32 and 0 <= value.value < 1 << 31:
            return replace(value, type=type_)
        case given, wanted if isinstance(given, _NUMBERS) and isinstance(wanted, _NUMBERS):
            return build.convert(value, type_, implicit=implicit)
    raise RuleSyntaxError("it uses a value where its type does not fit")


@frozen
class _Reader:
    book: Rulebook
    code: Code
    values: Mapping[str, ir.Expr]
    pure: bool

    def expression(self, term: Term, expected: ir.Type | None = None) -> ir.Expr:
        match term:
            case "name", name:
                return self._name(name, expected)
            case "literal", kind, text:
                return _literal(kind, text)
            case "unary", op, operand:
                return _unary(op, self.expression(operand))
            case "binary", op, left, right:
                return _binary(ir.Op(op), self.expression(left), self.expression(right))
            case "select", condition, then, otherwise:
                chosen, other = _balanced(self.expression(then, expected), self.expression(otherwise, expected))
                return ir.Select(converted(self.expression(condition), ir.BOOL), chosen, other, chosen.type)
            case "sequence", *earlier, last:
                value = self.expression(last, expected)
                for item in reversed(earlier):
                    value = ir.Sequence(self.expression(item), value, value.type)
                return value
            case "assign", lvalue, rvalue:
                if not isinstance(target := self.expression(lvalue), ir.Deref | ir.Index):
                    raise RuleSyntaxError("it can assign only through a pointer")
                return ir.Assign(target, converted(self.expression(rvalue, target.type), target.type), target.type)
            case "bit cast", type_, operand:
                return bit_cast(self.expression(operand), type_)
            case "cast", type_, operand:
                return _cast(self.expression(operand), type_)
            case "vector", type_, *items:
                return _vector(type_, [self.expression(item) for item in items])
            case "component", base, name:
                return _component(self.expression(base), name)
            case "index", base, subscript:
                return build.index(_pointer(self.expression(base)), _integer(self.expression(subscript)))
            case "call", name, *args:
                return self._call(name, tuple(self.expression(arg) for arg in args), expected)
        raise AssertionError(term)

    def _name(self, name: str, expected: ir.Type | None) -> ir.Expr:
        if name in self.values:
            return self.values[name]
        if self.code.native and (SCOPE in name or name.isupper()):
            return ir.Native(_spelled(name), None, expected or ir.I32, self.code.support)
        raise RuleSyntaxError(f"`{_spelled(name)}` is not one of its parameters")

    def _call(self, name: str, args: tuple[ir.Expr, ...], expected: ir.Type | None) -> ir.Expr:
        scope, _, plain = name.partition(SCOPE)
        if scope == "library":
            library = load_library()
            if plain not in library.prototypes:
                raise RuleSyntaxError(f"the library has no `{plain}`")
            prototype = parsed.prototype(library.prototypes[plain])
            return ir.Call(ir_name(plain), arguments_for(prototype, args), prototype.returns)
        if scope == "native" or (self.code.native and scope != "cuda"):
            type_ = expected or (args[0].type if args else ir.I32)
            return ir.Native(_spelled(name), args, type_, self.code.support, self.pure)
        name = plain if scope == "cuda" else name
        if name not in self.book:
            raise RuleSyntaxError(f"there is no built-in `{_spelled(name)}`{_nearest(name, self.book)}")
        rule = self.book.find(name, tuple(arg.type for arg in args))
        if rule is None:
            raise RuleSyntaxError(f"no overload of `{name}` takes exactly these arguments; cast them")
        return ir.Builtin(name, arguments_for(rule.prototype, args), rule.prototype.returns)


def arguments_for(prototype: Prototype, args: tuple[ir.Expr, ...]) -> tuple[ir.Expr, ...]:
    if len(args) != len(prototype.params):
        raise RuleSyntaxError(f"`{prototype.name}` takes {len(prototype.params)} arguments")
    return tuple(converted(arg, param.type) for arg, param in zip(args, prototype.params, strict=True))


def _spelled(name: str) -> str:
    return name.removeprefix(f"native{SCOPE}").replace(SCOPE, "::")


def _nearest(name: str, book: Rulebook) -> str:
    hint = did_you_mean(name, book.names())
    return f"; {hint}" if hint.endswith("?") else ""


def _literal(kind: str, text: str) -> ir.Expr:
    if kind == "char" and len(text) == len("'a'"):
        return ir.Number(ord(text[1]), ir.I32, text)
    if kind in ("float", "double"):
        digits = text.rstrip("fF") if kind == "float" else text
        value = float.fromhex(digits) if "x" in digits.lower() else float(digits)
        if kind == "double":
            return ir.Number(value, ir.F64, digits)
        if value > float.fromhex("0x1.fffffefffffffp127"):
            raise RuleSyntaxError(f"{text} is too large for a float")
        return ir.Number(struct.unpack("f", struct.pack("f", value))[0], ir.F32, digits)
    if kind.endswith("int") and text[0].isdigit():
        digits = text.rstrip("uUlL")
        whole = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
        for type_ in (ir.I32, ir.U32, ir.I64, ir.U64):
            allowed = ("long" not in kind or type_.bits == 64) and ("unsigned" not in kind or not type_.signed)
            may_be_unsigned = "unsigned" in kind or digits[0] == "0"
            if allowed and (type_.signed or may_be_unsigned) and whole < 1 << (type_.bits - type_.signed):
                return ir.Number(whole, type_, digits)
    raise RuleSyntaxError(f"a rule cannot use the literal {text}")


def _unary(op: str, operand: ir.Expr) -> ir.Expr:
    match op:
        case "*":
            pointer = _pointer(operand)
            assert isinstance(pointer.type, ir.Pointer)
            return ir.Deref(pointer, pointer.type.pointee)
        case "!":
            return build.logical_not(converted(operand, ir.BOOL))
        case "-" | "~":
            value = _promoted(_integer(operand) if op == "~" else operand)
            return ir.Unary(ir.UnaryOp(op), value, value.type)
    raise RuleSyntaxError(f"rules do not have the operator `{op}`")


def _binary(op: ir.Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    if isinstance(left.type, ir.Pointer) and op in (ir.Op.ADD, ir.Op.SUB):
        return build.binary(op, left, _integer(right))
    if op in ir.LOGICAL:
        return build.binary(op, converted(left, ir.BOOL), converted(right, ir.BOOL))
    if op in ir.SHIFTS:
        return build.binary(op, _integer(left), _integer(right))
    if op in (ir.Op.REM, ir.Op.AND, ir.Op.OR, ir.Op.XOR):
        left, right = _integer(left), _integer(right)
    return build.binary(op, *_balanced(_promoted(left), _promoted(right)))


def _balanced(left: ir.Expr, right: ir.Expr) -> tuple[ir.Expr, ir.Expr]:
    type_ = left.type if left.type == right.type else build.common_type(_promoted(left).type, _promoted(right).type)
    return converted(left, type_), converted(right, type_)


def _promoted(value: ir.Expr) -> ir.Expr:
    if not isinstance(value.type, _NUMBERS):
        raise RuleSyntaxError("it does arithmetic on what is not a number")
    return converted(value, build.promoted(value.type))


def _integer(value: ir.Expr) -> ir.Expr:
    if not isinstance(value.type, ir.Bool | ir.Int):
        raise RuleSyntaxError("it needs an integer where it has none")
    return value


def _pointer(value: ir.Expr) -> ir.Expr:
    if not isinstance(value.type, ir.Pointer):
        raise RuleSyntaxError("it needs a pointer where it has none")
    return value


def _cast(value: ir.Expr, type_: ir.Type) -> ir.Expr:
    """A pointer stays in its memory space."""
    if isinstance(type_, ir.Pointer) and isinstance(value.type, ir.Pointer):
        if isinstance(type_.pointee, ir.NativeType):
            return ir.PointerCast(value, replace(type_, space=value.type.space))
        return ir.PointerCast(
            value, replace(value.type, pointee=type_.pointee, const=type_.const, volatile=type_.volatile)
        )
    return converted(value, type_, implicit=False)


def bit_cast(value: ir.Expr, type_: ir.Type) -> ir.Expr:
    castable = all(isinstance(side, ir.Int | ir.Float | ir.Half | ir.Vector) for side in (value.type, type_))
    if not castable or ir.layout_of(value.type, {}).size != ir.layout_of(type_, {}).size:
        raise RuleSyntaxError("it casts bits between types that are not numbers or vectors of one size")
    return value if value.type == type_ else ir.BitCast(value, type_)


def _vector(type_: ir.Type, items: list[ir.Expr]) -> ir.Expr:
    if not isinstance(type_, ir.Vector) or len(items) != type_.count:
        raise RuleSyntaxError("braces make a vector from all of its components")
    return ir.Construct(tuple(converted(item, type_.element) for item in items), type_)


def _component(base: ir.Expr, name: str) -> ir.Expr:
    if not isinstance(base.type, ir.Vector) or name not in base.type.components:
        raise RuleSyntaxError(f"there is no component `{name}`")
    return ir.Member(base, name, base.type.element)
