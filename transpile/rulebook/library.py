"""The functions that rules call as `library::name`.

They are written once, in CUDA C, under `templates/library/`, and are ported along with the kernel that needs them.
The files in `real/` are made twice, with `real` standing for `float` and for `double`.
Library code is not given the integer guards that users' code is, and a function for `float` uses no `double`.
"""

import re
from functools import cache as memoized
from typing import Any

from transpile import ir
from transpile.core import cache, support_code
from transpile.core.diagnostics import Span
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder, read_toml

_DEFINITION = re.compile(r"^__device__ (?:__noinline__ )?([^(){};]*?(\w+)\([^(){};]*\))\s*\{", re.MULTILINE)
_REAL = re.compile(r"(?<![a-z])real(?![a-z])")
_COMMENT_OR_LITERAL = re.compile(r"//.*|(?<![\w.])(\d+\.\d+(?:e[+-]?\d+)?|\d+e[+-]?\d+|0x1p-?\d+)(?![\w.])")
_FORMATS: dict[str, dict[str, Any]] = {
    "float": {
        "precision": 24,
        "exponent_bits": 8,
        "exp_limit": 150.0,
        "word": "unsigned int",
        "to_bits": "__float_as_uint",
        "from_bits": "__uint_as_float",
        "infinity": "__uint_as_float(0x7f800000)",
        "nan": "__uint_as_float(0x7fffffff)",
        "unfused_product": "__fmul_rn",
    },
    "double": {
        "precision": 53,
        "exponent_bits": 11,
        "exp_limit": 1000.0,
        "word": "unsigned long",
        "to_bits": "(unsigned long)__double_as_longlong",
        "from_bits": "__longlong_as_double",
        "infinity": "__longlong_as_double(0x7ff0000000000000)",
        "nan": "__longlong_as_double(0x7ff8000000000000)",
        "unfused_product": "__dmul_rn",
    },
}


@frozen
class Library:
    text: str
    prototypes: dict[str, str]


def ir_name(function: str) -> str:
    """What a library function is called in the IR, where no function of the user's can have the same name."""
    return f"{function}#library"


def library_call(function: str, args: tuple[ir.Expr, ...], returns: ir.Type, span: Span) -> ir.Expr:
    return ir.Call(ir_name(function), args, returns, span=span)


@memoized
def load_library() -> Library:
    key = cache.digest("library", cache.tool_stamp("transpile/rulebook", "templates/library", "rules/builtins"))
    return cache.cached_object(key, _render)


def _render() -> Library:
    coefficients = read_toml(data_folder("templates") / "library" / "coefficients.toml")
    files = [name for name in support_code.environment("library").list_templates() if name.endswith(".cu.j2")]
    text = "\n\n".join(
        _render_file(name, real, coefficients)
        for name in files
        for real in (_FORMATS if name.startswith("real/") else ["double"])
    )
    prototypes = {name: prototype for prototype, name in _DEFINITION.findall(text)}
    declarations = "".join(f"__device__ {prototype};\n" for prototype in prototypes.values())
    return Library(f"#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n{declarations}\n{text}\n", prototypes)


def _render_file(name: str, real: str, coefficients: dict[str, Any]) -> str:
    parts = {constant: values[real] for constant, values in coefficients["constants"].items()}
    template = support_code.environment("library").get_template(name)
    text = template.render(
        **coefficients,
        **_FORMATS[real],
        real=real,
        high=lambda constant: parts[constant][0],
        low=lambda constant: f"({parts[constant][1]})",
        wide=lambda constant: f"{real}2{{{parts[constant][0]}, {parts[constant][1]}}}",
    )
    if real == "float":
        text = _COMMENT_OR_LITERAL.sub(lambda found: f"{found[1]}f" if found[1] else found[0], text)
    return _REAL.sub(real, text) if name.startswith("real/") else text
