"""`printf`, `assert` and `__trap`.

A failure stops its thread on every target. The host hears of it, and of what is printed, through the target's own
functions where it has them, and otherwise through the status buffer if the options ask for one.
"""

from dataclasses import replace
from pathlib import PurePath

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.program import Message
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import has_effects
from transpile.passes.context import Context
from transpile.passes.helpers import NOTHING, calls_builtin, in_order
from transpile.passes.reporting.literal_strings import pass_literals_down
from transpile.passes.reporting.native_printf import logged, native_printf
from transpile.passes.reporting.status_buffer import StatusBuffer
from transpile.passes.reporting.unwinding import STOP, unwind

_TRAPS = ("__trap", "__brkpt")
_is_report = calls_builtin("printf", "assert", *_TRAPS)
_is_assert = calls_builtin("assert")
_USE_STATUS = "port with `--status-buffer`, or launch through `transpile run`, `--host` or `transpile.load`"


def lower_reporting(module: ir.Module, context: Context) -> ir.Module:
    """Requires: doubles are not yet lowered, so that a float need not become a double just to be printed.

    Ensures: none of these built-ins remains.
    """
    if not any(map(_is_report, ir.find(ir.Builtin, *module.functions))):
        return module
    if context.target.has_printf and not (context.target.cuda_builtins or context.options.status_buffer):
        module = pass_literals_down(module)
    reports = _Reports(module, context)
    module = replace(module, functions=tuple(map(reports.function, module.functions)))
    return unwind(reports.status.add_to(module, context) if reports.status else module)


class _Reports:
    def __init__(self, module: ir.Module, context: Context) -> None:
        self.context, self.target = context, context.target
        wanted = context.options.status_buffer and not context.target.has_trap
        self.status = StatusBuffer(module) if wanted else None

    def function(self, function: ir.Function) -> ir.Function:
        return ir.map_children(function, self._node)

    def _node(self, node: ir.Node) -> ir.Node | ir.Body:
        if not any(map(_is_report, ir.find(ir.Builtin, node))):
            return node
        match node:
            case ir.Evaluate(ir.Builtin("printf", (ir.Text(text), *_))) if not (self.status or self.target.has_printf):
                remark = ir.Comment(f"The original printed {text.strip()!r} here.", span=node.span)
                return logged(node.expr, self.context) or remark, ir.map_children(node, self._node)
            case ir.Evaluate(expr) if not (self.status or self.target.has_printf) and any(
                map(_is_assert, ir.walk(expr))
            ):
                return ir.map_children(node, self._node), ir.Comment("assert: stops only this thread", trailing=True)
        match node := ir.map_children(node, self._node):
            case ir.Builtin("printf"):
                return self._printf(node)
            case ir.Builtin("assert", (condition, *words)):
                if (known := value_of(condition)) and not has_effects(condition):
                    return NOTHING
                text = "".join(word.value for word in words if isinstance(word, ir.Text))
                failure = self._fail(Message(0, "assert", text, span=node.span))
                return failure if known == 0 else ir.Select(condition, NOTHING, failure, ir.VOID, span=node.span)
            case ir.Builtin(name) if name in _TRAPS:
                return self._fail(Message(0, "trap", "", span=node.span))
        return node

    def _printf(self, call: ir.Builtin) -> ir.Expr:
        if self.target.cuda_builtins:
            return ir.Native("printf", call.args, call.type, pure=False, span=call.span)
        if self.status:
            effects = self.status.print(call)
        elif self.target.has_printf:
            effects = [native_printf(call, self.context)]
        else:
            message = f"{self.target.title} has no `printf`, so this prints nothing"
            self.context.notes.append(Diagnostic("W0401", call.span, message, _USE_STATUS))
            effects = [arg for arg in call.args if has_effects(arg)]
        # CUDA's printf gives the number of its arguments.
        return in_order(effects, ir.Number(len(call.args) - 1, ir.I32, span=call.span))

    def _fail(self, message: Message) -> ir.Expr:
        span = message.span
        if self.target.has_trap:
            return ir.Native("__trap", (), ir.VOID, pure=False, span=span)
        stop = ir.Builtin(STOP, (), ir.VOID, span=span)
        if self.status:
            return in_order([self.status.fail(message)], stop)
        warning = f"a failure here stops the thread, but {self.target.title} does not fail the launch"
        self.context.notes.append(Diagnostic("W0403", span, warning, _USE_STATUS))
        if not self.target.has_printf:
            return stop
        place = f"{PurePath(span.file).name}:{span.line}".replace("%", "%%")
        text = ir.Text(f"{place}: {'assertion failed' if message.kind == 'assert' else 'trap'}\n")
        return in_order([build.convert(ir.Native("printf", (text,), ir.I32, pure=False, span=span), ir.VOID)], stop)
