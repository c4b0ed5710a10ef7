"""What has no body in C++: built-ins, and the compiler's own functions."""

from functools import partial

from transpile import ir, rulebook
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import Node
from transpile.frontends.cuda.lowering import constants, expressions, places, sequencing, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee
from transpile.ir import build

_HINTS = ("__builtin_assume", "__builtin_unreachable", "__builtin_prefetch")
_FIRST_ARGUMENT = ("__builtin_expect", "__builtin_assume_aligned", "__builtin_launder")
_RENAMED = {
    "__transpile_assert": "assert",
    "__builtin_memcpy": "memcpy",
    "__builtin_memset": "memset",
}
_BIT_COUNTS = {
    f"__builtin_{name}{suffix}": (intrinsic + suffix, wide if suffix else narrow)
    for name, intrinsic, narrow, wide in (
        ("popcount", "__popc", ir.U32, ir.U64),
        ("clz", "__clz", ir.I32, ir.I64),
        ("ffs", "__ffs", ir.I32, ir.I64),
    )
    for suffix in ("", "ll")
}
"""Those that nvcc allows in device code, each with CUDA's own function and the type that it takes."""


def builtin(callee: Callee, args: list[ir.Expr], span: Span) -> ir.Expr:
    name = _RENAMED.get(callee.name, callee.name)
    if name in ("malloc", "free"):
        Unsupported.ALLOCATION.refuse(span, f"`{name}` is not supported in kernels")
    if name == "printf" and not isinstance(args[0], ir.Text):
        Unsupported.CONSTRUCT.refuse(span, "the format of `printf` must be a string literal")
    if name in ("memcpy", "memset"):
        args = [_uncast(arg) for arg in args]
    return ir.Builtin(name, tuple(args), callee.returns, span=span)


def trap(span: Span) -> ir.Expr:
    return ir.Builtin("__trap", (), ir.VOID, span=span)


def _uncast(arg: ir.Expr) -> ir.Expr:
    """A pointer as it was before it became `void *`, since its type tells how the memory is aligned."""
    if isinstance(arg, ir.PointerCast) and isinstance(arg.operand.type, ir.Pointer):
        assert isinstance(arg.type, ir.Pointer)
        return arg.operand if arg.type.pointee == ir.VOID else arg
    return arg


def compiler_builtin(frame: Frame, node: Node, name: str, arguments: list[Node]) -> ir.Expr:
    span = frame.span(node)
    if name in _HINTS:
        return places.NOTHING
    if name in _FIRST_ARGUMENT:
        return expressions.value(frame, arguments[0])
    if name == "__builtin_addressof":
        return places.address(frame, expressions.value(frame, arguments[0]))
    if name == "__builtin_trap":
        return trap(span)
    if name in _RENAMED:
        args = sequencing.in_order(frame, (partial(expressions.value, frame, argument) for argument in arguments))
        return builtin(Callee(name, (), frame.type(node)), args, span)
    if name == "__builtin_is_constant_evaluated":
        return ir.Number(0, ir.BOOL, span=span)
    if all(map(syntax.is_free_of_effects, arguments)) and node.evaluate() is not None:
        return constants.evaluated(frame, node)
    if name in _BIT_COUNTS:
        intrinsic, type_ = _BIT_COUNTS[name]
        return ir.Builtin(intrinsic, (build.convert(expressions.value(frame, arguments[0]), type_),), ir.I32, span=span)
    if rulebook.load().overloads(plain := name.removeprefix("__builtin_")):  # the C library's, such as `sqrtf`
        args = sequencing.in_order(frame, (partial(expressions.value, frame, argument) for argument in arguments))
        if rule := rulebook.load().find(plain, tuple(arg.type for arg in args)):
            return build.convert(builtin(Callee(plain, (), rule.prototype.returns), args, span), frame.type(node))
    Unsupported.CONSTRUCT.refuse(span, f"`{name}` is not supported")
