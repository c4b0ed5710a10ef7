"""Kernels as they can be launched: plain ones, and the instances of templates."""

import re
from functools import lru_cache

from transpile.core.frozen import frozen
from transpile.core.program import Kernel
from transpile.frontends.cuda.clang import Cursor
from transpile.frontends.cuda.clang.describe import declaration_text, qualified_name
from transpile.frontends.cuda.clang.text import closing_index, tokens_of


@frozen
class Instance:
    cursor: Cursor
    """The function's definition, with any template arguments substituted throughout."""
    kernel: Kernel


def instance_name(function: Cursor) -> str:
    """`ns::reduce<float, 128>`, with every template argument spelled out."""
    return qualified_name(function) + template_arguments(function)


def template_arguments(function: Cursor) -> str:
    """`<float, 128>`, or nothing for a function that is not a template's instance."""
    if function.get_num_template_arguments() <= 0:
        return ""
    # A pack is printed in brackets of its own, so one that comes first would read as a shift.
    return _arguments_in(
        declaration_text(function).replace(f"{function.spelling}<<", f"{function.spelling}< <"), function.spelling
    )


@lru_cache(maxsize=4096)
def _arguments_in(head: str, name: str) -> str:
    tokens = tokens_of(head)
    texts = [token.text for token in tokens]
    start = next(index + 1 for index in range(len(texts)) if texts[index : index + 2] == [name, "<"])
    end = closing_index(tokens, start) or len(tokens) - 1
    arguments = head.encode()[tokens[start].start : tokens[end].end].decode()
    # A kernel's pack is always last.
    if pack := re.search(r"(?:^<|,) <(.*)>>$", arguments):
        before = arguments[1 : pack.start()]
        arguments = f"<{', '.join(part for part in (before, pack[1]) if part)}>"
    return tidy(arguments)


def tidy(name: str) -> str:
    """One spelling for a kernel's name, whatever spacing and integer suffixes it came with."""
    name = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", name.replace("(anonymous namespace)::", ""))
    name = re.sub(r" ?([<>,:()]) ?", r"\1", " ".join(name.split()))
    return name.replace(",", ", ")
