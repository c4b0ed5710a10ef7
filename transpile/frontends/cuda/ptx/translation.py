"""One `asm` statement as C++: its operands become registers, and its instructions statements."""

import re
from collections import ChainMap, Counter
from collections.abc import Callable
from itertools import combinations

from transpile.frontends.cuda.ptx import (
    barriers,
    comparisons,
    conversions,
    floats,
    integers,
    matrices,
    memory,
    threads,
    video,
)
from transpile.frontends.cuda.ptx.operation import Operation, Register, Surroundings
from transpile.frontends.cuda.ptx.statements import Operand, Statement
from transpile.frontends.cuda.ptx.syntax import Brace, Instruction, Item, Label, Registers
from transpile.frontends.cuda.ptx.values import C_TYPES, Unsupported, Value, bits_of, library

_CONSTRAINT = re.compile(r"[=+]&?[hrlfd]|[hrlfdn]")
_LOOP = "(loop)"
_OPERAND_TYPES = {"h": "u16", "r": "u32", "l": "u64", "f": "f32", "d": "f64"}
_OF_ANY_TYPE: dict[str, Callable[[Operation], None]] = {
    **barriers.INSTRUCTIONS,
    **comparisons.INSTRUCTIONS,
    **matrices.INSTRUCTIONS,
    **memory.INSTRUCTIONS,
    **threads.INSTRUCTIONS,
    **video.INSTRUCTIONS,
    "cvt": conversions.convert,
    "mov": integers.move,
}


def declared_registers(declaration: Registers) -> dict[str, Register]:
    type_ = declaration.type
    if type_ not in ("pred", "f32", "f64"):
        if not re.fullmatch(r"[bus](8|16|32|64)|b?f16(x2)?", type_):
            raise Unsupported
        type_ = f"u{bits_of(type_)}"
    variables = {name: "ptx_" + name.replace("%", "_").replace("$", "S_") for name in declaration.names}
    return {name: Register(Value(variable, type_), variable, type_) for name, variable in variables.items()}


def is_declaration(items: list[Item]) -> bool:
    """Whether a statement only declares registers, or opens or closes their scope, for the statements after it."""
    return bool(items) and all(isinstance(item, Registers | Brace) for item in items)


def translate(statement: Statement, items: list[Item], around: Surroundings) -> list[str]:
    """The C++ statements, which belong in a block of their own unless `is_declaration`."""
    return _Translation(statement, items, around).run()


class _Translation:
    def __init__(self, statement: Statement, items: list[Item], around: Surroundings) -> None:
        self.statement, self.items, self.around = statement, items, around
        self.instructions = [item for item in items if isinstance(item, Instruction)]
        self.registers = ChainMap[str, Register]({}, dict(around.registers))
        self.code: list[str] = []
        self.stores: list[str] = []
        self.twins: dict[str, list[str]] = {}
        """The inputs that start with an output's value. nvcc may give them its register, so writing it spoils them."""
        self.open: list[str] = []
        """The label that ends each block that is open, or an empty string where a brace does."""
        self.branches_left = Counter(each.operands[0] for each in self.instructions if _is_branch(each))
        self.loops: list[str] = []
        """The labels that start the loops which are open."""
        self.temporaries = 0

    def run(self) -> list[str]:
        self._bind_operands()
        if not self.around.carry and any(each.sets_carry for each in self.instructions):
            self.code.append("bool ptx_carry;")
        items = self.items
        while items[:1] == [Brace(True)] and items[-1] == Brace(False) and _is_balanced(items[1:-1]):
            items = items[1:-1]
        if not _is_balanced(items):
            # C++'s own scopes hold the registers that outlive a statement.
            items = [item for item in items if not isinstance(item, Brace)]
        for item in items:
            try:
                self._add(item)
            except Unsupported as error:
                reason = str(error) or (f"`{item}` is not supported" if isinstance(item, Instruction) else "")
                raise Unsupported(reason) from None
        self._end_loops()
        if self.open:
            raise Unsupported("a branch out of the statement is not supported")
        return [*self.code, *self.stores]

    def _fresh(self) -> str:
        """Unlike a register's variable, it does not start with `ptx_`."""
        self.temporaries += 1
        return f"ptx{self.temporaries}_value"

    def _bind_operands(self) -> None:
        outputs, inputs = self.statement.outputs, self.statement.inputs
        operands = (*outputs, *inputs)
        if not all(_CONSTRAINT.fullmatch(operand.constraint) for operand in operands):
            raise Unsupported
        if any(operand.has_effect for operand in outputs if operand.constraint[0] == "+"):
            raise Unsupported('nvcc evaluates a "+" operand twice, and this one has a side effect')
        in_place = self._can_work_in_place()
        must_locate = any(operand.has_effect for operand in operands) or self._outputs_may_move()
        for index, operand in enumerate(operands):
            name, type_ = f"%{index}", _OPERAND_TYPES.get(operand.constraint[-1], "")
            if not type_:
                value = library("immediate", "s64", operand.code)
                self.registers[name] = Register(value, constant=operand.code)
            elif index >= len(outputs):
                self.registers[name] = Register(self._input(index, operand, type_, in_place=in_place))
            else:
                place = self._place(index, operand, must_locate=must_locate)
                self.registers[name] = self._output(index, operand, place, type_, in_place=in_place)
                if operand.constraint[0] == "+":
                    self.twins[name] = [
                        f"%{at}" for at, each in enumerate(inputs, len(outputs)) if each.code == operand.code
                    ]

    def _can_work_in_place(self) -> bool:
        """Whether the statement's one instruction evaluates each operand just once, before it writes any."""
        if len(self.instructions) != 1 or self.instructions[0].guard:
            return False
        [instruction] = self.instructions
        operands = (*self.statement.outputs, *self.statement.inputs)
        uses = Counter(re.findall(r"%\d+", " ".join(instruction.operands)))
        return not any(operand.has_effect for operand in operands) and all(
            uses[f"%{index}"] == 1 or (operand.constraint[0] == "+" and uses[f"%{index}"] == 2)
            for index, operand in enumerate(operands)
        )

    def _outputs_may_move(self) -> bool:
        """Whether storing one output, or a store of the statement's own, may change where another output is."""
        outputs = self.statement.outputs
        stores = any(each.name in ("st", "atom", "red") for each in self.instructions) and len(self.instructions) > 1
        if len(outputs) < 2 and not stores:
            return False
        if self.statement.macro or any(token.text == "(" for output in outputs for token in output.tokens):
            return True
        names = [[token.text for token in output.tokens if token.kind == "name"] for output in outputs]
        is_plain = all(len(output.tokens) == 1 for output in outputs)
        return (stores and not is_plain) or any(
            a[0] in b[1:] or b[0] in a[1:] or (a == b[:1] != b) or (b == a[:1] != a) for a, b in combinations(names, 2)
        )

    def _place(self, index: int, operand: Operand, *, must_locate: bool) -> str:
        if must_locate:
            self.code.append(f"auto& ptx_out{index} = {operand.code};")
            return f"ptx_out{index}"
        binds_loosely = self.statement.macro or any(token.text == "?" for token in operand.tokens)
        return f"({operand.code})" if binds_loosely else operand.code

    def _input(self, index: int, operand: Operand, type_: str, *, in_place: bool) -> Value:
        if in_place:
            return _of_any_type(operand.code, type_)
        # A pointer keeps its type, from which a port learns its memory.
        self.code.append(f"const {'auto' if type_ == 'u64' else C_TYPES[type_]} ptx_{index} = {operand.code};")
        return _of_any_type(f"ptx_{index}", type_) if type_ == "u64" else Value(f"ptx_{index}", type_)

    def _output(self, index: int, operand: Operand, place: str, type_: str, *, in_place: bool) -> Register:
        exact = type_ != "u64"
        if in_place:
            return Register(_of_any_type(place, type_), place, type_, exact)
        variable = f"ptx_{index}"
        first = _of_any_type(place, type_) if operand.constraint[0] == "+" else Value("0", type_)
        self.code.append(f"{C_TYPES[type_]} {variable} = {first.converted};")
        self.stores.append(f"{place} = {variable};" if exact else f"{library('assign', '', place, variable)};")
        return Register(Value(variable, type_), variable, type_)

    def _add(self, item: Item) -> None:
        match item:
            case Brace(opens=True):
                self._enter("{", "")
            case Brace():
                self._end_loops()
                self._leave("")
            case Label(name):
                while name in self.open:
                    self._end_loops()
                    self._leave(name)
                if self.branches_left[name]:
                    self._end_loops()
                    self._enter("while (true) {", _LOOP)
                    self.loops.append(name)
            case Registers():
                declared = declared_registers(item)
                self.registers.update(declared)
                self.code += (f"{C_TYPES[each.type]} {each.place} = 0;" for each in declared.values())
            case Instruction():
                self._add_instruction(item)

    def _enter(self, opening: str, label: str) -> None:
        self.code.append(opening)
        self.open.append(label)
        self.registers = self.registers.new_child()

    def _leave(self, label: str) -> None:
        if self.open.pop() != label:
            raise Unsupported("branches that cross each other are not supported")
        self.code.append("}")
        self.registers = self.registers.parents

    def _end_loops(self) -> None:
        """Those that no further branch goes back to."""
        while self.open[-1:] == [_LOOP] and not self.branches_left[self.loops[-1]]:
            self.code.append("break;")
            self._leave(_LOOP)
            self.loops.pop()

    def _branch(self, label: str, guard: Value) -> None:
        self.branches_left[label] -= 1
        if label not in self.loops[-1:]:
            self._end_loops()
        if label not in self.loops:
            self._enter(f"if (!{guard}) {{", label)
        elif label == self.loops[-1]:
            self.code.append("continue;" if guard.code == "true" else f"if ({guard.code}) continue;")
        else:
            raise Unsupported("branches that cross each other are not supported")

    def _add_instruction(self, instruction: Instruction) -> None:
        op = Operation(instruction, self.registers, self.around, self._fresh)
        guard = op.read(instruction.guard or "1", "pred")
        if instruction.name == "bra":
            self._branch(op.operand(0), guard)
            return
        if instruction.name == "exit" and self.around.can_return:
            op.perform("return")
        else:
            _rewriter(op)(op)
        if op.modes:
            raise Unsupported
        self.code += [f"if ({guard.code}) {{", *op.code, "}"] if instruction.guard else op.code
        for twin in (twin for target in op.written for twin in self.twins.get(target, ())):
            self.registers.maps[-2][twin] = Register(None)


def _is_branch(instruction: Instruction) -> bool:
    return instruction.name == "bra" and bool(instruction.operands)


def _rewriter(op: Operation) -> Callable[[Operation], None]:
    if {"s16x2", "u16x2"} & set(op.modes):
        return video.on_halves
    is_float = bool(op.types) and op.type.startswith(("f", "bf"))
    found = _OF_ANY_TYPE.get(op.name) or (floats if is_float else integers).INSTRUCTIONS.get(op.name)
    if found is None:
        raise Unsupported
    return found


def _of_any_type(code: str, type_: str) -> Value:
    """An operand, whose C++ type has the size of its constraint. One of 64 bits may be a pointer."""
    casted = f"({C_TYPES[type_]})({code})"
    return Value(casted, type_, pointer=code) if type_ == "u64" else Value(casted, type_, uncast=code)


def _is_balanced(items: list[Item]) -> bool:
    depth = 0
    for item in items:
        if isinstance(item, Brace) and (depth := depth + (1 if item.opens else -1)) < 0:
            return False
    return depth == 0
