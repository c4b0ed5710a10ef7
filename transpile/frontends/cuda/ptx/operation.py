"""One instruction as the code that rewrites it sees it: its modifiers, its sources and its destinations."""

import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from transpile.frontends.cuda.ptx.syntax import Instruction, parts_of
from transpile.frontends.cuda.ptx.values import (
    C_TYPES,
    Unsupported,
    Value,
    bits_of,
    cast,
    expression,
    is_integer,
    library,
    literal,
    reinterpreted,
    unsigned,
)

ROUNDINGS = {"rn": "rn", "rz": "rz", "rm": "rd", "rp": "ru"}
"""PTX's, each with the suffix of CUDA's built-ins."""

_INTEGER = re.compile(r"([-+]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[0-7]*|[1-9]\d*)U?")
_FLOAT_BITS = re.compile(r"0[fF]([\da-fA-F]{8})|0[dD]([\da-fA-F]{16})")
_DECIMAL = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
_ADDRESS = re.compile(r"\[([%\w$]+)(?:\+?([-%\w]+))?\]")
_UNTYPED = {f"b{bits}": f"u{bits}" for bits in (8, 16, 32, 64)}
_INDICES = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
_SPECIAL = {
    **{f"%{name}.{axis}": Value(f"{ours}.{axis}", "u32") for name, ours in _INDICES.items() for axis in "xyz"},
    **{
        f"%{name}": library(name, "u32")
        for name in ("laneid", "warpid", *(f"lanemask_{r}" for r in ["eq", "lt", "le", "gt", "ge"]))
    },
    "%clock": cast(Value("clock()", "s64"), "u32"),
    "%clock64": Value("clock64()", "s64"),
    "WARP_SZ": literal(32),
}


class Register(NamedTuple):
    value: Value | None
    """None if it may not be read here."""
    place: str = ""
    """What to assign to, if it may be written."""
    type: str = ""
    exact: bool = True
    """Whether `place` has just that type. A 64-bit operand may be a pointer."""
    constant: str = ""
    """The expression of an `"n"` operand."""


class Surroundings(NamedTuple):
    """What a statement shares with the code around it."""

    registers: Mapping[str, Register] = {}
    """Those that a statement of nothing but declarations leaves for others."""
    carry: str = ""
    """The flag, if any statement reads what another has set."""
    counts_arrivals: bool = False
    """Whether some threads arrive at a numbered barrier and do not wait."""
    can_return: bool = False
    """Whether `return` ends the thread."""


class Operation:
    def __init__(
        self,
        instruction: Instruction,
        registers: Mapping[str, Register],
        around: Surroundings,
        fresh: Callable[[], str],
    ) -> None:
        self.name, self.operands = instruction.name, instruction.operands
        self.text = str(instruction)
        typed = [_UNTYPED.get(word, word) for word in instruction.modifiers]
        self.types = [word for word in typed if word in C_TYPES]
        self.modes = [word for word in typed if word not in C_TYPES]
        """Those that nothing has taken yet. One that is left at the end is unsupported."""
        self.carry, self.counts_arrivals = around.carry or "ptx_carry", around.counts_arrivals
        self.code: list[str] = []
        self.written: list[str] = []
        self._registers, self._fresh = registers, fresh

    @property
    def type(self) -> str:
        if not self.types:
            raise Unsupported
        return self.types[-1]

    def take(self, *modes: str) -> str:
        """The first of these that the instruction has, or an empty string."""
        found = next((mode for mode in self.modes if mode in modes), "")
        if found:
            self.modes.remove(found)
        return found

    def need(self, *modes: str) -> str:
        if not (found := self.take(*modes)):
            raise Unsupported
        return found

    def ignore(self, pattern: str) -> None:
        self.modes = [mode for mode in self.modes if not re.fullmatch(pattern, mode)]

    def operand(self, index: int) -> str:
        if index >= len(self.operands):
            raise Unsupported
        return self.operands[index]

    def sources(self, *types: str) -> list[Value]:
        """All the operands after the first."""
        if len(self.operands) != len(types) + 1:
            raise Unsupported
        return [self.read(operand, type_) for operand, type_ in zip(self.operands[1:], types, strict=True)]

    def elements(self, index: int, type_: str) -> list[Value]:
        return [self.read(part, type_) for part in parts_of(self.operand(index))]

    def read(self, operand: str, type_: str) -> Value:
        if operand.startswith("!") and type_ == "pred":
            return Value(f"!{self.read(operand[1:], type_)}", type_)
        if register := self._registers.get(operand):
            if register.value is None:
                raise Unsupported("an input is read after an output that may share its register is written")
            if register.constant and not is_integer(type_):
                raise Unsupported
            return reinterpreted(register.value, type_)
        if operand in _SPECIAL:
            return reinterpreted(_SPECIAL[operand], type_)
        return _literal(operand, type_)

    def constant(self, index: int) -> str:
        """An operand that must be known when the kernel is compiled, as a template's argument."""
        operand = self.operand(index)
        if (register := self._registers.get(operand)) and register.constant:
            return f"({register.constant})"
        return _literal(operand, "s32").code

    def address(self, index: int, *, shared: bool, qualifier: str = "") -> str:
        """A pointer to `void` or to bytes."""
        if not (found := _ADDRESS.fullmatch(self.operand(index))) or found[1] not in self._registers:
            raise Unsupported
        offset = f" + {self.read(found[2], 's32')}" if found[2] and found[2] != "0" else ""
        if shared:
            base = self.read(found[1], "u32")
            return library("shared_pointer", "", f"{base}{offset}" if offset else base).code
        base = self.read(found[1], "u64")
        return f"({qualifier}{'char' if offset else 'void'}*)({base.pointer or base.code}){offset}"

    def keep(self, value: Value) -> Value:
        """Makes a value safe to use again, whatever is written meanwhile."""
        name = self._fresh()
        self.code.append(f"const {C_TYPES.get(value.type, value.type)} {name} = {value.converted};")
        return Value(name, value.type)

    def perform(self, action: Value | str) -> None:
        self.code.append(f"{action.code if isinstance(action, Value) else action};")

    def result(self, value: Value) -> None:
        self.write(self.operand(0), value)

    def results(self, value: Value, element: str) -> None:
        """Writes the components of a vector, or one value, to the first operand."""
        targets = parts_of(self.operand(0))
        if len(targets) == 1:
            self.write(targets[0], value)
        else:
            kept = self.keep(value)
            self.write_each(targets, [Value(f"{kept}.{axis}", element) for axis in "xyzw"[: len(targets)]])

    def write_each(self, targets: Sequence[str], values: Sequence[Value]) -> None:
        if len(targets) != len(values):
            raise Unsupported
        for target, value in zip(targets, values, strict=True):
            self.write(target, value)

    def write(self, target: str, value: Value) -> None:
        if target == "_":
            self.perform(f"(void){value}")
            return
        register = self._registers.get(target)
        if register is None or not register.place:
            raise Unsupported
        value = reinterpreted(value, register.type)
        self.written.append(target)
        if register.exact:
            self.perform(f"{register.place} = {value.converted}")
        else:
            self.perform(library("assign", "", register.place, value))


def _literal(operand: str, type_: str) -> Value:
    if found := _INTEGER.fullmatch(operand):
        digits = found[2]
        number = int(found[1] + digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
        if type_ == "pred":
            return Value("true" if number else "false", type_)
        if is_integer(type_):
            return literal(number, type_)
    elif found := _FLOAT_BITS.fullmatch(operand):
        bits = literal(int(found[1] or found[2], 16), "u32" if found[1] else "u64")
        if type_ != "pred" and bits_of(type_) == bits_of(bits.type):
            return reinterpreted(bits, type_)
        if type_ in ("f32", "f64"):
            return cast(reinterpreted(bits, "f32" if found[1] else "f64"), type_)
    elif _DECIMAL.fullmatch(operand) and type_ in ("f32", "f64") and abs(float(operand)) < 3e38:
        # PTX reads it as a double first.
        rounded = struct.unpack("f", struct.pack("f", float(operand)))[0] if type_ == "f32" else float(operand)
        return expression(f"{rounded!r}{'f' if type_ == 'f32' else ''}", type_)
    raise Unsupported(f"`{operand}` is not supported" if operand.startswith("%") else "")


def wide_unsigned(type_: str) -> str:
    """The type in which sums and products of an integer type wrap, and are never undefined."""
    return unsigned(type_) if bits_of(type_) > 32 else "u32"
