"""Makes a watched run show reads of local variables that were never set.

Clang zeroes such variables for us. Here the zeros become the schedule's garbage, so that a result that depends on
them differs between schedules, and a scalar whose address is never taken also reports the read itself.
"""

import re
from collections import Counter

from transpile.runtimes.emulator.accesses import Access, Mode, accesses_of, locals_of
from transpile.runtimes.emulator.llvm import NAME, Function, Instruction, Module
from transpile.runtimes.emulator.sites import Sites

_CHECK = """\
br i1 %is_set, label %done, label %report
report:
call void @emu_read_unset(i32 %site)
br label %done
done:
ret void"""


def expose_unset_locals(module: Module, sites: Sites) -> None:
    for function in module.functions.values():
        if any(instruction.is_filler and instruction.span for instruction in function.body):
            _expose(function, sites)
    header = "define internal void @emu.check.set(i1 %is_set, i32 %site) alwaysinline {"
    module.functions["@emu.check.set"] = Function("@emu.check.set", header, [Instruction(_CHECK)])
    module.declare("hidden void @emu_fill_unset(ptr, i64)", "hidden void @emu_read_unset(i32)")


def _expose(function: Function, sites: Sites) -> None:
    accesses = [list(accesses_of(instruction)) for instruction in function.body]
    flags = {name: f"%emu.set{number}" for number, name in enumerate(_plain_scalars(function, accesses))}
    body = []
    for position, (instruction, own) in enumerate(zip(function.body, accesses, strict=True)):
        flag = flags.get(own[-1].pointer) if own else None
        if instruction.is_filler and own:
            instruction = Instruction(f"call void @emu_fill_unset(ptr {own[-1].pointer}, i64 {own[-1].size})")
            added = [f"store i1 false, ptr {flag}"] if flag else []
        elif flag and Mode.WRITES in own[-1].mode:
            added = [f"store i1 true, ptr {flag}"]
        elif flag:
            site = sites.add(function, instruction, variable=_source_name(own[-1].pointer, function))
            check = f"call void @emu.check.set(i1 %emu.was{position}, i32 {site})"
            added = [f"%emu.was{position} = load i1, ptr {flag}", check]
        else:
            flag = flags.get(instruction.text.partition(" = alloca ")[0])
            added = [f"{flag} = alloca i1"] if flag else []
        body += [instruction, *map(Instruction, added)]
    function.body = body


def _source_name(variable: str, function: Function) -> str:
    """Clang adds a number to a name that the function already has, and so to those that shadow another."""
    name = variable.removeprefix("%").strip('"')
    declared = {instruction.text.partition(" = alloca ")[0] for instruction in function.body}
    stems = (name[:end] for end in range(len(name.rstrip("0123456789")), len(name)))
    return next((stem for stem in stems if f"%{stem}" in declared), name)


def _plain_scalars(function: Function, accesses: list[list[Access]]) -> list[str]:
    """The variables that start unset, and are mentioned only where they are made, loaded and stored."""
    mentions = Counter(name for instruction in function.body for name in re.findall(f"%{NAME}", instruction.text))
    direct = [(i, own[0].pointer) for i, own in zip(function.body, accesses, strict=True) if own and not i.callee]
    uses, variables = Counter(pointer for _, pointer in direct), locals_of(function)
    unset = dict.fromkeys(pointer for instruction, pointer in direct if instruction.is_filler)
    return [
        name
        for name in unset
        if name in variables and variables[name].variable == name and mentions[name] == uses[name] + 1
    ]
