"""The comment that opens a port: where it came from, how to build it, and how to bind each kernel."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse
from pathlib import PurePath

from transpile import ir
from transpile.backends.comments import comment_lines, paragraph
from transpile.backends.dialect import Dialect
from transpile.backends.literals import float_digits
from transpile.core.diagnostics import NOWHERE, Diagnostic, Span
from transpile.core.program import Binding, DataType, DeviceVariable, Kernel, Program
from transpile.core.target import TARGETS
from transpile.options import TargetName

_TITLES: dict[TargetName, str] = {"opencl": "OpenCL C 1.2", "metal": "Metal 3.2", "cuda": "CUDA", "hip": "HIP"}
_VARIABLES = "Each __constant__ or __device__ variable is now a buffer, which the host keeps between launches:"
_INDENT = "  "
_SHORT, _WIDEST_COLUMN = 16, 56


def header_lines(module: ir.Module, kernels: tuple[Kernel, ...], dialect: Dialect) -> list[str]:
    source = PurePath(module.span.file or next((kernel.span.file for kernel in kernels), "")).name
    lines = paragraph(f"Ported {f'from {source} ' if source else ''}to {_TITLES[dialect.target]} by transpile.")
    given = dialect.options
    if settings := [*(f"-D{define}" for define in given.defines), *(f"-U{name}" for name in given.undefines)]:
        lines += paragraph(f"The source was read with: {' '.join(settings)}", hang=_INDENT)
    if options := dialect.build_options():
        lines += paragraph(f"Build options: {' '.join(options)}", hang=_INDENT)
    lines += paragraph(dialect.launch)
    described = [(k, _kernel_lines(k, function, dialect)) for k, function in zip(kernels, module.kernels, strict=True)]
    if any(kernel.bindings for kernel in kernels):
        lines += paragraph(dialect.binding + (", except as listed below." if any(t for _, t in described) else "."))
    takes_bools = any(parameter.type.kind == "bool" for kernel in kernels for parameter in kernel.parameters)
    if takes_bools and not TARGETS[dialect.target].bool_parameters:
        lines += paragraph("A bool argument is passed as a uchar.")
    lines += _new_names([kernel for kernel in kernels if kernel.entry != kernel.name])
    alike = defaultdict(list)
    for kernel, text in described:
        alike[tuple(text)].append(kernel.entry)
    for description, entries in alike.items():
        lines += ["//", *paragraph(", ".join(entries)), *description] if description else []
    bound = {name for kernel in kernels for name in kernel.variables}
    if variables := [variable for variable in module.host_variables if variable.name in bound]:
        lines += ["//", *paragraph(_VARIABLES)]
        lines += [line for variable in variables for line in paragraph(_describe(variable), _INDENT, _INDENT)]
    return lines


def with_omissions(program: Program, omitted: Iterable[tuple[str, Diagnostic]]) -> Program:
    """A partial port says which kernels it lacks, each with the first reason. Instances that share one share a line."""
    reasons = defaultdict(list)
    for kernel, reason in omitted:
        reasons[f"{reason.message} ({reason.code}{_place(reason.span)})"].append(kernel)
    if not reasons:
        return program
    lines = paragraph("This port is incomplete. These kernels of the original are missing:")
    for text, kernels in reasons.items():
        lines += paragraph(f"{', '.join(dict.fromkeys(kernels))}: {text}", _INDENT, _INDENT)
    first, _, rest = program.source.partition("\n")
    source = "\n".join((first, "//", *lines, "//", rest))
    return replace(program, source=source, lines=(*[NOWHERE] * (len(lines) + 2), *program.lines))


def _place(span: Span) -> str:
    return f" at {PurePath(span.file).name}:{span.line}" if span.line else ""


def _new_names(kernels: list[Kernel]) -> list[str]:
    if not kernels:
        return []
    width = min(max(len(kernel.entry) for kernel in kernels), _WIDEST_COLUMN)
    rows = (f"{_INDENT}{kernel.entry.ljust(width)}  {kernel.name}" for kernel in kernels)
    return ["//", *comment_lines("\n".join(("Kernel names in this file, and in the original:", *rows)))]


def _kernel_lines(kernel: Kernel, function: ir.Function, dialect: Dialect) -> list[str]:
    assert function.entry
    lines = []
    is_reordered = any(binding.origin.kind in ("shape", "stride", "start") for binding in kernel.bindings)
    for binding in kernel.bindings if is_reordered else filterfalse(_is_as_given, kernel.bindings):
        slot = dialect.slot_name(binding.origin, binding.index)
        where = slot if binding.offset is None else f"{slot} at byte {binding.offset}"
        lines += paragraph(f"{where}: {binding.name}, {_meaning(binding, kernel)}", _INDENT, _INDENT)
    return lines + [line for remark in function.entry.remarks for line in paragraph(remark, _INDENT)]


def _is_as_given(binding: Binding) -> bool:
    origin = binding.origin
    whole = origin.kind in ("value", "buffer") and binding.offset is None
    return whole and origin.argument == binding.index


def _meaning(binding: Binding, kernel: Kernel) -> str:
    origin = binding.origin
    match origin.kind:
        case "variable":
            return (
                f"the buffer for the variable {origin.name}"
                if binding.name != origin.name
                else "a variable listed below"
            )
        case "shared":
            return "the launch's dynamic shared memory, rounded up to a multiple of 16 bytes"
        case "scratch":
            return f"a buffer of {origin.offset} bytes for each threadgroup, for shared memory that does not fit"
        case "status":
            return "the status buffer, for the messages that the manifest lists"
        case "shared_size":
            return "the bytes of dynamic shared memory"
    parameter = kernel.parameters[origin.argument]
    match origin.kind:
        case "value":
            return f"the value of {parameter.name}"
        case "shape":
            return f"{parameter.name}.shape[{origin.axis}]"
        case "stride":
            return f"the stride of {parameter.name} along axis {origin.axis}, in elements"
        case "start":
            return f"the index of the first element of {parameter.name} in its buffer"
    if parameter.type.kind == "struct":
        return f"the buffer that {parameter.name} points to at byte {origin.offset}"
    return f"the data of {parameter.name}"


def _describe(variable: DeviceVariable) -> str:
    start = _values(variable.type, variable.initial.rstrip(b"\0"), 0) if variable.initial else "zero"
    return f"{variable.name}: {variable.type.size} bytes, initially {start}"


def _values(type_: DataType, data: bytes, offset: int) -> str:
    """As C would initialize it, with the zeros that end a long array left off. `data` may stop short."""
    if type_.kind == "array" and type_.element:
        step = type_.element.size
        shown = (
            type_.count if type_.count <= _SHORT else -(-len(data[offset : offset + type_.size].rstrip(b"\0")) // step)
        )
        parts = [(type_.element, offset + i * step) for i in range(shown)]
    elif type_.kind in ("struct", "union"):
        parts = [(field.type, offset + field.offset) for field in type_.fields[: 1 if type_.kind == "union" else None]]
    elif type_.kind == "float" and type_.size > 2:
        (value,) = struct.unpack("<f" if type_.size == 4 else "<d", _bytes_of(type_, data, offset))
        return float_digits(value, ir.Float(8 * type_.size), "") if value - value == 0 else str(value)
    else:
        bits = int.from_bytes(_bytes_of(type_, data, offset), "little", signed=type_.kind == "int")
        return hex(bits) if type_.kind in ("float", "bfloat") else str(bits)
    return "{" + ", ".join(_values(part, data, start) for part, start in parts) + "}"


def _bytes_of(type_: DataType, data: bytes, offset: int) -> bytes:
    return data[offset : offset + type_.size].ljust(type_.size, b"\0")
