"""The JSON that tells host code, in any language, how to build and call a port. `docs/host.md` gives the format."""

import json
from pathlib import Path
from typing import Any

from transpile.core.program import Binding, DataType, Kernel
from transpile.frontends.port import Port

MAX_KERNELS_IN_FULL = 16
"""A manifest of more is of version 2, where kernels share their signatures."""
_SIGNATURE = ("parameters", "bindings", "must_not_overlap")

_ORIGIN_DETAILS = {
    "value": ("argument",),
    "buffer": ("argument", "offset"),
    "shape": ("argument", "axis"),
    "stride": ("argument", "axis"),
    "start": ("argument",),
    "variable": ("name",),
    "scratch": ("offset",),
}


def manifest(port: Port, source: Path, port_name: str) -> str:
    program = port.program
    facts: dict[str, Any] = {
        "version": 1,
        "source": source.as_posix(),
        "port": port_name,
        "target": program.language,
        "build_options": program.build_options,
        "kernels": [_kernel(kernel) for kernel in program.kernels],
        "variables": [
            {"name": v.name, "type": _type(v.type), "constant": v.constant, "initial": v.initial and v.initial.hex()}
            for v in program.variables
        ],
        "refused": [{"name": r.kernel, "codes": [d.code for d in r.diagnostics]} for r in port.refusals],
    }
    if len(program.kernels) > MAX_KERNELS_IN_FULL:
        numbers: dict[str, int] = {}
        for kernel in facts["kernels"]:
            signature = json.dumps({key: kernel.pop(key) for key in _SIGNATURE if key in kernel})
            kernel["signature"] = numbers.setdefault(signature, len(numbers))
        facts |= {"version": 2, "signatures": list(map(json.loads, numbers))}
    return _laid_out(facts) + "\n"


def _laid_out(value: Any, indent: str = "") -> str:
    """Each parameter, binding and field on a line of its own, so that a change shows in a diff."""
    if indent and not _holds_records(value):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(each, inner)}" for key, each in value.items()]
    else:
        lines = [inner + _laid_out(each, inner) for each in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def _kernel(kernel: Kernel) -> dict[str, Any]:
    return {
        "name": kernel.name,
        "entry": kernel.entry,
        "parameters": [{"name": parameter.name, "type": _type(parameter.type)} for parameter in kernel.parameters],
        "bindings": [_binding(binding, kernel) for binding in kernel.bindings],
        "max_threads": kernel.max_threads,
        "must_not_overlap": kernel.distinct,
    }


def _binding(binding: Binding, kernel: Kernel) -> dict[str, Any]:
    origin = binding.origin
    in_struct = origin.kind == "buffer" and kernel.parameters[origin.argument].type.kind not in ("pointer", "ndarray")
    return {
        "name": binding.name,
        "index": binding.index,
        **({} if binding.offset is None else {"packed_at": binding.offset}),
        "declaration": binding.declaration,
        "added": origin.kind not in ("value", "buffer") or in_struct,
        "from": {"kind": origin.kind, **{key: getattr(origin, key) for key in _ORIGIN_DETAILS.get(origin.kind, ())}},
    }


def _type(type_: DataType) -> dict[str, Any]:
    facts: dict[str, Any] = {"kind": type_.kind, "name": type_.name, "size": type_.size, "align": type_.align}
    if type_.element:
        facts["element"] = _type(type_.element)
    if type_.kind in ("pointer", "ndarray"):
        facts["const"] = type_.const
    if type_.kind == "array":
        facts["count"] = type_.count
    if type_.kind == "ndarray":
        facts |= {"rank": type_.count, "order": type_.order}
    if type_.fields:
        facts["fields"] = [{"name": f.name, "offset": f.offset, "type": _type(f.type)} for f in type_.fields]
    return facts
