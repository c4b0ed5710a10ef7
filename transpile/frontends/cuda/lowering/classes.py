"""Questions about C++ classes: their bases, their special members and what those amount to."""

from collections.abc import Callable, Container, Iterator
from functools import wraps

from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import syntax


def subobjects(type_: CType) -> list[Node]:
    """The bases and then the fields, in the order of their construction. Unnamed bit-fields are only padding."""
    return [*type_.bases, *(field for field in type_.fields if field.name or not field.cursor.is_bitfield())]


def is_flexible(field: Node) -> bool:
    """Whether it is `T items[]` or `T items[0]`, which has no storage and stands for what follows."""
    return field.kind is Kind.FIELD_DECL and field.type.is_array and not field.type.count


def is_union(type_: CType) -> bool:
    return type_.is_class and type_.declaration.kind is Kind.UNION_DECL


def has_unportable_layout(type_: CType) -> bool:
    """Whether libc++ lays it out in another way than the library that host code is built with."""
    names = ("tuple", "basic_string_view")
    return type_.is_class and type_.declaration.name in names and type_.declaration.is_system


def is_standard(type_: CType, name: str) -> bool:
    """Whether it is an instance of that template in our own headers."""
    return type_.is_class and type_.declaration.name == name and type_.declaration.is_ours


def is_empty(type_: CType) -> bool:
    return (
        type_.is_class
        and not type_.fields
        and not is_polymorphic(type_)
        and all(is_empty(base.type) for base in type_.bases)
    )


def is_polymorphic(type_: CType) -> bool:
    if is_polymorphic not in type_.answers:
        own = any(method.cursor.is_virtual_method() for method in type_.methods)
        type_.answers[is_polymorphic] = own or polymorphic_base(type_) is not None
    return type_.answers[is_polymorphic]


def polymorphic_base(type_: CType) -> Node | None:
    return next((base for base in type_.bases if is_polymorphic(base.type)), None)


def is_anonymous(field: Node) -> bool:
    """Whether it is a nameless struct or union whose members count as its parent's."""
    return field.type.is_class and bool(field.type.declaration.cursor.is_anonymous_record_decl())


def holder_of_fields(type_: CType) -> CType:
    """The class itself, or if it has no fields of its own, the base that has them."""
    filled = [base.type for base in type_.bases if not is_empty(base.type)]
    return holder_of_fields(filled[0]) if filled and not type_.fields else type_


def paths(outer: CType, inner: CType) -> Iterator[list[Node]]:
    """Each chain of bases and anonymous members that leads from one class to another."""
    if outer.plain is inner.plain:
        yield []
        return
    for part in (*outer.bases, *filter(is_anonymous, outer.fields)):
        yield from ([part, *rest] for rest in paths(part.type, inner))


def derives_from(derived: CType, base: CType) -> bool:
    """Whether it is that class, or has it as a base."""
    return derived.is_class and next(paths(derived, base), None) is not None


def methods_named(type_: CType, name: str) -> list[Node]:
    """Those of the class itself, or else of its bases."""
    own = [method for method in type_.methods if method.name == name]
    return own or [method for base in type_.bases for method in methods_named(base.type, name)]


def conversion_functions(type_: CType) -> list[Node]:
    own = [method for method in type_.methods if method.kind is Kind.CONVERSION_FUNCTION]
    return own + [function for base in type_.bases for function in conversion_functions(base.type)]


def constructors(type_: CType) -> list[Node]:
    return [m for m in type_.methods if m.kind is Kind.CONSTRUCTOR and not m.cursor.is_deleted_method()]


def instantiated_constructors(type_: CType) -> list[Node]:
    """Those that the file uses, with the instances of templates, which `constructors` lacks."""
    nodes = map(type_.tree.node, type_.tree.unit.constructors)
    return [node for node in nodes if node.parent.type.plain is type_.plain]


def has_constructor_template(type_: CType, arguments: int = 0) -> bool:
    """Whether it has one with room for that many arguments."""
    pattern = type_.declaration.template or type_.declaration
    for child in pattern.children:
        if child.kind is Kind.FUNCTION_TEMPLATE and child.name.partition("<")[0] == pattern.name:
            parameters = sum(part.kind is Kind.PARM_DECL for part in child.children)
            if parameters >= arguments or "..." in child.cursor.displayname:
                return True
    return False


def is_aggregate(type_: CType) -> bool:
    """Whether braces give its parts their values directly."""
    if not type_.is_class:
        return type_.is_array
    is_plain = all(constructor.is_defaulted for constructor in constructors(type_)) and not is_polymorphic(type_)
    return is_plain and not has_constructor_template(type_)


def default_constructor(type_: CType) -> Node | None:
    """The one that the user wrote."""
    return next((c for c in constructors(type_) if c.cursor.is_default_constructor() and not c.is_defaulted), None)


def has_only_constructor_templates(type_: CType) -> bool:
    """Whether `T()` must be calling an instance of a template, which libclang does not list."""
    return has_constructor_template(type_) and not any(c.cursor.is_default_constructor() for c in constructors(type_))


def inherited_constructor(constructor: Node, owner: CType) -> tuple[list[Node], Node] | None:
    """The constructor that `using Base::Base` stands for, after the bases that lead to its class."""
    wanted = [parameter.type.plain for parameter in constructor.arguments]
    for base in owner.bases:
        candidates = (*constructors(base.type), *instantiated_constructors(base.type))
        fitting = {c.first_declaration: c for c in candidates if [p.type.plain for p in c.arguments] == wanted}
        if fitting:
            return ([base], next(iter(fitting.values()))) if len(fitting) == 1 else None
        if further := inherited_constructor(constructor, base.type):
            return [base, *further[0]], further[1]
    return None


def initialised_parts(type_: CType, given: Container[Node]) -> list[Node]:
    """The parts that construction may give values to: of a union, the one that is given or has a default."""
    parts = subobjects(type_)
    if not is_union(type_):
        return parts
    return [part for part in parts if part in given] or [part for part in parts if syntax.default_member_value(part)]


def copies(function: Node) -> bool:
    """Whether it is a copy or move constructor."""
    return bool(function.cursor.is_copy_constructor() or function.cursor.is_move_constructor())


def copy_constructor(type_: CType, *, move: bool) -> Node | None:
    """The one that copies or moves such an object, if the user wrote it."""
    candidates = [c for c in constructors(type_) if copies(c) and (move or c.cursor.is_copy_constructor())]
    chosen = max(candidates, key=lambda c: (c.cursor.is_move_constructor(), c.definition is not None), default=None)
    return chosen if chosen and not chosen.is_defaulted else None


def destructor(type_: CType) -> Node | None:
    """The one that the user wrote, unless it does nothing."""
    found = next((m for m in type_.methods if m.kind is Kind.DESTRUCTOR and not m.is_defaulted), None)
    code = found and (found.definition or found.template or found)
    return found if code and (code.body is None or code.body.children) else None


def _anywhere(holds: Callable[[CType], bool]) -> Callable[[CType], bool]:
    """Extends a question about one class to all that a type is made of, and remembers the answers."""

    @wraps(holds)
    def anywhere(type_: CType) -> bool:
        if holds not in type_.answers:
            inner = type_.innermost.plain
            parts = (part.type for part in (*inner.bases, *inner.fields))
            type_.answers[holds] = inner.is_class and (holds(inner) or any(map(anywhere, parts)))
        return type_.answers[holds]

    return anywhere


@_anywhere
def needs_construction(type_: CType) -> bool:
    """Whether `T x;` does anything."""
    written = default_constructor(type_) or has_only_constructor_templates(type_)
    return bool(written) or is_polymorphic(type_) or any(map(syntax.default_member_value, type_.fields))


@_anywhere
def needs_destruction(type_: CType) -> bool:
    return destructor(type_) is not None


@_anywhere
def has_own_copy(type_: CType) -> bool:
    """Whether constructing it from another takes more than copying its bytes."""
    return is_polymorphic(type_) or any(
        copies(constructor) and not constructor.is_defaulted for constructor in constructors(type_)
    )


@_anywhere
def has_own_assignment(type_: CType) -> bool:
    written = (m.cursor for m in type_.methods if not m.is_defaulted and not m.cursor.is_deleted_method())
    return is_polymorphic(type_) or any(
        m.is_copy_assignment_operator_method() or m.is_move_assignment_operator_method() for m in written
    )


@_anywhere
def holds_pointers(type_: CType) -> bool:
    return any(field.type.is_reference or field.type.innermost.kind is TypeKind.POINTER for field in type_.fields)


@_anywhere
def _has_mutable_field(type_: CType) -> bool:
    return any(field.cursor.is_mutable_field() for field in type_.fields)


def is_read_only(type_: CType) -> bool:
    """Whether such an object never changes, which `const` alone does not promise."""
    return (type_.const or type_.innermost.const) and not _has_mutable_field(type_)


def only_reads_object(method: Node) -> bool:
    return bool(method.cursor.is_const_method()) and not _has_mutable_field(method.parent.type)
