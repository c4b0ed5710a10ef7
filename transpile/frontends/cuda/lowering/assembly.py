"""What is left of inline PTX once it has been rewritten: the statements that have no port, and the way back."""

import re

from transpile import ir
from transpile.frontends.cuda import ptx
from transpile.frontends.cuda.clang.tree import Node
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported

_FIRST_ARCHITECTURES = {
    r"tanh_approx_f32|(ld|mov)matrix_sync_aligned_\w+": 750,
    r"\w+_approx(_ftz)?_f32|div_full(_ftz)?_f32|lop3_b32|prmt_b32": 500,
    r"cvt_rn_\w*e[45]m[23]x2\w*|mma_sync_aligned_\w+_e[45]m[23]_f32": 890,
    r"mma_sync_aligned_\w+|wmma_load_\w+|cp_async_\w+|cvt_rna_tf32_f32": 800,
    r"stmatrix_sync_aligned_\w+": 900,
}
"""The device library's functions that spell an instruction, with the first `__CUDA_ARCH__` that has it."""


def lower(frame: Frame, statement: Node) -> None:
    """An empty statement only holds the optimizer back, and is dropped."""
    reason = ptx.why_unsupported(frame.module.preprocessed, statement.spelled)
    if reason is not None:
        Unsupported.ASSEMBLY.refuse(frame.span(statement), f"this inline PTX has no port{reason and ': '}{reason}")


def instruction_of(function: Node) -> ir.Instruction | None:
    """The one that a function of the device library stands for."""
    if function.parent.name != "ptx" or not function.is_ours:
        return None
    for pattern, architecture in _FIRST_ARCHITECTURES.items():
        if re.fullmatch(pattern, function.name):
            cursor = function.cursor
            count = max(cursor.get_num_template_arguments(), 0)
            immediates = tuple(cursor.get_template_argument_value(index) for index in range(count))
            return ir.Instruction(re.sub(r"_(?!group|all)", ".", function.name), architecture, immediates)
    return None
