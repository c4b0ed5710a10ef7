"""Kernels, functions, methods, constructors and lambdas as plain IR functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.core.program import Kernel, Origin
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.index.user_rules import added_rules
from transpile.frontends.cuda.lowering import (
    assembly,
    classes,
    constants,
    effects,
    initialisers,
    members,
    objects,
    overloads,
    places,
    sequencing,
    signatures,
    statements,
    syntax,
    tail_calls,
)
from transpile.frontends.cuda.lowering.comments import BLANK_LINE, without_remarks_on
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee, Known, Passing
from transpile.frontends.cuda.lowering.types import is_function_pointer
from transpile.ir import build
from transpile.ir.places import holds, locals_in
from transpile.rulebook.rule import signature_of

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder

_GLOBAL_SCOPES = (Kind.TRANSLATION_UNIT, Kind.LINKAGE_SPEC)


def kernel(module: ModuleBuilder, node: Node, name: str, described: Kernel) -> ir.Function:
    frame = Frame(module, node)
    frame.is_kernel = True
    params = []
    for position, (parameter, public) in enumerate(zip(node.arguments, described.parameters, strict=True)):
        module.types.require_exact(parameter.type, parameter.span, host=True)
        variable = _parameter(frame, parameter, public.name, by_address=parameter.type.is_reference)
        origin = Origin("buffer" if isinstance(variable.type, ir.Pointer) else "value", position)
        params.append(replace(variable, origin=origin))
    entry = ir.Entry(described.name, described.parameters, described.max_threads)
    comment = module.comments.of(node)
    made = ir.Function(name, tuple(params), ir.VOID, _body(frame, node), entry, comment=comment, span=described.span)
    return replace(made, family=module.naming.family(node))


def lower(module: ModuleBuilder, declaration: Node, site: Span, known: Known = ()) -> Callee:
    """`site` is the call that first needs it."""
    node = declaration.definition or _linked_by_name(declaration) or declaration
    if node.has(Kind.CUDAGLOBAL_ATTR):
        Unsupported.CONSTRUCT.refuse(site, f"the kernel `{node.name}` cannot be used from device code")
    if _has_rule(module, node, site):
        return _builtin(module, node, site)
    if node.is_ours and (error := module.unit.error_in_our_function(node.cursor)):
        Unsupported.CONSTRUCT.refuse(site, f"`{node.name}` does not compile in this file: {error}")
    if node.body is None:
        if not node.first_declaration.is_ours or node.has_this:
            Unsupported.UNDEFINED.refuse(site, f"`{node.name}` is declared but not defined in this file")
        return _builtin(module, node, site)
    frame = Frame(module, node, site if node.is_ours else None)
    span = frame.span(node)
    if not _is_special(node):
        frame.returns = constants.as_declared(frame, node, module.types.of_parameter(node.result, span))
    if node.result.is_class and (classes.has_own_copy(node.result) or classes.needs_destruction(node.result)):
        frame.elided = syntax.returned_variable(node)
    types = [node.parent.type] * node.has_this + [parameter.type.referent for parameter in node.arguments]
    passing = [Passing.POINTER] * node.has_this + [passing_of(parameter.type) for parameter in node.arguments]
    params = [_self(frame, node)] if node.has_this else []
    for parameter, how in zip(node.arguments, passing[node.has_this :], strict=True):
        params.append(_parameter(frame, parameter, parameter.name or "unused", by_address=how is Passing.POINTER))
    for position, value in known:
        parameter, frame.is_level = node.arguments[position], True
        constant = module.constant(parameter.name, ir.Number(value, frame.type(parameter)), local=True)
        frame.bindings[parameter] = frame.constants.setdefault(constant.name, constant)
        passing[node.has_this + position] = Passing.OMITTED
    name = module.names.fresh("_".join((module.naming.of_function(node), *(str(abs(value)) for _, value in known))))
    inline, comment = syntax.inlining(node), module.comments.of(node)
    function = ir.Function(name, tuple(params), frame.returns, _body(frame, node), None, inline, comment, span=span)
    symbol = "" if node.name.isidentifier() else node.name.removeprefix("operator").strip()
    function = replace(function, instruction=assembly.instruction_of(node), support=node.is_ours, operator=symbol)
    function = replace(function, family=module.naming.family(node))
    return _simplified(frame, node, tail_calls.as_loop(frame, function), types, passing)


def _linked_by_name(declaration: Node) -> Node | None:
    """The definition that a linker gives an `extern "C"` prototype whose pointers differ from it only in `const`."""
    if declaration.kind is not Kind.FUNCTION_DECL or declaration.is_ours:
        return None

    def shape(function: Node) -> list[tuple[bool, CType]]:
        types = (function.result, *(parameter.type for parameter in function.arguments))
        inner = (
            (each, each.element if each.is_array else each.pointee if each.kind is TypeKind.POINTER else each)
            for each in types
        )
        return [(whole is part, part.plain) for whole, part in inner]

    namesakes = (
        each for each in overloads.free_functions(declaration.tree) if each.name == declaration.name and each.body
    )
    linked = (each for each in namesakes if each.cursor.mangled_name == declaration.cursor.mangled_name)
    return next((each for each in linked if shape(each) == shape(declaration)), None)


def _is_special(node: Node) -> bool:
    return node.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR)


def passing_of(type_: CType) -> Passing:
    by_address = type_.is_reference or (type_.is_class and classes.needs_destruction(type_))
    return Passing.POINTER if by_address and not is_function_pointer(type_) else Passing.VALUE


def _has_rule(module: ModuleBuilder, node: Node, site: Span) -> bool:
    """Whether a rule of the user's has just this prototype, and so takes the place of the source's own function."""
    rules = added_rules(module.unit.options, node.name)
    written = [node.result, *(parameter.type for parameter in node.arguments)] if rules else []
    if not rules or node.parent.kind not in _GLOBAL_SCOPES or any(type_.is_reference for type_ in written):
        return False
    types = signature_of(tuple(module.types.of_parameter(type_, site) for type_ in written))
    return any(signature_of(rule.prototype.types) == types for rule in rules)


def _builtin(module: ModuleBuilder, node: Node, site: Span) -> Callee:
    passing = tuple(passing_of(parameter.type) for parameter in node.arguments)
    return Callee(node.name, passing, module.types.of(node.result, site))


def _parameter(frame: Frame, parameter: Node, name: str, *, by_address: bool) -> ir.Variable:
    type_, span = parameter.type, frame.span(parameter)
    remark = frame.module.comments.beside(parameter)
    if by_address:
        held = constants.as_declared(frame, parameter, frame.types.pointer_to(type_.referent, span))
        variable = frame.add(ir.Variable(name, held, comment=remark, span=span))
        frame.bindings[parameter] = build.deref(build.local(variable))
    else:
        const, volatile = (False, False) if type_.is_array else (classes.is_read_only(type_), type_.volatile)
        held = constants.as_declared(frame, parameter, frame.types.of_parameter(type_, span))
        variable = frame.add(ir.Variable(name, held, const=const, volatile=volatile, comment=remark, span=span))
        frame.bindings[parameter] = build.local(variable)
    return variable


def _self(frame: Frame, method: Node) -> ir.Variable:
    owner, span = method.parent.type, frame.span(method)
    pointer = ir.Pointer(frame.types.of(owner, span), const=classes.only_reads_object(method))
    closure = syntax.is_closure(method.parent)
    variable = frame.invent(
        "captured" if closure else "self", replace(pointer, volatile=syntax.is_volatile(method)), span
    )
    whole = build.deref(build.local(variable))
    frame.this = None if closure else (whole, owner)
    for captured, by_reference, type_ in syntax.captures(owner) if closure else ():
        held = members.slot(frame, whole, owner, captured, span)
        place = build.deref(held) if by_reference else held
        if captured:
            frame.bindings[captured] = place
        else:
            frame.this = place, type_
    return variable


def _body(frame: Frame, node: Node) -> ir.Body:
    assert node.body
    frame.module.macro_uses.search(node.body)
    frame.instance = frame.module.instance(frame, node)
    with statements.scope(frame) as body:
        if node.kind is Kind.CONSTRUCTOR:
            _initialise_members(frame, node)
        statements.contents(frame, node.body)
    order = {name: position for position, name in enumerate(syntax.template_parameters(node))}
    used = sorted(frame.constants.values(), key=lambda constant: order.get(build.spelling(constant.name), -1))
    declared = [ir.DeclareConstant(constant) for constant in used]
    return _without_unused_empties(frame, statements.tidied([*declared, BLANK_LINE, *body]))


def _initialise_members(frame: Frame, constructor: Node) -> None:
    assert frame.this
    (whole, owner), span = frame.this, frame.span(constructor)
    written = syntax.member_initialisers(constructor)
    if delegate := written.get(owner.plain):
        sequencing.perform(frame, lambda: places.store(frame, whole, initialisers.value(frame, delegate, owner, whole)))
        return

    def fillers(type_: CType) -> dict[Node, objects.Filler]:
        given: dict[Node, objects.Filler] = {}
        for part in classes.subobjects(type_):
            if init := written.get(part if part.kind is Kind.FIELD_DECL else part.type.plain):
                given[part] = partial(_member_value, frame, init, part.type)
            elif part.kind is Kind.FIELD_DECL and classes.is_anonymous(part) and (inner := fillers(part.type)):
                given[part] = partial(initialisers.assemble, frame, part.type, inner, span)
        return given

    sequencing.perform(frame, partial(objects.initialise_parts, frame, whole, owner, fillers(owner), span))


def _member_value(frame: Frame, init: Node, type_: CType, into: ir.Expr | None) -> ir.Expr:
    return sequencing.full(frame, partial(initialisers.value, frame, init, type_, into))


def _without_unused_empties(frame: Frame, body: ir.Body) -> ir.Body:
    """Objects of empty classes, such as functors and thread groups, leave no trace unless something needs them."""
    empties = {name for name, variable in frame.variables.items() if variable.type in frame.types.empty}
    if not empties:
        return body
    unused = empties - set(locals_in(*body))

    def drop(statement: ir.Stmt) -> ir.Stmt | ir.Body:
        if not (isinstance(statement, ir.Declare) and statement.variable.name in unused):
            return statement
        with frame.capture() as kept:
            sequencing.discard(frame, statement.init or places.NOTHING)
        return tuple(kept)

    body = without_remarks_on(unused, body)
    return statements.tidied(list(ir.rewrite_statements(ir.Block(body), drop).body))


def _simplified(frame: Frame, node: Node, function: ir.Function, types: list[CType], passing: list[Passing]) -> Callee:
    """Pass copies for references, and nothing for empty objects, where the function cannot tell."""
    if node.has_this and classes.is_empty(types[0]) and not _is_special(node):
        function = signatures.with_real_class(function)
    summary = effects.summarise(function, frame.module.summaries)
    constructs = node.kind is Kind.CONSTRUCTOR
    # An object that is read only under some condition may not be there otherwise, as `x[i]` is not past the end.
    certainly_read = cache(lambda: set(effects.always_evaluated(ir.Block(function.body))))
    changes_nothing = not summary.writes_elsewhere and summary.written <= ({0} if constructs else set())
    keeps_address = constructs and 0 not in summary.borrowed and _can_keep_address(function, types[0], summary)
    for position, (param, type_) in enumerate(zip(function.params, types, strict=True)):
        if constructs and not position:
            continue
        # The `int` of a postfix operator only marks it as one.
        if classes.is_empty(type_) or (node.name in ("operator++", "operator--") and position):
            if not places.mentions(param.name, *function.body):
                passing[position] = Passing.OMITTED
        elif passing[position] is Passing.POINTER and changes_nothing and position in summary.borrowed:
            assert isinstance(param.type, ir.Pointer)
            readable = param.name in certainly_read() and not param.type.volatile
            if readable and signatures.is_cheap_to_copy(param.type.pointee, frame.types, function):
                passing[position] = Passing.COPY
    pairs = list(zip(function.params, passing, strict=True))
    body = signatures.with_values(function.body, [param for param, how in pairs if how is Passing.COPY])
    params = [signatures.as_value(p) if how is Passing.COPY else p for p, how in pairs if how is not Passing.OMITTED]
    function = replace(function, params=tuple(params), body=body)
    if constructs and not keeps_address:
        function, passing = _returning_its_object(frame, function), passing[1:]
    if function.operator and len(params) < len(types):
        function = replace(function, operator="")
    # `a * b + c` on complex numbers reads better as operators, or as calls, than as its parts.
    arithmetic = function.operator in ("+", "-", "*", "/") and isinstance(function.returns, ir.Struct)
    arithmetic = arithmetic and not holds(function.returns, ir.Pointer, frame.types.structs)
    expands = node.is_ours and not function.instruction and not arithmetic and not _reaches_image(node, function)
    return Callee(function.name, tuple(passing), function.returns, function, expands, keeps_address)


def _reaches_image(node: Node, function: ir.Function) -> bool:
    """`tex2D` and its kin stay calls, as in the original. The forms for references and out parameters become those."""
    objects = [each.type.pointee for each in function.params[:2] if isinstance(each.type, ir.Pointer)]
    is_call = node.name.startswith(("tex", "surf")) and node.parent.name != "transpile"
    return is_call and len(objects) == 1 and ("write" in node.name or function.returns != ir.VOID)


def _can_keep_address(constructor: ir.Function, type_: CType, summary: effects.Summary) -> bool:
    """Whether a constructor that does more with `this` than follow it has somewhere to put it."""
    stores = (node.value.type for node in ir.walk(constructor) if isinstance(node, ir.Assign))
    stores_pointer = any(isinstance(stored, ir.Pointer) for stored in stores)
    return classes.holds_pointers(type_) or (stores_pointer and (summary.writes_elsewhere or len(summary.written) > 1))


def _returning_its_object(frame: Frame, constructor: ir.Function) -> ir.Function:
    pointer, *params = constructor.params
    variable = signatures.as_value(pointer)
    whole = build.local(variable)
    body = signatures.with_values(constructor.body, [pointer])
    code = [statement for statement in body if not isinstance(statement, ir.Comment | ir.DeclareConstant)]
    if value := _built_at_once(frame, whole, code):
        body = (*(statement for statement in body if statement not in code), ir.Return(value))
    else:
        start = None if holds(variable.type, ir.Array, frame.types.structs) else build.zero(variable.type)
        block = ir.Block((ir.Declare(variable, start), *body, ir.Return()))
        body = ir.rewrite_statements(block, lambda s: replace(s, value=whole) if isinstance(s, ir.Return) else s).body
    return replace(constructor, params=tuple(params), returns=variable.type, body=body)


def _built_at_once(frame: Frame, whole: ir.Local, code: Sequence[ir.Stmt]) -> ir.Expr | None:
    """The object as one expression, if the constructor only assigns all of it, or each of its fields in order."""
    stores = [s.expr for s in code if isinstance(s, ir.Evaluate) and isinstance(s.expr, ir.Assign)]
    values = [store.value for store in stores]
    if len(stores) < len(code) or places.mentions(whole.name, *values):
        return None
    targets = [store.target for store in stores]
    if targets == [whole]:
        return values[0]
    fields = [ir.Member(whole, name, type_) for name, type_ in frame.types.fields(whole.type).items()]
    union = isinstance(whole.type, ir.Struct) and frame.types.structs[whole.type.name].union
    in_order = targets == fields and bool(fields) and not union and not any(map(frame.effects.writes, values))
    return (
        ir.Construct(tuple(values), whole.type) if in_order or (whole.type in frame.types.empty and not code) else None
    )
