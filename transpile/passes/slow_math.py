"""Replaces the math functions that a target's library has slower and less accurate than CUDA's.

A target's `pow` costs a hundred instructions, and may be 16 ulp off where CUDA's is 4. Small whole powers become
products. On OpenCL other powers of floats become a call of the library's, as do the sine and cosine of a double.
"""

from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.passes.apply_rules import has_software_doubles
from transpile.passes.context import Context
from transpile.passes.helpers import Helpers
from transpile.passes.link_library import link_library
from transpile.rulebook.library import library_call

_NAMES = {2: "square", 3: "cube"}
_COMPENSATED = range(4, 13)
_SINES = {"sin": "sine", "cos": "cosine"}


def replace_slow_math(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: a square is correctly rounded, a cube is within CUDA's 2 ulp, and neither fuses with a sum."""
    if context.target.cuda_builtins or context.options.rules:  # The user's rules may give them other meanings.
        return module
    helpers = Helpers(module)

    def faster(function: ir.Function) -> ir.Function:
        function = ir.rewrite(function, partial(_faster_power, helpers, context), only=ir.Builtin)
        return function if has_software_doubles(context) else _with_own_sines(function)

    return link_library(helpers.add_to(replace(module, functions=tuple(map(faster, module.functions)))), context)


def _with_own_sines(function: ir.Function) -> ir.Function:
    calls = [call for call in ir.find(ir.Builtin, function) if _is_sine_or_cosine(call)]
    sines, cosines = ({call.args for call in calls if call.name == name} for name in _SINES)

    def change(call: ir.Builtin) -> ir.Expr:
        if not _is_sine_or_cosine(call):
            return call
        is_paired = call.args in sines and call.args in cosines
        return library_call("paired_" * is_paired + _SINES[call.name], call.args, call.type, call.span)

    return ir.rewrite(function, change, only=ir.Builtin) if calls else function


def _is_sine_or_cosine(call: ir.Builtin) -> bool:
    return call.name in _SINES and call.type == call.args[0].type == ir.F64 and value_of(call.args[0]) is None


def _faster_power(helpers: Helpers, context: Context, call: ir.Builtin) -> ir.Expr:
    if call.name not in ("pow", "powf") or not isinstance(call.type, ir.Float) or call.args[0].type != call.type:
        return call
    base, exponent = call.args
    if call.type == ir.F32 and context.options.fast_math:  # It has another meaning there.
        return call
    if (power := value_of(exponent)) in _NAMES:
        return replace(helpers.call(_power(call.type, int(power or 0)), base), span=call.span)
    if call.type == ir.F32 and power in _COMPENSATED:
        return library_call("whole_power", (base, ir.Number(int(power or 0), ir.I32)), ir.F32, call.span)
    if call.type == exponent.type == ir.F32 and context.target.inline_ptx:  # NVIDIA's is the slow one.
        return library_call("pow_float", call.args, ir.F32, call.span)
    return call


def _power(type_: ir.Float, exponent: int) -> ir.Function:
    x = ir.Variable("x", type_)
    base = build.local(x)
    others = base if exponent == 2 else build.binary(ir.Op.MUL, base, base)
    product = ir.Builtin("__fmul_rn" if type_ == ir.F32 else "__dmul_rn", (others, base), type_)
    name = _NAMES[exponent] + ("f" if type_ == ir.F32 else "")
    return ir.Function(name, (x,), type_, (ir.Return(product),), comment=f"pow(x, {exponent})")
