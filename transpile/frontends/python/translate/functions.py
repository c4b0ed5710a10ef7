"""Translates a function for one set of argument types, and calls of such functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import libcst as cst

from transpile import ir
from transpile.core.diagnostics import Refused, Span, refuse
from transpile.core.storage import data_folder
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.rules import numba as numba_rules
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import Evaluator
from transpile.frontends.python.script.objects import DialectName, Found, Function, Jit, Signature
from transpile.frontends.python.script.project import Project
from transpile.frontends.python.tidy.roles import Kind, Role
from transpile.frontends.python.translate import constants, expressions, joins, parts, pruning, statements
from transpile.frontends.python.translate.cupyx_dialect import CupyxDialect
from transpile.frontends.python.translate.dialect import RETURNS, Dialect
from transpile.frontends.python.translate.frame import Frame, Inference
from transpile.frontends.python.translate.numba_dialect import NumbaDialect
from transpile.frontends.python.translate.unit import CallKey, Compiled, Unit, tuple_name
from transpile.frontends.python.translate.values import COMPUTED, NONE, Definition, Items, Made, Scalar, Unusable, Value
from transpile.ir import build
from transpile.ir.places import address_of
from transpile.options import Options

_MAX_CALL_DEPTH = 100
_COMPLEX_OPERATORS = {"complex_add": "+", "complex_subtract": "-", "complex_multiply": "*", "complex_divide": "/"}


@cache
def dialect_named(name: DialectName) -> Dialect:
    if name == "numba":
        return NumbaDialect(call, _support)
    return CupyxDialect(call, _support, like_numpy=name == "cupyx-numpy")


@cache
def _support_project() -> Project:
    return Project(Options())


@cache
def _support(name: str) -> Function:
    """`NAME` is in `basics.py`, and `FILE.NAME` in another file of the support code."""
    file, _, name = name.rpartition(".")
    scope = _support_project().read(data_folder("templates") / "python" / f"{file or 'basics'}.py")
    found = scope.find(name, Span())
    assert found and isinstance(found.value, Function), name
    return replace(found.value, jit=Jit(device=True, is_support=True))


def translate(
    unit: Unit, function: Function, span: Span, bind: Callable[[Frame], None], *, is_kernel: bool, result: t.Type | None
) -> Frame:
    """Pass over a function until its types have settled. `bind` gives the parameters their values."""
    jit, node, inference = function.jit or Jit(), function.node, Inference()
    if jit.unsupported:
        message = f"the option `{jit.unsupported[0]}` of `{function.name}` cannot be ported"
        refuse("E0610", function.span, message, "write the linked code as a device function, or port it as a .cu file")
    body = node.body.body if isinstance(node, cst.FunctionDef) else ()
    assignments = syntax.assignment_counts(body)
    assignments.update(param.name.value for param in syntax.parameters(node))
    if result:
        inference.types[RETURNS] = result
    while True:
        inference.changed, result_was_known = False, RETURNS in inference.types
        shared_bytes = ir.Local(unit.names.fresh("shared_bytes"), ir.U32)
        unit.roles.variables[shared_bytes.name] = Role(shared_bytes.name, Kind.PART)
        stopped = ir.Local(unit.names.fresh("stopped"), ir.BOOL if is_kernel else ir.Pointer(ir.BOOL))
        frame = Frame(
            *(unit, function, jit, dialect_named(jit.dialect), inference, assignments, is_kernel, shared_bytes),
            stopped=stopped if is_kernel else build.deref(stopped),
            declared_result=result,
            span=span,
        )
        bind(frame)
        try:
            if isinstance(node, cst.Lambda):
                statements.give_back(frame, expressions.evaluate(frame, node.body))
            else:
                statements.suite(frame, node.body)
            if frame.reachable:
                statements.give_back(frame, NONE)
        except Refused as error:
            frame.errors.append(error)
        if inference.restarts:
            inference = Inference({**inference.seeds, **({RETURNS: result} if result else {})}, seeds=inference.seeds)
            continue
        if not frame.errors:
            inference.types.setdefault(RETURNS, t.NONE)
        # A thread that stops returns a zero of the result's type, which this pass may have learned too late.
        if not inference.changed and (result_was_known or not frame.stops or RETURNS not in inference.types):
            break
    if frame.errors:
        raise frame.errors[0]
    if frame.pruning.doubts:
        raise Refused(frame.pruning.doubts[0])
    if frame.stops:
        unit.roles.stop_flags.add(stopped.name)
        if not is_kernel:
            unit.roles.variables[stopped.name] = Role(stopped.name, Kind.PART)
    return frame


def call(frame: Frame, function: Function, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if frame.jit.is_support and function.jit is None:
        function = replace(function, jit=frame.jit)
    if function.jit is None:
        if not frame.jit.calls_plain_functions:
            hint = "decorate it with `@cuda.jit(device=True)` or `@jit.rawkernel(device=True)`"
            refuse("E0607", frame.span, f"`{function.name}` is not a device function", hint)
        function = replace(function, jit=replace(frame.jit, device=True, signatures=()))
    assert function.jit
    arguments = _arguments(frame, function, args, keywords)
    signatures = () if function.jit.is_inlined else function.jit.signatures
    signature = _best_signature(frame, signatures, [value.type for value in arguments.values()])
    types = signature.parameters if signature else tuple(value.type for value in arguments.values())
    passed = [part for pair in zip(arguments.values(), types, strict=True) for part in parts.take_apart(frame, *pair)]
    seen = (pruning.passed(value, function.jit) for value in arguments.values())
    key = function, types, tuple(seen)
    compiled = _specialise(frame, key, list(arguments), signature.returns if signature else None)
    frame.pruning.choices.append(compiled.name)

    passed.append(frame.shared_bytes)
    if compiled.stops:
        passed.append(address_of(frame.stopped))
    result: ir.Expr = ir.Call(
        compiled.name, tuple(passed), parts.result_type(frame.unit, compiled.returns), span=frame.span
    )
    if compiled.has_effects:
        result = frame.effect(result)
    if compiled.stops:
        frame.stops = True
        with frame.block() as leaving:
            frame.dialect.leave(frame)
        frame.emit(ir.If(frame.stopped, tuple(leaving)))
    return replace(parts.unpack(frame, result, compiled.returns), definition=compiled.result)


def _arguments(
    frame: Frame, function: Function, args: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    """By parameter, followed for an inner function by what it uses of its caller's names."""
    params, star = syntax.parameters(function.node), function.node.params.star_arg
    names = [param.name.value for param in params]
    bound = dict(zip(names, args, strict=False))
    if (len(args) > len(names) and not isinstance(star, cst.Param)) or not keywords.keys() <= set(names) - bound.keys():
        frame.mistake(f"`{function.name}` takes ({', '.join(names)})", "compare the call with the definition")
    bound.update(keywords)
    for name, param in zip(names, params, strict=True):
        if name in bound:
            continue
        if param.default is None:
            frame.mistake(f"`{function.name}` needs a value for `{name}`", "compare the call with the definition")
        live = function.defaults
        default = live[name] if live else Evaluator(function.file, function.scope).value(param.default)
        omitted = constants.from_script(frame, "", Found(default))
        # Unless the function is inlined, an omitted number is no literal to it.
        omitted = replace(omitted, constant=None) if isinstance(omitted, Scalar) else omitted
        bound[name] = replace(omitted, definition=pruning.constant(default))
    ordered = {name: bound[name] for name in names}
    if isinstance(star, cst.Param):
        ordered[star.name.value] = Items(tuple(args[len(names) :]))
    if function.jit and function.jit.is_inner:
        body = function.node.body
        own = {*ordered, *syntax.assigned_names(body.body if isinstance(body, cst.BaseSuite) else ())}
        for name in (node.value for node in syntax.walk(body) if isinstance(node, cst.Name)):
            if name not in own and (value := frame.names.get(name)) and not isinstance(value, Unusable):
                ordered[name] = value
    return ordered


def _best_signature(frame: Frame, signatures: Sequence[Signature], types: list[t.Type]) -> Signature | None:
    rated = [(rating, given) for given in signatures if (rating := numba_rules.rate(types, given.parameters))]
    if signatures and not rated:
        frame.mistake(f"no signature of this function takes ({', '.join(map(str, types))})")
    return min(rated, key=lambda entry: entry[0])[1] if rated else None


def _specialise(caller: Frame, key: CallKey, names: Sequence[str], result: t.Type | None) -> Compiled:
    unit, (function, types, _) = caller.unit, key
    if key not in unit.compiled:
        if (function, types) in unit.open_calls or len(unit.open_calls) >= _MAX_CALL_DEPTH:
            refuse("E0609", caller.span, f"`{function.name}` calls itself", "write the recursion as a loop")
        unit.open_calls.append((function, types))
        try:
            unit.compiled[key] = _device_function(caller, key, names, result)
        except Refused as error:
            unit.compiled[key] = error
        unit.open_calls.pop()
    if isinstance(compiled := unit.compiled[key], Refused):
        raise compiled
    return compiled


def _device_function(caller: Frame, key: CallKey, names: Sequence[str], result: t.Type | None) -> Compiled:
    function, types, definitions = key
    unit, jit = caller.unit, function.jit or Jit()
    params: list[ir.Local] = []

    def bind(frame: Frame) -> None:
        params.clear()
        for name, type_, definition in zip(names, types, definitions, strict=True):
            params.extend(_bind_parameter(frame, name, type_, definition))

    span = caller.span if jit.is_support else function.span
    frame = translate(unit, function, span, bind, is_kernel=False, result=result)
    is_seen = jit.is_inlined and len(frame.pruning.returned) == 1
    made = replace(frame.pruning.returned[0], late=True) if is_seen else COMPUTED
    variant = function, types, tuple(frame.pruning.choices)
    if variant not in unit.variants:
        unit.variants[variant] = _add_function(frame, params, types, span)
    return replace(unit.variants[variant], result=made)


def infer_result(function: Function, types: Sequence[t.Type]) -> t.Type:
    def bind(frame: Frame) -> None:
        for param, type_ in zip(syntax.parameters(function.node), types, strict=True):
            _bind_parameter(frame, param.name.value, type_, Definition(Made.ARGUMENT))

    frame = translate(
        Unit(Assumptions(), only_infers=True), function, function.span, bind, is_kernel=False, result=None
    )
    returns = frame.inference.types[RETURNS]
    assert isinstance(returns, t.Type)
    return returns


def _bind_parameter(frame: Frame, name: str, type_: t.Type, definition: Definition) -> Sequence[ir.Local]:
    variables = joins.variables(frame, name, type_)
    frame.names[name] = parts.assemble(type_, iter(variables))
    frame.first_types[name] = type_
    pruning.define(frame, name, definition)
    return variables


def _add_function(frame: Frame, params: Sequence[ir.Local], types: Sequence[t.Type], span: Span) -> Compiled:
    unit, function, jit = frame.unit, frame.function, frame.jit
    hidden = [frame.shared_bytes, *([address_of(frame.stopped)] if frame.stops else [])]
    variables = tuple(ir.Variable(p.name, p.type, span=span) for p in (*params, *hidden) if isinstance(p, ir.Local))
    returns = frame.inference.types[RETURNS]
    assert isinstance(returns, t.Type)
    name = unit.names.fresh(function.name)
    body = (*frame.prologue, *frame.code)
    result_type = parts.result_type(unit, returns)
    made = ir.Function(name, variables, result_type, body, None, jit.inline, comment_of(function), span=span)
    operator = _COMPLEX_OPERATORS.get(function.name, "") if jit.is_support else ""
    unit.functions.append(replace(made, support=jit.is_support, operator=operator))
    unit.roles.suffixes[name] = tuple(map(tuple_name, types))
    if jit.is_support:
        unit.roles.support[name] = function.name
    return Compiled(name, returns, frame.effects > 0, frame.stops, COMPUTED)


def comment_of(function: Function) -> str:
    above = syntax.comment_above(getattr(function.node, "leading_lines", ()))
    return "\n".join(filter(None, (above, syntax.docstring(function.node))))
