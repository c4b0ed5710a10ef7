"""Keeps subnormal floats on GPUs that may take them for zero.

Each operation is done as usual, and again in software doubles if an operand is subnormal or the result is that small.
That costs several instructions an operation, so it is for the kernels that show a need, unless the options ask for it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from transpile import ir, rulebook
from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.graph import reachable
from transpile.passes.apply_rules import has_software_doubles
from transpile.passes.context import Context
from transpile.passes.denormals import LEAST_NORMAL, computes, flushing_kernels
from transpile.passes.helpers import Helpers
from transpile.passes.updates import expand_updates

_Operation = ir.Unary | ir.Binary | ir.Convert | ir.Builtin
_ROUNDED = {"__fadd_rn": ir.Op.ADD, "__fsub_rn": ir.Op.SUB, "__fmul_rn": ir.Op.MUL, "__fdiv_rn": ir.Op.DIV}
_SAME_FOR_ZERO = ("isnan", "isinf", "isfinite", "signbit", "__float2half", "__float2half_rn", "__float2int_rz")
_EXPONENT, _MAGNITUDE, _SIGN = 0x7F800000, 0x7FFFFFFF, 0x80000000
_X = ir.Local("x", ir.F32)


def keep_subnormals(module: ir.Module, context: Context) -> ir.Module:
    """Requires: built-ins are not yet replaced, and doubles not yet lowered.

    The GPUs that flush floats, such as Apple's under Metal or OpenCL, are among those that have no doubles.
    """
    if not has_software_doubles(context) or not (kernels := list(_kernels_in_need(module, context))):
        return module
    chosen = {function.name for function in reachable(module, kernels)}
    keeper = _Keeper(module, context)

    def lower(function: ir.Function) -> ir.Function:
        return ir.rewrite(expand_updates(function, ir.F32), keeper.operation, only=_Operation)

    functions = tuple(lower(function) if function.name in chosen else function for function in module.functions)
    return keeper.helpers.add_to(replace(module, functions=functions))


def _kernels_in_need(module: ir.Module, context: Context) -> Iterator[str]:
    """Data may be subnormal by chance. A constant shows that the code relies on such numbers."""
    flushing = flushing_kernels(module, context)
    tiny = {each.variable.name for each in module.variables if _has_subnormal(each)}
    tiny |= {function.name for function in module.functions if _has_subnormal(function)}
    for kernel in (kernel for kernel in module.kernels if kernel.name not in flushing):
        functions = reachable(module, [kernel.name]) if tiny else ()
        used = {each.name for each in functions} | {each.name for each in ir.find(ir.Global, *functions)}
        if context.options.keep_denormals or not used.isdisjoint(tiny):
            yield kernel.name


def _has_subnormal(root: ir.Node) -> bool:
    constants = (node for node in ir.find(ir.Number | ir.Convert, root) if node.type == ir.F32)
    return any(0 < abs(value_of(node) or 0) < LEAST_NORMAL for node in constants)


class _Keeper:
    def __init__(self, module: ir.Module, context: Context) -> None:
        self.context, self.helpers = context, Helpers(module)
        self.book = rulebook.load(context.options.rules)

    def operation(self, node: _Operation) -> ir.Expr:
        operands = [part for part in ir.children(node) if isinstance(part, ir.Expr)]
        if not computes(node, ir.F32) or (isinstance(node, ir.Builtin) and node.name in _SAME_FOR_ZERO):
            return node
        match node:
            case ir.Unary(_, operand):
                return self.helpers.call(_NEGATE, operand)
            case ir.Convert(operand, ir.BOOL):
                return self.operation(ir.Binary(ir.Op.NE, operand, build.zero(ir.F32), ir.BOOL, span=node.span))
            case ir.Convert(operand, ir.F64):
                return self.helpers.call(_WIDEN, operand)
            case ir.Convert():
                return node
        params = tuple(ir.Variable(name, part.type) for name, part in zip("abcd", operands, strict=False))
        if (wide := self._in_doubles(node, params)) is None or self.context.options.fp64 != "exact":
            message = f"a {self.context.target.title} GPU may take a subnormal `float` for zero here"
            hint = "compute this in `double`, with `--fp64 exact`"
            self.context.notes.append(Diagnostic("W0432", node.span, message, hint))
            return node
        return self.helpers.call(self._checked(node, params, wide), *operands)

    def _in_doubles(self, node: ir.Binary | ir.Builtin, params: tuple[ir.Variable, ...]) -> ir.Expr | None:
        args = [self.helpers.call(_WIDEN, arg) if arg.type == ir.F32 else arg for arg in map(build.local, params)]
        if isinstance(node, ir.Binary):
            return build.binary(node.op, *args)
        if node.name in _ROUNDED:
            return build.binary(_ROUNDED[node.name], *args)
        name, types = node.name.removesuffix("_rn").lstrip("_"), tuple(arg.type for arg in args)
        for each in () if name.startswith("nextafter") else (name, name.removesuffix("f")):
            if (rule := self.book.find(each, types)) and tuple(p.type for p in rule.prototype.params) == types:
                return ir.Builtin(each, tuple(args), rule.prototype.returns)
        return None

    def _checked(self, node: ir.Binary | ir.Builtin, params: tuple[ir.Variable, ...], wide: ir.Expr) -> ir.Function:
        given = iter(map(build.local, params))
        result = ir.Variable("result", node.type, const=True)
        usual = ir.map_children(replace(node, span=NOWHERE), lambda _: next(given))
        doubts = [self.helpers.call(_IS_SUBNORMAL, build.local(param)) for param in params if param.type == ir.F32]
        if node.type == ir.F32:
            doubts.append(build.logical_not(_bits(ir.Op.AND, build.local(result), _EXPONENT)))
        doubt = reduce(partial(build.binary, ir.Op.LOGICAL_OR), doubts)
        value = ir.Select(doubt, build.convert(wide, node.type), build.local(result), node.type)
        name = node.name.strip("_") if isinstance(node, ir.Builtin) else node.op.name.lower()
        return ir.Function(f"gradual_{name}", params, node.type, (ir.Declare(result, usual), ir.Return(value)))


def _bits(op: ir.Op, value: ir.Expr, mask: int) -> ir.Expr:
    return ir.Binary(op, ir.BitCast(value, ir.U32), ir.Number(mask, ir.U32, hex(mask)), ir.U32)


def _of_x(name: str, value: ir.Expr, comment: str = "") -> ir.Function:
    return ir.Function(name, (ir.Variable(_X.name, ir.F32),), value.type, (ir.Return(value),), comment=comment)


_WIDEN = _of_x("widened", ir.Convert(_X, ir.F64), "Exact, also for a subnormal, which the GPU may take for zero.")
"""A call, so that no pass finds that the doubles could be floats again."""
_NEGATE = _of_x("gradual_negate", ir.BitCast(_bits(ir.Op.XOR, _X, _SIGN), ir.F32))
_IS_TINY = build.logical_not(_bits(ir.Op.AND, _X, _EXPONENT))
_IS_SUBNORMAL = _of_x("is_subnormal", build.binary(ir.Op.LOGICAL_AND, _IS_TINY, _bits(ir.Op.AND, _X, _MAGNITUDE)))
