"""Variants of a kernel, which have built into them what only the launch knows.

A variant is made from the port's text alone, so a runtime needs no compiler of ours. It defines a macro for each fact:

    TP_BLOCK, TP_GRID   the three extents, as `256, 1, 1`
    TP_VALUE_n          the bits of the integer that binding n has
    TP_ALONE_n          defined if binding n's memory is no other binding's
    TP_ALIGNED_n        defined if its address is a multiple of 16

`templates/runtime/src/variants.cpp` does the same for programs.
"""

from collections.abc import Mapping

from transpile.core.program import Kernel, Program

Facts = Mapping[str, str]


def variant_source(program: Program, kernel: Kernel, facts: Facts) -> str:
    """The other kernels are left out, to save the compiler's time."""
    assert kernel.variant
    source = program.source
    for other in program.kernels:
        if other.variant and other.entry != kernel.entry and (start := source.find(other.variant.head)) >= 0:
            source = source[:start] + source[source.index("\n}\n", start) + len("\n}\n") :]
    macros = "".join(f"#define {name} {value}\n" for name, value in facts.items())
    return macros + kernel.variant.preamble + source.replace(kernel.variant.head, kernel.variant.new_head)
