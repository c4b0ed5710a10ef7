"""Inline PTX for the emulator: the few statements that are simple to stand in for, and a clear failure for the rest."""

import re

_STATEMENT = re.compile(
    r'\b(?:asm|__asm|__asm__)\b[\s\\]*(?:volatile|__volatile__)?[\s\\]*\((?P<code>(?:[\s\\]*"(?:[^"\\\n]|\\.)*")*)'
    r'(?P<output>\s*:\s*"=r")?'
)
_REGISTERS = {
    "laneid": "emu_lane",
    "lanemask_eq": "1u << emu_lane",
    "lanemask_lt": "(1u << emu_lane) - 1",
    "lanemask_le": "(2u << emu_lane) - 1",
    "lanemask_ge": "0 - (1u << emu_lane)",
    "lanemask_gt": "0 - (2u << emu_lane)",
}
_ACTIONS = {
    "": "(void)0",
    "bar.sync 0": "__syncthreads()",
    "membar.cta": "__threadfence_block()",
    "membar.gl": "__threadfence()",
    "membar.sys": "__threadfence_system()",
    "trap": "__trap()",
    "exit": "emu_exit()",
}


def without_ptx(source: str) -> str:
    """Lines keep their numbers."""
    return _STATEMENT.sub(_replacement, source)


def _replacement(statement: re.Match[str]) -> str:
    strings = re.findall(r'"((?:[^"\\]|\\.)*)"', statement["code"])
    code = " ".join(re.sub(r"\\[nt]", " ", "".join(strings)).split()).rstrip("; ")
    lines = "\\\n" * statement[0].count("\n")
    register = re.fullmatch(r"mov\.[usb]32 %0 ?, ?%%?(\w+)", code)
    if register and register[1] in _REGISTERS and statement["output"]:
        return f"EMU_PTX_READ({_REGISTERS[register[1]]}, {lines}"
    action = _ACTIONS.get(code) if strings else None
    return f"""EMU_PTX({action or 'emu_unsupported("the emulator cannot run this inline PTX")'}, {lines}"""
