"""The calls by which a port writes to the status buffer, whose layout `core/status.py` gives."""

import re
import zlib
from dataclasses import replace
from pathlib import PurePath

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.core.program import Message, Origin
from transpile.core.status import CONVERSION
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.ir.places import has_effects
from transpile.passes.context import Context
from transpile.passes.helpers import Helpers
from transpile.passes.link_library import link_library
from transpile.rulebook.library import library_call

_TYPES: dict[str, ir.Type] = {"i": ir.U32, "l": ir.U64, "f": ir.F32, "d": ir.F64, "s": ir.Pointer(ir.I8, const=True)}
_WORDS = {"i": 1, "l": 2, "f": 1, "d": 2, "s": 0}


class StatusBuffer:
    def __init__(self, module: ir.Module) -> None:
        name = build.Names(entry.variable.name for entry in module.variables).fresh("status")
        self._variable = ir.Variable(name, ir.Array(ir.U32, None), ir.Space.GLOBAL, origin=Origin("status"))
        self._words = ir.Global(name, self._variable.type)
        self._pointer = ir.Decay(self._words, ir.Pointer(ir.U32))
        self._helpers = Helpers(module)
        self._messages: dict[int, tuple[ir.Number, Message]] = {}
        """By the `id` of the node that names each."""

    def fail(self, message: Message) -> ir.Expr:
        return library_call("report_failure", (self._pointer, self._identify(message)), ir.VOID, message.span)

    def print(self, call: ir.Builtin) -> list[ir.Expr]:
        """What to evaluate in place of a `printf`. Where CUDA would print garbage, the nearest sense is printed."""
        text, *given = call.args
        assert isinstance(text, ir.Text)
        pending, kinds, values = iter(given), list[str](), list[ir.Expr]()

        def take(kind: str) -> None:
            kind, value = _fitted(next(pending, ir.Number(0, ir.I32)), kind)
            kinds.append(kind)
            values.append(value)

        def convert(match: re.Match[str]) -> str:
            letter, length = match["kind"], match["length"] or ""
            if not letter or letter not in "diouxXcpsaAeEfFgG":
                return "%%" if letter == "%" else "%" + match[0]
            for _ in range(match[0].count("*")):
                take("i")
            wide = letter in "diouxX" and length not in ("", "h", "hh")
            take("l" if wide or letter == "p" else "i" if letter in "diouxXc" else "s" if letter == "s" else "d")
            length = "ll" if wide else length if letter in "diouxX" else ""
            return match[0][: -1 - len(match["length"] or "")] + length + letter

        message = Message(0, "printf", CONVERSION.sub(convert, text.value), "".join(kinds), call.span)
        record = self._helpers.call(self._recorder(message.arguments, call.span), self._identify(message), *values)
        return [*filter(has_effects, pending), record]

    def add_to(self, module: ir.Module, context: Context) -> ir.Module:
        """Declare the buffer, link what writes to it, and give each kernel the messages that it can reach."""

        def describe(kernel: ir.Function) -> ir.Function:
            assert kernel.entry
            nodes = ir.walk(*reachable(module, [kernel.name]))
            messages = dict.fromkeys(self._messages[id(node)][1] for node in nodes if id(node) in self._messages)
            return replace(kernel, entry=replace(kernel.entry, messages=tuple(messages))) if messages else kernel

        if not self._messages:
            return module
        described = replace(
            module,
            functions=tuple(describe(f) if f.entry else f for f in module.functions),
            variables=(*module.variables, ir.ModuleVariable(self._variable)),
        )
        return link_library(self._helpers.add_to(described), context)

    def _identify(self, message: Message) -> ir.Number:
        span = message.span
        facts = message.kind, message.text, message.arguments, PurePath(span.file).name, span.line, span.column
        digest = zlib.crc32(ascii(facts).encode()) or 1
        number = ir.Number(digest, ir.U32, f"0x{digest:08x}", span=span)
        self._messages[id(number)] = number, replace(message, id=digest)
        return number

    def _recorder(self, kinds: str, span: Span) -> ir.Function:
        """The function that records a `printf` with arguments of these kinds."""
        message = ir.Variable("message", ir.U32)
        params = [ir.Variable(f"value_{n}", _TYPES[kind]) for n, kind in enumerate(kinds)]
        arguments = list(zip(kinds, map(build.local, params), strict=True))
        words: ir.Expr = ir.Number(sum(_WORDS[kind] for kind in kinds), ir.U32)
        for string in (value for kind, value in arguments if kind == "s"):
            words = build.binary(ir.Op.ADD, words, library_call("string_words", (string,), ir.U32, span))
        start = library_call("begin_record", (self._pointer, build.local(message), words), ir.U32, span)
        position = ir.Variable("at", ir.U32)
        at = build.local(position)

        def record(kind: str, value: ir.Expr) -> ir.Stmt:
            if isinstance(value.type, ir.Float):
                value = ir.BitCast(value, ir.Int(value.type.bits, signed=False))
            if _WORDS[kind] == 1:
                return build.assign(build.index(self._words, ir.Step(at, 1, False, ir.U32)), value)
            function = "record_string" if kind == "s" else "record_long"
            return build.assign(at, library_call(function, (self._pointer, at, value), ir.U32, span))

        full = ir.If(build.binary(ir.Op.EQ, at, ir.Number(0, ir.U32)), (ir.Return(),))
        body = (ir.Declare(position, start), full, *(record(*each) for each in arguments)) if kinds else None
        comment = "Leaves the arguments of a printf for the host to format."
        name = f"print_{kinds or 'text'}"
        return ir.Function(
            name, (message, *params), ir.VOID, body or (ir.Evaluate(start),), comment=comment, support=True
        )


def _fitted(value: ir.Expr, kind: str) -> tuple[str, ir.Expr]:
    """The value as an argument of this kind, or as a float where a double would only have been widened from one."""
    type_, wanted = value.type, _TYPES[kind]
    if kind == "s" and isinstance(type_, ir.Pointer):
        return kind, value if type_.pointee == ir.I8 else ir.PointerCast(value, wanted, span=value.span)
    if kind == "s":
        return kind, ir.Sequence(value, ir.Text(""), ir.Text.type)
    if isinstance(type_, ir.Pointer):
        value = ir.PointerCast(value, ir.U64, span=value.span)
    elif not isinstance(type_, ir.Bool | ir.Int | ir.Float):
        value = ir.Sequence(value, ir.Number(0, ir.I32), ir.I32)
    if kind == "d" and isinstance(value, ir.Convert) and value.operand.type == ir.F32:
        return "f", value.operand
    return kind, build.convert(value, wanted)
