"""OpenCL C 1.2."""

from typing import ClassVar

from transpile import ir
from transpile.backends.dialect import Dialect
from transpile.core.limits import MAX_THREADS


class OpenCL(Dialect):
    skeleton = "opencl.j2"
    launch = "Launch with local size = blockDim, global size = gridDim * blockDim, and no offset."
    is_c = True
    sharing = "functions and macros"
    aliases: ClassVar[dict[ir.Type, str]] = {
        ir.F16: "half_bits",
        ir.Vector(ir.F16, 2): "half2_bits",
        ir.BF16: "bfloat16_bits",
        ir.Vector(ir.BF16, 2): "bfloat162_bits",
    }
    restrict = "restrict"
    null = "0"

    def aggregate(self, type_name: str, items: str) -> str:
        return f"({type_name}){{{items}}}"

    def struct_ends(self, keyword: str, name: str, attributes: str, declared: bool) -> tuple[str, str]:
        if declared:
            return super().struct_ends(keyword, name, attributes, declared)
        return f"typedef {keyword}{attributes} {{", f"}} {name};"

    def struct_declaration(self, keyword: str, name: str) -> str:
        return f"typedef {keyword} {name} {name};"

    def size_check(self, name: str, size: int) -> str:
        return f"typedef char {name}_size_check[sizeof({name}) == {size} ? 1 : -1];  // must match the host's layout"

    def kernel_prefix(self, entry: ir.Entry) -> str:
        return f"TP_MAX_THREADS({min(entry.max_threads or MAX_THREADS, MAX_THREADS)})\n__kernel"

    def vector(self, type_name: str, items: str) -> str:
        return f"({type_name})({items})"

    def bit_cast(self, type_name: str) -> str:
        return f"as_{type_name}"

    def build_options(self) -> tuple[str, ...]:
        # nvcc's fast math keeps infinities and NaNs, which -cl-fast-relaxed-math would not.
        options = self.options
        divide = () if options.software_divide else ("-cl-fp32-correctly-rounded-divide-sqrt",)
        flush = ("-cl-denorms-are-zero",) if options.flush_denormals else ()
        return "-cl-std=CL1.2", *(("-cl-mad-enable",) if options.fast_math else divide), *flush
