"""Replaces the math functions that a target's library has slower and less accurate than CUDA's.

A target's `pow` costs a hundred instructions, and may be 16 ulp off where CUDA's is 4. Small whole powers become
products. On OpenCL other powers of floats become a call of the library's, as do the sine and cosine of a double.
"""

from dataclasses import replace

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


def replace_slow_math(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: a square is correctly rounded, a cube is within CUDA's 2 ulp, and neither fuses with a sum."""
    if context.target.cuda_builtins or context.options.rules:  # The user's rules may give them other meanings.
        return module
    helpers = Helpers(module)

    def change(call: ir.Builtin) -> ir.Expr:
        match call:
            case ir.Builtin("sin" | "cos" as name, (angle,), ir.F64) if angle.type == ir.F64:
                if not has_software_doubles(context) and value_of(angle) is None:
                    return library_call("cosine" if name == "cos" else "sine", call.args, call.type, call.span)
            case ir.Builtin("pow" | "powf", (base, exponent), ir.Float(bits)) if base.type == call.type:
                if context.options.fast_math and bits == 32:  # It has another meaning there.
                    return call
                if (power := value_of(exponent)) in _NAMES:
                    return replace(helpers.call(_power(ir.Float(bits), int(power or 0)), base), span=call.span)
                if power in _COMPENSATED and (bits == 32 or not has_software_doubles(context)):
                    name, count = "float" if bits == 32 else "double", ir.Number(int(power or 0), ir.I32)
                    return library_call(f"whole_power_{name}", (base, count), call.type, call.span)
                if base.type == exponent.type == ir.F32 and context.target.inline_ptx:  # NVIDIA's is the slow one.
                    return library_call("pow_float", call.args, call.type, call.span)
        return call

    functions = tuple(ir.rewrite(function, change, only=ir.Builtin) for function in module.functions)
    return link_library(helpers.add_to(replace(module, functions=functions)), context)


def _power(type_: ir.Float, exponent: int) -> ir.Function:
    x = ir.Variable("x", type_)
    base = build.local(x)
    others = base if exponent == 2 else build.binary(ir.Op.MUL, base, base)
    product = ir.Builtin("__fmul_rn" if type_ == ir.F32 else "__dmul_rn", (others, base), type_)
    name = _NAMES[exponent] + ("f" if type_ == ir.F32 else "")
    return ir.Function(name, (x,), type_, (ir.Return(product),), comment=f"pow(x, {exponent})")
