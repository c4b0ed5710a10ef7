"""The tensor cores' products, and the loads and stores of their fragments."""

import re
from collections.abc import Callable

from transpile.core import device_library
from transpile.frontends.cuda.ptx.memory import is_shared
from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.syntax import parts_of
from transpile.frontends.cuda.ptx.values import NAMESPACE, Unsupported, library, vector, vector_of

_ELEMENT_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "s8": 8, "u8": 8, "s4": 4, "u4": 4, "e4m3": 8, "e5m2": 8}
_ELEMENT_BITS |= {"b1_and": 1, "b1_xor": 1}
_SPARSE = re.compile(r"mma\.sp(?:::ordered_metadata)?\.sync\.aligned\.m16n8k(16|32)\.row\.col\.f32\.(b?f16)\.\2\.f32")
_PRODUCT = re.compile(r"mma\.sync\.aligned\.m(8|16)n8k(\d+)\.row\.col\.(\w+)\.(\w+)\.(\w+)\.\3")


def _multiply(op: Operation) -> None:
    saturates, text = "satfinite" in op.modes, op.text.replace(".satfinite", "")
    if found := _SPARSE.fullmatch(text):
        _multiply_sparse(op, int(found[1]) // 8, found[2])
        return
    text = re.sub(r"\.b1\.b1\.s32\.(and|xor)\.popc", r".b1_\1.b1_\1.s32", text)
    if not (found := _PRODUCT.fullmatch(text)):
        raise Unsupported
    rows, depth, total, left, right = int(found[1]), int(found[2]), *found.groups()[2:]
    factor, element = "f64" if total == "f64" else "u32", "u32" if total == "f16" else total
    a, b, c = op.elements(1, factor), op.elements(2, factor), op.elements(3, element)
    words = depth * _ELEMENT_BITS.get(left, 32) // 128
    shape = words * rows // 8, words, rows // (8 if total == "f16" else 4)
    # `m8n8k4` on halves is four products, with a layout of its own.
    if (len(a), len(b), len(c)) != shape or not words:
        raise Unsupported
    op.modes.clear()
    arguments = vector(a), vector(b), vector(c)
    if not saturates and device_library.declares(name := text.replace(".", "_")):
        op.results(library(name, arguments[2].type, *arguments), element)
    elif {left, right} <= _ELEMENT_BITS.keys() and total in ("f32", "s32"):
        name, formats = f"multiply_add{'_saturated' * saturates}", f"{NAMESPACE}{left}, {NAMESPACE}{right}"
        op.results(library(name, arguments[2].type, *(each.code for each in arguments), of=formats), element)
    else:
        raise Unsupported


def _multiply_sparse(op: Operation, words: int, format_: str) -> None:
    a, b, c = op.elements(1, "u32"), op.elements(2, "u32"), op.elements(3, "f32")
    if (len(a), len(b), len(c)) != (words, words, 4):
        raise Unsupported
    op.modes.clear()
    arguments = vector(a), vector(b), vector(c), op.read(op.operand(4), "u32"), op.read(op.operand(5), "s32")
    op.results(library("multiply_add_sparse", "float4", *arguments, of=NAMESPACE + format_), "f32")


def _move(op: Operation) -> None:
    for mode in ("sync", "aligned", "m8n8"):
        op.need(mode)
    transposed = "_trans" if op.take("trans") else ""
    if op.type != "u16":
        raise Unsupported
    if op.name == "movmatrix":
        op.result(library("movmatrix_sync_aligned_m8n8_trans_b16", "u32", *op.sources("u32")))
        return
    count, loads = int(op.need("x1", "x2", "x4")[1:]), op.name == "ldmatrix"
    if len(parts_of(op.operand(0 if loads else 1))) != count:
        raise Unsupported
    name = f"{op.name}_sync_aligned_m8n8_x{count}{transposed}_shared_b16"
    row = op.address(int(loads), shared=is_shared(op), qualifier="const " * loads)
    if loads:
        op.results(library(name, vector_of("u32", count) if count > 1 else "u32", row), "u32")
    else:
        op.perform(library(name, "", row, vector(op.elements(1, "u32"))))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **dict.fromkeys(("ldmatrix", "stmatrix", "movmatrix"), _move),
    "mma": _multiply,
}
