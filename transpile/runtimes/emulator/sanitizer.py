"""Instruments a module for watched runs. The core's sanitizer.h defines what it calls."""

import itertools
import re
from collections.abc import Iterator, Sequence

from transpile.runtimes.emulator.accesses import Access, Mode, accesses_of, locals_of
from transpile.runtimes.emulator.linkage import DYNAMIC_SHARED, Global
from transpile.runtimes.emulator.llvm import NAME, SYMBOL, Function, Instruction, Module, Variable, size_of
from transpile.runtimes.emulator.sites import Sites
from transpile.runtimes.emulator_child import watched_address

_STRINGS = ("@.str", "@__func__", "@__FUNCTION__", "@__PRETTY_FUNCTION__")
_SIGNED = re.compile(rf"%{NAME} = (add|sub|mul) nsw (i32|i64) ([^ ,]+), ([^ ,]+)$")
_PRODUCT = re.compile(rf"(%{NAME}) = fmul (float|double) ([^ ,]+), ([^ ,]+)$")
_TO_INTEGER = re.compile(rf"%{NAME} = call \w+ @emu_op_fpto[su]i_\w+\((float|double) (\S+)\)$")
_COMPARISON = re.compile(
    rf"(%{NAME}) = [if]cmp ([suo]?)([lg][te]|eq|ne) (i8|i16|i32|i64|float|double) ([^ ,]+), ([^ ,]+)$"
)
_EDGES = {"lt": -1, "le": 1, "gt": 1, "ge": -1}
_MEMBER = re.compile(rf"(%{NAME}) = getelementptr (?:\w+ )*%")
_ELEMENT = re.compile(rf"%{NAME} = getelementptr (?:\w+ )*\[(\d+) x .*, ptr (%{NAME}), i64 0, i64 (%{NAME})$")
_BRANCH = re.compile(rf"br i1 (%{NAME}),")
_SWITCH = re.compile(rf"switch (i\d+) (%{NAME}),")
_CASE = re.compile(rf"i\d+ (-?\d+), label (%{NAME})")

_OVERFLOW_CHECK = """\
%result = call {{ {type}, i1 }} @llvm.s{operation}.with.overflow.{type}({type} %left, {type} %right)
%overflowed = extractvalue {{ {type}, i1 }} %result, 1
br i1 %overflowed, label %report, label %done
report:
call void @emu_overflowed(i32 %site)
br label %done
done:
ret void"""
# A product has a rounding of its own, or its error could always offset another's and hide what fusing it would do.
_PRODUCT_BODY = """\
%jitter = load i32, ptr @emu_jitter
%off = icmp eq i32 %jitter, 0
br i1 %off, label %plain, label %jittered
plain:
%nearest = fmul {type} %left, %right
ret {type} %nearest
jittered:
%either = call {type} @emu_jittered_product_{type}({type} %left, {type} %right)
ret {type} %either"""


def instrument(module: Module, table: Sequence[Global], sites: Sites) -> None:
    # Strings keep their real addresses, because the core prints them.
    regions = enumerate([DYNAMIC_SHARED, *(entry.symbol for entry in table)])
    moved = {
        symbol: f"inttoptr (i64 {watched_address(region)} to ptr)"
        for region, symbol in regions
        if not symbol.startswith(_STRINGS)
    }
    for function in module.functions.values():
        if not function.name.startswith("@emu_variable_"):
            _Instrumenter(function, sites).run(moved)
    module.declare(
        "hidden ptr @emu_access(ptr, i64, i32, i32, i32)",
        "hidden ptr @emu_access_local(ptr, i64, ptr, i64, i32)",
        "hidden void @emu_index_member(ptr, i64, i64, i32)",
        "hidden void @emu_reach(i32)",
        "hidden void @emu_compared(double, double, i1 zeroext, double, i32)",
        "hidden void @emu_overflowed(i32)",
        "hidden void @emu_converted(i32, i32)",
        "hidden void @emu_fence()",
    )
    module.variables["@emu_jitter"] = Variable("@emu_jitter", ["external", "hidden"], False, "i32", "", "")
    for type_ in ("float", "double"):
        name = f"@emu.product.{type_}"
        header = f"define internal {type_} {name}({type_} %left, {type_} %right) alwaysinline {{"
        module.functions[name] = Function(name, header, [Instruction(_PRODUCT_BODY.format(type=type_))])
        module.declare(f"hidden {type_} @emu_jittered_product_{type_}({type_}, {type_}) cold")
    for operation, type_ in itertools.product(("add", "sub", "mul"), ("i32", "i64")):
        name = f"@emu.check.{operation}.{type_}"
        header = f"define internal void {name}({type_} %left, {type_} %right, i32 %site) noinline {{"
        body = Instruction(_OVERFLOW_CHECK.format(operation=operation, type=type_))
        module.functions[name] = Function(name, header, [body])
        module.declare(f"{{ {type_}, i1 }} @llvm.s{operation}.with.overflow.{type_}({type_}, {type_})")


class _Instrumenter:
    def __init__(self, function: Function, sites: Sites) -> None:
        self.function, self.sites = function, sites
        self.locals = locals_of(function, copies=True)
        self.members = {found[1] for instruction in function.body if (found := _MEMBER.match(instruction.text))}
        self.names = (f"%emu.{number}" for number in itertools.count())

    def run(self, moved: dict[str, str]) -> None:
        loops = self.function.loops()
        body: list[Instruction] = []
        for position, instruction in enumerate(self.function.body):
            instruction.text = SYMBOL.sub(lambda symbol: moved.get(symbol[0], symbol[0]), instruction.text)
            for access in list(accesses_of(instruction)):
                body += map(Instruction, self._redirect(instruction, access))
            if instruction.text.startswith("fence "):
                body.append(Instruction("call void @emu_fence()"))
            if instruction.span:
                body += map(Instruction, self._observe(instruction, closes_loop=position in loops))
            body.append(instruction)
            if instruction.span and (comparison := _COMPARISON.match(instruction.text)):
                body += map(Instruction, self._report_operands(instruction, *comparison.groups()))
        self.function.body = body

    def _redirect(self, instruction: Instruction, access: Access) -> Iterator[str]:
        """Ask the core for the real address, and make the instruction use that."""
        local = self.locals.get(access.pointer)
        if (local and not local.indexed and "%" not in access.size[:1]) or "@emu_" in access.pointer:
            return
        real, asked = next(self.names), f"ptr {access.pointer}, i64 {access.size}"
        if local:
            site = self.sites.add(self.function, instruction)
            whole = f"ptr {local.variable}, i64 {size_of(local.type)}"
            yield f"{real} = call ptr @emu_access_local({asked}, {whole}, i32 {site})"
        else:
            site = self.sites.add(self.function, instruction, "store" if Mode.WRITES in access.mode else "load")
            yield f"{real} = call ptr @emu_access({asked}, i32 {access.align}, i32 {access.mode.value}, i32 {site})"
        instruction.text = _with_pointer(instruction.text, access, real)

    def _observe(self, instruction: Instruction, closes_loop: bool) -> Iterator[str]:
        if signed := _SIGNED.match(instruction.text):
            operation, type_, left, right = signed.groups()
            site = self.sites.add(self.function, instruction)
            yield f"call void @emu.check.{operation}.{type_}({type_} {left}, {type_} {right}, i32 {site})"
        elif product := _PRODUCT.match(instruction.text):
            result, type_, left, right = product.groups()
            instruction.text = f"{result} = call {type_} @emu.product.{type_}({type_} {left}, {type_} {right})"
        elif conversion := _TO_INTEGER.match(instruction.text):
            type_, value, is_nan, widened = *conversion.groups(), next(self.names), next(self.names)
            yield f"{is_nan} = fcmp uno {type_} {value}, {value}"
            yield f"{widened} = zext i1 {is_nan} to i32"
            yield f"call void @emu_converted(i32 {widened}, i32 {self.sites.add(self.function, instruction)})"
        elif (element := _ELEMENT.match(instruction.text)) and element[2] in self.members:
            length, array, index = element.groups()
            site = self.sites.add(self.function, instruction)
            yield f"call void @emu_index_member(ptr {array}, i64 {index}, i64 {length}, i32 {site})"
        elif branch := _BRANCH.match(instruction.text):
            yield from self._report_arm(instruction, [(branch[1], "taken")])
        elif switch := _SWITCH.match(instruction.text):
            arms = [(next(self.names), value, target) for value, target in _CASE.findall(instruction.text)]
            yield from (f"{name} = icmp eq {switch[1]} {switch[2]}, {value}" for name, value, _ in arms)
            yield from self._report_arm(instruction, [(name, target) for name, _, target in arms])
        elif closes_loop:
            yield f"call void @emu_reach(i32 {self.sites.add(self.function, instruction)})"

    def _report_operands(
        self, instruction: Instruction, result: str, sign: str, relation: str, type_: str, *operands: str
    ) -> Iterator[str]:
        widening = {"double": "bitcast", "float": "fpext"}.get(type_, "uitofp" if sign == "u" else "sitofp")
        left, right = next(self.names), next(self.names)
        for name, operand in zip((left, right), operands, strict=True):
            yield f"{name} = {widening} {type_} {operand} to double"
        edge = _EDGES.get(relation, 0) if type_.startswith("i") else 0
        site = self.sites.add(
            self.function, instruction, "equality" if relation in ("eq", "ne") else "ordering", edge=edge
        )
        facts = f"double {left}, double {right}, i1 zeroext {result}, double {edge}.0"
        yield f"call void @emu_compared({facts}, i32 {site})"

    def _report_arm(self, instruction: Instruction, arms: list[tuple[str, str]]) -> Iterator[str]:
        """Each arm is a condition and its target. One more is taken when no condition holds."""
        chosen = str(self.sites.add(self.function, instruction, "branch"))
        targets = dict.fromkeys(target for _, target in arms)
        sites = {target: self.sites.add(self.function, instruction, "branch") for target in targets}
        for condition, target in arms:
            earlier, chosen = chosen, next(self.names)
            yield f"{chosen} = select i1 {condition}, i32 {sites[target]}, i32 {earlier}"
        yield f"call void @emu_reach(i32 {chosen})"


def _with_pointer(text: str, access: Access, pointer: str) -> str:
    """Also drops the access's alignment, so that it is safe even where the core has just found it misaligned."""
    # Where an operand appears twice, as in `store ptr %p, ptr %p`, the access is through the last.
    *_, found = re.finditer(rf"{re.escape(access.operand)}(?=[ ,)]|$)", text)
    attributes = access.operand.removesuffix(access.pointer) if "byval(" in access.operand else "ptr "
    text = f"{text[: found.start()]}{attributes}{pointer}{text[found.end() :]}"
    return text if Mode.ATOMIC in access.mode else re.sub(r", align \d+$", ", align 1", text)
