"""C++ types as the IR's."""

import re
from collections.abc import Callable
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Refused, Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import bit_fields, classes, records, syntax
from transpile.frontends.cuda.lowering.bit_fields import Bits
from transpile.frontends.cuda.lowering.comments import Comments
from transpile.frontends.cuda.lowering.naming import Naming
from transpile.frontends.cuda.lowering.records import Placed, Record, Slot
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir.build import Names, unrestricted

FUNCTION_ID = ir.U64
"""A pointer to a function is a number that stands for it, of a pointer's size."""
FIELD_POSITION = ir.I64
CLASS_NUMBER = ir.Field("class_number", ir.U64)
"""Stands for the pointer to a table of virtual functions."""

_SCALARS: dict[object, ir.Type] = {
    TypeKind.VOID: ir.VOID,
    TypeKind.BOOL: ir.BOOL,
    **dict.fromkeys((TypeKind.CHAR_S, TypeKind.SCHAR), ir.I8),
    **dict.fromkeys((TypeKind.CHAR_U, TypeKind.UCHAR), ir.U8),
    TypeKind.SHORT: ir.I16,
    **dict.fromkeys((TypeKind.USHORT, TypeKind.CHAR16), ir.U16),
    **dict.fromkeys((TypeKind.INT, TypeKind.WCHAR), ir.I32),
    **dict.fromkeys((TypeKind.UINT, TypeKind.CHAR32), ir.U32),
    **dict.fromkeys((TypeKind.LONG, TypeKind.LONGLONG), ir.I64),
    **dict.fromkeys((TypeKind.ULONG, TypeKind.ULONGLONG), ir.U64),
    TypeKind.FLOAT: ir.F32,
    TypeKind.DOUBLE: ir.F64,
    TypeKind.NULLPTR: ir.Pointer(ir.VOID),
    TypeKind.FUNCTIONPROTO: FUNCTION_ID,
}
_HALVES = {"__half": ir.F16, "__nv_bfloat16": ir.BF16}
_VECTOR = re.compile(r"(u?(char|short|int|long|longlong)|float|double)[1-4]|dim3|__half2|__nv_bfloat162")
_FILE_SCOPES = (Kind.TRANSLATION_UNIT, Kind.NAMESPACE, Kind.LINKAGE_SPEC)


class Types:
    def __init__(
        self, names: Names, naming: Naming, comments: Comments, as_declared: Callable[[Node, ir.Type], ir.Type]
    ) -> None:
        self.structs: dict[str, ir.StructDef] = {}
        """Each after those that it holds."""
        self.empty: set[ir.Type] = set()
        """The structs that stand for classes with no data."""
        self._names, self._naming, self._comments, self._as_declared = names, naming, comments, as_declared
        self._types: dict[CType, ir.Type] = {}
        self._struct_names: dict[CType, str] = {}
        self._records: dict[CType, Record | Refused] = {}
        self._aliases: dict[str, ir.Type] = {}
        self._pointed_to: list[CType] = []
        self._depth = 0

    def of(self, type_: CType, span: Span) -> ir.Type:
        """A reference becomes a pointer."""
        if type_ not in self._types:
            self._types[type_] = self._translate(type_, span)
        return self._types[type_]

    def of_parameter(self, type_: CType, span: Span) -> ir.Type:
        """Also of any other thing that cannot be an array, whatever libclang says."""
        if type_.is_array:
            return replace(self.pointer_to(type_.element, span), const=classes.is_read_only(type_))
        return self.of(type_, span)

    def pointer_to(self, pointee: CType, span: Span) -> ir.Pointer:
        if pointee.is_class and not _is_built_in(pointee):
            # A class may point to one that holds it, so the definition waits until no other is under way.
            target: ir.Type = ir.Struct(self._struct_name(pointee))
            self._pointed_to.append(pointee.plain)
            self._define_pointed_to(span)
        else:
            target = self.of(pointee, span)
        volatile = pointee.volatile or pointee.innermost.volatile
        return ir.Pointer(target, const=classes.is_read_only(pointee), volatile=volatile)

    def record(self, type_: CType, span: Span) -> Record:
        if (plain := type_.plain) not in self._records:
            self._depth += 1
            try:
                self._records[plain] = self._built_in(plain, span) if _is_built_in(plain) else self._define(type_, span)
            except Refused as refusal:
                self._records[plain] = refusal
            finally:
                self._depth -= 1
            self._define_pointed_to(span)
        record = self._records[plain]
        if isinstance(record, Refused):
            raise Refused(*(replace(diagnostic, span=span) for diagnostic in record.diagnostics))
        return record

    def fields(self, type_: ir.Type) -> dict[str, ir.Type]:
        """Of a struct or vector, in order."""
        if isinstance(type_, ir.Vector):
            return dict.fromkeys(type_.components, type_.element)
        return (
            {field.name: field.type for field in self.structs[type_.name].fields}
            if isinstance(type_, ir.Struct)
            else {}
        )

    def named(self, type_: ir.Type, alias: str) -> ir.Type:
        """With the user's name for the number or vector that it is made of, unless that names another too."""
        if isinstance(type_, ir.Pointer):
            return replace(type_, pointee=self.named(type_.pointee, alias))
        if isinstance(type_, ir.Array):
            return replace(type_, element=self.named(type_.element, alias))
        if isinstance(type_, ir.Aliasable) and self._aliases.setdefault(alias, type_) == type_:
            return replace(type_, alias=alias)
        return type_

    def layout(self, type_: ir.Type) -> ir.Layout:
        return ir.layout_of(type_, self.structs)

    def require_exact(self, type_: CType, span: Span, *, host: bool = False) -> None:
        """Refuse a type whose bytes are about to be seen, unless they are CUDA's. The host also follows pointers."""
        pending = [type_]
        for inner in pending:
            if inner.kind is TypeKind.MEMBERPOINTER:
                Unsupported.LAYOUT.refuse(span, "a port has other bytes than CUDA for a pointer to a member")
            if host and is_function_pointer(inner):
                Unsupported.FUNCTION_POINTER.refuse(span, "function pointers cannot be exchanged with the host")
            if inner.is_array or (host and (inner.kind is TypeKind.POINTER or inner.is_reference)):
                pending.append(inner.element if inner.is_array else inner.pointee)
            elif inner.is_class and inner.size > 0:
                if classes.is_polymorphic(inner):
                    message = f"`{inner.plain.spelling}` has virtual functions, so its bytes differ in a port"
                    Unsupported.VIRTUAL.refuse(span, message)
                if classes.has_unportable_layout(inner):
                    Unsupported.LAYOUT.refuse(span, f"the layout of `{inner.plain.spelling}` differs between libraries")
                if not self.record(inner, span).exact:
                    Unsupported.LAYOUT.refuse(span, f"no C struct has the layout of `{inner.plain.spelling}`")
                pending += {part.type.plain for part in classes.subobjects(inner)}.difference(pending)

    def _translate(self, type_: CType, span: Span) -> ir.Type:
        if type_.kind in _SCALARS:
            return self._aliased(_SCALARS[type_.kind], type_.typedef)
        if type_.kind is TypeKind.ENUM:
            return self._aliased(self._enum(type_, span), type_.typedef or type_.declaration)
        if is_function_pointer(type_):
            return FUNCTION_ID
        if type_.kind is TypeKind.MEMBERPOINTER:
            return FIELD_POSITION
        if type_.kind is TypeKind.POINTER or type_.is_reference:
            return replace(self.pointer_to(type_.pointee, span), restrict=type_.restrict)
        if type_.is_array:
            return ir.Array(self.of(type_.element, span), type_.count)
        if type_.is_class:
            return self._aliased(self.record(type_, span).type, type_.typedef)
        Unsupported.TYPE.refuse(span, f"the type `{type_.spelling}` is not supported")

    def _enum(self, type_: CType, span: Span) -> ir.Type:
        """A plain enum is computed with as `int` wherever that holds its values, so it needs no casts as one."""
        underlying, declaration = self.of(type_.underlying.plain, span), type_.declaration
        if underlying != ir.U32 or re.search(r" : [\w :]+\{", declaration.printed()):
            return underlying
        values = (child.cursor.enum_value for child in declaration.children if child.kind is Kind.ENUM_CONSTANT_DECL)
        return ir.I32 if all(value < 1 << 31 for value in values) else underlying

    def _aliased(self, type_: ir.Type, name: Node | None) -> ir.Type:
        return self.named(type_, name.name) if name and _is_users_file_scope_name(name) else type_

    def _built_in(self, type_: CType, span: Span) -> Record:
        if half := _HALVES.get(type_.declaration.name):
            return Record(half)
        element = self.of(type_.fields[0].type, span)
        assert isinstance(element, ir.Int | ir.Float | ir.Half)
        return Record(ir.Vector(element, len(type_.fields)), {f: Slot(f.name, element) for f in type_.fields})

    def _struct_name(self, type_: CType) -> str:
        if type_.plain not in self._struct_names:
            if type_.typedef and _is_users_file_scope_name(type_.typedef):
                self._naming.suggest(type_, type_.typedef.name)
            name = self._naming.of_class(type_.declaration)
            suffix = "_captures" if syntax.is_closure(type_.declaration) else ""
            self._struct_names[type_.plain] = self._names.fresh(name + suffix)
        return self._struct_names[type_.plain]

    def _define_pointed_to(self, span: Span) -> None:
        while self._pointed_to and not self._depth:
            type_ = self._pointed_to.pop()
            try:
                self.record(type_, span)
            except Refused:
                # Pointers to it can still be passed around. Any use of what they point to is refused there.
                name, storage = self._struct_name(type_), ir.Array(ir.U8, max(type_.size, 1))
                self.structs[name] = ir.StructDef(name, (ir.Field("opaque", storage),), align=max(type_.align, 0))

    def _define(self, type_: CType, span: Span) -> Record:
        declaration, name = type_.declaration, self._struct_name(type_)
        if type_.size < 0:
            Unsupported.UNDEFINED.refuse(span, f"`{type_.spelling}` is declared but not defined")
        if any(base.cursor.is_virtual_base() for base in type_.bases):
            Unsupported.VIRTUAL.refuse(span, f"`{type_.plain.spelling}` has a virtual base")
        if sum(classes.is_polymorphic(base.type) for base in type_.bases) > 1:
            Unsupported.VIRTUAL.refuse(span, f"`{type_.plain.spelling}` has several bases with virtual functions")
        record = Record(ir.Struct(name))
        closure = syntax.is_closure(declaration)
        placed = self._captures(type_, record, span) if closure else self._members(type_, record, span)
        if classes.is_polymorphic(type_) and not classes.polymorphic_base(type_):
            taken = Names(field.name for field, _ in placed)
            placed.insert(0, Placed(replace(CLASS_NUMBER, name=taken.fresh(CLASS_NUMBER.name)), 0))
        if not placed and any(map(classes.is_flexible, type_.fields)):
            Unsupported.TYPE.refuse(span, f"`{type_.plain.spelling}` holds only an array of no fixed length")
        if not placed:
            self.empty.add(record.type)
            placed = [Placed(ir.Field("unused", ir.I8), 0)]
        comment = "" if closure else self._comments.of(declaration)
        fields = tuple(field for field, _ in placed)
        struct = ir.StructDef(name, fields, classes.is_union(type_), comment=comment, span=declaration.span)
        matched = None if closure else records.matching_layout(struct, placed, type_, self.structs)
        self.structs[name], record.exact = matched or struct, matched is not None
        return record

    def _members(self, type_: CType, record: Record, span: Span) -> list[Placed]:
        placed = []
        taken = {member.name for member in type_.fields}
        lines: set[int] = set()

        def add(member: Node, name: str, held: ir.Type, bit_offset: int, comment: str = "") -> None:
            while name in taken and name != member.name:
                name += "_"
            taken.add(name)
            record.slots[member] = Slot(name, held)
            placed.append(Placed(ir.Field(name, held, comment=comment), bit_offset // 8))

        for base in type_.bases:
            if not classes.is_empty(base.type):
                name = "base" if len(type_.bases) == 1 else f"{base.type.declaration.name}_base"
                add(base, name, self.of(base.type, span), base.cursor.get_base_offsetof(type_.declaration.cursor))
        for member in type_.fields:
            if not member.cursor.is_bitfield() and not classes.is_flexible(member):
                name = "members" if classes.is_anonymous(member) else member.name
                held = self._as_declared(member, self.of(member.type, span))
                # `int a, b;` has one comment for both.
                comment = "" if member.span.line in lines else self._comments.of(member)
                lines.add(member.span.line)
                add(member, name, held, member.cursor.get_field_offsetof(), comment)
        for offset, _, held, members in bit_fields.units(type_, union=classes.is_union(type_)):
            widths = ", ".join(f"{member.name} : {member.cursor.get_bitfield_width()}" for member in members)
            add(members[0], f"{members[0].name}_bits", held, offset * 8, widths)
            unit = record.slots[members[0]]
            for member in members:
                bits = Bits(member.cursor.get_field_offsetof() - offset * 8, member.cursor.get_bitfield_width())
                record.slots[member] = unit._replace(bits=bits)
        return sorted(placed, key=lambda entry: entry.offset)

    def _captures(self, closure: CType, record: Record, span: Span) -> list[Placed]:
        names: list[str] = []
        for variable, by_reference, source in syntax.captures(closure):
            if variable and variable.kind is Kind.PARM_DECL and variable.type.is_array:
                held: ir.Type = self.of_parameter(source, span)
                held = ir.Pointer(held) if by_reference else held
            else:
                held = self.pointer_to(source, span) if by_reference else self.of(source, span)
            name = variable.name if variable else "outer"
            name = f"{name}_{len(names)}" if name in names else name
            names.append(name)
            record.slots[variable] = Slot(name, unrestricted(held))
        return [Placed(ir.Field(slot.name, slot.type), 0) for slot in record.slots.values()]


def is_half(type_: CType) -> bool:
    return type_.is_class and type_.declaration.name in _HALVES and type_.declaration.is_ours


def is_function_pointer(type_: CType) -> bool:
    points = type_.kind in (TypeKind.POINTER, TypeKind.MEMBERPOINTER) or type_.is_reference
    target = type_.pointee if points else type_
    return target.kind is TypeKind.FUNCTIONPROTO


def alike(left: ir.Type, right: ir.Type) -> bool:
    """Whether two types differ at most in the qualifiers of pointers."""
    if isinstance(left, ir.Pointer) and isinstance(right, ir.Pointer):
        return alike(left.pointee, right.pointee)
    if isinstance(left, ir.Array) and isinstance(right, ir.Array):
        return left.count == right.count and alike(left.element, right.element)
    return left == right


def _is_built_in(type_: CType) -> bool:
    declaration = type_.declaration
    return bool(declaration.name in _HALVES or _VECTOR.fullmatch(declaration.name)) and declaration.is_ours


def _is_users_file_scope_name(declaration: Node) -> bool:
    return declaration.name.isidentifier() and declaration.parent.kind in _FILE_SCOPES and not declaration.is_ours
