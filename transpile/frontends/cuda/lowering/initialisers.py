"""Giving a value to a variable, parameter, field or result.

libclang shows braces as they were written, so C++'s rules for them are applied here: brace elision, designators,
default members, and the conversions and constructors that each item needs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from functools import partial

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    constants,
    conversions,
    expressions,
    function_pointers,
    members,
    objects,
    overloads,
    places,
    sequencing,
    syntax,
)
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import is_function_pointer
from transpile.ir import build

_LISTS = (Kind.INIT_LIST_EXPR, Kind.CXX_PAREN_LIST_INIT_EXPR)


def value(frame: Frame, node: Node, type_: CType, into: ir.Expr | None = None) -> ir.Expr:
    """What an object of this type holds once `node` has initialised it. `objects` explains `into`."""
    span = frame.span(node)
    if is_function_pointer(type_) and (named := syntax.overload_set(node)) is not None:
        return function_pointers.of_overload(frame, named, type_, span)
    if type_.is_reference:
        if is_function_pointer(type_):
            return expressions.value(frame, node)
        if classes.needs_destruction(type_.pointee) and not syntax.is_object(node):
            Unsupported.LIFETIME.refuse(span, "a reference member keeps a temporary with a destructor alive")
        return places.address(frame, referent(frame, node, type_.pointee, "value"))
    if type_.is_class or type_.is_array:
        node = syntax.creation(node)
    if node.kind in _LISTS:
        return _braces(frame, node, type_, into)
    if type_.is_array:
        return _array(frame, node, type_, into)
    if type_.is_class:
        return _object(frame, node, type_, into)
    if node.type.is_class:
        return _by_conversion_function(frame, node, type_)
    return conversions.standard(frame, expressions.value(frame, node), node.type, type_, span)


def argument(frame: Frame, node: Node, type_: CType) -> ir.Expr:
    """`value` for a parameter, which is a pointer even if it was written as an array."""
    if type_.is_array:
        return conversions.standard(frame, expressions.value(frame, node), node.type, type_, frame.span(node))
    return value(frame, node, type_)


def referent(frame: Frame, node: Node, type_: CType, name: str | None) -> ir.Expr:
    """What a reference to this type binds to. A new value is put in a temporary only if that is given a name."""
    node = unbraced(node, type_)
    if node.kind not in _LISTS and type_.is_class and classes.derives_from(node.type, type_):
        if syntax.is_object(node) or node.type.plain is not type_.plain:
            return members.part_of(frame, objects.materialised(frame, node), node.type, type_, frame.span(node))
    elif syntax.is_object(node) and (node.type.plain is type_.plain or type_.is_array):
        return expressions.value(frame, node)
    if name or classes.needs_destruction(type_):
        return objects.temporary(frame, node, type_, name or "value")
    return value(frame, node, type_)


def unbraced(node: Node, type_: CType) -> Node:
    """The object in `T& r{object}`, where libclang makes the braces look like a new one."""
    only = node.operands[0] if node.kind is Kind.INIT_LIST_EXPR and len(node.operands) == 1 else None
    return only if only and (only.type.plain is type_.plain or classes.derives_from(only.type, type_)) else node


def _array(frame: Frame, node: Node, type_: CType, into: ir.Expr | None) -> ir.Expr:
    span = frame.span(node)
    if node.kind is Kind.STRING_LITERAL:
        array = frame.types.of(type_, span)
        assert isinstance(array, ir.Array)
        items = (constants.character(byte, array.element, span) for byte in syntax.string_bytes(node))
        return ir.Construct(tuple(items), array, span=span)
    if node.kind is Kind.CALL_EXPR and not syntax.is_object(node):
        return objects.default_value(frame, type_, span, into)
    return expressions.value(frame, syntax.copied_array(node))


def _object(frame: Frame, node: Node, type_: CType, into: ir.Expr | None) -> ir.Expr:
    span = frame.span(node)
    if node.type.plain is type_.plain and not syntax.is_object(node):
        function = syntax.call_parts(node).function if node.kind is Kind.CALL_EXPR else None
        if function and function.kind is Kind.CONSTRUCTOR:
            return objects.construct(frame, function, node.arguments, type_, span, into)
        return expressions.value(frame, node)
    if classes.derives_from(node.type, type_):
        source = members.part_of(frame, objects.materialised(frame, node), node.type, type_, span)
        return objects.copy(frame, source, type_, span, into, move=syntax.is_expiring(node))
    if overloads.conversion_function(node.type, type_):
        return _by_conversion_function(frame, node, type_)
    return objects.construct(frame, overloads.constructor(type_, [node], span), [node], type_, span, into)


def _by_conversion_function(frame: Frame, node: Node, type_: CType) -> ir.Expr:
    span = frame.span(node)
    if syntax.is_closure(node.type.declaration):
        expressions.perform(frame, node)
        pointer = function_pointers.of_closure(frame, node.type, span)
        return conversions.convert(frame, pointer, frame.types.of(type_, span))
    function = overloads.conversion_function(node.type, type_) or Unsupported.HIDDEN.refuse(
        span, f"cannot tell how `{node.type.plain.spelling}` becomes `{type_.plain.spelling}` here"
    )
    result = calls.invoke(frame, function, partial(members.selected, frame, node, node, function.parent.type), (), span)
    return result if type_.is_class else conversions.standard(frame, result, function.result.referent, type_, span)


def _braces(frame: Frame, node: Node, type_: CType, into: ir.Expr | None) -> ir.Expr:
    items, span = node.operands, frame.span(node)
    if not items:
        return objects.default_value(frame, type_, span, into)
    if not (type_.is_class or type_.is_array) or (len(items) == 1 and _is_whole(items[0], type_, sole=True)):
        return value(frame, items[0], type_, into)
    if not classes.is_aggregate(type_):
        return objects.construct(frame, overloads.constructor(type_, items, span), items, type_, span, into)
    remaining = deque(items)
    fill = _match(frame, remaining, type_, span)
    if remaining:
        Unsupported.HIDDEN.refuse(frame.span(remaining[0]), "cannot tell what this item initialises")
    return fill(into)


def _is_whole(item: Node, type_: CType, *, sole: bool = False) -> bool:
    """Whether an item initialises all of an aggregate, and not just its first part."""
    if item.kind in _LISTS:
        return not sole
    if type_.is_array:
        return syntax.bare(item).kind is Kind.STRING_LITERAL and type_.element.size == 1 and not type_.element.is_array
    return classes.derives_from(item.type, type_) or (
        not sole and bool(overloads.conversion_function(item.type, type_))
    )


def _take(frame: Frame, items: deque[Node], type_: CType, span: Span) -> objects.Filler:
    """Take the items for one part. An aggregate without braces of its own takes as many as it has room for."""
    if classes.is_aggregate(type_) and not _is_whole(items[0], type_):
        return _match(frame, items, type_, span, elided=True)
    return partial(value, frame, items.popleft(), type_)


def _match(frame: Frame, items: deque[Node], type_: CType, span: Span, *, elided: bool = False) -> objects.Filler:
    if type_.is_array:
        elements: list[objects.Filler] = []
        while items and len(elements) < (type_.count or 0):
            elements.append(_take(frame, items, type_.element, span))
        return partial(_assemble_array, frame, type_, elements, span)
    parts = deque(classes.subobjects(type_))
    given: dict[Node, objects.Filler] = {}
    while items and parts and not (given and classes.is_union(type_)):
        if designated := syntax.designator(items[0]):
            field, item = designated
            if elided or field not in parts:
                break
            while parts[0] is not field:
                parts.popleft()
            items[0] = item
        part = parts.popleft()
        given[part] = _take(frame, items, part.type, span)
    return partial(assemble, frame, type_, given, span)


def _assemble_array(frame: Frame, type_: CType, given: list[objects.Filler], span: Span, _: ir.Expr | None) -> ir.Expr:
    if classes.needs_construction(type_.element):
        given = given + [partial(objects.default_value, frame, type_.element, span)] * ((type_.count or 0) - len(given))
    return _construct(frame, frame.types.of(type_, span), given, span)


def assemble(
    frame: Frame, type_: CType, given: Mapping[Node, objects.Filler], span: Span, into: ir.Expr | None
) -> ir.Expr:
    """An object from the values of some of its parts. The others have their defaults, or are zero."""
    record, parts = frame.types.record(type_, span), classes.initialised_parts(type_, given)
    defaults = {part: node for part in parts if part not in given and (node := syntax.default_member_value(part))}
    active = [part for part in parts if part in given or part in defaults or classes.needs_construction(part.type)]
    types = frame.types.fields(record.type)
    names = list(types)
    slots = [record.slots.get(part) for part in active]
    uses_itself = any(map(syntax.mentions_this, defaults.values()))
    in_union = classes.is_union(type_) and any(slot and slot.name != names[0] for slot in slots)
    if uses_itself or in_union or classes.is_polymorphic(type_) or any(slot is None or slot.bits for slot in slots):
        whole = objects.storage(frame, type_, span, into, self_referring=uses_itself and classes.holds_pointers(type_))
        places.store(frame, whole, build.zero(whole.type))
        objects.initialise_parts(frame, whole, type_, given, span)
        return whole
    fillers = {}
    for part in active:
        default = partial(value, frame, defaults[part], part.type) if part in defaults else None
        fillers[record.slots[part].name] = (
            given.get(part) or default or partial(objects.default_value, frame, part.type, span)
        )
    count = max((names.index(name) + 1 for name in fillers), default=0)
    return _construct(frame, record.type, [fillers.get(name) or _zero(types[name]) for name in names[:count]], span)


def _zero(type_: ir.Type) -> objects.Filler:
    return lambda _: build.zero(type_)


def _construct(frame: Frame, type_: ir.Type, fillers: list[objects.Filler], span: Span) -> ir.Expr:
    items = sequencing.in_order(frame, (partial(fill, None) for fill in fillers))
    return ir.Construct(tuple(map(places.as_items, items)), type_, span=span)
