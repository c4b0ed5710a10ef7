"""Function pointers, which the targets lack. Each is a number, and a call through one is a `switch`.

A call through a pointer that is known while porting is a plain call.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from transpile import ir
from transpile.core.diagnostics import Refused, Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    expressions,
    initialisers,
    members,
    places,
    sequencing,
    statements,
    syntax,
)
from transpile.frontends.cuda.lowering.effects import Summary
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.interpreter import known_value
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import FUNCTION_ID, is_function_pointer
from transpile.ir import build

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder


class Signature(NamedTuple):
    result: CType
    parameters: tuple[CType, ...]
    owner: CType | None = None
    """The class of a method."""
    is_const: bool = False


@dataclass
class Dispatcher:
    """All that is known of the pointers to functions of one signature."""

    name: str = ""
    span: Span | None = None
    numbers: dict[Node, ir.Constant] = field(default_factory=dict)
    """Of each function that any code names. Some of that code may only run while porting."""
    candidates: set[Node] = field(default_factory=set)
    """Those whose number a port can hold."""


def number_of(frame: Frame, function: Node, span: Span) -> ir.Constant:
    """The function is not lowered until it is called or `admit` meets its number."""
    module, function = frame.module, function.definition or function
    numbers = module.dispatchers[_signature_of(function)].numbers
    if function not in numbers:
        number = ir.Number(len(numbers) + 1, FUNCTION_ID)
        constant = module.constant(f"{module.naming.of_function(function)}_function", number, defined_at=span)
        numbers[function] = constant
        module.numbered[constant.name].append(function)
    return numbers[function]


def admit(module: ModuleBuilder, *code: ir.Node) -> None:
    """Lower the functions whose numbers this code holds, or what it calls, and make them candidates."""
    pending, seen = list(code) if module.numbered else [], set[str]()
    while pending:
        for node in ir.find(ir.Call | ir.Constant, pending.pop()):
            if isinstance(node, ir.Call):
                names = [node.function]
            else:
                functions = module.numbered.get(node.name, ())
                names = [
                    module.callee(function, node.span if node.span.file else node.defined_at).name
                    for function in functions
                ]
                for function in functions:
                    module.dispatchers[_signature_of(function)].candidates.add(function)
            pending += (module.functions[name] for name in names if name in module.functions and name not in seen)
            seen.update(names)


def known_function(frame: Frame, pointer: Node) -> Node | None:
    """What a pointer points to, if that can be worked out while porting, as that of a `constexpr` one can."""
    module = frame.module
    apart = Frame(module, site=frame.span(pointer) if frame.is_ours else None)
    for node in pointer.walk():
        if node.kind is Kind.DECL_REF_EXPR and node.referenced in frame.bindings:
            apart.bindings[node.referenced] = frame.bindings[node.referenced]
        elif node.kind in (Kind.LAMBDA_EXPR, Kind.StmtExpr):
            return None
    if syntax.mentions_this(pointer) or not all(map(places.is_constant, apart.bindings.values())):
        return None
    try:
        value = sequencing.full(apart, partial(expressions.value, apart, pointer))
    except Refused:
        return None
    number = known_value(module, value, apart.body)
    numbers = module.dispatchers[_signature(pointer.type)].numbers
    return next((function for function, constant in numbers.items() if constant.value == number), None)


def of_variable(frame: Frame, variable: Node) -> ir.Constant | None:
    """The number that a variable always holds."""
    type_ = variable.type
    if not (is_function_pointer(type_) and (type_.const or type_.is_reference) and syntax.is_variable(variable)):
        return None
    init = variable.initialiser or (variable.definition and variable.definition.initialiser)
    function = known_function(frame, init) if init and is_function_pointer(init.type) else None
    return number_of(frame, function, frame.span(variable)) if function else None


def of_overload(frame: Frame, functions: list[Node], pointer: CType, span: Span) -> ir.Expr:
    fitting = [function for function in functions if _signature_of(function) == _signature(pointer)]
    if len(fitting) != 1:
        Unsupported.HIDDEN.refuse(span, "cannot tell which function of this name these braces take")
    return number_of(frame, fitting[0], span)


def of_closure(frame: Frame, closure: CType, span: Span) -> ir.Expr:
    if not (operators := classes.methods_named(closure, "operator()")):
        Unsupported.FUNCTION_POINTER.refuse(span, "a generic lambda cannot become a function pointer")
    return number_of(frame, operators[0], span)


def call(frame: Frame, node: Node, pointer: Node, arguments: list[Node]) -> ir.Expr:
    module, span, this = frame.module, frame.span(node), None
    if bound := syntax.bound_method(pointer):
        pointer = bound[1]
        this = partial(members.selected, frame, node, bound[0], pointer.type.owner)
    if not is_function_pointer(pointer.type):
        Unsupported.CONSTRUCT.refuse(span, "this kind of call is not supported")
    if function := known_function(frame, pointer):
        return calls.invoke(frame, function, this or _closure(module, function, span), arguments, span)
    result, parameters, _, _ = signature = _signature(pointer.type)
    if any(map(classes.needs_destruction, parameters)):
        Unsupported.FUNCTION_POINTER.refuse(span, "an object with a destructor is passed through a function pointer")
    dispatcher = module.dispatchers[signature]
    if not dispatcher.name:
        dispatcher.name, dispatcher.span = module.names.fresh(f"call_{syntax.bare(pointer).name or 'function'}"), span
        module.summaries[dispatcher.name] = Summary(frozenset(), True, frozenset())
    steps: list[sequencing.Step] = [lambda: places.address(frame, this())] if this else []
    steps.append(partial(expressions.value, frame, pointer))
    steps += [partial(initialisers.argument, frame, *pair) for pair in zip(arguments, parameters, strict=True)]
    value = ir.Call(dispatcher.name, tuple(sequencing.in_order(frame, steps)), frame.types.of(result, span), span=span)
    return build.deref(value) if result.is_reference else value


def dispatch(module: ModuleBuilder, signature: Signature, dispatcher: Dispatcher) -> ir.Function:
    """The function that calls whichever candidate a number stands for. A method's object comes before the number."""
    assert dispatcher.span
    frame, span, (result, parameters, owner, is_const) = Frame(module), dispatcher.span, signature
    returns = module.types.of(result, span)
    objects = [frame.invent("self", ir.Pointer(module.types.of(owner, span), const=is_const), span)] if owner else []
    this = partial(build.deref, build.local(objects[0])) if objects else None
    chosen = frame.invent("function", FUNCTION_ID, span)
    params = [frame.invent(f"argument{at}", module.types.of(type_, span), span) for at, type_ in enumerate(parameters)]
    arguments = [
        build.deref(build.local(param)) if type_.is_reference else build.local(param)
        for param, type_ in zip(params, parameters, strict=True)
    ]
    cases = []
    for function, number in (pair for pair in dispatcher.numbers.items() if pair[0] in dispatcher.candidates):
        with frame.capture() as body:
            value = calls.invoke(frame, function, this or _closure(module, function, span), arguments, span)
            statements.return_call(frame, value, by_reference=result.is_reference)
        cases.append(ir.Case(number, statements.enclosed(body)))
    ending = () if returns == ir.VOID else (ir.Return(build.zero(returns)),)
    switch = ir.Switch(build.local(chosen), tuple(cases), span=span)
    return ir.Function(dispatcher.name, (*objects, chosen, *params), returns, (switch, *ending), span=span)


def _closure(module: ModuleBuilder, function: Node, span: Span) -> sequencing.Step | None:
    """A lambda that can be pointed to captures nothing."""
    return partial(build.zero, module.types.of(function.parent.type, span)) if function.has_this else None


def _signature_of(function: Node) -> Signature:
    is_method = function.has_this and not syntax.is_closure(function.parent)
    return _signature(function.type, function.parent.type.plain if is_method else None)


def _signature(type_: CType, owner: CType | None = None) -> Signature:
    """Of a function, or of a pointer to one."""
    owner = type_.owner if type_.kind is TypeKind.MEMBERPOINTER else owner
    function = type_ if type_.kind is TypeKind.FUNCTIONPROTO else type_.pointee
    written, tree = function.plain.written, function.tree
    result, *parameters = (tree.type(each).plain for each in (written.get_result(), *written.argument_types()))
    return Signature(result, tuple(parameters), owner, bool(owner) and "const" in function.spelling.rpartition(")")[2])
