"""Takes subnormal floats for zero in the kernels whose originals do, as under nvcc's `-ftz=true`.

Where it can, a port leaves that to its build options. They apply to every kernel of a file, and on some targets to
doubles too. Where that would be wrong, each operand and result is flushed in the code.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.ir.graph import reachable
from transpile.passes.apply_rules import has_software_doubles
from transpile.passes.context import Context
from transpile.passes.execution.uniformity import is_arithmetic
from transpile.passes.helpers import Helpers
from transpile.passes.updates import expand_updates

LEAST_NORMAL = 2.0**-126
_Operation = ir.Unary | ir.Binary | ir.Convert | ir.Builtin


def device_flushes(module: ir.Module, context: Context) -> bool:
    """Whether the port is to be built to flush."""
    kernels = flushing_kernels(module, context)
    if not kernels or len(kernels) < len(module.kernels):
        return False
    if not context.target.flushes_doubles_too or has_software_doubles(context):
        return True
    spares_doubles = context.options.flush_spares_doubles
    if spares_doubles or (spares_doubles is None and context.options.fast_math):  # Fast math is meant for a GPU.
        return True
    nodes = list(ir.walk(*module.functions))
    return not (any(computes(node, ir.F64) for node in nodes) and any(map(_may_be_tiny_double, nodes)))


def _may_be_tiny_double(node: ir.Node) -> bool:
    """What is made of floats and ordinary constants by `+`, `*` and the like, as `0.5 * x` is, is far from that."""
    if not isinstance(node, ir.Expr) or node.type != ir.F64:
        return False
    if (number := value_of(node)) is not None:
        return 0 < abs(number) < LEAST_NORMAL
    return not isinstance(node, ir.Unary | ir.Binary | ir.Convert | ir.Select)


def flush_denormals(module: ir.Module, context: Context) -> ir.Module:
    """Requires: kernels that flush share no function with those that do not. Built-ins are not yet replaced."""
    if context.device_flushes or not (kernels := flushing_kernels(module, context)):
        return module
    helpers, chosen = Helpers(module), {function.name for function in reachable(module, kernels)}

    def flushed(value: ir.Expr) -> ir.Expr:
        number = value_of(value)
        needless = value.type != ir.F32 or (number is not None and not 0 < abs(number) < LEAST_NORMAL)
        return value if needless else helpers.call(_FLUSH, value)

    def visit(node: ir.Node, fuses: bool = False) -> ir.Node:
        """A product that `fuses` into a sum is not rounded, so not flushed either."""
        if not isinstance(node, _Operation) or not computes(node, ir.F32):
            return ir.map_children(node, visit)
        adds = isinstance(node, ir.Binary) and node.op in (ir.Op.ADD, ir.Op.SUB) and node.type == ir.F32
        product = next((part for part in ir.children(node) if adds and _is_product(part)), None)

        def operand(part: ir.Expr) -> ir.Node:
            done = visit(part, fuses=part is product)
            assert isinstance(done, ir.Expr)
            return done if computes(part, ir.F32) else flushed(done)

        result = ir.map_children(node, operand)
        return result if fuses or _from_integer(node) else flushed(result)

    def lower(function: ir.Function) -> ir.Function:
        return ir.map_children(expand_updates(function, ir.F32), visit)

    return helpers.add_to(
        replace(module, functions=tuple(lower(f) if f.name in chosen else f for f in module.functions))
    )


def flushing_kernels(module: ir.Module, context: Context) -> list[str]:
    # The other targets' own fast math flushes.
    everywhere = context.options.flush_denormals or (context.options.fast_math and context.target.flushes_doubles_too)
    return [k.name for k in module.kernels if everywhere or (k.entry and k.entry.flush_denormals)]


def computes(node: ir.Node, type_: ir.Type) -> bool:
    """Whether it is arithmetic that takes or gives this type, unlike a copy or a cast of the bits."""
    if isinstance(node, ir.Update | ir.Step):
        return node.type == type_ or (isinstance(node, ir.Update) and node.computed_in == type_)
    if not isinstance(node, _Operation) or node.type == ir.VOID or value_of(node) is not None:
        return False
    if isinstance(node, ir.Builtin) and (not is_arithmetic(node) or "_as_" in node.name):
        return False
    return any(part.type == type_ for part in (node, *ir.children(node)) if isinstance(part, ir.Expr))


def _is_product(node: ir.Node) -> bool:
    return isinstance(node, ir.Binary) and node.op is ir.Op.MUL


def _from_integer(node: ir.Node) -> bool:
    return isinstance(node, ir.Convert) and not isinstance(node.operand.type, ir.Float)


def _flush_function() -> ir.Function:
    x = ir.Local("x", ir.F32)

    def masked(mask: int) -> ir.Expr:
        return ir.Binary(ir.Op.AND, ir.BitCast(x, ir.U32), ir.Number(mask, ir.U32, hex(mask)), ir.U32)

    value = ir.Select(ir.Convert(masked(0x7F800000), ir.BOOL), x, ir.BitCast(masked(0x80000000), ir.F32), ir.F32)
    comment = "Flush to zero: the original takes a subnormal float for a zero of the same sign."
    return ir.Function(
        "ftz", (ir.Variable(x.name, ir.F32),), ir.F32, (ir.Return(value),), comment=comment, support=True
    )


_FLUSH = _flush_function()
