"""Fits a `printf` to OpenCL's own, or to Metal's log."""

import re
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused, refuse
from transpile.core.status import CONVERSION
from transpile.ir import build
from transpile.ir.places import has_effects
from transpile.passes.context import Context

_MOST_CHOICES = 4


def native_printf(call: ir.Builtin, context: Context) -> ir.Expr:
    """It takes only literal strings, so a choice between two becomes a choice between two calls."""
    choices = {
        n: arg for n, arg in enumerate(call.args) if isinstance(arg, ir.Select) and isinstance(arg.then, ir.Text)
    }
    if len(choices) <= _MOST_CHOICES:
        for position, arg in choices.items():
            then, otherwise = (
                native_printf(replace(call, args=(*call.args[:position], arm, *call.args[position + 1 :])), context)
                for arm in (arg.then, arg.otherwise)
            )
            return ir.Select(arg.condition, then, otherwise, ir.I32, span=call.span)
    return ir.Native("printf", _arguments(call, context), ir.I32, pure=False, span=call.span)


def logged(call: ir.Expr, context: Context) -> ir.Evaluate | None:
    """For Metal's shader log, which takes no strings or doubles. It is off by default, so nothing may depend on it."""
    if not isinstance(call, ir.Builtin) or any(map(has_effects, call.args)) or ir.contains(ir.Call, call):
        return None
    try:
        format_, *values = _arguments(call, replace(context, notes=[]))
    except Refused:
        return None
    if any(not isinstance(value.type, ir.Int | ir.Float) or value.type == ir.F64 for value in values):
        return None
    return ir.Evaluate(ir.Native("tp_printf", (format_, *values), ir.VOID, "printf", pure=False), span=call.span)


def _arguments(call: ir.Builtin, context: Context) -> tuple[ir.Expr, ...]:
    """The format and its arguments, made to agree: OpenCL has no `ll` or `z`, and its compilers check the rest."""
    text, *given = call.args
    if not isinstance(text, ir.Text):
        refuse("E0402", call.span, "OpenCL's `printf` needs a literal format", "write the format in the call")
    pending, arguments = iter(given), []

    def convert(match: re.Match[str]) -> str:
        kind = match["kind"]
        if kind == "%":
            return match[0]
        argument = next(pending, None)
        fitted = _fit(argument, kind, context) if argument and "*" not in match[0] else None
        if fitted is None:
            hint = "use a fixed width, a number of the kind that the format names, and a literal for `%s`"
            hint += "; or port with `--status-buffer`"
            refuse("E0402", call.span, f"OpenCL's `printf` cannot print `{match[0]}` with this argument", hint)
        length = match["length"] if match["length"] in ("h", "hh") else ""
        if isinstance(fitted.type, ir.Int):
            wide = bool(match["length"]) and not length
            fitted, length = build.convert(fitted, ir.Int(64 if wide else 32, kind in "dic")), "l" if wide else length
        arguments.append(fitted)
        return match[0][: -1 - len(match["length"] or "")] + length + kind

    format_ = ir.Text(CONVERSION.sub(convert, text.value), span=text.span)
    if any(map(has_effects, pending)):
        refuse("E0402", call.span, "this `printf` has more arguments than its format uses", "remove them")
    return (format_, *arguments)


def _fit(argument: ir.Expr, kind: str, context: Context) -> ir.Expr | None:
    if kind and kind in "aAeEfFgG" and isinstance(argument.type, ir.Float):
        if isinstance(argument, ir.Convert) and argument.operand.type == ir.F32:
            return argument.operand
        if context.options.software_fp64 or context.options.fp64 != "exact":
            message = "without hardware doubles, this is printed to the precision of a `float`"
            context.notes.append(Diagnostic("W0401", argument.span, message, "write the value to a buffer"))
            return build.convert(argument, ir.F32)
        return argument
    wanted = {"s": ir.Text, "p": ir.Pointer}.get(kind, ir.Int if kind and kind in "cdiouxX" else None)
    return argument if wanted and (isinstance(argument, wanted) or isinstance(argument.type, wanted)) else None
