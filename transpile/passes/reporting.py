"""`printf` and `assert`: kept where the target has them, and reported where it has not."""

import re
from pathlib import PurePath

from transpile import ir
from transpile.core.diagnostics import Diagnostic, refuse
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import has_effects
from transpile.passes.context import Context
from transpile.passes.helpers import calls_builtin, change_functions, in_order

_CONVERSION = re.compile(
    r"%(?P<options>[-+ #0]*[\d*]*(?:\.[\d*]*)?)(?P<length>hh|h|ll|[lLzjt])?(?P<kind>.?)", re.DOTALL
)
_NOTHING = ir.Convert(ir.Number(0, ir.I32), ir.VOID)


def lower_reporting(module: ir.Module, context: Context) -> ir.Module:
    """Requires: doubles are not yet lowered, so that a float need not become a double just to be printed."""

    def change(node: ir.Node) -> ir.Node | ir.Body:
        match node:
            case ir.Evaluate(ir.Builtin("printf" | "assert" as name, (first, *_))) if not context.target.has_printf:
                what = f"printed {first.value.strip()!r}" if isinstance(first, ir.Text) else f"called {name}"
                remark = ir.Comment(f"The original {what} here.", span=node.span)
                return (*[remark] * (not value_of(first)), ir.map_children(node, change))
        match node := ir.map_children(node, change):
            case ir.Builtin("printf"):
                return _printf(node, context)
            case ir.Builtin("assert", (condition,)):
                return _NOTHING if value_of(condition) else _assert(node, condition, context)
        return node

    return change_functions(module, calls_builtin("printf", "assert"), lambda f: ir.map_children(f, change))


def _printf(call: ir.Builtin, context: Context) -> ir.Expr:
    if context.target.cuda_builtins:
        return ir.Native("printf", call.args, call.type, pure=False, span=call.span)
    # CUDA's printf gives the number of its arguments, and OpenCL's gives 0.
    result = ir.Number(len(call.args) - 1, ir.I32, span=call.span)
    if not context.target.has_printf:
        hint = "write what you want to see to a buffer"
        context.notes.append(Diagnostic("W0401", call.span, "Metal has no `printf`, so this prints nothing", hint))
        return in_order([arg for arg in call.args if has_effects(arg)], result)
    return in_order([ir.Native("printf", _opencl_arguments(call, context), ir.I32, pure=False, span=call.span)], result)


def _opencl_arguments(call: ir.Builtin, context: Context) -> tuple[ir.Expr, ...]:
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
        fitted = _fit(argument, kind, context) if argument and "*" not in match["options"] else None
        if fitted is None:
            hint = "use a fixed width, a number of the kind that the format names, and a literal for `%s`"
            refuse("E0402", call.span, f"OpenCL's `printf` cannot print `{match[0]}` with this argument", hint)
        length = match["length"] if match["length"] in ("h", "hh") else ""
        if isinstance(fitted.type, ir.Int):
            wide = bool(match["length"]) and not length
            fitted, length = build.convert(fitted, ir.Int(64 if wide else 32, kind in "dic")), "l" if wide else length
        arguments.append(fitted)
        return f"%{match['options']}{length}{kind}"

    format_ = ir.Text(_CONVERSION.sub(convert, text.value), span=text.span)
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


def _assert(call: ir.Builtin, condition: ir.Expr, context: Context) -> ir.Expr:
    hint = "return an error flag in a buffer, or define NDEBUG to leave assertions out"
    if context.target.has_trap:
        failure: ir.Expr = ir.Native("__trap", (), ir.VOID, pure=False)
    elif not context.target.has_printf:
        context.notes.append(Diagnostic("W0403", call.span, "Metal cannot stop a kernel, so this is not checked", hint))
        return ir.Convert(condition, ir.VOID, span=call.span)
    else:
        message = "OpenCL cannot stop a kernel, so a failure here is printed and the kernel goes on"
        context.notes.append(Diagnostic("W0403", call.span, message, hint))
        place = f"{PurePath(call.span.file).name}:{call.span.line}".replace("%", "%%")
        failure = ir.Native("printf", (ir.Text(f"{place}: assertion failed\n"),), ir.I32, pure=False)
    return ir.Select(condition, _NOTHING, build.convert(failure, ir.VOID), ir.VOID, span=call.span)
