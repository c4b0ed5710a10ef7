"""C++ expressions that stand for PTX values, and the conversions between PTX's types."""

from typing import NamedTuple

NAMESPACE = "transpile::ptx::"
SOFT_BREAK = "\x1f"
"""A space, or a line break if the statement has one to spare."""

C_TYPES = {
    "pred": "bool",
    "u8": "unsigned char",
    "s8": "signed char",
    "u16": "unsigned short",
    "s16": "short",
    "u32": "unsigned",
    "s32": "int",
    "u64": "unsigned long long",
    "s64": "long long",
    "f16": "__half",
    "f16x2": "__half2",
    "bf16": "__nv_bfloat16",
    "bf16x2": "__nv_bfloat162",
    "f32": "float",
    "f64": "double",
}
HALVES = {"f16": "half", "bf16": "bfloat16"}
"""How CUDA's built-ins spell the 16-bit floats."""

_VECTORS = {"u8": "uchar", "s8": "char", "u16": "ushort", "s16": "short", "u32": "uint", "s32": "int"}
_VECTORS |= {"u64": "ulonglong", "s64": "longlong", "f32": "float", "f64": "double"}
_FROM_BITS = {
    "f16": "__ushort_as_half",
    "bf16": "__ushort_as_bfloat16",
    "f16x2": f"{NAMESPACE}as_half2",
    "bf16x2": f"{NAMESPACE}as_bfloat162",
    "f32": "__uint_as_float",
    "f64": "__longlong_as_double",
}
_TO_BITS = {
    "f16": "__half_as_ushort",
    "bf16": "__bfloat16_as_ushort",
    "f16x2": f"{NAMESPACE}half2_bits",
    "bf16x2": f"{NAMESPACE}bfloat162_bits",
    "f32": "__float_as_uint",
    "f64": "__double_as_longlong",
}


class Unsupported(Exception):
    """PTX that has no rewrite. The argument, if any, says why."""


class Value(NamedTuple):
    code: str
    type: str
    """A key of `C_TYPES`, or a vector type of CUDA."""
    binds_tightly: bool = True
    uncast: str = ""
    """The same without its outer cast, which serves where C++ converts to `type` anyway."""
    known: int | None = None
    """The value of an integer literal."""
    pointer: str = ""
    """A 64-bit operand as it was written, since it may be a pointer."""

    def __str__(self) -> str:
        """As the operand of an operator."""
        return self.code if self.binds_tightly else f"({self.code})"

    @property
    def converted(self) -> str:
        """As an initializer, or the argument of a function that is not overloaded."""
        return self.uncast or self.code


def bits_of(type_: str) -> int:
    return 32 if type_.endswith("x2") else int(type_.lstrip("usbf"))


def is_integer(type_: str) -> bool:
    return type_[0] in "us"


def unsigned(type_: str) -> str:
    return f"u{bits_of(type_)}"


def vector_of(type_: str, count: int) -> str:
    if type_ not in _VECTORS or count not in (2, 4):
        raise Unsupported
    return f"{_VECTORS[type_]}{count}"


def literal(number: int, type_: str = "u32") -> Value:
    bits = bits_of(type_)
    number %= 1 << bits
    if type_[0] == "s" and number >> bits - 1:
        return cast(literal(number, unsigned(type_)), type_)
    digits = hex(number) if number > 64 else str(number)
    if suffix := {"u32": "u", "u64": "ull", "s64": "ll"}.get(type_):
        return Value(digits + suffix, type_, known=number)
    return Value(digits if type_ == "s32" else f"({C_TYPES[type_]}){digits}", type_, uncast=digits, known=number)


def expression(code: str, type_: str) -> Value:
    """An operator and its operands. Those of 8 and 16 bits were promoted, so the result is narrowed again."""
    value = Value(code, type_, binds_tightly=False)
    return cast(value._replace(type="s32"), type_) if is_integer(type_) and bits_of(type_) < 32 else value


def truth(value: Value) -> Value:
    return expression(f"{value} != 0", "pred")


def call(function: str, type_: str, *arguments: Value | str) -> Value:
    """Of a function that is not overloaded on these arguments."""
    texts = (each.converted if isinstance(each, Value) else each for each in arguments)
    return Value(f"{function}({f',{SOFT_BREAK}'.join(texts)})", type_)


def library(function: str, type_: str, *arguments: Value | str, of: str = "") -> Value:
    """A call of the device library. `of` is a type, or else the text of the template's arguments."""
    return call(NAMESPACE + function + (f"<{C_TYPES.get(of, of)}>" if of else ""), type_, *arguments)


def cast(value: Value, type_: str) -> Value:
    """C's conversion."""
    if value.type == type_:
        return value
    if is_integer(type_) and is_integer(value.type) and bits_of(type_) == bits_of(value.type) and value.uncast:
        return Value(f"({C_TYPES[type_]})({value.uncast})", type_, uncast=value.uncast, known=value.known)
    return Value(f"({C_TYPES[type_]}){value}", type_, uncast=value.code)


def reinterpreted(value: Value, type_: str) -> Value:
    """The same bits as another type. An integer is truncated or extended, as a register of another width does."""
    if value.type == type_:
        return value
    if "pred" in (value.type, type_):
        raise Unsupported
    if value.type in _TO_BITS:
        value = call(_TO_BITS[value.type], "s64" if value.type == "f64" else unsigned(value.type), value)
    return call(_FROM_BITS[type_], type_, cast(value, unsigned(type_))) if type_ in _FROM_BITS else cast(value, type_)


def vector(values: list[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    name = vector_of(values[0].type, len(values))
    return Value(f"make_{name}({', '.join(value.converted for value in values)})", name)
