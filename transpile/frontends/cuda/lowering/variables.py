"""Variables: local ones, structured bindings, and those that live outside any call."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Literal

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    constants,
    effects,
    expressions,
    function_pointers,
    initialisers,
    members,
    objects,
    places,
    sequencing,
    standard_library,
    syntax,
)
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.interpreter import Interpreter, NotConstant
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import is_function_pointer
from transpile.ir import build

MAX_TABLE_BYTES = 16 << 10
"""A larger read-only `__device__` table stays in global memory, since constant memory is only 64 KB in all."""

_MAX_STRINGS = 256
_TUPLE_SIZE = r"(?:struct|class)\s+(?:\w*\s*::\s*)*tuple_size\s*<\s*"
_CLASSES = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.CLASS_TEMPLATE)
_THREAD_INDICES: dict[str, Literal["threadIdx", "blockIdx", "blockDim", "gridDim"]] = {
    "threadIdx": "threadIdx",
    "blockIdx": "blockIdx",
    "blockDim": "blockDim",
    "gridDim": "gridDim",
}


def declare(frame: Frame, declaration: Node) -> None:
    """One declaration in a function. Types and the like need nothing until they are used."""
    _declare(frame, declaration)
    if frame.instance:
        frame.instance.declare(declaration)


def _declare(frame: Frame, declaration: Node) -> None:
    if declaration.kind is Kind.UNION_DECL and declaration.cursor.is_anonymous_record_decl():
        # The variable that holds its members is not shown, so the union stands for it.
        frame.bindings[declaration] = frame.storage("members", frame.type(declaration), frame.span(declaration))
    if declaration.kind not in syntax.VARIABLES or constants.declare(frame, declaration):
        return
    if number := function_pointers.of_variable(frame, declaration):
        frame.bindings[declaration] = number
        return
    bindings = [child for child in declaration.children if child.kind is Kind.UNEXPOSED_DECL]
    if declaration.kind is Kind.UNEXPOSED_DECL and not bindings:
        return
    if declaration.has(Kind.CUDASHARED_ATTR) and frame.is_kernel and declaration not in frame.used_by_lambdas:
        variable = frame.add(_variable(frame, declaration, declaration.name, ir.Space.SHARED))
        frame.effects.exposed.add(variable.name)
        frame.bindings[declaration] = build.local(variable)
        frame.emit(ir.Declare(variable, span=variable.span))
    elif not declaration.is_static and not declaration.has(Kind.CUDASHARED_ATTR):
        if text := _printed_literal(frame, declaration):
            frame.bindings[declaration] = expressions.value(frame, text)
            return
        name = "_".join(binding.name for binding in bindings) or declaration.name
        local = _reference if declaration.type.is_reference else _object
        sequencing.perform(frame, partial(local, frame, declaration, name))
        if bindings:
            _bind_parts(frame, declaration, bindings)


def _printed_literal(frame: Frame, variable: Node) -> Node | None:
    """The string that a variable starts as, if it is only ever an argument of `printf`, which wants literals."""
    text = syntax.bare(variable.initialiser) if variable.initialiser else None
    if text is None or text.kind is not Kind.STRING_LITERAL or not frame.function or variable in frame.used_by_lambdas:
        return None
    nodes = list(frame.function.walk())
    calls = (node for node in nodes if node.kind is Kind.CALL_EXPR and node.name == "printf")
    printed = {syntax.bare(argument).identity for call in calls for argument in call.arguments}
    uses = {node.identity for node in nodes if node.kind is Kind.DECL_REF_EXPR and node.referenced is variable}
    return text if uses and uses <= printed else None


def _variable(frame: Frame, declaration: Node, name: str, space: ir.Space = ir.Space.PRIVATE) -> ir.Variable:
    type_ = declaration.type
    held = constants.as_declared(frame, declaration, frame.type(declaration))
    const = classes.is_read_only(type_) and not classes.needs_destruction(type_)
    volatile = type_.volatile or type_.innermost.volatile
    return ir.Variable(name, held, space, const, volatile, syntax.alignment(declaration), span=frame.span(declaration))


def _object(frame: Frame, declaration: Node, name: str) -> None:
    type_, init = declaration.type, declaration.initialiser
    if init and syntax.bare(init).kind is Kind.LAMBDA_EXPR and type_.is_class:
        frame.module.naming.suggest(type_, name)
    if init and syntax.is_pointer_shown_as_array(declaration):
        frame.bindings[declaration] = frame.temporary(name, initialisers.argument(frame, init, type_))
        return
    variable = frame.add(_variable(frame, declaration, name))
    frame.bindings[declaration] = place = build.local(variable)
    if init is None or _is_left_undefined(declaration):
        frame.emit(ir.Declare(replace(variable, const=False), span=variable.span))
    elif type_.is_class and syntax.is_left_undefined(declaration) and init.referenced and init.referenced.is_defaulted:
        objects.declare(frame, variable, partial(objects.default_initialise, frame, type_, variable.span))
    else:
        objects.declare(frame, variable, partial(initialisers.value, frame, init, type_))
    if classes.needs_destruction(type_) and declaration is not frame.elided:
        frame.scopes[-1].cleanups.append(objects.cleanup(frame, place, type_))


def _is_left_undefined(declaration: Node) -> bool:
    type_ = declaration.type
    return type_.innermost.is_class and not classes.needs_construction(type_) and syntax.is_left_undefined(declaration)


def _reference(frame: Frame, declaration: Node, name: str) -> None:
    assert declaration.initialiser
    if is_function_pointer(declaration.type):
        frame.bindings[declaration] = frame.temporary(name, expressions.value(frame, declaration.initialiser))
    else:
        bind(frame, declaration, declaration.initialiser, declaration.type.pointee, name)


def bind(frame: Frame, declaration: Node, init: Node, type_: CType, name: str) -> ir.Expr:
    """Make a reference stand for its object: by that object's own name if it has one, else through a pointer."""
    span, init = frame.span(declaration), initialisers.unbraced(init, type_)
    if not syntax.is_object(init) and init.type.plain is type_.plain:
        variable = frame.add(ir.Variable(name, frame.types.of(type_, span), span=span))
        place: ir.Expr = objects.declare(frame, variable, partial(initialisers.value, frame, init, type_))
        if classes.needs_destruction(type_):
            frame.scopes[-1].cleanups.append(objects.cleanup(frame, place, type_))
    else:
        place = places.place_of(frame, initialisers.referent(frame, init, type_, name), name)
        # A temporary that a reference is bound to lives as long as the reference.
        for cleanup in [c for c in frame.temporaries if effects.region(c.place) == effects.region(place)]:
            frame.temporaries.remove(cleanup)
            frame.scopes[-1].cleanups.append(cleanup)
        if not _is_fixed(frame, place) or type_.volatile:
            pointer = places.address(frame, place)
            assert isinstance(pointer.type, ir.Pointer)
            wanted = frame.types.pointer_to(type_, span)
            held = replace(wanted, pointee=place.type, const=wanted.const or pointer.type.const)
            variable = frame.add(ir.Variable(name, held, span=span))
            frame.emit(ir.Declare(variable, pointer, span=span))
            place = build.deref(build.local(variable))
    frame.bindings[declaration] = place
    return place


def _is_fixed(frame: Frame, place: ir.Expr) -> bool:
    """Whether an expression denotes the same object for as long as a reference that is declared now can live."""
    match place:
        case ir.Member(base):
            return _is_fixed(frame, base)
        case ir.Index(base, index) if isinstance(base.type, ir.Array):
            return _is_fixed(frame, base) and (
                places.is_constant(index) or (isinstance(index, ir.Local) and index.name in frame.range_indices)
            )
        case _:
            return isinstance(place, ir.Local | ir.Global)


def _bind_parts(frame: Frame, declaration: Node, bindings: list[Node]) -> None:
    whole, type_, span = frame.bindings[declaration], declaration.type.referent, frame.span(declaration)
    if classes.is_standard(type_, "tuple"):
        for binding, (leaf, leaf_type) in zip(
            bindings, standard_library.tuple_leaves(frame, whole, type_, span), strict=True
        ):
            # An element of an empty class is the leaf's base.
            frame.bindings[binding] = (
                _field(frame, leaf, leaf_type, leaf_type.fields[0], span)
                if leaf_type.fields
                else members.part_of(frame, leaf, leaf_type, leaf_type.bases[0].type, span)
            )
        return
    if classes.is_standard(type_, "array"):
        whole, type_ = members.slot(frame, whole, type_, type_.fields[0], span), type_.fields[0].type
    if type_.is_array:
        frame.bindings.update((binding, places.element(whole, position)) for position, binding in enumerate(bindings))
        return
    owner = classes.holder_of_fields(type_)
    users = (file for file in frame.module.unit.files if not file.ours)
    customised = not type_.declaration.is_ours and any(_may_make_tuple(file.data, type_) for file in users)
    named = rf"{_TUPLE_SIZE}(?:\w*\s*::\s*)*{re.escape(type_.declaration.name)}\s*[<>]"
    if customised and any(re.search(named.encode(), file.data) for file in frame.module.unit.files):
        _bind_by_get(frame, declaration, bindings)
        return
    if customised or len(owner.fields) != len(bindings) or any(field.cursor.is_bitfield() for field in owner.fields):
        Unsupported.HIDDEN.refuse(span, "only arrays and plain fields can be taken apart by a structured binding")
    whole = members.part_of(frame, whole, type_, owner, span)
    for binding, field in zip(bindings, owner.fields, strict=True):
        frame.bindings[binding] = _field(frame, whole, owner, field, span)


def _bind_by_get(frame: Frame, declaration: Node, bindings: list[Node]) -> None:
    """For a class that specialises `std::tuple_size`. libclang hides the calls of `get`, but has their instances."""
    whole, type_, span = frame.bindings[declaration], declaration.type.referent, frame.span(declaration)
    functions = [type_.tree.node(cursor) for cursor in type_.tree.unit.functions if cursor.spelling == "get"]
    methods = [each for each in functions if each.has_this and each.parent.type.plain is type_.plain]
    free = [each for each in functions if [p.type.referent.plain for p in each.arguments] == [type_.plain]]
    for position, binding in enumerate(bindings):
        fitting = [each for each in methods or free if re.search(rf"\bget<{position}U?L?>\(", each.printed())]
        if len({each.first_declaration for each in fitting}) != 1 or classes.needs_destruction(fitting[0].result):
            Unsupported.HIDDEN.refuse(span, f"cannot tell which `get` gives `{binding.name}`")
        if (get := fitting[0]).has_this:
            part = calls.invoke(frame, get, lambda: whole, (), span)
        elif get.arguments[0].type.is_reference or not classes.has_own_copy(type_):
            part = calls.invoke(frame, get, None, (whole,), span)
        else:
            Unsupported.HIDDEN.refuse(span, "this `get` takes a copy of an object with a copy constructor")
        held = frame.temporary(binding.name, places.address(frame, part) if get.result.is_reference else part)
        frame.bindings[binding] = build.deref(held) if get.result.is_reference else held


def _may_make_tuple(text: bytes, type_: CType) -> bool:
    """Whether it may specialise `std::tuple_size` for a class, and not only use it, or specialise it for another."""
    declarations = {node.name for node in map(type_.tree.node, type_.tree.unit.declarations) if node.kind in _CLASSES}
    names = re.findall(rf"{_TUPLE_SIZE}(\w*)(\s*::)?".encode(), text)
    return any(scope or name.decode() not in declarations - {type_.declaration.name} for name, scope in names)


def _field(frame: Frame, whole: ir.Expr, owner: CType, field: Node, span: Span) -> ir.Expr:
    held = members.slot(frame, whole, owner, field, span)
    return build.deref(held) if field.type.is_reference else held


def outside(frame: Frame, declaration: Node, span: Span) -> ir.Expr:
    """A variable that is not the function's own, or that outlives its call."""
    type_ = declaration.type
    if declaration.is_ours and (which := _THREAD_INDICES.get(declaration.name)):
        return ir.Construct(tuple(ir.ThreadIndex(which, axis, span=span) for axis in range(3)), ir.Vector(ir.U32, 3))
    if classes.is_empty(type_) and type_.const:
        return build.zero(frame.types.of(type_, span))
    if string := _fixed_string(declaration):
        return initialisers.value(frame, string, type_)
    if number := function_pointers.of_variable(frame, declaration):
        return number
    module, key = frame.module, declaration.first_declaration
    if key not in module.globals:
        entry = _module_variable(Frame(module, site=span if declaration.is_ours else None), declaration, span)
        module.globals[key] = entry.variable.name
        module.variables[entry.variable.name] = entry
    variable = module.variables[module.globals[key]].variable
    return ir.Global(variable.name, variable.type, span=span)


def _fixed_string(variable: Node) -> Node | None:
    """The initialiser of a constant pointer to a string literal, which can stand wherever the pointer is used."""
    init = (variable.definition or variable).initialiser or variable.initialiser
    is_fixed = variable.type.kind is TypeKind.POINTER and variable.type.const
    return init if is_fixed and init and syntax.bare(init).kind is Kind.STRING_LITERAL else None


def read_string(frame: Frame, item: Node) -> ir.Expr | None:
    """`names[i]`, where `names` is a table of string literals outside the call. No port can hold their addresses."""
    if item.kind is not Kind.ARRAY_SUBSCRIPT_EXPR or item.type.kind is not TypeKind.POINTER:
        return None
    named, index = syntax.bare(item.operands[0]), item.operands[1]
    table = named.referenced if named.kind is Kind.DECL_REF_EXPR else None
    if table is None or table in frame.bindings or not table.type.is_array or not syntax.is_variable(table):
        return None
    init = (table.definition or table).initialiser
    strings = [syntax.bare(each) for each in init.operands] if init and init.kind is Kind.INIT_LIST_EXPR else []
    if not strings or len(strings) != table.type.count or any(each.kind is not Kind.STRING_LITERAL for each in strings):
        return None
    if len(strings) > _MAX_STRINGS:
        return None
    position = expressions.value(frame, index)
    position = position if places.is_simple(position) else frame.temporary("position", position)
    *others, chosen = (expressions.value(frame, each) for each in strings)
    for number, text in reversed(list(enumerate(others))):
        is_this = build.binary(ir.Op.EQ, position, ir.Number(number, ir.I32))
        chosen = ir.Select(is_this, text, chosen, text.type, span=frame.span(item))
    return chosen


def _module_variable(frame: Frame, declaration: Node, span: Span) -> ir.ModuleVariable:
    module, shared = frame.module, declaration.has(Kind.CUDASHARED_ATTR)
    if not shared and not declaration.initialiser:
        declaration = declaration.definition or Unsupported.UNDEFINED.refuse(
            span, f"`{declaration.name}` is declared but not defined in this file"
        )
    type_, init = declaration.type, None if shared or _is_left_undefined(declaration) else declaration.initialiser
    on_device = shared or declaration.has(Kind.CUDADEVICE_ATTR) or declaration.has(Kind.CUDACONSTANT_ATTR)
    lasting = on_device or (declaration.is_local and declaration.is_static)
    if type_.is_reference or not (lasting or (init and classes.is_read_only(type_))):
        Unsupported.CONSTRUCT.refuse(span, f"this use of `{declaration.name}` is not supported")
    variable = _variable(frame, declaration, module.names.fresh(module.naming.of_variable(declaration)))
    value = _initial_value(frame, init, type_) if init else None
    table = variable.const and value is not None
    in_global = declaration.has(Kind.CUDADEVICE_ATTR) and frame.types.layout(variable.type).size > MAX_TABLE_BYTES
    if shared:
        space = ir.Space.SHARED
    elif declaration.has(Kind.CUDACONSTANT_ATTR) or (table and not in_global):
        space = ir.Space.CONSTANT
    else:
        space = ir.Space.GLOBAL
    # A table of functions works only as long as the host cannot put addresses of its own there.
    private = (table and space is ir.Space.CONSTANT) or (value is not None and is_function_pointer(type_.innermost))
    host_name = "" if shared or private or declaration.is_local else module.naming.for_host(declaration)
    if any(other.host_name == host_name for other in module.variables.values()):
        host_name = ""  # The name is also a buffer's identity.
    if host_name:
        frame.types.require_exact(type_, span, host=True)
    comment = module.comments.of(declaration)
    return ir.ModuleVariable(replace(variable, space=space), value, host_name, comment, span=variable.span)


def _initial_value(frame: Frame, init: Node, type_: CType) -> ir.Expr:
    """As it was written if that needs no calls or variables, and else worked out."""
    value = sequencing.full(frame, partial(initialisers.value, frame, init, type_))
    function_pointers.admit(frame.module, *frame.body, value)
    if not frame.body and _is_literal(value):
        return value
    try:
        return Interpreter(frame.module).result(frame.body, value)
    except NotConstant:
        Unsupported.INITIALISER.refuse(frame.span(init), "this value cannot be worked out before the kernel runs")


def _is_literal(value: ir.Expr) -> bool:
    return all(map(_is_literal, value.items)) if isinstance(value, ir.Construct) else places.is_constant(value)
