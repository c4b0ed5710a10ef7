"""What PTX's instructions compute. A value is an unsigned integer of its register's width, or a `bool`."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from transpile import ir
from transpile.frontends.cuda.lowering import constants
from transpile.ir import Op, build


class NoPort(Exception):
    """An instruction, or a form of one, that has no meaning here."""


class Instruction(NamedTuple):
    name: str
    modes: tuple[str, ...]
    """The words between its name and its last type."""
    type: str

    @property
    def bits(self) -> int:
        return int(self.type[1:])

    @property
    def is_signed(self) -> bool:
        return self.type[0] == "s"


Keep = Callable[[ir.Expr], ir.Expr]
"""Makes a value cheap to use again."""

_BITWISE = {"and": Op.AND, "or": Op.OR, "xor": Op.XOR}
_COMPARISONS = {"eq": Op.EQ, "ne": Op.NE, "lt": Op.LT, "le": Op.LE, "gt": Op.GT, "ge": Op.GE}
_APPROXIMATED = {
    "ex2": "exp2f",
    "lg2": "__log2f",
    "rcp": "__frcp_rn",
    "rsqrt": "rsqrtf",
    "sqrt": "sqrtf",
    "tanh": "__tanhf",
}
_HIGH_HALF = {"u32": "__umulhi", "s32": "__mulhi", "u64": "__umul64hi", "s64": "__mul64hi"}


def unsigned(bits: int) -> ir.Type:
    return ir.BOOL if bits == 1 else ir.Int(bits, signed=False)


def number(value: int, bits: int = 32) -> ir.Expr:
    value %= 1 << bits
    return ir.Number(value, unsigned(bits), hex(value) if value > 64 and bits >= 32 else "")


def cast(value: ir.Expr, type_: ir.Type) -> ir.Expr:
    return constants.folded(build.convert(value, type_, implicit=False))


def binary(op: Op, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    return constants.folded(build.binary(op, left, right))


def source_widths(instruction: Instruction) -> tuple[int, ...]:
    """The width of each operand that an instruction reads."""
    bits = instruction.bits
    match instruction.name:
        case "shl" | "shr":
            return bits, 32
        case "bfe":
            return bits, 32, 32
        case "bfi":
            return bits, bits, 32, 32
        case "lop3":
            return bits, bits, bits, 32
        case "selp":
            return bits, bits, 1
        case "mad" | "madc":
            return bits, bits, 2 * bits if "wide" in instruction.modes else bits
        case "prmt" | "shf":
            return bits, bits, bits
        case "add" | "addc" | "sub" | "subc" | "mul" | "min" | "max" | "setp" | "and" | "or" | "xor":
            return bits, bits
    return (bits,)


def result(instruction: Instruction, values: list[ir.Expr], keep: Keep) -> ir.Expr:
    """Of any instruction that has one destination and leaves the carry alone."""
    name, modes, type_ = instruction
    match name, modes, values:
        case "selp", (), [a, b, condition]:
            return ir.Select(condition, a, b, a.type)
        case _, ("approx",) | ("approx", "ftz"), [a] if name in _APPROXIMATED and type_ == "f32":
            flushed = (lambda bits: _flushed(keep(bits))) if "ftz" in modes else (lambda bits: bits)
            return flushed(ir.BitCast(ir.Builtin(_APPROXIMATED[name], (as_float(flushed(a)),), ir.F32), ir.U32))
        case "cvt", (wanted,), [a] if wanted in ("u16", "s16", "u32", "s32", "u64", "s64") and type_[0] in "us":
            return cast(_typed(a, instruction), unsigned(int(wanted[1:])))
        case _ if type_[0] in "bus" and instruction.bits >= 32:
            return _of_integers(instruction, values, keep)
    raise NoPort


def _of_integers(instruction: Instruction, values: list[ir.Expr], keep: Keep) -> ir.Expr:
    name, bits = instruction.name, instruction.bits
    word, suffix = unsigned(bits), "ll" if bits == 64 else ""
    typed = [_typed(value, instruction) for value in values]
    match name, instruction.modes, values:
        case "and" | "or" | "xor", (), [a, b]:
            return binary(_BITWISE[name], a, b)
        case "not", (), [a]:
            return complement(a)
        case "neg", (), [a]:
            return binary(Op.SUB, number(0, bits), a)
        case "add" | "sub", (), [a, b]:
            return binary(Op.ADD if name == "add" else Op.SUB, a, b)
        case "mul", (part,), [a, b]:
            return _product(instruction, part, a, b)
        case "mad", (part,), [a, b, c]:
            return binary(Op.ADD, _product(instruction, part, a, b), c)
        case "min" | "max", (), _:
            return cast(ir.Builtin(name, tuple(typed), typed[0].type), word)
        case "setp", (relation,), _ if relation in _COMPARISONS:
            return binary(_COMPARISONS[relation], *typed)
        case "shl", (), [a, count]:
            return binary(Op.SHL, a, count)
        case "shr", (), [_, count]:
            return cast(binary(Op.SHR, typed[0], count), word)
        case "shf", ("l" | "r" as way, "wrap" | "clamp" as limit), _ if bits == 32:
            return ir.Builtin(f"__funnelshift_{way}{'c' * (limit == 'clamp')}", tuple(values), word)
        case "popc", (), [a]:
            return cast(ir.Builtin(f"__popc{suffix}", (a,), ir.I32), ir.U32)
        case "brev", (), [a]:
            return ir.Builtin(f"__brev{suffix}", (a,), word)
        case "clz" | "bfind", (), [a] if not instruction.is_signed:
            zeros = cast(ir.Builtin(f"__clz{suffix}", (cast(a, ir.Int(bits, signed=True)),), ir.I32), ir.U32)
            return zeros if name == "clz" else binary(Op.SUB, number(bits - 1), zeros)
        case "bfe", (), [_, start, length]:
            start, length = _bit_count(start, bits), _bit_count(length, bits)
            field = cast(binary(Op.SHR, typed[0], start), word)
            if not instruction.is_signed:
                return binary(Op.AND, field, _ones(length, bits))
            # Flipping the field's sign bit and taking it away again extends it.
            sign = keep(binary(Op.SHL, number(1, bits), binary(Op.SUB, length, number(1))))
            return binary(Op.SUB, binary(Op.XOR, binary(Op.AND, field, _ones(length, bits)), sign), sign)
        case "bfi", (), [field, base, start, length]:
            start, length = _bit_count(start, bits), _bit_count(length, bits)
            mask = keep(binary(Op.SHL, _ones(length, bits), start))
            return _merged(mask, binary(Op.SHL, field, start), base)
        case "prmt", (), [a, b, selector] if bits == 32:
            return _permuted(a, b, selector, keep)
        case "lop3", (), [a, b, c, ir.Number(int(table))]:
            return _by_table((a, b, c), table)
    raise NoPort


def with_carry(
    instruction: Instruction, values: list[ir.Expr], carry: ir.Expr | None, keep: Keep
) -> tuple[ir.Expr, ir.Expr]:
    """The result of `add`, `sub` or `mad` in a chain, and whether it carries or borrows."""
    if instruction.type[0] not in "us" or instruction.bits < 32:
        raise NoPort
    match instruction.name.removesuffix("c"), [mode for mode in instruction.modes if mode != "cc"], values:
        case "mad", ["lo" | "hi" as part], [x, y, b]:
            op, a = Op.ADD, keep(_product(instruction, part, x, y))
        case "add" | "sub" as name, [], [a, b]:
            op = Op.ADD if name == "add" else Op.SUB
        case _:
            raise NoPort
    wraps = Op.LT if op is Op.ADD else Op.GT
    partial = keep(binary(op, a, b))
    if carry is None:
        return partial, binary(wraps, partial, a)
    whole = keep(binary(op, partial, cast(carry, a.type)))
    return whole, binary(Op.LOGICAL_OR, binary(wraps, partial, a), binary(wraps, whole, partial))


def as_float(bits: ir.Expr) -> ir.Expr:
    assert isinstance(bits.type, ir.Int)
    type_ = ir.Float(bits.type.bits)
    return bits.operand if isinstance(bits, ir.BitCast) and bits.operand.type == type_ else ir.BitCast(bits, type_)


def _typed(value: ir.Expr, instruction: Instruction) -> ir.Expr:
    return cast(value, ir.Int(instruction.bits, signed=True)) if instruction.is_signed else value


def complement(value: ir.Expr) -> ir.Expr:
    return ir.Unary(ir.UnaryOp.COMPLEMENT, value, value.type)


def _bit_count(value: ir.Expr, bits: int) -> ir.Expr:
    """The manual takes its low byte, and NVIDIA's code for 64 bits all of it."""
    return binary(Op.AND, value, number(0xFF)) if bits == 32 else value


def _ones(length: ir.Expr, bits: int) -> ir.Expr:
    if isinstance(length, ir.Number):
        return number((1 << min(int(length.value), bits)) - 1, bits)
    return binary(Op.SUB, binary(Op.SHL, number(1, bits), length), number(1, bits))


def _merged(mask: ir.Expr, inside: ir.Expr, outside: ir.Expr) -> ir.Expr:
    return binary(Op.OR, binary(Op.AND, inside, mask), binary(Op.AND, outside, complement(mask)))


def _product(instruction: Instruction, part: str, a: ir.Expr, b: ir.Expr) -> ir.Expr:
    if part == "lo":
        return binary(Op.MUL, a, b)
    factors = _typed(a, instruction), _typed(b, instruction)
    if part == "hi" and instruction.type in _HIGH_HALF:
        return cast(ir.Builtin(_HIGH_HALF[instruction.type], factors, factors[0].type), a.type)
    if part == "wide" and instruction.bits == 32:
        return binary(Op.MUL, *(cast(factor, ir.U64) for factor in factors))
    raise NoPort


def _permuted(a: ir.Expr, b: ir.Expr, selector: ir.Expr, keep: Keep) -> ir.Expr:
    """Unlike `__byte_perm`, this fills a byte with its sign where the selector's fourth bit is set."""
    chosen: ir.Expr = ir.Builtin("__byte_perm", (a, b, binary(Op.AND, selector, number(0x7777))), ir.U32)
    if isinstance(selector, ir.Number) and not int(selector.value) & 0x8888:
        return chosen
    chosen = keep(chosen)
    signs = binary(Op.MUL, binary(Op.AND, binary(Op.SHR, chosen, number(7)), number(0x01010101)), number(0xFF))
    wanted = binary(Op.AND, binary(Op.SHR, selector, number(3)), number(0x1111))
    return _merged(keep(ir.Builtin("__byte_perm", (number(0xFF00), number(0), wanted), ir.U32)), signs, chosen)


def _by_table(values: tuple[ir.Expr, ...], table: int) -> ir.Expr:
    """Any function of three bits is an exclusive or of products, each of some of them."""
    terms = []
    for subset in range(8):
        if sum(table >> row & 1 for row in range(8) if row & subset == row) % 2:
            factors = [value for value, bit in zip(values, (4, 2, 1), strict=True) if subset & bit]
            terms.append(reduce(lambda x, y: binary(Op.AND, x, y), factors or [number(-1)]))
    return reduce(lambda x, y: binary(Op.XOR, x, y), terms or [number(0)])


def _flushed(bits: ir.Expr) -> ir.Expr:
    """A subnormal float becomes a zero of its sign."""
    is_normal = binary(Op.NE, binary(Op.AND, bits, number(0x7F800000)), number(0))
    return ir.Select(is_normal, bits, binary(Op.AND, bits, number(0x80000000)), ir.U32)
