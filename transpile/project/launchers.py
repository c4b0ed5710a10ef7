"""Typed launch functions for host code: C for OpenCL, Objective-C++ for Metal. They hide the added parameters."""

import json
import re
from functools import partial
from pathlib import Path

from transpile.core import offsets
from transpile.core.frozen import frozen
from transpile.core.program import Binding, DataType, Kernel, Program
from transpile.core.support_code import environment

_INT64 = DataType("int", 8, 8)


@frozen
class _Slot:
    binding: Binding
    kind: str
    """`buffer`, `value`, `variable`, `scratch`, `shared` or `shared_size`."""
    declaration: str = ""
    """Of the launch function's parameter, for a value."""
    size: int = 0


def launchers(program: Program, port: Path) -> str:
    prefix = _identifier(port.stem)
    types = _Types(prefix)
    kernels = [(kernel, [_slot(binding, kernel, types) for binding in kernel.bindings]) for kernel in program.kernels]
    template = environment("host").get_template(f"{program.language}.h.j2")
    return template.render(
        prefix=prefix,
        port_name=re.sub(r"[^\w. -]", "_", port.name),
        program=program,
        kernels=kernels,
        structs=list(types.definitions.values()),
        identifier=_identifier,
        packs=_packs,
        heads={kernel.entry: found for kernel in program.kernels if (found := offsets.heads(program, kernel))},
        literal=partial(json.dumps, ensure_ascii=False),
    )


def _packs(slots: list[_Slot]) -> dict[int, int]:
    """The size of each Metal buffer that several bindings share, by its index."""
    ends = sorted((s.binding.offset + s.size, s.binding.index) for s in slots if s.binding.offset is not None)
    return {index: -(-end // 16) * 16 for end, index in ends}


def _identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")
    return name if name[:1].isalpha() else f"port_{name}"


def _slot(binding: Binding, kernel: Kernel, types: "_Types") -> _Slot:
    kind = binding.origin.kind
    if kind in ("value", "shape", "stride", "start"):
        type_ = kernel.parameters[binding.origin.argument].type if kind == "value" else _INT64
        return _Slot(binding, "value", types.declare(type_, binding.name), type_.size)
    return _Slot(binding, "buffer" if kind == "status" else kind, size=4 if kind == "shared_size" else 8)


class _Types:
    """C types with CUDA's layout. Padding is written out, so the host compiler's own rules do not matter."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.names: dict[DataType, str] = {}
        self.definitions: dict[str, str] = {}

    def declare(self, type_: DataType, name: str) -> str:
        if type_.kind == "array" and type_.element:
            return self.declare(type_.element, f"{name}[{type_.count}]")
        return f"{self.spell(type_)} {name}"

    def spell(self, type_: DataType) -> str:
        match type_.kind, type_.size:
            case "bool", _:
                return "bool"
            case "int", size:
                return f"int{8 * size}_t"
            case "float", 4:
                return "float"
            case "float", 8:
                return "double"
            case "struct" | "union" | "complex", _:
                return self.names.get(type_) or self.define(type_)
        return f"uint{8 * type_.size}_t"  # Also the bits of a 16-bit float, and the place of a pointer in a struct.

    def define(self, type_: DataType) -> str:
        members, end = [], 0
        if type_.kind == "complex":
            members, end = [f"{'float' if type_.size == 8 else 'double'} real, imag;"], type_.size
        union = type_.kind == "union"
        for field in type_.fields:
            if field.offset > end:
                members.append(f"uint8_t padding_{end}[{field.offset - end}];")
            if union or field.offset >= end:
                members.append(f"{self.declare(field.type, field.name or f'unnamed_{field.offset}')};")
                end = 0 if union else field.offset + field.type.size
        if end < type_.size:
            members.append(f"uint8_t padding_{end}[{type_.size - end}];")
        name = f"{self.prefix}_{_identifier(type_.name or type_.kind)}"
        while name in self.definitions:
            name += "_"
        body = "".join(f"    {member}\n" for member in members)
        self.definitions[name] = f"typedef {'union' if union else 'struct'} {{\n{body}}} {name};"
        self.names[type_] = name
        return name
