"""The Metal Shading Language, version 3.2."""

from itertools import count

from transpile import ir
from transpile.backends.dialect import Dialect
from transpile.core.program import Origin


class Metal(Dialect):
    skeleton = "metal.j2"
    launch = "Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim."
    binding = "Each kernel takes the original's arguments, in their order from buffer(0)"
    copies_arms = True
    sharing = "templates"
    restrict = "__restrict"

    def pointee_space(self, pointer: ir.Pointer) -> str:
        return ("coherent(device) " if pointer.coherent else "") + super().pointee_space(pointer)

    def slots(self, kernel: ir.Function) -> list[int]:
        counters = {"buffer": count(), "threadgroup": count()}
        return [next(counters[_table(param.origin)]) if param.origin else -1 for param in kernel.params]

    def slot_name(self, origin: Origin, slot: int) -> str:
        return f"{_table(origin)}({slot})"

    def parameter_suffix(self, param: ir.Variable, slot: int) -> str:
        return f" [[{self.slot_name(param.origin, slot) if param.origin else param.attribute}]]"

    def kernel_prefix(self, entry: ir.Entry) -> str:
        return f"[[max_total_threads_per_threadgroup({entry.max_threads})]]\nkernel" if entry.max_threads else "kernel"

    def vector(self, type_name: str, items: str) -> str:
        return f"{type_name}({items})"

    def bit_cast(self, type_name: str) -> str:
        return f"as_type<{type_name}>"

    def build_options(self) -> tuple[str, ...]:
        # Even nvcc's fast math neither reorders sums nor assumes that values are finite, so the mode stays safe.
        functions = "fast" if self.options.fast_math else "precise"
        return "-std=metal3.2", "-fmetal-math-mode=safe", f"-fmetal-math-fp32-functions={functions}"


def _table(origin: Origin) -> str:
    """Buffers and threadgroup memory are numbered apart."""
    return "threadgroup" if origin.kind == "shared" else "buffer"
