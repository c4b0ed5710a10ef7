"""Makes clang's module a closed program for this machine, in which threads can share memory."""

import re
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from transpile.runtimes.emulator.llvm import (
    SYMBOL,
    Function,
    Instruction,
    Module,
    Variable,
    leading_type,
    size_of,
)

DYNAMIC_SHARED = "@emu_dynamic_shared"
_EXPORTED = ("@emu_entry_", "@emu_parameter_", "@emu_variable_")
_EXPORT = "dllexport" if sys.platform == "win32" else ""
_LINKAGE = re.compile(r"^define (?:(?:internal|private|linkonce\w*|weak\w*|available_externally|dso_local|hidden) )*")
_COMDAT = re.compile(r" comdat(\([^)]*\))?")
# Each of these would let the optimiser assume that no other thread changes memory while this one waits.
_EXCLUSIVE = re.compile(r" (noalias|norecurse|spir_kernel)\b")


class RegionKind(IntEnum):
    """As `RegionKind` in the core's launch.h."""

    BUFFER = 0
    SHARED = 1
    VARIABLE = 2
    READ_ONLY = 3


class Global(NamedTuple):
    symbol: str
    kind: RegionKind


def add_entries(module: Module, kernels: Sequence[str]) -> None:
    """Define the entry points for OpenCL kernels, which take each argument whole."""
    for number, name in enumerate(kernels):
        kernel = module.functions.get(f"@{name}") or module.functions[_quoted(name)]
        body, arguments = [], []
        parameters = kernel.parameters()
        _add_parameter_sizes(module, number, parameters)
        for index, parameter in enumerate(parameters):
            body += [f"%at{index} = getelementptr ptr, ptr %all, i32 {index}", f"%to{index} = load ptr, ptr %at{index}"]
            if "byval(" not in parameter:
                body.append(f"%is{index} = load {leading_type(parameter)}, ptr %to{index}")
            arguments.append(f"{parameter.rpartition(' %')[0]} %{'to' if 'byval(' in parameter else 'is'}{index}")
        body += [f"call void {kernel.name}({', '.join(arguments)})", "ret void"]
        entry = f"@emu_entry_{number}"
        module.functions[entry] = Function(entry, f"define void {entry}(ptr %all) {{", map(Instruction, body))


def _add_parameter_sizes(module: Module, number: int, parameters: Sequence[str]) -> None:
    """As EMU_ENTRY does for C++."""
    body, size = [], "0"
    for index, parameter in enumerate(parameters):
        own = size_of(leading_type(parameter.partition("byval(")[2] or parameter))
        body.append(f"%is{index} = icmp eq i64 %at, {index}")
        body.append(f"%size{index} = select i1 %is{index}, i64 {own}, i64 {size}")
        size = f"%size{index}"
    name = f"@emu_parameter_{number}"
    lines = map(Instruction, [*body, f"ret i64 {size}"])
    module.functions[name] = Function(name, f"define i64 {name}(i64 %at) {{", lines)


def _quoted(name: str) -> str:
    return '@"' + "".join(chr(byte) if byte < 128 else f"\\{byte:02X}" for byte in name.encode()) + '"'


def exported(module: Module) -> list[str]:
    return [name for name in module.functions if name.startswith(_EXPORTED)]


def keep_reachable(module: Module, roots: Sequence[str]) -> None:
    """Drop what no kernel uses, such as host code, and leave functions ordered after those that they call."""
    names = module.reachable(roots)
    module.functions = {name: module.functions[name] for name in names if name in module.functions}
    module.variables = {name: module.variables[name] for name in names if name in module.variables}


def close(module: Module, keep_visible: bool) -> list[Global]:
    """Returns the program's variables, in the order of the table `emu_globals` that it adds for the core."""
    module.other = [line if line.startswith("%") else _EXCLUSIVE.sub("", line) for line in module.other]
    dynamic = {name for name, v in module.variables.items() if "thread_local" in v.linkage and not v.initial}
    # Clang asks whether another file gives such a variable an initializer. Only ELF can leave that symbol undefined.
    absent = {name for name in module.declarations if name.startswith("@_ZTH")}
    module.declarations = {name: text for name, text in module.declarations.items() if name not in absent}
    replaced = dict.fromkeys(dynamic, DYNAMIC_SHARED) | dict.fromkeys(absent, "null")
    for function in module.functions.values():
        linkage = _EXPORT if function.name.startswith(_EXPORTED) else "" if keep_visible else "internal"
        function.header = _EXCLUSIVE.sub("", _COMDAT.sub("", _LINKAGE.sub(f"define {linkage} ", function.header)))
        for instruction in function.body:
            instruction.text = _without_thread_locals(instruction.text, replaced)
    module.declarations.pop("@llvm.threadlocal.address.p0", None)
    module.variables = {name: variable for name, variable in module.variables.items() if name not in dynamic}
    module.variables[DYNAMIC_SHARED] = Variable(DYNAMIC_SHARED, ["external", "hidden"], False, "i8", "", ", align 1024")

    defined = [variable for variable in module.variables.values() if variable.initial]
    table = [Global(variable.name, _kind(variable)) for variable in defined]
    for variable in defined:
        variable.linkage = ["internal"]
        variable.initial = "zeroinitializer" if variable.initial == "undef" else variable.initial
    row = "{ ptr, i64, i64 }"
    rows = [f"{row} {{ ptr {g.symbol}, i64 {size_of(module.variables[g.symbol].type)}, i64 {g.kind} }}" for g in table]
    initial = f"[{', '.join([*rows, f'{row} zeroinitializer'])}]"
    module.variables["@emu_globals"] = Variable(
        "@emu_globals", [_EXPORT], True, f"[{len(rows) + 1} x {row}]", initial, ""
    )
    return table


def _kind(variable: Variable) -> RegionKind:
    if variable.constant and "thread_local" not in variable.linkage:
        return RegionKind.READ_ONLY
    # OpenCL's `local` variables start undefined. The guard of an empty constructor is no memory of the user's.
    if ("thread_local" in variable.linkage or variable.initial == "undef") and not variable.name.startswith("@_ZGV"):
        return RegionKind.SHARED
    return RegionKind.VARIABLE


def _without_thread_locals(text: str, replaced: dict[str, str]) -> str:
    if "@" not in text:
        return text
    if "@llvm.threadlocal.address" in text:
        text = f"{text.partition(' = ')[0]} = getelementptr i8, ptr {SYMBOL.findall(text)[1]}, i64 0"
    return SYMBOL.sub(lambda symbol: replaced.get(symbol[0], symbol[0]), text)
