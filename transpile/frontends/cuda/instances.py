"""Kernels as they can be launched: plain ones, and the instances of templates."""

import re
from dataclasses import dataclass

from clang.cindex import Cursor

from transpile.frontends.cuda.describe import declaration_text, qualified_name
from transpile.program import Kernel


@dataclass(frozen=True, slots=True)
class Instance:
    cursor: Cursor
    """The function's definition, with any template arguments substituted throughout."""
    kernel: Kernel


def instance_name(function: Cursor) -> str:
    """`ns::reduce<float, 128>`, with every template argument spelled out."""
    name = qualified_name(function)
    if function.get_num_template_arguments() <= 0:
        return name
    head = declaration_text(function)
    start = re.search(rf"\b{re.escape(function.spelling)}<", head)
    assert start is not None
    depth = 0
    for end in range(start.end() - 1, len(head)):
        depth += (head[end] == "<") - (head[end] == ">")
        if not depth:
            break
    return name + head[start.end() - 1 : end + 1]
