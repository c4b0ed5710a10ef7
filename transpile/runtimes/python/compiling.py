"""A program that compiles a packed Numba kernel for the CPU: JSON in, a pickle of C++ glue and object code out."""

import pickle
import re
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.imputils import builtin_registry
from numba.cpython import numbers
from numba.extending import intrinsic

from transpile.runtimes.python import hooks, stand_in
from transpile.runtimes.python.unpacking import Unpacker, library_member

# The instructions that a GPU defines otherwise than a CPU does. Each becomes a call into the emulator's CUDA.
_TO_INTEGER = re.compile(r"= fpto([su])i (float|double) (\S+) to i(8|16|32|64)")
_REMAINDER = re.compile(r"= frem (float|double) ([^,]+), ([^,\s]+)")
_SHIFT = re.compile(r"= (shl|lshr|ashr) (?:nuw |nsw |exact )*i64 ([^,]+), (%[^,\s]+)")
_FROM_THE_C_LIBRARY = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|exp|exp2|expm1|log|log2|log10|log1p|pow|sqrt|hypot|erfc?|fabs|fmod|copysign|nextafter)f?"
    r"|mem(set|cpy|move)|llvm\..*"
)
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _ForTheCpu(Unpacker):
    def imported(self, dotted: str) -> Any:
        if dotted.startswith("numba.cuda.random"):
            return library_member(dotted)
        return stand_in.member(dotted) or library_member(dotted)

    def text(self, entry: dict[str, Any]) -> str:
        """On the CPU an attribute of a module is a constant, so the lane is read as a position is."""
        return re.sub(r"\.laneid\b", ".laneid.x", super().text(entry))

    def builtins(self) -> dict[str, Any]:
        return stand_in.BUILTINS

    def decorated(self, function: Callable[..., Any], entry: dict[str, Any], is_kernel: bool) -> Any:
        signatures = None if is_kernel else self.signatures(entry) or None
        return numba.njit(signatures, inline=self.inline(entry, is_kernel), **_OPTIONS)(function)


def _round_integer_powers() -> None:
    """Under Python 3.11, numba-cuda's integer power passes through a double, and the CPU's does not."""

    def rounded(lower: Callable[..., Any]) -> Callable[..., Any]:
        def power(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, result = lower(context, builder, signature, args), signature.return_type
            if not isinstance(result, numba.types.Integer):
                return value
            return context.cast(builder, context.cast(builder, value, result, numba.float64), numba.float64, result)

        return power

    lowerings, powers = builtin_registry.functions, (numbers.int_power_impl, numbers.static_power_impl)
    lowerings[:] = [(rounded(lower) if lower in powers else lower, *rest) for lower, *rest in lowerings]


def compile_kernel(source: str) -> tuple[str, bytes]:
    if sys.version_info < (3, 12):
        _round_integer_powers()
    unpacker = _ForTheCpu(source)
    kernel = unpacker.value(unpacker.document["kernel"])
    types = [unpacker.numba_type(packed) for packed in unpacker.document["types"]]
    in_memory = unpacker.document["in_memory"]

    @intrinsic  # type: ignore[untyped-decorator]
    def arguments(typing: Any, slots: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return context.make_tuple(
                builder, signature.return_type, hooks.load_arguments(context, builder, types, in_memory, args[0])
            )

        return numba.types.Tuple(types)(slots), generate

    slots_type = numba.types.CPointer(numba.types.voidptr)
    entry = numba.njit(numba.void(slots_type), **_OPTIONS)(lambda slots: kernel(*arguments(slots)))
    compiled = entry.overloads[slots_type,]
    module = _optimised(_as_on_a_gpu(compiled.library.get_llvm_str()), compiled.fndesc.mangled_name)
    for function in (*module.functions, *module.global_variables):
        if function.is_declaration and not (
            hooks.provide(function.name) or _FROM_THE_C_LIBRARY.fullmatch(function.name)
        ):
            raise NotImplementedError(f"it needs `{function.name}`")
    return hooks.glue(compiled.fndesc.mangled_name), _machine().emit_object(module)


def _as_on_a_gpu(text: str) -> str:
    declared: set[str] = set()

    def call(result: str, body: str, *operands: tuple[str, str]) -> str:
        name = hooks.define_for_llvm(result, [type_ for type_, _ in operands], body)
        declared.add(f"declare {result} @{name}({', '.join(type_ for type_, _ in operands)})")
        return f"= call {result} @{name}({', '.join(map(' '.join, operands))})"

    def to_integer(found: re.Match[str]) -> str:
        sign, source, operand, bits = found.groups()
        whole = f"__{source}2{'u' * (sign == 'u')}{'ll' if bits == '64' else 'int'}_rz(a)"
        if int(bits) < 32:
            whole = f"min({whole}, 65535u)" if sign == "u" else f"max(min({whole}, 32767), -32768)"
        return call(f"i{bits}", whole, (source, operand))

    def remainder(found: re.Match[str]) -> str:
        body = "(a < 0 ? -1 : 1) * fma(-floor(fabs(a) / fabs(b)), fabs(b), fabs(a))"
        return call(found[1], body, (found[1], found[2]), (found[1], found[3]))

    def shift(found: re.Match[str]) -> str:
        beyond = {"shl": "0 : (emu_u64)a << b", "lshr": "0 : (emu_u64)a >> b", "ashr": "a >> 63 : a >> b"}[found[1]]
        return call("i64", f"(unsigned)b > 63 ? {beyond}", ("i64", found[2]), ("i64", found[3]))

    text = _SHIFT.sub(shift, _REMAINDER.sub(remainder, _TO_INTEGER.sub(to_integer, text)))
    return "\n".join((text, *sorted(declared)))


def _machine() -> Any:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(reloc="pic", codemodel="small")


def _optimised(text: str, entry: str) -> Any:
    """With everything but the entry private, Numba's links to the Python interpreter fall away."""
    module = llvm.parse_assembly(text)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != entry and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
    builder = llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    return module


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(pickle.dumps(compile_kernel(sys.stdin.read())))
    except (numba.core.errors.NumbaError, NotImplementedError) as error:
        lines = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()
        sys.exit(
            next((line.strip() for line in lines if line.strip() and not line.startswith("Failed in")), "it failed")
        )
