"""Asks the optimiser which places in a kernel no input can reach, as behind a flag that is always false."""

from collections.abc import Collection

from transpile.core.diagnostics import Span
from transpile.runtimes.emulator import linkage, operators
from transpile.runtimes.emulator.llvm import Instruction, Module
from transpile.runtimes.emulator.toolchain import toolchain

# A helper is often dead only for the constants that one caller gives it.
_FLAGS = ("-O2", "-fno-unroll-loops", "-fno-vectorize", "-mllvm", "-inline-threshold=3000")


def unreachable(module: Module, entry: str, spans: Collection[Span]) -> frozenset[Span]:
    """Each place gets a call of a function of its own, whose name is in the object file unless the call was deleted."""
    markers = {span: f"emu_live_{number}_" for number, span in enumerate(spans)}
    operators.replace_operators(module, [entry])
    linkage.keep_reachable(module, [entry])
    linkage.close(module, keep_visible=False)
    operators.wrap_signed_overflow(module)
    for function in module.functions.values():
        body = []
        for instruction in function.body:
            if instruction.span in markers and " = phi " not in instruction.text:
                body.append(Instruction(f"call void @{markers[instruction.span]}()"))
            body.append(instruction)
        function.body = body
    module.declare(
        *(f"void @{name}() nounwind willreturn memory(inaccessiblemem: readwrite)" for name in markers.values())
    )
    code = toolchain().to_object(str(module), "ir", *_FLAGS)
    return frozenset(span for span, name in markers.items() if name.encode() not in code)
