"""Keeps the lanes of a warp together as SIMT hardware does, wherever a program could tell the difference.

It can tell at `emu_exchange_active`, at accesses to volatile memory, and where lanes may race on shared memory. Each
such place becomes a *join* with a rank, and the scheduler always releases the lanes at the lowest rank. Ranks follow
the text of a function, and a callee's are below its callers'. With further joins before calls and at the end of each
iteration, no lane can then get ahead of one that is still in an earlier branch, call or iteration.

Only warp operations and volatile stores synchronise. Lanes that just keep in step can still race on plain memory.
"""

from collections.abc import Collection

from transpile.runtimes.emulator.accesses import Mode, accesses_of, locals_of
from transpile.runtimes.emulator.hazards import Hazards, find_hazards
from transpile.runtimes.emulator.llvm import Function, Instruction, Module

_ACTIVE = "@emu_exchange_active"


def insert_joins(module: Module, shared: Collection[str] = ()) -> None:
    """Races on the `shared` variables end as on a GPU. Requires: functions follow those that they call."""
    hazards = find_hazards(module, shared)
    racing = {function for function, _ in hazards.accesses}
    racing = module.leading_to(lambda function: function.name in racing)
    volatile = {name: _volatile_accesses(function) for name, function in module.functions.items()}
    converging = module.leading_to(lambda function: bool(volatile[function.name]) or _ACTIVE in function.references())
    for depth, function in enumerate(module.functions.values()):
        if function.name in converging or function.name in racing:
            _insert(function, depth << 32, volatile[function.name], converging, racing, hazards)
    module.declare(
        "hidden i64 @emu_join(i64, i64)",
        "hidden void @emu_keep_step(i64)",
        "hidden void @emu_keep_step_at_volatile(i64)",
    )


def _volatile_accesses(function: Function) -> dict[int, Mode]:
    candidates = [(position, i) for position, i in enumerate(function.body) if " volatile " in i.text]
    own = locals_of(function) if candidates else {}
    return {
        position: access.mode
        for position, instruction in candidates
        for access in accesses_of(instruction)
        if access.pointer not in own and Mode.ATOMIC not in access.mode
    }


def _insert(
    function: Function,
    first_rank: int,
    volatile: dict[int, Mode],
    converging: set[str],
    racing: set[str],
    hazards: Hazards,
) -> None:
    """`converging` are the functions that lead to a join which is always needed, and `racing` to one of `hazards`."""
    steps = {p for p, i in enumerate(function.body) if i.callee == _ACTIVE or i.callee in converging}
    always = steps | set(volatile)
    steps |= {p for p, i in enumerate(function.body) if i.callee in racing}
    racy = {position for name, position in hazards.accesses if name == function.name}
    points = steps | racy | always
    loops = function.loops()
    ends = {
        start: end
        for end, start in loops.items()
        if any(start < point < end for point in (points if (function.name, end) in hazards.unsettled else always))
    }
    # Lanes enter a function together, so its first call needs no join unless they can come round to it again.
    needless = {first for first in [min(points)] if not any(start < first < end for start, end in ends.items())}

    body = []
    for position, instruction in enumerate(function.body):
        rank = first_rank + 2 * position
        if instruction.callee == _ACTIVE:
            instruction.text = instruction.text.replace(f"{_ACTIVE}(", f"@emu_join(i64 {rank}, ")
        elif position in volatile:
            body.append(Instruction(f"call void @emu_keep_step_at_volatile(i64 {rank})"))
        elif position in racy or (position in steps and position not in needless):
            body.append(_keep_step(rank))
        elif loops.get(position) in ends:
            body.append(_keep_step(first_rank + 2 * ends[loops[position]]))
        body.append(instruction)
        if Mode.WRITES in volatile.get(position, Mode.READS):
            body.append(Instruction(f"%emu.joined{position} = call i64 @emu_join(i64 {rank + 1}, i64 0)"))
    function.body = body


def _keep_step(rank: int) -> Instruction:
    return Instruction(f"call void @emu_keep_step(i64 {rank})")
