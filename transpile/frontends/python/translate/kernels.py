"""Makes a kernel's entry point: each array arrives as a buffer, with its shape and perhaps its strides."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import libcst as cst

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.core.program import Origin, Parameter
from transpile.frontends.python import types as t
from transpile.frontends.python.data_types import data_type
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import Function
from transpile.frontends.python.tidy.constness import mark_read_only
from transpile.frontends.python.tidy.roles import Kind
from transpile.frontends.python.translate import arrays, functions, joins, numbers, parts, pruning
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.unit import Unit
from transpile.frontends.python.translate.values import Definition, Items, Made, RecordAt, Scalar, Value, View
from transpile.ir import build


def translate_kernel(unit: Unit, function: Function, types: Sequence[t.Type], name: str, spelling: str) -> ir.Function:
    """Adds the kernel to the unit. `name` is what users call it, and `spelling` what the port should."""
    records = {position for position, type_ in enumerate(types) if isinstance(type_, t.Record)}
    if records:
        # A record is passed by value, unless the kernel writes to it: then the caller must see the change.
        trial = Unit(unit.assumptions)
        _translate(trial, function, types, name, spelling, records)
        entry = mark_read_only(trial.module(), unit.assumptions).functions[-1].entry
        assert entry
        records = {position for position in records if not entry.parameters[position].type.const}
    return _translate(unit, function, types, name, spelling, records)


def _translate(
    unit: Unit, function: Function, types: Sequence[t.Type], name: str, spelling: str, in_memory: Collection[int]
) -> ir.Function:
    """The records at the positions `in_memory` are passed as arrays of no dimensions."""
    types = [
        t.Array(each, 0, "C") if at in in_memory and isinstance(each, t.Record) else each
        for at, each in enumerate(types)
    ]
    names = [param.name.value for param in syntax.parameters(function.node)]
    if isinstance(function.node.params.star_arg, cst.Param) or len(names) != len(types):
        message = f"`{function.name}` has {len(names)} parameters, and {len(types)} types were given"
        refuse("E0604", function.span, message, f"give one for each of {', '.join(names)}; `*args` is not supported")
    try:
        parameters = tuple(Parameter(*pair) for pair in zip(names, map(data_type, types), strict=True))
    except TypeError as error:
        refuse("E0604", function.span, str(error), "pass each array as an argument of its own")
    params: list[ir.Variable] = []

    def bind(frame: Frame) -> None:
        params.clear()
        for position, (parameter, type_) in enumerate(zip(names, types, strict=True)):
            frame.first_types[parameter] = type_
            _receive(frame, params, position, parameter, type_)
            if position in in_memory and isinstance(view := frame.names[parameter], View):
                frame.names[parameter] = arrays.pick(frame, view, ())
            pruning.define(frame, parameter, Definition(Made.NONE if type_ == t.NONE else Made.ARGUMENT))

    frame = functions.translate(unit, function, function.span, bind, is_kernel=True, result=None)
    assert isinstance(frame.shared_bytes, ir.Local) and isinstance(frame.stopped, ir.Local)
    params.append(ir.Variable(frame.shared_bytes.name, ir.U32, origin=Origin("shared_size"), span=function.span))
    if frame.stops:
        frame.prologue.append(ir.Declare(ir.Variable(frame.stopped.name, ir.BOOL), ir.Number(0, ir.BOOL)))
    entry = ir.Entry(name, parameters, frame.jit.max_threads)
    entry = replace(entry, flush_denormals=frame.jit.fast_math or frame.jit.dialect != "numba")
    body, comment = (*frame.prologue, *frame.code), functions.comment_of(function)
    kernel = ir.Function(
        unit.names.fresh(spelling), tuple(params), ir.VOID, body, entry, None, comment, span=function.span
    )
    unit.functions.append(kernel)
    return kernel


def _receive(frame: Frame, params: list[ir.Variable], position: int, name: str, type_: t.Type) -> None:
    def parameter(variable: ir.Local, origin: Origin) -> ir.Local:
        params.append(ir.Variable(variable.name, variable.type, origin=origin, span=frame.span))
        return variable

    if isinstance(type_, t.Record | t.Tuple):
        struct = (
            frame.unit.ir_type(type_, frame.span) if isinstance(type_, t.Record) else frame.unit.tuple_struct(type_)
        )
        whole = parameter(ir.Local(frame.unit.names.fresh(name), struct), Origin("value", position))
        frame.names[name] = _fields(frame, whole, type_)
        return
    origins = [Origin("value", position)]
    if isinstance(type_, t.Array):
        frame.unit.ir_type(type_.element, frame.span)
        axes = range(type_.rank)
        origins = [Origin("buffer", position), *(Origin("shape", position, axis=axis) for axis in axes)]
        origins += [Origin("stride", position, axis=axis) for axis in axes]
    value = parts.assemble(type_, iter(list(map(parameter, joins.variables(frame, name, type_), origins))))
    frame.names[name] = value
    if isinstance(value, View) and isinstance(value.data, ir.Local) and _has_start(frame, value):
        start = parameter(frame.variable(f"{name}_start", ir.I64, Kind.PART), Origin("start", position))
        frame.emit(build.assign(value.data, numbers.plus(value.data, start)))


def _has_start(frame: Frame, view: View) -> bool:
    return view.type.layout == "A" or frame.unit.assumptions.offsets


def _fields(frame: Frame, place: ir.Expr, type_: t.Type) -> Value:
    if isinstance(type_, t.Tuple):
        struct = next(struct for struct in frame.unit.structs.values() if ir.Struct(struct.name) == place.type)
        members = (ir.Member(place, member.name, member.type) for member in struct.fields)
        return Items(tuple(_fields(frame, *pair) for pair in zip(members, type_.items, strict=True)), type_.names)
    assert isinstance(type_, t.Number | t.Record)
    return Scalar(place, type_) if isinstance(type_, t.Number) else RecordAt(place, type_)
