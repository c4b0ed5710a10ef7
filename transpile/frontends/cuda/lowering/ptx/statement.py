"""An `asm` statement: its C++ operands go into registers, its instructions run, and its outputs are stored."""

import re
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.frontends.cuda.clang.tree import Node
from transpile.frontends.cuda.lowering import expressions, intrinsics, members, objects, places, sequencing, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.ptx.arithmetic import NoPort, as_float, cast, unsigned
from transpile.frontends.cuda.lowering.ptx.registers import Registers
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build

_ACTIONS = {
    "bar.sync 0": "__syncthreads",
    "membar.cta": "__threadfence_block",
    "membar.gl": "__threadfence",
    "membar.sys": "__threadfence_system",
}
_WIDTHS = {"h": 16, "r": 32, "f": 32, "l": 64, "d": 64}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def assembly(frame: Frame, node: Node) -> None:
    span, operands = frame.span(node), node.operands
    text = syntax.assembly_text(node).replace("\\n", "\n").replace("\\t", " ").replace("%%", "%")
    lines = _lines(_COMMENT.sub("", text))
    if not lines and not syntax.has_pure_outputs(node) and not any(_effects(frame, each) for each in operands):
        return
    if len(lines) == 1 and lines[0] in _ACTIONS and not operands:
        sequencing.discard(frame, ir.Builtin(_ACTIONS[lines[0]], (), ir.VOID, span=span))
    elif lines == ["trap"] and not operands:
        sequencing.discard(frame, intrinsics.trap(span))
    elif lines == ["exit"] and frame.is_kernel:
        frame.emit(ir.Return(span=span))
    else:
        registers = Registers(frame, is_volatile=syntax.is_volatile_assembly(node))
        with frame.capture() as body:
            sequencing.perform(frame, partial(_run, registers, node, lines))
        located = partial(ir.rewrite, change=lambda part: part if part.span.file else replace(part, span=span))
        frame.emit(*map(located, body))


def _lines(code: str) -> list[str]:
    """Without the braces of scopes. No name is declared twice in what is ported, so they mean nothing."""
    lines = (" ".join(line.split()).lstrip("{} ") for line in code.split(";"))
    return [line for line in lines if line]


def _run(registers: Registers, node: Node, lines: list[str]) -> None:
    blamed = next((line for line in lines if not line.startswith(".reg")), "")
    try:
        outputs = _bind(registers, node, lines)
        first = blamed
        for blamed in lines:
            registers.run(blamed)
        blamed = first
        _store_outputs(registers, outputs)
    except NoPort:
        instruction = re.search(r"(?<![@!%\w])[a-z][\w.:]+", blamed)
        message = f"inline PTX{f' (`{instruction[0]}`)' if instruction else ''} has no port"
        Unsupported.ASSEMBLY.refuse(registers.frame.span(node), message)


def _bind(registers: Registers, node: Node, lines: list[str]) -> list[ir.Expr]:
    """Fill the registers that are read, and give the place of each output."""
    frame, operands, constraints = registers.frame, node.operands, syntax.constraints(node)
    if len(constraints) != len(operands) or not all(re.fullmatch(r"[=+]&?[hrfld]|[hrfldn]?", c) for c in constraints):
        raise NoPort
    count = sum(constraint.startswith(("=", "+")) for constraint in constraints)
    if any(members.bit_field(frame, operand) for operand in operands[:count]):
        raise NoPort
    updated = [operand for operand, constraint in zip(operands, constraints, strict=True) if constraint[:1] == "+"]
    if any(frame.effects.writes(step) for operand in updated for step in _effects(frame, operand)):
        raise NoPort  # nvcc evaluates such an operand twice.
    steps = [partial(_locate if at < count else _evaluate, frame, operand) for at, operand in enumerate(operands)]
    # Where something is stored before the statement's end, what was read must be a copy.
    stores = count > 1 or any(line.startswith("st.") for line in lines)
    values, outputs = sequencing.in_order(frame, steps), []
    for at in (at for at in range(count) if constraints[at].startswith("+")):
        old = build.deref(values[at])
        registers.twins[f"%{at}"] = [f"%{other}" for other in range(count, len(values)) if values[other] == old]
    for at, (value, constraint) in enumerate(zip(values, constraints, strict=True)):
        if constraint == "n":
            registers.immediates[f"%{at}"] = _immediate(operands[at], value.type)
            continue
        if frame.effects.writes(value) or (stores and _may_change(frame, value)):
            value = sequencing.saved(frame, value)
        if at < count:
            outputs.append(value := build.deref(value))
            registers.writable.add(f"%{at}")
        bits = _as_bits(value, constraint)
        if not constraint.startswith("="):
            registers.held[f"%{at}"] = sequencing.saved(frame, bits) if stores and at < count else bits
    return outputs


def _immediate(operand: Node, type_: ir.Type) -> int:
    """nvcc writes it into the text as a signed number, whatever its type."""
    if not isinstance(known := operand.evaluate(), int):
        raise NoPort
    return known - (1 << type_.bits) if isinstance(type_, ir.Int) and known >= 1 << type_.bits - 1 else known


def _may_change(frame: Frame, value: ir.Expr) -> bool:
    """By a store to memory. Variables are assigned only once every output's value is in hand."""
    is_variable = isinstance(value, ir.Local) and value.name not in frame.effects.exposed
    return not is_variable and bool(frame.effects.reads(value))


def _locate(frame: Frame, operand: Node) -> ir.Expr:
    return places.locate(frame, objects.materialised(frame, operand))


def _evaluate(frame: Frame, operand: Node) -> ir.Expr:
    return places.decay(frame, expressions.value(frame, operand))


def _as_bits(value: ir.Expr, constraint: str) -> ir.Expr:
    type_ = value.type
    if isinstance(type_, ir.Pointer) and constraint in ("l", ""):
        return value
    if not isinstance(type_, ir.Int | ir.Float) or _WIDTHS.get(constraint[-1:], type_.bits) != type_.bits:
        raise NoPort
    # nvcc converts an integer that is given for a float, and rejects the reverse.
    if constraint and (constraint[-1] in "fd") != isinstance(type_, ir.Float):
        raise NoPort
    return ir.BitCast(value, unsigned(type_.bits)) if isinstance(type_, ir.Float) else cast(value, unsigned(type_.bits))


def _store_outputs(registers: Registers, outputs: list[ir.Expr]) -> None:
    frame, values = registers.frame, []
    for at, place in enumerate(outputs):
        assert isinstance(place.type, ir.Int | ir.Float)
        bits = registers.held.get(f"%{at}")
        if bits is None or bits.type != unsigned(place.type.bits):
            raise NoPort
        value = as_float(bits) if isinstance(place.type, ir.Float) else cast(bits, place.type)
        values.append(sequencing.saved(frame, value) if len(outputs) > 1 else value)
    for place, value in zip(outputs, values, strict=True):
        frame.emit(build.assign(place, value))


def _effects(frame: Frame, operand: Node) -> list[ir.Stmt]:
    with frame.capture() as statements:
        sequencing.perform(frame, partial(expressions.perform, frame, operand))
    return statements
