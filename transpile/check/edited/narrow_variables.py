"""Variables and products to which a person has given fewer bits than a fresh port gives them.

No launch that fits in memory shows a 64-bit count in 32 bits, so this reads the two texts, and asks the original's IR
which values each such variable can take.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Span
from transpile.ir.build import spelling
from transpile.ir.intervals import Interval, of_position, of_type
from transpile.passes.ranges import Ranges

_SPELLINGS: dict[ir.Int | ir.Float, str] = {
    ir.Int(8, True): "char|int8_t",
    ir.Int(8, False): "uchar|uint8_t|unsigned char",
    ir.Int(16, True): "short|int16_t",
    ir.Int(16, False): "ushort|uint16_t|unsigned short",
    ir.Int(32, True): "int|int32_t",
    ir.Int(32, False): "uint|uint32_t|unsigned",
    ir.Int(64, True): "long|long long|ptrdiff_t|int64_t",
    ir.Int(64, False): "ulong|size_t|uint64_t|unsigned long|unsigned long long",
    ir.Float(16): "half|__half",
    ir.Float(32): "float",
    ir.Float(64): "double|soft_f64",
}
_TYPES = {name: type_ for type_, names in _SPELLINGS.items() for name in names.split("|")}
_DECLARATION = re.compile(rf"\b({'|'.join(sorted(_TYPES, key=len, reverse=True))})(?: int)? +(\w+ *[=;,[][^;]*)")
_NARROW_PRODUCT = re.compile(r"\b((?:__u?)?m(?:ul|ad)24) *\(")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*]|\{[^{}]*}")


class _Declared(NamedTuple):
    name: str
    type: ir.Int | ir.Float
    line: int
    function: str
    """Of the original's functions, the one whose definition began last."""


class NarrowVariables:
    def __init__(self, fresh: str, edited: str, path: Path, module: ir.Module) -> None:
        self._path, names = path, {spelling(function.name) for function in module.functions}
        usual: dict[tuple[str, str], list[_Declared]] = defaultdict(list)
        for each in _declarations(fresh, names):
            for function in {each.function, ""}:
                usual[function, each.name].append(each)
        self._narrowed = [
            (each, others[0])
            for each in _declarations(edited, names)
            if (others := usual[each.function, each.name]) and not any(_holds(each.type, o.type) for o in others)
        ]
        self._products = [
            (number, function, found[1])
            for number, function, code in code_lines(edited, names)
            if (found := _NARROW_PRODUCT.search(code)) and code not in fresh
        ]

    def of(self, functions: Sequence[ir.Function]) -> Iterator[Diagnostic]:
        """Those in a kernel's functions that are not known to hold every value. Results judge a float well enough."""
        names = {spelling(function.name) for function in functions}
        for each, usual in self._narrowed:
            if (each.function and each.function not in names) or _always_fits(each, functions):
                continue
            message = f"`{each.name}` is {_described(each.type)} here and {_described(usual.type)} in the original"
            yield Diagnostic(
                "W0950" if isinstance(each.type, ir.Float) and isinstance(usual.type, ir.Float) else "E0951",
                Span(str(self._path), each.line),
                f"{message}, which may show only on other inputs",
                "give it the original's type; if every value fits, you can accept the kernel in the baseline",
            )
        for line, function, name in self._products if not any(map(_multiplies_24_bits, functions)) else ():
            if not function or function in names:
                message = f"`{name}` takes 24 bits of each factor, and the original multiplies all of them"
                hint = "use `*`; if every factor fits, you can accept the kernel in the baseline"
                yield Diagnostic("E0951", Span(str(self._path), line), message, hint)


def _multiplies_24_bits(function: ir.Function) -> bool:
    return any(isinstance(node, ir.Builtin) and "mul24" in node.name for node in ir.walk(*function.body))


def _holds(type_: ir.Int | ir.Float, other: ir.Int | ir.Float) -> bool:
    """A change of sign is left to the launches."""
    if isinstance(type_, ir.Float) and isinstance(other, ir.Int):
        return type_.bits > other.bits
    return type(type_) is type(other) and type_.bits >= other.bits


def _described(type_: ir.Int | ir.Float) -> str:
    return f"{'a float' if isinstance(type_, ir.Float) else 'an integer'} of {type_.bits} bits"


def _always_fits(declared: _Declared, functions: Sequence[ir.Function]) -> bool:
    bounds: list[Interval] = []
    if position := re.fullmatch(r"(threadIdx|blockIdx|blockDim|gridDim)_([xyz])", declared.name):  # Ports add these.
        bounds.append(of_position(ir.ThreadIndex(cast(Any, position[1]), "xyz".index(position[2]))))
    for function in (each for each in functions if declared.function in ("", spelling(each.name))):
        variables = (node.variable for node in ir.walk(*function.body) if isinstance(node, ir.Declare))
        for variable in (each for each in variables if spelling(each.name) == declared.name):
            is_integer = isinstance(variable.type, ir.Int)
            bounds += [Ranges(function).of(ir.Local(variable.name, variable.type))] if is_integer else []
    return isinstance(declared.type, ir.Int) and bool(bounds) and all(b.within(of_type(declared.type)) for b in bounds)


def code_lines(text: str, functions: set[str]) -> Iterator[tuple[int, str, str]]:
    """The number of each, the function that it is in, and its code."""
    function = ""
    for number, line in enumerate(text.split("\n"), 1):
        code = line.partition("//")[0]
        if re.match(r"\w|\[\[", code) and (called := re.findall(r"(\w+)\s*\(", code)):
            function = next((name for name in called if name in functions), "")
        yield number, function, code


def _declarations(text: str, functions: set[str]) -> Iterator[_Declared]:
    for number, function, code in code_lines(text, functions):
        for type_, declarators in _DECLARATION.findall(re.sub(r"\)\s*\{", ";", code)):
            while (flat := _BRACKETED.sub("", declarators)) != declarators:
                declarators = flat
            for name in re.findall(r"(?:^|,) *(\w+) *(?==|,|$)", flat):
                yield _Declared(name, _TYPES[type_], number, function)
