"""The text by which a runtime makes a variant of an OpenCL kernel. See `core/variants.py`."""

from dataclasses import replace

from transpile import ir
from transpile.backends.statements import FunctionPrinter
from transpile.core.program import Variant
from transpile.core.support_code import skeleton


def describe_variant(kernel: ir.Function, printer: FunctionPrinter) -> Variant | None:
    assert kernel.entry
    if not (plan := kernel.entry.variants):
        return None
    head = printer.head(kernel)
    params, values = [], []
    for position, param in enumerate(kernel.params):
        plain = printer.variable(param)
        if position in plan.restrictable:
            assert isinstance(param.type, ir.Pointer)
            restricted = printer.variable(replace(param, type=replace(param.type, restrict=True)))
            plain = f"#ifdef TP_ALONE_{position}\n{restricted}\n#else\n{plain}\n#endif"
        elif position in plan.integers:
            macro, unused = f"TP_VALUE_{position}", printer.variable(param, f"tp_unused_{position}")
            values.append(f"#ifdef {macro}\n{plain} = {macro};\n#endif\n")
            plain = f"#ifdef {macro}\n{unused}\n#else\n{plain}\n#endif"
        if isinstance(param.type, ir.Pointer) and param.type.space is not ir.Space.SHARED:
            # NVIDIA's compiler ignores the attribute `align_value`.
            known = f"__has_builtin(__builtin_assume) && defined TP_ALIGNED_{position}"
            values.append(f"#if {known}\n__builtin_assume((size_t){param.name} % 16 == 0);\n#endif\n")
        params.append(plain)
    attributes = "\n".join((*kernel.entry.attributes, "__attribute__((reqd_work_group_size(TP_BLOCK)))"))
    listed = "\n,\n".join(params) or "void"
    return Variant(
        preamble=skeleton("variant.opencl.j2", grid=plan.reads_grid) + "\n",
        head="\n".join((*head, "{\n")),
        new_head=f"{attributes}\n__kernel void {kernel.name}(\n{listed}\n)\n{{\n{''.join(values)}",
        written=plan.written,
    )
