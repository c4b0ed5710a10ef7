"""Keeps a block's threads within one iteration of each other, in loops that have a barrier.

Much real code reads a shared result after a loop's last barrier, and overwrites it before the next iteration's first.
That is a race, which a GPU all but never loses, and which threads that take turns would lose every time.
"""

from transpile.runtimes.emulator.accesses import Mode, accesses_of, locals_of
from transpile.runtimes.emulator.llvm import Function, Instruction, Module

_BARRIERS = {"@emu_barrier", "@emu_barrier_for"}


def pace_iterations(module: Module) -> None:
    waiting = _BARRIERS | module.leading_to(lambda function: not _BARRIERS.isdisjoint(function.references()))
    if waiting == _BARRIERS:
        return
    reading = module.leading_to(lambda function: _reads(function, function.body, set()))
    for function in module.functions.values():
        barriers = [position for position, each in enumerate(function.body) if each.callee in waiting]
        for end, start in sorted(function.loops().items(), reverse=True) if barriers else ():
            last = max((position for position in barriers if start < position < end), default=None)
            if last is not None and _reads(function, function.body[last:end], reading):
                function.body.insert(end, Instruction("call void @emu_end_iteration()"))
    module.declare("hidden void @emu_end_iteration()")


def _reads(function: Function, instructions: list[Instruction], reading: set[str]) -> bool:
    """Whether they may read more than the function's own variables."""
    own = locals_of(function)
    return any(
        each.callee in reading or any(Mode.READS in a.mode and a.pointer not in own for a in accesses_of(each))
        for each in instructions
    )
