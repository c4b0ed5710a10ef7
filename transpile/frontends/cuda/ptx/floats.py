"""Floating-point arithmetic, in all widths."""

from collections.abc import Callable

from transpile.core import device_library
from transpile.frontends.cuda.ptx.operation import ROUNDINGS, Operation
from transpile.frontends.cuda.ptx.values import (
    HALVES,
    Unsupported,
    Value,
    call,
    expression,
    library,
    reinterpreted,
    unsigned,
)

_ARITY = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "mad": 3, "min": 2, "max": 2, "copysign": 2}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_EXPONENTS = {"f16": "0x7c00", "bf16": "0x7f80"}
_TESTS = ("finite", "infinite", "number", "notanumber", "normal", "subnormal")


def flushed(value: Value) -> Value:
    """What `.ftz` does to a source or a result. Doubles keep their subnormals."""
    if exponent := _EXPONENTS.get(value.type.removesuffix("x2")):
        bits = reinterpreted(value, unsigned(value.type))
        return reinterpreted(library("flush_halves", "u32", bits, exponent), value.type)
    return library("flush", "f32", value) if value.type == "f32" else value


def _arithmetic(op: Operation) -> None:
    sources = op.sources(*[op.type] * _ARITY.get(op.name, 1))
    # The library has the approximations under their own names, so that NVIDIA's OpenCL can use the instruction.
    if ("approx" in op.modes or "full" in op.modes) and device_library.declares(name := op.text.replace(".", "_")):
        op.modes.clear()
        op.result(library(name, op.type, *sources))
        return
    flushes = op.take("ftz")
    sources = [flushed(source) for source in sources] if flushes else sources
    if op.name in ("min", "max") and op.take("xorsign") and op.need("abs"):
        sources = [op.keep(source) for source in sources]
        value = _with_product_sign(op, sources)
    else:
        value = (_of_full_width if op.type in ("f32", "f64") else _of_halves)(op, op.name, sources)
    op.result(flushed(value) if flushes else value)


def _of_full_width(op: Operation, name: str, sources: list[Value]) -> Value:
    type_, single = op.type, op.type == "f32"
    rounding = ROUNDINGS.get(op.take(*ROUNDINGS))
    if name in ("fma", "mad") and rounding:
        value = call(f"__fma{'f' if single else ''}_{rounding}", type_, *sources)
    elif name in (*_SYMBOLS, "rcp", "sqrt") and rounding:
        value = call(f"__{'f' if single else 'd'}{name}_{rounding}", type_, *sources)
    elif name in _SYMBOLS:
        value = expression(f" {_SYMBOLS[name]} ".join(map(str, sources)), type_)
    elif name == "neg":
        value = expression(f"-{sources[0]}", type_)
    elif name in ("min", "max", "abs", "copysign"):
        value = library(f"f{name}{'_nan' if op.take('NaN') else ''}_of", type_, *sources, of=type_)
    else:
        raise Unsupported
    return call("__saturatef", type_, value) if single and op.take("sat") else value


def _of_halves(op: Operation, name: str, sources: list[Value]) -> Value:
    scalar = op.type.removesuffix("x2")
    two = "2" if scalar != op.type else ""
    if scalar not in HALVES:
        raise Unsupported
    if name in ("ex2", "tanh") and op.need("approx"):
        return call(f"h{two}{'exp2' if name == 'ex2' else name}", op.type, *sources)
    if name not in ("add", "sub", "mul", "fma", "neg", "abs", "min", "max"):
        raise Unsupported
    unfused = op.take("rn") and name != "fma"
    variant = op.take("sat", "relu", "NaN").lower() or ("rn" if unfused else "")
    return call(f"__h{name}{two}{f'_{variant}' if variant else ''}", op.type, *sources)


def _with_product_sign(op: Operation, sources: list[Value]) -> Value:
    """`.xorsign.abs`: the extreme of two magnitudes, with the sign of their product."""
    if op.type == "f32":
        magnitudes = [library("fabs_of", "f32", source, of="f32") for source in sources]
        return library("with_product_sign", "f32", _of_full_width(op, op.name, magnitudes), *sources)
    extreme = _of_halves(op, op.name, [_of_halves_abs(source) for source in sources])
    bits = (reinterpreted(value, unsigned(op.type)) for value in (extreme, *sources))
    return reinterpreted(library("halves_with_product_sign", "u32", *bits), op.type)


def _of_halves_abs(value: Value) -> Value:
    return call("__habs2" if value.type.endswith("x2") else "__habs", value.type, value)


def _classify(op: Operation) -> None:
    op.result(library(f"is_{op.need(*_TESTS)}", "pred", *op.sources(op.type), of=op.type))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **dict.fromkeys((*_ARITY, "neg", "abs", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"), _arithmetic),
    "testp": _classify,
}
