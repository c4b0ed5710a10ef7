"""Gives kernels the parameter types that OpenCL and Metal can bind, and rebuilds the user's at the top of the body."""

from dataclasses import dataclass, field, replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic, refuse
from transpile.core.textures import DESCRIPTORS
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.ir.places import (
    addressed_place,
    changeable_locals,
    declared_variables,
    holds,
    innermost,
    root_of,
    stored_types,
    written_place,
)
from transpile.passes.context import Context
from transpile.passes.helpers import counting_loop


def lower_kernel_parameters(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no parameter holds a pointer, or points to one, or on OpenCL holds a `bool`.

    A pointer in a struct becomes a buffer after the user's parameters. On Metal, values are in constant memory.
    """
    forms = _BoundForms(module, context)
    functions = tuple(_Signature(f, module, forms, context).kernel() if f.entry else f for f in module.functions)
    return replace(module, functions=functions, structs=tuple(forms.structs.values()))


class _BoundForms:
    """For a type that cannot be bound, one with the same layout that can."""

    def __init__(self, module: ir.Module, context: Context) -> None:
        self.structs = module.structs_by_name()
        self.forbidden = ir.Pointer if context.target.bool_parameters else ir.Pointer | ir.Bool
        self._names, self._twins = build.Names(self.structs), dict[str, ir.Struct]()

    def of(self, type_: ir.Type) -> ir.Type:
        if not holds(type_, self.forbidden, self.structs):
            return type_
        if isinstance(type_, ir.Array):
            return replace(type_, element=self.of(type_.element))
        if not isinstance(type_, ir.Struct):
            return ir.U64 if isinstance(type_, ir.Pointer) else ir.U8
        if type_.name not in self._twins:
            struct, shown = self.structs[type_.name], build.spelling(type_.name)
            if struct.union:
                message = f"a kernel's parameter holds `{shown}`, a union with a pointer or a `bool` in it"
                refuse("E0412", struct.span, message, "pass the member that is used by itself")
            fields = tuple(replace(member, type=self.of(member.type), comment="") for member in struct.fields)
            name = self._names.fresh(f"{shown}_argument")
            comment = f"The bytes of a {shown} as the host passes it."
            self.structs[name] = replace(struct, name=name, fields=fields, comment=comment)
            self._twins[type_.name] = ir.Struct(name)
        return self._twins[type_.name]


@dataclass
class _Signature:
    original: ir.Function
    module: ir.Module
    forms: _BoundForms
    context: Context
    buffers: list[ir.Variable] = field(default_factory=list)
    prologue: list[ir.Stmt] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = build.Names(declared_variables(self.original))
        self.changeable = changeable_locals(self.original)

    def kernel(self) -> ir.Function:
        entry = self.original.entry
        assert entry
        params = tuple(map(self._parameter, self.original.params))
        remarks = tuple(filter(None, map(self._remark_on_addresses, (*self.original.params, *self.buffers))))
        body = (*self.prologue, ir.Comment(""), *self.original.body) if self.prologue else self.original.body
        entry = replace(entry, remarks=entry.remarks + remarks)
        return replace(self.original, params=(*params, *self.buffers), body=body, entry=entry)

    def _parameter(self, param: ir.Variable) -> ir.Variable:
        if not param.origin:
            return param
        if isinstance(param.type, ir.Pointer):
            bound = self._renamed(param, self._bindable(param.type))
            if bound.type == param.type:
                return param
            self._declare(param, ir.PointerCast(build.local(bound), param.type, span=param.span))
            return bound
        space = ir.Space.CONSTANT if self.context.target.constant_parameters else ir.Space.PRIVATE
        type_ = self.forms.of(param.type)
        # PoCL, where it does not optimize, gives all threads one copy of a struct.
        writable = space is ir.Space.PRIVATE and not isinstance(type_, ir.Struct)
        if type_ == param.type and (writable or self._is_only_read(param)):
            return replace(param, space=space, volatile=False)
        bound = replace(self._renamed(param, type_), space=space)
        if type_ == param.type or param.type == ir.BOOL:
            self._declare(param, build.convert(build.local(bound), param.type))
        else:
            self._declare(replace(param, const=False), None)
            self.prologue += self._rebuild(build.local(param), build.local(bound), param, build.spelling(param.name), 0)
        return bound

    def _is_only_read(self, param: ir.Variable) -> bool:
        """Then a large struct is read where the launch put it, and no thread needs a copy in its slow memory."""
        if param.name not in self.changeable:
            return True
        if not isinstance(param.type, ir.Struct):
            return False
        functions = {function.name: function for function in reachable(self.module, [self.original.name])}
        if any(_is_read_only(cast.operand.type) for cast in ir.find(ir.PointerCast, *functions.values())):
            return False
        calls = ir.find(ir.Call, self.original)
        passed = (pair for call in calls for pair in zip(call.args, functions[call.function].params, strict=True))
        lent = {id(arg) for arg, taker in passed if _is_read_only(taker.type)}
        for node in ir.find(ir.Write | ir.AddressOf | ir.Decay, self.original):
            place = written_place(node) or addressed_place(node)
            if place and root_of(place) == build.local(param) and id(node) not in lent:
                return False
        return True

    def _renamed(self, param: ir.Variable, type_: ir.Type) -> ir.Variable:
        name = self.names.fresh(f"{build.spelling(param.name)}_argument")
        return ir.Variable(name, type_, origin=param.origin, comment=param.comment, span=param.span)

    def _declare(self, param: ir.Variable, value: ir.Expr | None) -> None:
        self.prologue.append(ir.Declare(replace(param, origin=None), value, span=param.span))

    def _rebuild(self, place: ir.Expr, bound: ir.Expr, param: ir.Variable, path: str, offset: int) -> list[ir.Stmt]:
        """Statements that fill a part of the user's parameter, which lies at byte `offset` of it."""
        structs, type_ = self.forms.structs, place.type
        if isinstance(type_, ir.Pointer):
            assert param.origin
            origin = replace(param.origin, kind="buffer", offset=offset)
            self.buffers.append(
                ir.Variable(self.names.fresh(path), self._bindable(type_), origin=origin, span=param.span)
            )
            buffer = build.local(self.buffers[-1])
            return [build.assign(place, buffer if buffer.type == type_ else ir.PointerCast(buffer, type_))]
        if isinstance(type_, ir.Array):
            count, step = type_.count or 0, ir.layout_of(type_.element, structs).size

            def element(at: ir.Expr, name: str, start: int) -> list[ir.Stmt]:
                return self._rebuild(build.index(place, at), build.index(bound, at), param, name, start)

            if holds(type_, ir.Pointer, structs):
                return [
                    s for i in range(count) for s in element(ir.Number(i, ir.I32), f"{path}_{i}", offset + i * step)
                ]
            counter = ir.Variable(self.names.fresh("i"), ir.I32)
            return [counting_loop(counter, ir.Number(count, ir.I32), *element(build.local(counter), path, offset))]
        if not isinstance(type_, ir.Struct) or type_ == bound.type:
            return [build.assign(place, build.convert(bound, type_))]
        statements: list[ir.Stmt] = []
        for member, start in zip(structs[type_.name].fields, ir.layout_of(type_, structs).offsets, strict=True):
            inner = (
                ir.Member(place, member.name, member.type),
                ir.Member(bound, member.name, self.forms.of(member.type)),
            )
            statements += self._rebuild(*inner, param, f"{path}_{build.spelling(member.name)}", offset + start)
        return statements

    def _remark_on_addresses(self, param: ir.Variable) -> str:
        if not isinstance(param.type, ir.Pointer) or not holds(param.type.pointee, ir.Pointer, self.forms.structs):
            return ""
        name = build.spelling(param.name)
        pointee = param.type.pointee
        if isinstance(pointee, ir.Struct) and (struct := build.spelling(pointee.name)) in DESCRIPTORS:
            why = "It is sampled in software, since other vendors' samplers filter and round unlike NVIDIA's."
            return f"{name} is a buffer of a {struct} and then its texels. {why}"
        hint = self.context.target.stored_pointer_hint
        if param.origin and param.origin.kind != "shared":
            message = f"the memory behind `{name}` holds pointers, which the host must fill with device addresses"
            self.context.notes.append(Diagnostic("W0413", param.span, message, hint))
            return f"The memory behind {name} holds pointers: {hint.replace('`', '')}."
        return ""

    def _bindable(self, pointer: ir.Pointer) -> ir.Pointer:
        """Neither target takes a pointer to a pointer, and Metal's attribute cannot follow an array's brackets.

        Nor does Metal take a struct that has a pointer to a pointer.
        """
        structs = self.forms.structs
        stored = [part for part in stored_types(pointer.pointee, structs) if isinstance(part, ir.Pointer)]
        nested = any(holds(inner.pointee, ir.Pointer, structs) for inner in stored)
        if isinstance(innermost(pointer.pointee), ir.Pointer) or (nested and not self.context.target.nested_pointers):
            return replace(pointer, pointee=ir.U64, restrict=False)
        if not self.context.target.array_pointer_parameters and isinstance(pointer.pointee, ir.Array):
            return replace(pointer, pointee=innermost(pointer.pointee), restrict=False)
        return pointer


def _is_read_only(type_: ir.Type) -> bool:
    return isinstance(type_, ir.Pointer) and type_.const
