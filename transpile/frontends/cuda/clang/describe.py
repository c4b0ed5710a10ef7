"""Kernels, their parameters and device variables as a host sees them, straight from clang's types."""

import re
from typing import Literal

from clang.cindex import Cursor, CursorKind, PrintingPolicy, PrintingPolicyProperty, Type, TypeKind

from transpile.core.program import DataField, DataType, DeviceVariable, Parameter

_SIGNED = {TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG}
_SIGNED |= {TypeKind.WCHAR, TypeKind.INT128}
_UNSIGNED = {TypeKind.CHAR_U, TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT, TypeKind.ULONG, TypeKind.ULONGLONG}
_UNSIGNED |= {TypeKind.CHAR16, TypeKind.CHAR32, TypeKind.UINT128}
_FLOATS = {TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.LONGDOUBLE, TypeKind.FLOAT16}
_POINTERS = {TypeKind.POINTER, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE}
_ARRAYS = {TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY}
_ENCODED_TYPES = {"b": "bool", "C": "char", "r": "signed char", "S": "short", "I": "int", "L": "long", "K": "long long"}
_ENCODED_TYPES |= {code.lower(): f"unsigned {_ENCODED_TYPES[code]}" for code in "CSILK"} | {"f": "float", "d": "double"}


def parameters_of(kernel: Cursor, known: dict[int, DataType] | None = None) -> tuple[Parameter, ...]:
    """One for each argument, each under a name of its own. `known` keeps the types of one unit, for other kernels."""
    known = {} if known is None else known
    types, declared = kernel.type.get_canonical().argument_types(), list(kernel.get_arguments())
    names = _distinct([parameter.spelling for parameter in declared])
    parameters = []
    for name, parameter, adjusted in zip(names, declared, types, strict=True):
        # The function's type has arrays as pointers, but has lost `__restrict__`.
        type_ = adjusted if parameter.type.get_canonical().kind in _ARRAYS else parameter.type
        if (key := type_.data[0]) not in known:
            known[key] = data_type(type_)
        parameters.append(Parameter(name, known[key]))
    return tuple(parameters)


def _distinct(written: list[str]) -> list[str]:
    """An unnamed parameter is called after its position, and the members of a pack `a` are `a0`, `a1` and so on."""
    names: list[str] = []
    for index, name in enumerate(written):
        if not name or written.count(name) > 1:
            name = f"{name}{written[:index].count(name)}" if name else f"argument{index}"
            while name in written or name in names:
                name += "_"
        names.append(name)
    return names


def data_type(type_: Type, enclosing: frozenset[str] = frozenset()) -> DataType:
    """What has no layout, such as an incomplete type or a struct reached from within itself, is `void`."""
    name, type_ = type_.spelling, type_.get_canonical()
    kind = type_.kind
    if kind in _POINTERS:
        pointee = type_.get_pointee()
        element = data_type(pointee, enclosing)
        const, restrict = pointee.is_const_qualified(), type_.is_restrict_qualified()
        return DataType("pointer", 8, 8, name, element=element, const=const, restrict=restrict)
    if kind in _ARRAYS:
        element, count = data_type(type_.get_array_element_type(), enclosing), max(type_.get_array_size(), 0)
        return DataType("array", element.size * count, element.align, name, element=element, count=count)
    size, align = type_.get_size(), type_.get_align()
    if number := number_kind(type_):
        children = type_.get_declaration().get_children() if kind == TypeKind.ENUM else ()
        values = tuple(child.enum_value for child in children if child.kind == CursorKind.ENUM_CONSTANT_DECL)
        return DataType(number, size, align, name, enumerators=values)
    if kind == TypeKind.RECORD and size > 0 and type_.get_declaration().get_usr() not in enclosing:
        return _record(type_, name, enclosing)
    return DataType("void", 1, 1, name)


def field_count(type_: Type, known: dict[str, int]) -> int:
    """How many fields `data_type` would list. `known` keeps the answer for each class, by name."""
    type_ = type_.get_canonical()
    while type_.kind in _POINTERS or type_.kind in _ARRAYS:
        type_ = (type_.get_pointee() if type_.kind in _POINTERS else type_.get_array_element_type()).get_canonical()
    if type_.kind != TypeKind.RECORD or type_.get_size() < 0:
        return 1
    if (name := type_.spelling) not in known:
        known[name] = 1
        known[name] = sum(field_count(part.type, known) for part in (*type_.get_bases(), *type_.get_fields()))
    return known[name]


def number_kind(canonical: Type) -> Literal["bool", "int", "uint", "float"] | None:
    kind = canonical.kind
    if kind == TypeKind.ENUM:
        return number_kind(canonical.get_declaration().enum_type.get_canonical())
    if kind in _SIGNED or kind in _UNSIGNED:
        return "int" if kind in _SIGNED else "uint"
    return "bool" if kind == TypeKind.BOOL else "float" if kind in _FLOATS else None


def _record(type_: Type, name: str, enclosing: frozenset[str]) -> DataType:
    declaration, size, align = type_.get_declaration(), type_.get_size(), type_.get_align()
    if declaration.spelling in ("__half", "__nv_bfloat16"):
        return DataType("float" if declaration.spelling == "__half" else "bfloat", size, align, name)
    enclosing |= {declaration.get_usr()}
    fields = []
    for base in type_.get_bases():
        start = base.get_base_offsetof(declaration) // 8
        inherited = data_type(base.type, enclosing).fields
        fields += [DataField(field.name, start + field.offset, field.type) for field in inherited]
    for field in type_.get_fields():
        bit = field.get_field_offsetof()
        if field.is_bitfield():
            # The bytes that a bit-field touches, each once.
            last = (bit + field.get_bitfield_width() - 1) // 8
            taken = {known.offset for known in fields}
            offsets = [offset for offset in range(bit // 8, last + 1) if offset not in taken]
            fields += [DataField(f"bits{offset}", offset, DataType("uint", 1, 1, "uint8_t")) for offset in offsets]
        else:
            label = field.spelling if field.spelling.isidentifier() else f"anonymous{len(fields)}"
            fields.append(DataField(label, bit // 8, data_type(field.type, enclosing)))
    union = declaration.kind == CursorKind.UNION_DECL
    return DataType("union" if union else "struct", size, align, name, fields=tuple(fields))


def has_attribute(cursor: Cursor, *kinds: CursorKind) -> bool:
    # A template has its attributes among its children, but does not say so.
    may_have = cursor.has_attrs() or cursor.kind == CursorKind.FUNCTION_TEMPLATE
    return may_have and any(child.kind in kinds for child in cursor.get_children())


def guided_class(cursor: Cursor) -> str:
    """The name of the class template that a deduction guide is for, or nothing for any other declaration."""
    found = re.fullmatch(r"<deduction guide for (\w+)>", cursor.spelling)
    return found[1] if found else ""


def is_device_code(function: Cursor) -> bool:
    return has_attribute(function, CursorKind.CUDADEVICE_ATTR, CursorKind.CUDAGLOBAL_ATTR)


def qualified_name(cursor: Cursor) -> str:
    """With its namespaces and classes, less those that have no name."""
    parts = [cursor.spelling + variable_arguments(cursor)]
    scope = cursor.semantic_parent
    while scope is not None and scope.kind != CursorKind.TRANSLATION_UNIT:
        if scope.spelling and scope.kind != CursorKind.LINKAGE_SPEC:
            parts.append(scope.displayname)
        scope = scope.semantic_parent
    return "::".join(reversed(parts))


def variable_arguments(cursor: Cursor) -> str:
    """`<float, 4>` for an instance of a variable template. libclang shows them only in its encoded name."""
    if cursor.kind != CursorKind.UNEXPOSED_DECL:
        return ""
    encoded = cursor.get_usr().partition(f"@{cursor.spelling}>#")[2]
    return f"<{', '.join(map(_decoded, encoded.split('#')))}>" if encoded else ""


def _decoded(argument: str) -> str:
    if value := re.fullmatch(r"V(\w)(-?\d+)", argument):
        return ("false", "true")[int(value[2])] if value[1] == "b" else value[2]
    if re.fullmatch(r"\$(@[NSUE]@\w+)+", argument):
        return "::".join(argument.split("@")[2::2])
    return _ENCODED_TYPES.get(argument, argument)


def device_variable(variable: Cursor) -> DeviceVariable:
    constant = has_attribute(variable, CursorKind.CUDACONSTANT_ATTR)
    return DeviceVariable(qualified_name(variable), data_type(variable.type), constant)


def declaration_text(function: Cursor) -> str:
    """A function's head as clang prints it, with template arguments substituted."""
    policy = PrintingPolicy.create(function)
    policy.set_property(PrintingPolicyProperty.TerseOutput, 1)
    return str(function.pretty_printed(policy))


def max_threads(kernel: Cursor) -> int | None:
    """The first argument of `__launch_bounds__`."""
    found = re.search(r"launch_bounds\(sizeof\(char\[(\d+)", declaration_text(kernel))
    return int(found[1]) if found else None
