"""Calls every rule on edge values. `tools/record_builtins.py` records what an NVIDIA GPU gives for the same calls."""

import itertools
import math
import random
from pathlib import Path

import numpy as np

from transpile import ir

RECORDING = Path(__file__).with_name("recorded.json.xz")
COUNT = 160
SLOT = 16 * COUNT
"""The bytes kept for one argument or result of all the calls of one rule."""

INF, NAN = math.inf, math.nan
PAIRED = [0.0, -0.0, 1.0, -1.0, INF, -INF, NAN, 2.5]
POWERS = [7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64]
EDGES = [0.5, 1.5, 2.0, 3.0, 10.0, 0.49999997, 65504.0, 65520.0, 88.8, 104.0, 710.0, 1e22, 3.4e38, 1.7e308]
TINY = [6e-8, 1e-20, 1e-38, 1e-44, 1e-308, 5e-324]
BELOW = {("__fns", "base"): 32, **{(name, "n"): 20 for name in ("jn", "jnf", "yn", "ynf")}}
"""Integer parameters for which CUDA defines no result, or the rule no accuracy, from this value up."""


def recordable(rule):
    takes_array = rule.prototype.name.removesuffix("f") in ("nan", "norm", "rnorm")
    return not (rule.internal or takes_array) and any(column.code for column in rule.translations.values())


def scalar_of(type_):
    type_ = type_.pointee if isinstance(type_, ir.Pointer) else type_
    return (type_.element, type_.count) if isinstance(type_, ir.Vector) else (type_, 1)


def size_of(type_):
    scalar, count = scalar_of(type_)
    return ir.layout_of(scalar, {}).size * count


def outputs(rule):
    """The slot and type of each thing that a call gives. Slot 0 is the result, and the parameters follow."""
    return [
        (slot, type_)
        for slot, type_ in enumerate(rule.prototype.types)
        if (isinstance(type_, ir.Pointer) and not type_.const) or (slot == 0 and type_ != ir.VOID)
    ]


def kernel(rules):
    """`calls(data)`, to be run by `COUNT` threads. The slots of the rules follow one another in `data`."""
    lines = [f"#include <{header}>" for header in sorted({rule.header for rule in rules} - {""})]
    lines += [
        'extern "C" __global__ void calls(unsigned char* data)',
        "{",
        "    int i = blockIdx.x * blockDim.x + threadIdx.x;",
    ]
    offsets = itertools.count(0, SLOT)
    for rule in rules:
        prototype = rule.prototype
        result = f"(({prototype.returns_spelling}*)(data + {next(offsets)}))[i] = "
        args = [
            f"({param.spelling})(data + {next(offsets)}) + i"
            if isinstance(param.type, ir.Pointer)
            else f"(({param.spelling}*)(data + {next(offsets)}))[i]"
            for param in prototype.params
        ]
        lines.append(f"    {result * (prototype.returns != ir.VOID)}{prototype.name}({', '.join(args)});")
    return "\n".join([*lines, "}", ""])


def pack(arguments):
    """`data`, from the bytes of each rule's arguments."""
    slots = (slot.ljust(SLOT, b"\0") for rule_arguments in arguments for slot in (b"", *rule_arguments))
    return np.frombuffer(b"".join(slots), np.uint8).copy()


def unpack(rules, data):
    """The bytes of each rule's outputs."""
    starts = itertools.accumulate((len(rule.prototype.types) for rule in rules), initial=0)
    return [
        [data[(start + slot) * SLOT :][: COUNT * size_of(type_)].tobytes() for slot, type_ in outputs(rule)]
        for rule, start in zip(rules, starts, strict=False)
    ]


def arguments(rule):
    """The bytes of each parameter's values."""
    return [_values(rule, position, param) for position, param in enumerate(rule.prototype.params)]


def _values(rule, position, param):
    scalar, count = scalar_of(param.type)
    columns = []
    for component in range(count):
        chance = random.Random(position * 4 + component)
        if scalar == ir.BOOL:
            columns.append(np.zeros(COUNT, np.uint8))
        elif isinstance(scalar, ir.Int):
            limit = BELOW.get((rule.prototype.name, param.name), 1 << scalar.bits)
            values = [value % limit for value in _integers(scalar.bits, position, chance)]
            columns.append(np.array(values, f"u{scalar.bits // 8}"))
        else:
            domain = rule.accuracy and rule.accuracy.domain
            values = _within(*domain, chance) if domain else _reals(position, len(rule.prototype.params), chance)
            columns.append(_encoded(values, scalar))
    return np.stack(columns, axis=1).tobytes()


def _crossed(values, position):
    """Between them, the first two arguments take every pair of the values."""
    size = len(values)
    return [
        values[(row, column, row * 3 + column, row + column * 5)[position] % size]
        for row in range(size)
        for column in range(size)
    ]


def _integers(bits, position, chance):
    half = 1 << bits - 1
    values = _crossed([0, 1, -1, 2, half, half - 1, 32], position)
    edges = [(1 << power) + step for power in POWERS for step in (-1, 0, 1)] + [
        0x807F80FF,
        0x7F8000FF,
        0x7FFF8000,
        65520,
    ]
    values += chance.sample(edges, len(edges)) + [chance.randint(-40, 40) for _ in range(24)]
    return values + [chance.getrandbits(bits) >> chance.choice((0, 0, bits // 3)) for _ in range(COUNT - len(values))]


def _reals(position, arity, chance):
    edges = [sign * value for value in (*EDGES, *TINY, *(2.0**power for power in POWERS)) for sign in (1, -1)]
    values = _crossed(PAIRED, position) + chance.sample(edges, 40) if arity > 1 else PAIRED + edges
    scales = itertools.cycle((1, 1, 2, 6, 30, 300))
    return values + [chance.uniform(-1, 1) * next(scales) for _ in range(COUNT - len(values))]


def _within(low, high, chance):
    if low > 0:
        return [1.0, *(math.exp(chance.uniform(math.log(low), math.log(high))) for _ in range(COUNT - 1))]
    return [1.0, *(chance.uniform(low, high) for _ in range(COUNT - 1))]


def _encoded(values, scalar):
    with np.errstate(over="ignore"):
        if scalar == ir.BF16:
            return (np.array(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
        return np.array(values, f"f{size_of(scalar)}")


def decoded(data, type_):
    """One row for each call. Floats become doubles."""
    scalar, _ = scalar_of(type_)
    if scalar == ir.BF16:
        values = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        kind = "f" if isinstance(scalar, ir.Float | ir.Half) else "i" if getattr(scalar, "signed", False) else "u"
        values = np.frombuffer(data, f"{kind}{size_of(scalar)}")
    with np.errstate(invalid="ignore"):
        return (values.astype(np.float64) if values.dtype.kind == "f" else values).reshape(COUNT, -1)
