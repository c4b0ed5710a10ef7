"""Follows one `asm` statement's instructions, keeping for each register the IR of what it holds."""

import re
from collections.abc import Callable
from dataclasses import replace

from transpile import ir
from transpile.frontends.cuda.lowering import places
from transpile.frontends.cuda.lowering.frame import Carry, Frame
from transpile.frontends.cuda.lowering.ptx import arithmetic
from transpile.frontends.cuda.lowering.ptx.arithmetic import Instruction, NoPort, binary, cast, number, unsigned
from transpile.ir import Op, build

_NAME = r"[%\w$]+"
_DECLARATION = re.compile(rf"\.reg ?\.(?:[busf](?:16|32|64)|pred) ({_NAME}(?: ?, ?{_NAME})*)")
_INSTRUCTION = re.compile(rf"(?:@(!?)({_NAME}) )?(\w+)((?:\.[\w:]+)*?)\.([busf](?:16|32|64))(?![\w.]) ?(.*)")
_OPERAND = re.compile(r"\{[^{}]*\}|[^,{}]+")
_INTEGER = re.compile(r"(-?)(0[xX][\da-fA-F]+|0[bB][01]+|0|[1-9]\d*)U?")
_ADDRESS = re.compile(r"\[(%\d+)(?:\+([^\]]+))?\]")
_CACHE_HINT = re.compile(r"nc|ca|cs|lu|wb|wt|L1::\w+|L2::\d+B")
_FRESH = {"cg", "cv", "volatile"}


def _lane() -> ir.Expr:
    return ir.Builtin("__laneid", (), ir.U32)


def _lanes(pattern: int) -> ir.Expr:
    return build.binary(Op.SHL, ir.Number(pattern, ir.U32, hex(pattern)), _lane())


_SPECIAL: dict[str, Callable[[], ir.Expr]] = {
    "%laneid": _lane,
    "%lanemask_eq": lambda: _lanes(1),
    "%lanemask_ge": lambda: _lanes(0xFFFFFFFF),
    "%lanemask_gt": lambda: _lanes(0xFFFFFFFE),
    "%lanemask_lt": lambda: arithmetic.complement(_lanes(0xFFFFFFFF)),
    "%lanemask_le": lambda: arithmetic.complement(_lanes(0xFFFFFFFE)),
}


class Registers:
    def __init__(self, frame: Frame, *, is_volatile: bool) -> None:
        self.frame, self.is_volatile = frame, is_volatile
        self.held: dict[str, ir.Expr] = {}
        """Unsigned integers and `bool`s, and the pointers that are operands."""
        self.immediates: dict[str, int] = {}
        self.writable: set[str] = set()
        """Any other register would outlive the statement."""
        self.twins: dict[str, list[str]] = {}
        """The inputs that start with an output's value. nvcc may give them its register, so writing it spoils them."""

    def run(self, line: str) -> None:
        if declared := _DECLARATION.fullmatch(line):
            names = set(re.findall(_NAME, declared[1]))
            if names & self.writable:
                raise NoPort
            self.writable |= names
            return
        if not (found := _INSTRUCTION.fullmatch(line)):
            raise NoPort
        negated, guard, name, modes, type_, rest = found.groups()
        instruction = Instruction(name, tuple(modes.split(".")[1:]), type_)
        operands = _OPERAND.findall(rest.replace(" ", ""))
        if len(operands) < 2 or (guard and (name in ("ld", "st") or _carries(instruction))):
            raise NoPort
        if name == "st":
            self._store(instruction, *operands)
            return
        targets = _parts(operands[0])
        values = self._results(instruction, len(targets), operands[1:])
        if len(values) != len(targets) or not self.writable.issuperset(set(targets) - {"_"}):
            raise NoPort
        if guard:
            condition = self._read(guard, 1)
            condition = build.logical_not(condition) if negated else condition
            olds = [self.held.get(target, build.zero(new.type)) for target, new in zip(targets, values, strict=True)]
            if any(old.type != new.type for old, new in zip(olds, values, strict=True)):
                raise NoPort
            values = [ir.Select(condition, new, old, new.type) for new, old in zip(values, olds, strict=True)]
        self.held.update(zip(targets, values, strict=True))
        for twin in (twin for target in targets for twin in self.twins.pop(target, ())):
            self.held.pop(twin, None)

    def keep(self, value: ir.Expr) -> ir.Expr:
        return value if isinstance(value, ir.Local | ir.Number) else self.frame.temporary("bits", value)

    def _results(self, instruction: Instruction, count: int, sources: list[str]) -> list[ir.Expr]:
        widths = arithmetic.source_widths(instruction)
        if len(sources) != len(widths):
            raise NoPort
        if instruction.name == "ld":
            loaded = [self.frame.temporary("loaded", place) for place in self._memory(instruction, sources[0], count)]
            return [ir.BitCast(each, unsigned(instruction.bits)) if each.type in _FLOATS else each for each in loaded]
        if instruction.name == "mov" and not instruction.modes:
            return self._moved(instruction.bits, count, _parts(sources[0]))
        if instruction.type[0] == "f" and any(_INTEGER.fullmatch(source) for source in sources):
            raise NoPort
        values = [self._read(source, width) for source, width in zip(sources, widths, strict=True)]
        if not _carries(instruction):
            return [arithmetic.result(instruction, values, self.keep)]
        borrows, takes = instruction.name.startswith("sub"), instruction.name.endswith("c")
        # What a subtraction makes of an addition's carry, or the reverse, is not relied on.
        flag = self.frame.carry.variable if self.frame.carry and self.frame.carry.is_borrow == borrows else None
        if takes and flag is None:
            raise NoPort
        value, carry = arithmetic.with_carry(instruction, values, flag if takes else None, self.keep)
        if "cc" in instruction.modes and flag:
            places.store(self.frame, flag, carry)
        elif "cc" in instruction.modes:
            self.frame.carry = Carry(self.frame.temporary("borrow" if borrows else "carry", carry), borrows)
        return [value]

    def _moved(self, bits: int, count: int, sources: list[str]) -> list[ir.Expr]:
        if bits % count or bits % len(sources) or bits // max(count, len(sources)) not in (16, 32, 64):
            raise NoPort
        step = bits // len(sources)
        whole, *higher = (cast(self._read(source, step), unsigned(bits)) for source in sources)
        for position, part in enumerate(higher, 1):
            whole = binary(Op.OR, whole, binary(Op.SHL, part, number(position * step)))
        step = bits // count
        shifted = (binary(Op.SHR, whole, number(position * step)) for position in range(1, count))
        return [cast(part, unsigned(step)) for part in (whole, *shifted)]

    def _store(self, instruction: Instruction, address: str, *sources: str) -> None:
        parts = _parts(sources[0])
        values = [self._read(part, instruction.bits) for part in parts]
        for place, value in zip(self._memory(instruction, address, len(parts)), values, strict=True):
            places.store(self.frame, place, arithmetic.as_float(value) if place.type in _FLOATS else value)

    def _memory(self, instruction: Instruction, address: str, count: int) -> list[ir.Expr]:
        """The elements that a load or store reaches. A shared or local address is no pointer, so has no port."""
        modes = set(instruction.modes)
        unknown = {mode for mode in modes if not _CACHE_HINT.fullmatch(mode)} - {"global", f"v{count}", *_FRESH}
        found = _ADDRESS.fullmatch(address)
        pointer = self.held.get(found[1]) if found else None
        if unknown or not found or pointer is None or not isinstance(pointer.type, ir.Pointer):
            raise NoPort
        first, rest = divmod(self._constant(found[2] or "0"), instruction.bits // 8)
        if rest or (instruction.type[0] == "f" and instruction.bits == 16):
            raise NoPort
        element = ir.Float(instruction.bits) if instruction.type[0] == "f" else unsigned(instruction.bits)
        fresh = bool(modes & _FRESH) or (self.is_volatile and "nc" not in modes)
        const = pointer.type.const and instruction.name == "ld"
        view = replace(pointer.type, pointee=element, const=const, volatile=fresh, restrict=False)
        pointer = pointer if view == pointer.type else ir.PointerCast(pointer, view)
        return [build.index(pointer, ir.Number(first + position, ir.I32)) for position in range(count)]

    def _constant(self, operand: str) -> int:
        if found := _INTEGER.fullmatch(operand):
            return int(found[1] + found[2], 0)
        if operand not in self.immediates:
            raise NoPort
        return self.immediates[operand]

    def _read(self, operand: str, bits: int) -> ir.Expr:
        if operand in _SPECIAL and bits == 32:
            return _SPECIAL[operand]()
        if operand not in self.held:
            return number(self._constant(operand), bits)
        if self.held[operand].type != unsigned(bits):
            raise NoPort
        if not places.is_simple(self.held[operand]):
            self.held[operand] = self.frame.temporary(operand if operand.isidentifier() else "bits", self.held[operand])
        return self.held[operand]


_FLOATS = (ir.F32, ir.F64)


def _parts(operand: str) -> list[str]:
    return operand.strip("{}").split(",")


def _carries(instruction: Instruction) -> bool:
    return "cc" in instruction.modes or instruction.name in ("addc", "subc", "madc")
