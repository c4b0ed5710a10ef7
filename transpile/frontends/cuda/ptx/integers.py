"""Integer arithmetic, logic and moves."""

from collections.abc import Callable

from transpile.frontends.cuda.ptx.operation import Operation, wide_unsigned
from transpile.frontends.cuda.ptx.syntax import parts_of
from transpile.frontends.cuda.ptx.values import (
    C_TYPES,
    Unsupported,
    Value,
    bits_of,
    call,
    cast,
    expression,
    library,
    literal,
    unsigned,
)

LOGIC = {"and": "&", "or": "|", "xor": "^"}
_PERMUTATIONS = ("f4e", "b4e", "rc8", "ecl", "ecr", "rc16")


def _wrapped(type_: str, symbol: str, a: Value, b: Value) -> Value:
    wide = wide_unsigned(type_)
    return cast(expression(f"{cast(a, wide)} {symbol} {cast(b, wide)}", wide), unsigned(type_))


def _sum(op: Operation) -> None:
    type_ = op.type
    if type_ == "s32" and op.take("sat"):
        op.result(library(f"{op.name}_sat", type_, *op.sources(type_, type_)))
    else:
        _add(op, *op.sources(type_, type_), subtracts=op.name.startswith("sub"))


def _add(op: Operation, a: Value, b: Value, *, subtracts: bool = False) -> None:
    """As on the GPU, a subtraction adds the complement, so the flag is set where it does not borrow."""
    word, sets, takes = unsigned(a.type), op.take("cc"), op.name.endswith("c")
    if not sets and not takes:
        op.result(_wrapped(word, "-" if subtracts else "+", a, b))
        return
    b = Value(f"~{cast(b, word)}", word) if subtracts else b
    if sets:
        carry = op.carry if takes else str(subtracts).lower()
        op.result(library("add_with_carry", word, a, b, carry, op.carry, of=word))
    else:
        op.result(expression(f"{cast(a, word)} + {cast(b, word)} + {op.carry}", word))


def _product(op: Operation) -> None:
    type_, part = op.type, op.need("lo", "hi", "wide")
    result = f"{type_[0]}{2 * bits_of(type_)}" if part == "wide" else type_
    if result not in C_TYPES:
        raise Unsupported
    a, b, *addend = op.sources(type_, type_, *[result] * op.name.startswith("mad"))
    if op.name.endswith("24"):
        product = library(f"mul24_{part}", type_, a, b, of=type_)
    elif part == "hi":
        product = library("mul_hi", type_, a.code, b.code)
    else:
        product = _wrapped(result, "*", cast(a, result), cast(b, result))
    if addend:
        _add(op, product, *addend)
    else:
        op.result(product)


def _division(op: Operation) -> None:
    a, b = op.sources(op.type, op.type)
    op.result(expression(f"{a} {'/' if op.name == 'div' else '%'} {b}", op.type))


def _unary(op: Operation) -> None:
    if op.type == "pred" and op.name == "not":
        op.result(Value(f"!{op.sources('pred')[0]}", "pred"))
        return
    word = unsigned(op.type)
    [a] = op.sources(word)
    if op.name == "neg":
        op.result(_wrapped(word, "-", literal(0), a))
    else:
        op.result(expression(f"~{a}", word) if op.name == "not" else cast(expression(f"{a} == 0", "pred"), word))


def _logic(op: Operation) -> None:
    a, b = op.sources(op.type, op.type)
    value = f"{a} {LOGIC[op.name]} {b}"
    op.result(cast(expression(value, "s32"), "pred") if op.type == "pred" else expression(value, op.type))


def _shift(op: Operation) -> None:
    a, count = op.sources(op.type, "u32")
    if count.known is not None and count.known < bits_of(op.type) and bits_of(op.type) >= 32:
        op.result(expression(f"{a} {'<<' if op.name == 'shl' else '>>'} {count.known}", op.type))
    else:
        op.result(library(op.name, op.type, a, count, of=op.type))


def _templated(*sources: str, result: str = "") -> Callable[[Operation], None]:
    """An instruction that is the library's template of its name. An empty type is the instruction's own."""

    def rewrite(op: Operation) -> None:
        name = "_".join(filter(None, (op.name, op.take("shiftamt", "clamp", "wrap"))))
        op.result(library(name, result or op.type, *op.sources(*(each or op.type for each in sources)), of=op.type))

    return rewrite


def _bit_count(op: Operation) -> None:
    suffix = "ll" if op.type == "u64" else ""
    op.result(call(f"__{op.name}{suffix}", op.type if op.name == "brev" else "s32", *op.sources(op.type)))


def _funnel_shift(op: Operation) -> None:
    name = f"__funnelshift_{op.need('l', 'r')}{'c' if op.need('wrap', 'clamp') == 'clamp' else ''}"
    op.result(call(name, "u32", *op.sources("u32", "u32", "u32")))


def _permute(op: Operation) -> None:
    a, b, selector = op.sources("u32", "u32", "u32")
    if mode := op.take(*_PERMUTATIONS):
        op.result(call("__byte_perm", "u32", a, b, library(f"{mode}_selector", "u32", selector)))
    elif selector.known is not None and not selector.known & 0x8888:
        op.result(call("__byte_perm", "u32", a, b, selector))
    else:
        op.result(library("prmt_b32", "u32", a, b, selector))


def _lookup(op: Operation) -> None:
    if len(op.operands) != 5:
        raise Unsupported
    op.result(library("lop3_b32", "u32", *(op.read(each, "u32") for each in op.operands[1:4]), of=op.constant(4)))


def _dot_product(op: Operation) -> None:
    if len(op.types) != 2:
        raise Unsupported
    a, b, c = op.sources(*op.types, "u32")
    if op.name == "dp4a" and a.type == b.type:
        op.result(Value(f"__dp4a({a}, {b}, {cast(c, a.type)})", a.type))
    else:
        name = op.name if op.name == "dp4a" else f"dp2a_{op.need('lo', 'hi')}"
        op.result(library(name, "u32", a.code, b.code, c))


def _extremum(op: Operation) -> None:
    value = library(op.name, op.type, *op.sources(op.type, op.type), of=op.type)
    op.result(library("max", op.type, value, "0", of=op.type) if op.take("relu") else value)


def move(op: Operation) -> None:
    """Also packs and unpacks."""
    targets, sources = parts_of(op.operand(0)), parts_of(op.operand(1))
    if len(targets) == len(sources) == 1:
        op.result(*op.sources(op.type))
        return
    count, word = max(len(targets), len(sources)), unsigned(op.type)
    step = bits_of(word) // count
    if min(len(targets), len(sources)) > 1 or f"u{step}" not in C_TYPES:
        raise Unsupported
    if len(sources) > 1:
        parts = enumerate(cast(part, word) for part in op.elements(1, f"u{step}"))
        op.result(expression(" | ".join(f"{part} << {at * step}" if at else str(part) for at, part in parts), word))
    else:
        whole = op.keep(*op.sources(word))
        shifted = (expression(f"{whole} >> {at * step}", word) if at else whole for at in range(count))
        op.write_each(targets, [cast(part, f"u{step}") for part in shifted])


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), _sum),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _product),
    **dict.fromkeys(("div", "rem"), _division),
    **dict.fromkeys(("neg", "not", "cnot"), _unary),
    **dict.fromkeys(LOGIC, _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz", "brev"), _bit_count),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    **dict.fromkeys(("min", "max"), _extremum),
    **dict.fromkeys(("szext", "bmsk"), _templated("", "u32")),
    "abs": _templated(""),
    "sad": _templated("", "", ""),
    "bfe": _templated("", "u32", "u32"),
    "bfi": _templated("", "", "u32", "u32"),
    "bfind": _templated("", result="u32"),
    "fns": lambda op: op.result(call("__fns", op.type, *op.sources("u32", "u32", "s32"))),
    "shf": _funnel_shift,
    "prmt": _permute,
    "lop3": _lookup,
}
