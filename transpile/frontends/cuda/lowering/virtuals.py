"""Virtual functions. An object holds a number for its class, and a virtual call is a `switch` on that.

The numbers stand where CUDA has an address, so such an object must not reach the host, nor be seen as bytes. The
module then constructs every object that it can meet, and the `switch` has a case for each of their classes.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from transpile import ir
from transpile.core.diagnostics import Refused, Span
from transpile.frontends.cuda.clang.tree import CType, Node
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    function_pointers,
    functions,
    members,
    places,
    statements,
    syntax,
)
from transpile.frontends.cuda.lowering.effects import Summary
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.signatures import Callee, Passing
from transpile.frontends.cuda.lowering.types import CLASS_NUMBER
from transpile.ir import build

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder


class Virtuals:
    def __init__(self, module: ModuleBuilder) -> None:
        self._module = module
        self._numbers: dict[CType, ir.Constant] = {}
        self._dispatchers: dict[Node, Callee] = {}
        self.refusals: dict[str, Refused] = {}
        """For each dispatcher with an override that has no port."""

    def mark(self, frame: Frame, whole: ir.Expr, type_: CType, span: Span) -> None:
        """Make an object one of this class, as a constructor or destructor does."""
        if type_.plain not in self._numbers:
            number = ir.Number(len(self._numbers) + 1, CLASS_NUMBER.type)
            name = f"{self._module.naming.of_class(type_.declaration)}_class"
            self._numbers[type_.plain] = self._module.constant(name, number, defined_at=span)
        places.store(frame, _class_number(frame, whole, type_, span), self._numbers[type_.plain])

    def dispatcher(self, method: Node, span: Span) -> Callee:
        """It has no body until `finish`."""
        module, key = self._module, method.first_declaration
        if key not in self._dispatchers:
            frame, owner = Frame(module), method.parent.type
            passing = (Passing.POINTER, *(functions.passing_of(each.type) for each in method.arguments))
            this = ir.Pointer(module.types.of(owner, span), const=classes.only_reads_object(method))
            params = [frame.invent("self", this, span)]
            for each, how in zip(method.arguments, passing[1:], strict=True):
                type_ = module.types.of_parameter(each.type, span)
                held = module.types.pointer_to(each.type.referent, span) if how is Passing.POINTER else type_
                params.append(frame.invent(each.name or "argument", held, span))
            name = module.names.fresh(f"call_{module.naming.of_function(method)}")
            head = ir.Function(name, tuple(params), module.types.of(method.result, span), (), span=span)
            module.summaries[name] = Summary(frozenset(), True, frozenset())
            self._dispatchers[key] = Callee(name, passing, head.returns, head)
        return self._dispatchers[key]

    def finish(self) -> bool:
        """Once every kernel is lowered. An override may construct more classes. Tells if there is any dispatcher."""
        known = (0, 0)
        while known != (known := (len(self._numbers), len(self._dispatchers))):
            for method, callee in list(self._dispatchers.items()):
                try:
                    self._module.functions[callee.name] = dispatch = self._dispatch(method, callee)
                    function_pointers.admit(self._module, dispatch)
                except Refused as refusal:
                    self.refusals[callee.name] = refusal
        return bool(self._dispatchers)

    def _dispatch(self, method: Node, callee: Callee) -> ir.Function:
        head, frame, owner = callee.function, Frame(self._module), method.parent.type
        assert head
        span, given = head.span, [build.local(frame.add(param)) for param in head.params]
        whole, *arguments = (
            build.deref(each) if how is Passing.POINTER else each
            for each, how in zip(given, callee.passing, strict=True)
        )
        numbers: dict[Node, list[ir.Constant]] = {}
        for type_, number in list(self._numbers.items()):
            if classes.derives_from(type_, owner) and (override := _override(type_, method)):
                numbers.setdefault(override, []).append(number)
        cases: list[ir.Case] = []
        for override, (*others, last) in numbers.items():
            if override.result.plain is not method.result.plain:
                Unsupported.VIRTUAL.refuse(override.span, f"this `{method.name}` returns another type than its base's")
            derived = ir.Pointer(frame.types.of(override.parent.type, span), const=classes.only_reads_object(method))
            this = given[0] if derived == given[0].type else ir.PointerCast(given[0], derived, span=span)
            with frame.capture() as body:
                value = calls.invoke(frame, override, partial(build.deref, this), arguments, span, is_direct=True)
                statements.return_call(frame, value, by_reference=method.result.is_reference)
            cases += (*(ir.Case(number, ()) for number in others), ir.Case(last, statements.enclosed(body)))
        ending = () if head.returns == ir.VOID else (ir.Return(build.zero(head.returns)),)
        switch = ir.Switch(_class_number(frame, whole, owner, span), tuple(cases), span=span)
        return replace(head, body=(switch, *ending))


def _class_number(frame: Frame, whole: ir.Expr, type_: CType, span: Span) -> ir.Expr:
    """It is in the first class of the line that has a virtual function."""
    if base := classes.polymorphic_base(type_):
        return _class_number(frame, members.slot(frame, whole, type_, base, span), base.type, span)
    return ir.Member(whole, next(iter(frame.types.fields(whole.type))), CLASS_NUMBER.type, span=span)


def _override(type_: CType, method: Node) -> Node | None:
    """What runs for an object of this class. None for a pure virtual function."""

    def signature(function: Node) -> object:
        written = function.type.plain.written
        parameters = [function.tree.type(each).plain for each in written.argument_types()]
        qualifiers = function.cursor.is_const_method(), syntax.is_volatile(function), written.get_ref_qualifier()
        return function.name, parameters, qualifiers

    for each in type_.methods:
        if each.cursor.is_virtual_method() and signature(each) == signature(method):
            return None if each.cursor.is_pure_virtual_method() else each
    base = classes.polymorphic_base(type_)
    assert base
    return _override(base.type, method)
