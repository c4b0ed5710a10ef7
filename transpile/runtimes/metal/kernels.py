"""Reads kernels' signatures, and judges them as Metal does."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from transpile.runtimes.metal.signatures import MAX_THREADS, Input, Signature
from transpile.runtimes.metal.tree import INDIRECT, SPACE_WORDS, Fault, Tree, attributes_of, is_kernel, space_of

_MAX_INDEX = 30
_POSITIONS = {"thread_position_in_grid", "thread_position_in_threadgroup", "threadgroup_position_in_grid"}
_POSITIONS |= {
    "threads_per_grid",
    "threads_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "threadgroups_per_grid",
}
_SIMD = {"thread_index_in_simdgroup", "simdgroup_index_in_threadgroup", "threads_per_simdgroup"}
_SIMD |= {"simdgroups_per_threadgroup", "dispatch_simdgroups_per_threadgroup", "thread_execution_width"}
_FLAT_INDEX = "thread_index_in_threadgroup"
_UNSIGNED = re.compile(r"(?:metal::built_in::vec<)?unsigned (int|short)(?:, ([23])>)?")


def signatures(tree: Tree) -> dict[str, Signature]:
    return {_host_name(kernel): _signature(kernel) for kernel in _kernels(tree)}


def faults(tree: Tree) -> Iterator[Fault]:
    names = set()
    for kernel in _kernels(tree):
        if _host_name(kernel) in names:
            yield kernel, f"there are two kernels named '{_host_name(kernel)}'"
        names.add(_host_name(kernel))
        parameters = list(zip(kernel.get_arguments(), _inputs(kernel), strict=True))
        taken = set()
        for parameter, input_ in parameters:
            if problem := _problem_with(parameter.type.get_canonical(), input_):
                yield parameter, problem
            elif (input_.attribute, input_.index) in taken:
                yield parameter, f"another parameter has the '{input_.attribute}' attribute of '{input_.name}' already"
            taken.add((input_.attribute, input_.index))
        yield from _mismatches(kernel, {input_.attribute: _shape(parameter.type) for parameter, input_ in parameters})


def threadgroup_variables(kernel: Cursor) -> Iterator[Cursor]:
    body = (child for child in kernel.get_children() if child.kind == CursorKind.COMPOUND_STMT)
    statements = (each for block in body for each in block.get_children() if each.kind == CursorKind.DECL_STMT)
    declared = (each for statement in statements for each in statement.get_children())
    return (each for each in declared if each.kind == CursorKind.VAR_DECL and space_of(each.type) == "threadgroup")


def _kernels(tree: Tree) -> Iterator[Cursor]:
    return (cursor for cursor in tree.of_kind(CursorKind.FUNCTION_DECL) if is_kernel(cursor) and cursor.is_definition())


def _expression(cursor: Cursor) -> str:
    outer = cursor.semantic_parent
    name: str = cursor.spelling.removeprefix("metal_word_")
    return f"{_expression(outer)}::{name}" if outer.kind == CursorKind.NAMESPACE else name


def _host_name(kernel: Cursor) -> str:
    return attributes_of(kernel).get("host_name", "").strip('"') or _expression(kernel)


def _signature(kernel: Cursor) -> Signature:
    size = 0
    for variable in threadgroup_variables(kernel):
        size += -size % variable.type.get_align() + variable.type.get_size()
    limit = attributes_of(kernel).get("max_total_threads_per_threadgroup", "").strip("()u")
    return Signature(_expression(kernel), _inputs(kernel), size, min(_number(limit, MAX_THREADS), MAX_THREADS))


def _inputs(kernel: Cursor) -> tuple[Input, ...]:
    """A pointer without an attribute takes the first free index."""
    parameters = [(each, next(iter(attributes_of(each).items()), None)) for each in kernel.get_arguments()]
    taken = {(attribute[0], _number(attribute[1], -1)) for _, attribute in parameters if attribute}
    inputs = []
    for parameter, attribute in parameters:
        type_ = parameter.type.get_canonical()
        target = type_.get_pointee() if type_.kind in INDIRECT else None
        if attribute:
            name, index = attribute[0], _number(attribute[1], -1) if attribute[1] else 0
        else:
            name = "" if target is None else "threadgroup" if space_of(target) == "threadgroup" else "buffer"
            index = next(free for free in range(len(parameters) + 1) if (name, free) not in taken)
            taken.add((name, index))
        is_writable = target is not None and not target.is_const_qualified()
        referent = target.get_size() if target is not None and type_.kind != TypeKind.POINTER else 0
        inputs.append(Input(parameter.spelling.removeprefix("metal_word_"), name, index, is_writable, referent))
    return tuple(inputs)


def _problem_with(type_: Type, input_: Input) -> str:
    attribute = input_.attribute
    if attribute in ("buffer", "threadgroup"):
        spaces = ("device", "constant") if attribute == "buffer" else ("threadgroup",)
        if type_.kind not in INDIRECT or space_of(type_.get_pointee()) not in spaces:
            return f"a '{attribute}' parameter must point or refer to {' or '.join(spaces)} memory"
        if attribute == "buffer" and _leads_to_pointer(type_.get_pointee(), through=2):
            return "a buffer's struct cannot have a pointer that leads to another pointer"
        return (
            "" if 0 <= input_.index <= _MAX_INDEX else f"a '{attribute}' index must be a number from 0 to {_MAX_INDEX}"
        )
    if attribute in _POSITIONS or attribute in _SIMD or attribute == _FLAT_INDEX:
        shape = _shape(type_)
        is_valid = shape is not None and (attribute in _POSITIONS or shape[1] == 1)
        return "" if is_valid else f"'{SPACE_WORDS.sub('', type_.spelling)}' is not a type that '{attribute}' can have"
    return f"'{attribute}' is not a known attribute" if attribute else f"'{input_.name}' cannot be passed by value"


def _leads_to_pointer(type_: Type, through: int) -> bool:
    """Whether so many pointers can be followed in turn from a value of the type."""
    type_ = type_.get_canonical()
    if type_.kind == TypeKind.POINTER:
        return through == 1 or _leads_to_pointer(type_.get_pointee(), through - 1)
    if type_.kind == TypeKind.CONSTANTARRAY:
        return _leads_to_pointer(type_.element_type, through)
    return type_.kind == TypeKind.RECORD and any(_leads_to_pointer(f.type, through) for f in type_.get_fields())


def _mismatches(kernel: Cursor, shapes: dict[str, tuple[str, int] | None]) -> Iterator[Fault]:
    if len({shape[1] for name, shape in shapes.items() if shape and name in _POSITIONS}) > 1:
        yield kernel, "positions must all be scalars, or all vectors of one length"
    if len({shape[0] for name, shape in shapes.items() if shape and name in _SIMD}) > 1:
        yield kernel, "SIMD-group attributes must all be 'uint', or all 'ushort'"
    flat, position = shapes.get(_FLAT_INDEX), shapes.get("thread_position_in_threadgroup")
    if flat and position and (flat[0], position[0]) == ("short", "int"):
        yield kernel, f"'{_FLAT_INDEX}' must be 'uint' when the position is"


def _shape(type_: Type) -> tuple[str, int] | None:
    """The width and the number of components of `uint`, `ushort` and their vectors."""
    found = _UNSIGNED.fullmatch(SPACE_WORDS.sub("", type_.get_canonical().spelling).removeprefix("const").strip())
    return (found[1], int(found[2] or 1)) if found else None


def _number(text: str, otherwise: int) -> int:
    return int(text) if text.isdecimal() else otherwise
