"""The lives of objects: construction, copying and destruction, most of which libclang does not show.

A function that takes `into` may build the object there, and then returns `into` itself. Otherwise it returns a value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    constants,
    conversions,
    expressions,
    initialisers,
    members,
    places,
    sequencing,
    syntax,
)
from transpile.frontends.cuda.lowering.bit_fields import BitField
from transpile.frontends.cuda.lowering.frame import Cleanup, Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import is_half
from transpile.ir import build
from transpile.ir.places import holds

Filler = Callable[[ir.Expr | None], ir.Expr]
"""Makes the value of one part of an object, given `into`."""


def construct(
    frame: Frame,
    constructor: Node,
    arguments: Sequence[calls.Operand],
    type_: CType,
    span: Span,
    into: ir.Expr | None = None,
) -> ir.Expr:
    if type_.is_array:
        return default_value(frame, type_, span, into)
    if constructor.is_defaulted:
        if not arguments:
            return default_value(frame, type_, span, into)
        source = materialised(frame, arguments[0]) if isinstance(arguments[0], Node) else arguments[0]
        return copy(frame, source, type_, span, into, move=bool(constructor.cursor.is_move_constructor()))
    if is_half(type_) and (read := _volatile_half(frame, arguments[0], type_)):
        return read
    if syntax.is_inherited(constructor):
        bases, inherited = classes.inherited_constructor(
            constructor, constructor.parent.type
        ) or Unsupported.HIDDEN.refuse(span, "cannot tell which inherited constructor this is")
        make = partial(construct, frame, inherited, arguments, bases[-1].type, span)
        for base, owner in reversed(list(zip(bases, (type_, *(base.type for base in bases)), strict=False))):
            make = partial(initialisers.assemble, frame, owner, {base: make}, span)
        return make(into)
    if not frame.module.callee(constructor, span).in_place:
        return calls.invoke(frame, constructor, None, arguments, span)
    place = storage(frame, type_, span, into, self_referring=True)
    sequencing.discard(frame, calls.invoke(frame, constructor, lambda: place, arguments, span))
    return place


def _volatile_half(frame: Frame, argument: calls.Operand, type_: CType) -> ir.Expr | None:
    """C++ copies a `volatile __half` by way of `__half_raw`, which comes to one plain read."""
    if not isinstance(argument, Node) or (call := syntax.bare(argument)).kind is not Kind.CALL_EXPR:
        return None
    function, target, _, _ = syntax.call_parts(call)
    if not function or function.kind is not Kind.CONVERSION_FUNCTION or function.parent.type.plain is not type_.plain:
        return None
    return members.selected(frame, call, target, type_) if function.result.is_class else None


def storage(frame: Frame, type_: CType, span: Span, into: ir.Expr | None, *, self_referring: bool = False) -> ir.Expr:
    """Somewhere to build an object. Without `into` it will be moved afterwards, which it must not be able to notice."""
    if into is None and self_referring:
        Unsupported.LIFETIME.refuse(span, f"`{type_.plain.spelling}` keeps its own address, so it cannot be moved")
    return into or frame.storage(_noun(frame, type_), frame.types.of(type_, span), span)


def _noun(frame: Frame, type_: CType) -> str:
    return frame.module.naming.of_object(type_.declaration) if type_.is_class else "items"


def default_value(frame: Frame, type_: CType, span: Span, into: ir.Expr | None = None) -> ir.Expr:
    """The value of `T()`."""
    if not classes.needs_construction(type_):
        return build.zero(frame.types.of(type_, span))
    if type_.is_array:
        array = storage(frame, type_, span, into)
        places.each_element(frame, array, lambda i: _fill(frame, build.index(array, i), type_.element, span))
        return array
    if constructor := classes.default_constructor(type_):
        return construct(frame, constructor, (), type_, span, into)
    if classes.has_only_constructor_templates(type_):
        Unsupported.HIDDEN.refuse(span, f"cannot tell which constructor of `{type_.plain.spelling}` runs here")
    return initialisers.assemble(frame, type_, {}, span, into)


def default_initialise(frame: Frame, type_: CType, span: Span, into: ir.Expr | None) -> ir.Expr:
    """`T x;`, which unlike `T()` spends no time on zeroing the arrays in it."""
    plain = type_.is_class and not classes.default_constructor(type_) and not classes.has_constructor_template(type_)
    if into is None or not plain or not holds(into.type, ir.Array, frame.types.structs):
        return default_value(frame, type_, span, into)
    initialise_parts(frame, into, type_, {}, span)
    return into


def _fill(frame: Frame, place: ir.Expr, type_: CType, span: Span) -> None:
    sequencing.perform(frame, lambda: places.store(frame, place, default_value(frame, type_, span, place)))


def initialise_parts(frame: Frame, whole: ir.Expr, type_: CType, given: Mapping[Node, Filler], span: Span) -> None:
    """Give each base and field its value in turn, or its default. What has neither is left as it is."""
    parts = classes.initialised_parts(type_, given)
    _initialise(frame, whole, type_, [part for part in parts if part.kind is not Kind.FIELD_DECL], given, span)
    _mark(frame, whole, type_, span)
    _initialise(frame, whole, type_, [part for part in parts if part.kind is Kind.FIELD_DECL], given, span)


def _mark(frame: Frame, whole: ir.Expr, type_: CType, span: Span) -> None:
    if classes.is_polymorphic(type_):
        frame.module.virtuals.mark(frame, whole, type_, span)


def _initialise(
    frame: Frame, whole: ir.Expr, type_: CType, parts: list[Node], given: Mapping[Node, Filler], span: Span
) -> None:
    for part in parts:
        default = syntax.default_member_value(part)
        if part not in given and not default and not classes.needs_construction(part.type):
            continue
        target = members.stored(frame, whole, type_, part, span)
        into = None if isinstance(target, BitField) else target
        if part in given:
            value = given[part](into)
        elif default:
            with frame.acting_on(whole, type_):
                value = initialisers.value(frame, default, part.type, into)
        else:
            value = default_initialise(frame, part.type, span, into)
        if isinstance(target, BitField):
            sequencing.discard(frame, members.write_bits(frame, target, value))
        elif value is not target and classes.is_empty(part.type):
            sequencing.discard(frame, value)
        else:
            places.store(frame, target, value)


def copy(
    frame: Frame, source: ir.Expr, type_: CType, span: Span, into: ir.Expr | None = None, *, move: bool = False
) -> ir.Expr:
    """A new object made from an existing one."""
    if not classes.has_own_copy(type_):
        if not classes.is_empty(type_):
            return source
        sequencing.discard(frame, source)
        return build.zero(source.type)
    if constructor := classes.copy_constructor(type_, move=move):
        return construct(frame, constructor, (source,), type_, span, into)
    source = places.pinned(frame, places.place_of(frame, source))
    result = storage(frame, type_, span, into)
    if type_.is_array:

        def copy_element(i: ir.Expr) -> None:
            target = build.index(result, i)
            places.store(frame, target, copy(frame, build.index(source, i), type_.element, span, target, move=move))

        places.each_element(frame, result, copy_element)
        return result
    for part in frame.types.record(type_, span).slots:
        held = members.slot(frame, source, type_, part, span)
        target = members.slot(frame, result, type_, part, span)
        places.store(frame, target, copy(frame, held, part.type, span, target, move=move) if part else held)
    _mark(frame, result, type_, span)
    return result


def materialised(frame: Frame, node: Node) -> ir.Expr:
    """An expression that is used as an object. If it makes one with a destructor, that is now due."""
    if not node.type.is_class or syntax.is_object(node):
        return expressions.value(frame, node)
    if classes.needs_destruction(node.type):
        return temporary(frame, node, node.type, _noun(frame, node.type))
    # A plain copy, as in `T(x).change()`, lowers to its source.
    value = expressions.value(frame, node)
    return frame.temporary(_noun(frame, node.type), value) if places.is_object(value) else value


def temporary(frame: Frame, node: Node, type_: CType, name: str) -> ir.Expr:
    """An object that lives to the end of the full expression."""
    variable = frame.invent(name, frame.types.of(type_, frame.span(node)), frame.span(node))
    place = declare(frame, variable, partial(initialisers.value, frame, node, type_))
    frame.effects.exposed.add(variable.name)
    if classes.needs_destruction(type_):
        frame.temporaries.append(cleanup(frame, place, type_))
    return place


def declare(frame: Frame, variable: ir.Variable, fill: Filler) -> ir.Local:
    """Declare a variable with an initialiser if that can be one expression, and else build it where it is."""
    place = build.local(variable)
    with frame.capture() as before:
        value = fill(place)
    if value is not place and not places.mentions(variable.name, *before):
        frame.emit(*before, ir.Declare(variable, places.as_items(value), span=variable.span))
        return place
    frame.variables[variable.name] = variable = replace(variable, const=False)
    zero = build.zero(place.type)
    zeroed = before[:1] == [build.assign(place, zero)]
    frame.emit(ir.Declare(variable, zero if zeroed else None, span=variable.span), *before[zeroed:])
    places.store(frame, place, value)
    return place


def placed(frame: Frame, node: Node) -> ir.Expr:
    """`new (address) T(...)`."""
    span, type_ = frame.span(node), node.type.pointee.plain
    address, init, is_default = syntax.placement(node) or Unsupported.ALLOCATION.refuse(
        span, "`new` is supported in kernels only as the standard `new (address) T`, for one object"
    )
    while inner := _before_void(address):
        address = inner
    if address.type.pointee.plain is not type_:
        frame.types.require_exact(type_, span)
    given = places.decay(frame, expressions.value(frame, address))
    pointer = frame.temporary("placed", conversions.convert(frame, given, frame.types.pointer_to(type_, span)))
    place = build.deref(pointer)
    if init is None or (is_default and not classes.needs_construction(type_)):
        return pointer
    if is_default and (constructor := syntax.bare(init).referenced) and constructor.is_defaulted:
        value = default_initialise(frame, type_, span, place)
    else:
        value = initialisers.value(frame, init, type_, place)
    if value is not place and classes.is_empty(type_):
        sequencing.discard(frame, value)
    else:
        places.store(frame, place, value)
    return pointer


def _before_void(node: Node) -> Node | None:
    """The pointer that a cast to `void *` takes, whose type tells whether the memory is seen as another."""
    inner = node.operands[-1] if node.kind in (*syntax.CASTS, Kind.PAREN_EXPR) else syntax.implicit_operand(node)
    return inner if syntax.is_void_pointer(node.type) and inner and inner.type.kind is TypeKind.POINTER else None


def cleanup(frame: Frame, place: ir.Expr, type_: CType) -> Cleanup:
    with frame.capture() as body:
        _destroy(frame, place, type_)
    return Cleanup(place, body)


def _destroy(frame: Frame, place: ir.Expr, type_: CType) -> None:
    if not classes.needs_destruction(type_):
        return
    if type_.is_array:
        last = ir.Number((type_.count or 0) - 1, ir.I32)
        places.each_element(
            frame, place, lambda i: _destroy(frame, build.index(place, build.binary(ir.Op.SUB, last, i)), type_.element)
        )
        return
    if syntax.is_closure(type_.declaration):
        Unsupported.LIFETIME.refuse(place.span, "a lambda captures a copy of an object that has a destructor")
    if destructor := classes.destructor(type_):
        _mark(frame, place, type_, place.span)
        sequencing.discard(frame, calls.invoke(frame, destructor, lambda: place, (), place.span, is_direct=True))
    for part in () if classes.is_union(type_) else reversed(classes.subobjects(type_)):
        if classes.needs_destruction(part.type):
            _destroy(frame, members.slot(frame, place, type_, part, place.span), part.type)


def closure(frame: Frame, node: Node) -> ir.Expr:
    """A lambda's value: a struct of what it captures."""
    span = frame.span(node)
    declared = syntax.initialised_captures(node)
    captures = syntax.captures(node.type)

    def capture(variable: Node | None, by_reference: bool, type_: CType) -> ir.Expr:
        if variable in declared:
            assert variable and variable.initialiser
            return initialisers.value(frame, variable.initialiser, variable.type)
        if variable is None:
            source = members.selected(frame, node, None, type_)
        else:
            known = frame.bindings.get(variable) or constants.of_variable(frame, variable)
            source = known or Unsupported.HIDDEN.refuse(span, f"cannot tell how this lambda captures `{variable.name}`")
        return places.address(frame, source) if by_reference else places.as_items(copy(frame, source, type_, span))

    for variable in declared:
        if variable.initialiser and all(variable is not used.variable for used in captures):
            expressions.perform(frame, variable.initialiser)
    items = sequencing.in_order(frame, (partial(capture, *used) for used in captures))
    return ir.Construct(tuple(items), frame.type(node), span=span)
