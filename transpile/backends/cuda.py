"""CUDA, for kernels that were written in Python. Their HIP is made from this text."""

from transpile import ir
from transpile.backends.dialect import Dialect


class Cuda(Dialect):
    skeleton = "cuda.j2"
    launch = "Launch with the original's grid and block."

    def variable_space(self, variable: ir.Variable) -> str:
        dynamic = isinstance(variable.type, ir.Array) and variable.type.count is None
        return ("extern " if dynamic else "") + super().variable_space(variable)

    def non_finite(self, name: str, type_: ir.Float) -> ir.Expr:
        # NVRTC has no <math.h>, but every compiler of either language has GCC's built-ins.
        suffix = "f" if type_ == ir.F32 else ""
        if name == "NAN":
            return ir.Native(f"__builtin_nan{suffix}", (ir.Text(""),), type_)
        return ir.Native(f"__builtin_huge_val{suffix}", (), type_)

    def helper_prefix(self, function: ir.Function) -> str:
        return "static __device__" + {None: "", True: " __forceinline__", False: " __noinline__"}[function.inline]

    def kernel_prefix(self, entry: ir.Entry) -> str:
        return 'extern "C" __global__' + (f" __launch_bounds__({entry.max_threads})" if entry.max_threads else "")

    def vector(self, type_name: str, items: str) -> str:
        return self.aggregate(type_name, items)

    def bit_cast(self, type_name: str) -> str:
        return f"bit_cast<{type_name}>"

    def build_options(self) -> tuple[str, ...]:
        if self.target != "cuda":
            return ()
        return ("--use_fast_math",) if self.options.fast_math else ("--ftz=true",) * self.options.flush_denormals
