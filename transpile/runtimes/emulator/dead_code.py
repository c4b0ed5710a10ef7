"""Asks the optimiser which places in a kernel no input can reach, as behind a flag that is always false."""

from collections.abc import Collection

from transpile.core.diagnostics import Span
from transpile.core.limits import MAX_BLOCK, MAX_GRID
from transpile.runtimes.emulator import linkage, operators
from transpile.runtimes.emulator.llvm import Instruction, Module, Variable
from transpile.runtimes.emulator.toolchain import toolchain

# A helper is often dead only for the constants that one caller gives it.
_FLAGS = ("-O2", "-fno-unroll-loops", "-fno-vectorize", "-mllvm", "-inline-threshold=3000")


def _assume_valid_positions(module: Module, entry: str) -> None:
    """A thread's position never changes, and lies within a block and a grid that CUDA allows."""
    lines: list[str] = []
    for index, extent, limits in (("thread", "block_dim", MAX_BLOCK), ("block", "grid_dim", MAX_GRID)):
        for name in (index, extent):
            module.variables[f"@emu_{name}"] = Variable(f"@emu_{name}", ["external"], True, "[3 x i32]", "", "")
            loaded = (f"%{name}.{n} = load i32, ptr getelementptr (i32, ptr @emu_{name}, i64 {n})" for n in range(3))
            lines += loaded
        for axis, limit in enumerate(limits):
            for name, bound in ((index, f"%{extent}.{axis}"), (index, limit), (extent, limit + 1)):
                fact = f"%fact.{len(lines)}"
                lines += [f"{fact} = icmp ult i32 %{name}.{axis}, {bound}", f"call void @llvm.assume(i1 {fact})"]
    module.functions[entry].body[1:1] = map(Instruction, lines)  # After the label of its first block.
    module.declare("void @llvm.assume(i1)")


def unreachable(module: Module, entry: str, spans: Collection[Span]) -> frozenset[Span]:
    """Each place gets a call of a function of its own, whose name is in the object file unless the call was deleted."""
    markers = {span: f"emu_live_{number}_" for number, span in enumerate(spans)}
    operators.replace_operators(module, [entry])
    linkage.keep_reachable(module, [entry])
    linkage.close(module, keep_visible=False)
    operators.wrap_signed_overflow(module)
    _assume_valid_positions(module, entry)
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
