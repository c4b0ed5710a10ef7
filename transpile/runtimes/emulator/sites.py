"""Numbers the places in the user's code, so that the core can say where something happened."""

from dataclasses import dataclass, field
from typing import Literal

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.runtimes.emulator.accesses import Mode, accesses_of
from transpile.runtimes.emulator.llvm import Function, Instruction, Module, Variable

Role = Literal["store", "load", "branch", "ordering", "equality", "other"]
"""An `ordering` is a comparison such as `<`."""

_CAN_STOP = {
    *("@emu_barrier", "@emu_barrier_for", "@emu_exchange"),
    *("@emu_fail", "@emu_assert_failed", "@emu_inactive_lane", "@emu_unsupported"),
}


@frozen
class Site:
    span: Span
    role: Role = "other"
    function: str = ""
    variable: str = ""
    """For the read of a local variable that may be uninitialized, its name."""
    edge: int = 0
    """For an ordering of integers, the least difference of its operands that gives another result than a tie."""


@dataclass(slots=True)
class Sites:
    """Site 0 is nowhere in the user's code."""

    all: list[Site] = field(default_factory=lambda: [Site(NOWHERE)])

    def add(
        self, function: Function, instruction: Instruction, role: Role = "other", variable: str = "", edge: int = 0
    ) -> int:
        if instruction.span is None:
            return 0
        self.all.append(Site(instruction.span, role, function.name, variable, edge))
        return len(self.all) - 1


def mark_calls(module: Module, sites: Sites, every_call: bool) -> None:
    """Keep `emu_call_site` up to date: at every call into the dialect, or only at those that can stop a launch."""
    dialect = {name for name, function in module.functions.items() if not any(i.span for i in function.body)}
    users = module.functions.keys() - dialect
    stopping = _CAN_STOP | module.leading_to(lambda function: not _CAN_STOP.isdisjoint(function.references()))
    storing = dialect & module.leading_to(_writes_atomically) if every_call else set()
    for function in module.functions.values():
        body = []
        for instruction in function.body:
            callee = instruction.span and instruction.callee
            if callee and (callee in stopping or (every_call and (callee in dialect or callee.startswith("@emu_")))):
                site = sites.add(function, instruction, "store" if callee in storing else "other")
                body.append(Instruction(f"store i32 {site}, ptr @emu_call_site"))
            body.append(instruction)
            # A library calls the user's lambda, or function through a pointer, and goes on.
            if not instruction.span and (instruction.callee in users or (instruction.callee or "").startswith("%")):
                body.insert(-1, Instruction(f"%emu.site{len(body)} = load i32, ptr @emu_call_site"))
                body.append(Instruction(f"store i32 %emu.site{len(body) - 1}, ptr @emu_call_site"))
        function.body = body
    module.variables["@emu_call_site"] = Variable("@emu_call_site", ["external", "hidden"], False, "i32", "", "")


def _writes_atomically(function: Function) -> bool:
    candidates = (i for i in function.body if "atomic" in i.text or "cmpxchg" in i.text)
    return any(Mode.ATOMIC | Mode.WRITES in access.mode for i in candidates for access in accesses_of(i))
