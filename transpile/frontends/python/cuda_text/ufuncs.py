"""Writes the CUDA kernel for an `ElementwiseKernel` or `ReductionKernel`, round the user's own expressions.

Arrays are broadcast inside the kernel. A reduction folds the axes on which its outputs are absent or have extent 1.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict

from transpile.core.diagnostics import refuse
from transpile.core.frozen import frozen
from transpile.core.program import Kernel, Origin, Parameter
from transpile.core.support_code import environment
from transpile.frontends.python import types as t
from transpile.frontends.python.data_types import data_type
from transpile.frontends.python.instances import Instance
from transpile.frontends.python.packing import bindings
from transpile.frontends.python.script.objects import Elementwise, Reduction
from transpile.frontends.python.ufunc_parameters import (
    C_TYPES,
    REDUCTION_THREADS,
    bind_types,
    parameters_of,
    snippets,
)

_COORDINATES = re.compile(r"\b_ind\s*\.\s*(get|ndim)\b")
_BY_COORDINATES = re.compile(r"\[\s*\{|_ind\s*\.\s*get|ptrdiff_t\s+\w+\s*\[|\bint\s+\w+\s*\[\s*\d*\s*\]\s*=")


@frozen
class Generated:
    text: str
    kernel: Kernel
    origins: tuple[Origin, ...]
    """Of the text's own parameters."""
    reference: str
    """Another kernel of the same name round the same expressions, which takes all the parts of every array."""


@frozen
class _Operand:
    """An array parameter, as the templates see it."""

    name: str
    element: str
    type: t.Array
    raw: bool
    is_output: bool
    is_pointer: bool
    """It is raw, and used as nothing more than a pointer to contiguous elements."""

    @property
    def data(self) -> str:
        return self.name if self.is_pointer else f"{self.name}_data"

    @property
    def view(self) -> str:
        """CuPy's name for the whole array."""
        return self.name if self.raw else f"_raw_{self.name}"

    @property
    def qualified(self) -> str:
        return self.element if self.is_output else f"const {self.element}"

    @property
    def shape(self) -> list[str]:
        return [f"{self.name}_shape{axis}" for axis in range(self.type.rank)]

    @property
    def size(self) -> str:
        return " * ".join(self.shape) or "1"

    @property
    def strides(self) -> list[str]:
        axes = range(self.type.rank)
        if self.type.layout == "A":
            return [f"{self.name}_stride{axis}" for axis in axes]
        return [
            " * ".join(self.shape[axis + 1 :] if self.type.layout == "C" else self.shape[:axis]) or "1" for axis in axes
        ]

    @property
    def start(self) -> str:
        return f"{self.name}_start" if self.type.layout == "A" else ""

    def offset(self, coordinates: Sequence[str]) -> str:
        """Of the element at these coordinates, the last of which belong to this array's axes."""
        axes = zip(coordinates[len(coordinates) - self.type.rank :], self.shape, self.strides, strict=True)
        terms = [f"({extent} == 1 ? 0 : {at}{f' * {stride}' * (stride != '1')})" for at, extent, stride in axes]
        return " + ".join(filter(None, (self.start, *terms))) or "0"


def generate(instance: Instance, *, pointers: bool) -> Generated:
    """`pointers` lets a raw array be a plain pointer where the text seems to need no more."""
    kernel = instance.kernel
    assert isinstance(kernel, Elementwise | Reduction)
    inputs, outputs = parameters_of(kernel)
    declared = [*inputs, *outputs]
    given = list(instance.types)
    broadcast = [type_ for type_, p in zip(given, declared, strict=False) if isinstance(type_, t.Array) and not p.raw]
    needs_size = not broadcast and isinstance(kernel, Elementwise)
    if len(given) not in (len(declared), len(declared) + needs_size):
        message = f"`{instance.name}` has {len(declared)} parameters, and {len(given)} types were given"
        refuse("E0604", instance.span, message, f"give one for each of {', '.join(p.name for p in declared)}")
    letters, numbers = bind_types(kernel, given)
    user_text = snippets(kernel)

    arrays: list[_Operand] = []
    parameters, slots = [], []
    elements = [p.type if isinstance(p.type, str) else C_TYPES[p.type] for p in declared]
    for position, (parameter, type_, number, element) in enumerate(
        zip(declared, given, numbers, elements, strict=False)
    ):
        if isinstance(type_, t.Array):
            is_pointer = pointers and parameter.raw and type_.layout == "C" and _only_indexes(user_text, parameter.name)
            arrays.append(_Operand(parameter.name, element, type_, parameter.raw, parameter.is_output, is_pointer))
            slots += _slots(arrays[-1], position)
        else:
            slots.append((f"{element} {parameter.name}", Origin("value", position)))
        described = data_type(type_ if isinstance(type_, t.Array) else number, const=not parameter.is_output)
        parameters.append(Parameter(parameter.name, described))
    if needs_size:
        slots.append(("long long size", Origin("value", len(declared))))
        parameters.append(Parameter("size", data_type(t.I64)))

    rank = max((type_.rank for type_ in broadcast), default=int(needs_size))
    if isinstance(kernel, Reduction) and any(array.raw and array.is_output for array in arrays):
        refuse("E0614", instance.span, "a reduction with a raw output cannot be ported", "remove `raw`")
    entry = re.sub(r"\W+", "_", instance.name).strip("_")
    words = set(re.findall(r"\w+", user_text))
    words |= {parameter.name for parameter in declared}
    viewed = [array for array in arrays if array.raw or f"_raw_{array.name}" in words]
    if kernel.reduce_dims and rank > 1 and (_COORDINATES.search(user_text) or not all(array.raw for array in viewed)):
        message = f"`{instance.name}` reads its shape or coordinates, whose axes CuPy joins or not as the strides allow"
        refuse("E0622", instance.span, message, "pass `reduce_dims=False`, or port it for one dimension")
    spelled_letters = {letter: C_TYPES[number] for letter, number in sorted(letters.items())}
    entry += "_kernel" * (entry in words or entry in ("dot", "sum", "norm", "max", "min", "clip", "abs"))
    text = (
        environment("python")
        .get_template(f"{type(kernel).__name__.lower()}.cu.j2")
        .render(
            kernel=kernel,
            entry=entry,
            declarations=[declaration for declaration, _ in slots],
            letters=spelled_letters,
            viewed=[array for array in viewed if not array.is_pointer],
            arrays=arrays,
            broadcast=[array for array in arrays if not array.raw],
            rank=rank,
            extents=["size"] if needs_size else _extents(arrays, rank, isinstance(kernel, Elementwise)),
            words=words | {word for number in numbers for word in re.findall(r"\w+", C_TYPES[number])},
            first_output=next((array.element for array in arrays if array.is_output), "int"),
            threads=REDUCTION_THREADS,
        )
    )
    origins = tuple(origin for _, origin in slots)
    reference = (
        environment("python")
        .get_template("reference.cu.j2")
        .render(
            kernel=kernel,
            entry=entry,
            letters=spelled_letters,
            operands=[
                {**asdict(parameter), "element": element, "rank": getattr(type_, "rank", None)}
                for parameter, element, type_ in zip(declared, elements, given, strict=False)
            ],
            rank=rank,
            needs_size=needs_size,
            is_elementwise=isinstance(kernel, Elementwise),
        )
    )
    threads = REDUCTION_THREADS if isinstance(kernel, Reduction) else None
    described_kernel = Kernel(
        instance.name,
        entry,
        tuple(parameters),
        bindings(parameters),
        instance.span,
        threads,
        broadcast=tuple(array.name for array in arrays if not array.raw),
        reduced=tuple(array.name for array in arrays if array.is_output and isinstance(kernel, Reduction)),
    )
    return Generated(text, described_kernel, origins, reference)


def _only_indexes(text: str, array: str) -> bool:
    """Whether the text calls no method of the array, and indexes none by coordinates."""
    return not re.search(rf"\b{re.escape(array)}\s*\.", text) and not _BY_COORDINATES.search(text)


def _slots(array: _Operand, position: int) -> list[tuple[str, Origin]]:
    slots = [(f"{array.qualified}* {array.data}", Origin("buffer", position))]
    slots += [(f"long long {name}", Origin("shape", position, axis=axis)) for axis, name in enumerate(array.shape)]
    if array.start:
        slots += [
            (f"long long {name}", Origin("stride", position, axis=axis)) for axis, name in enumerate(array.strides)
        ]
        slots.append((f"long long {array.start}", Origin("start", position)))
    return slots


def _extents(arrays: Sequence[_Operand], rank: int, outputs_count: bool) -> list[str]:
    """The broadcast shape. An elementwise output already has it."""
    sources = [array for array in arrays if not array.raw and (outputs_count or not array.is_output)]
    sources = [array for array in sources if array.is_output and array.type.rank == rank][:1] or sources
    extents = []
    for axis in range(-rank, 0):
        *others, extent = [array.shape[axis] for array in sources if array.type.rank >= -axis] or ["1"]
        for other in reversed(others):
            extent = f"{other} != 1 ? {other} : {extent}"
        extents.append(extent)
    return extents
