"""The `cvt` instruction."""

from transpile.frontends.cuda.ptx.floats import flushed
from transpile.frontends.cuda.ptx.operation import ROUNDINGS, Operation
from transpile.frontends.cuda.ptx.values import (
    C_TYPES,
    HALVES,
    Unsupported,
    Value,
    bits_of,
    call,
    cast,
    is_integer,
    library,
    reinterpreted,
)

_TO_WHOLE = {f"{ptx}i": cuda for ptx, cuda in ROUNDINGS.items()}
_NAMES = {"u32": "uint", "s32": "int", "u64": "ull", "s64": "ll", "f32": "float", "f64": "double", **HALVES}
_LARGEST = {"f16": "65504.0f", "bf16": "0x1.fep127f", "tf32": "0x1.ffcp127f"}
_EIGHT_BITS = ("e4m3x2", "e5m2x2")


def convert(op: Operation) -> None:
    if op.take("pack"):
        _pack(op)
    elif any(each in op.modes for each in _EIGHT_BITS):
        _of_eight_bits(op)
    elif op.take("tf32"):
        rounding = op.need("rna", "rn", "rz")
        op.result(library(f"cvt_{rounding}_tf32_f32", "u32", *_limited(op, "tf32", op.sources("f32"))))
    elif len(op.types) != 2:
        raise Unsupported
    elif op.types[0].endswith("x2"):
        _to_pair(op)
    else:
        wanted, source = op.types
        [value] = op.sources(source)
        flushes = op.take("ftz")
        value = flushed(value) if flushes and source == "f32" else value
        value = (_to_integer if is_integer(wanted) else _to_float)(op, value, wanted)
        op.result(flushed(value) if flushes and wanted == "f32" else value)


def _widened(value: Value) -> Value:
    """Exactly, to a type that CUDA's conversions take."""
    if value.type in HALVES:
        return call(f"__{HALVES[value.type]}2float", "f32", value)
    return cast(value, "s32") if bits_of(value.type) < 32 else value


def _to_integer(op: Operation, value: Value, wanted: str) -> Value:
    saturates = op.take("sat")
    if not is_integer(value.type):
        value, whole = _widened(value), wanted if wanted in _NAMES else "s32"
        if value.type == "f64" and wanted in ("u8", "u16"):
            value = library("nan_as", "f64", value, f"{1 << bits_of(wanted) - 1}.0")
        value = call(f"__{_NAMES[value.type]}2{_NAMES[whole]}_{_TO_WHOLE[op.need(*_TO_WHOLE)]}", whole, value)
    elif not saturates:
        return cast(value, wanted)
    return value if value.type == wanted else library("saturate", wanted, _widened(value).code, of=wanted)


def _to_float(op: Operation, value: Value, wanted: str) -> Value:
    whole, rounding = op.take(*_TO_WHOLE), ROUNDINGS[op.take(*ROUNDINGS) or "rn"]
    value = _widened(value)
    if whole:
        value = library(f"round_{_TO_WHOLE[whole]}", value.type, value, of=value.type)
    if not is_integer(value.type) and op.take("sat"):
        value = library("clamp_to_unit", value.type, value, of=value.type)
    if wanted in HALVES and value.type == "f32":
        [value] = _limited(op, wanted, [value])
    if value.type == wanted or (wanted == "f64" and bits_of(value.type) == 32):
        return cast(value, wanted)
    if value.type == "f64" and wanted in HALVES:
        if rounding != "rn":
            raise Unsupported
        return call(f"__double2{HALVES[wanted]}", wanted, value)
    return call(f"__{_NAMES[value.type]}2{_NAMES[wanted]}_{rounding}", wanted, value)


def _limited(op: Operation, wanted: str, values: list[Value]) -> list[Value]:
    """`.relu` and `.satfinite`, which give the same before rounding as after it."""
    if op.take("relu"):
        values = [library("relu", "f32", value) for value in values]
    if op.take("satfinite") and wanted in _LARGEST:
        values = [library("clamp_magnitude", "f32", value, _LARGEST[wanted]) for value in values]
    return values


def _to_pair(op: Operation) -> None:
    pair = op.types[0]
    name, rounding = HALVES[pair.removesuffix("x2")], op.need("rn", "rz")
    high, low = _limited(op, pair.removesuffix("x2"), op.sources("f32", "f32"))
    if rounding == "rn":
        op.result(call(f"__floats2{name}2_rn", pair, low, high))
    else:
        op.result(call(f"__halves2{name}2", pair, *(call(f"__float2{name}_rz", "", each) for each in (low, high))))


def _of_eight_bits(op: Operation) -> None:
    is_result = op.text.removesuffix(".satfinite").split(".")[-2] in _EIGHT_BITS
    format_ = op.need(*_EIGHT_BITS)
    op.need("rn")
    if not is_result:
        if op.type != "f16x2":
            raise Unsupported
        op.result(library(f"cvt_rn_f16x2_{format_}", "u32", *op.sources("u16")))
        return
    if op.type == "f16x2":
        pair = op.keep(*op.sources("f16x2"))
        sources = [call(f"__{side}2float", "f32", pair) for side in ("high", "low")]
    else:
        sources = op.sources("f32", "f32")
    op.result(library(f"cvt_rn_satfinite_{format_}_f32", "u16", *_limited(op, format_, sources)))


def _pack(op: Operation) -> None:
    op.need("sat")
    narrow = op.take("u4", "s4", "u2", "s2") or op.types[0]
    bits = int(narrow[1:])
    a, b, *rest = op.sources("s32", "s32", *["u32"] * (bits < 16))
    arguments = f"{bits}, {C_TYPES[f'{narrow[0]}32']}"
    op.result(library("pack_saturated", "u32", a, b, *(reinterpreted(c, "u32") for c in rest), of=arguments))
