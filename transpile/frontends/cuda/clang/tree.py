"""libclang's cursors and types as plain objects that ask it each question once.

A call through ctypes costs microseconds, and the Python bindings make several for each property that is read.
"""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from clang import cindex

from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang import Cursor, PrintingPolicy, PrintingPolicyProperty, Type, headers, libclang
from transpile.frontends.cuda.clang import CursorKind as Kind
from transpile.frontends.cuda.clang import TypeKind as TypeKind
from transpile.frontends.cuda.clang.text import Token
from transpile.frontends.cuda.clang.unit import Position, Unit

__all__ = ["FUNCTIONS", "CType", "Kind", "Node", "Tree", "TypeKind"]

FUNCTIONS = frozenset(
    {Kind.FUNCTION_DECL, Kind.CXX_METHOD, Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CONVERSION_FUNCTION}
)

_api = cindex.conf.lib
_KINDS = {kind.value: kind for kind in Kind}
_TYPE_KINDS = {kind.value: kind for kind in TypeKind}
_DECLARATIONS = frozenset(kind.value for kind in Kind if kind.is_declaration() or kind is Kind.MACRO_DEFINITION)
_EXPRESSIONS = frozenset(kind.value for kind in Kind if kind.is_expression())
_LITERALS = frozenset({Kind.INTEGER_LITERAL.value, Kind.FLOATING_LITERAL.value})
_INVALID = range(Kind.INVALID_FILE.value, Kind.INVALID_CODE.value + 1)
_BIT_CAST = Kind.BUILTIN_BIT_CAST_EXPR.value
_NESTING = (Kind.LAMBDA_EXPR, Kind.StmtExpr, Kind.FUNCTION_TEMPLATE, *FUNCTIONS)
_SUBTREES = ("children", "operands", "wrapped", "body", "initialiser")
T = TypeVar("T")


class _once(Generic[T]):
    """`functools.cached_property`, which before Python 3.12 takes a lock that costs more than most of these answers."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


class Tree:
    """Makes the nodes of one unit. Each declaration and each type has one object, so `is` compares them."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._declarations: dict[int, Node] = {}
        self._literals: dict[int, Node] = {}
        """The instances of a template share these."""
        self._types: dict[int, CType] = {}
        self._recent: list[Node] = []

    def release(self, function: "Node") -> None:
        """Free the statements of a function, and of those that were first met in it. They are larger than their IR."""
        for declaration in (function, *self._recent):
            for name in _SUBTREES:
                vars(declaration).pop(name, None)
        self._recent.clear()

    def node(self, cursor: Cursor) -> "Node":
        if (kind := cursor._kind_id) in _LITERALS:
            if (literal := self._literals.get(key := cursor.data[1])) is None:
                literal = self._literals[key] = Node(self, cursor)
            return literal
        if kind not in _DECLARATIONS:
            return Node(self, cursor)
        key = cursor.data[0]
        if key not in self._declarations:
            self._declarations[key] = Node(self, cursor)
            self._recent.append(self._declarations[key])
        return self._declarations[key]

    def optional(self, cursor: Cursor) -> "Node | None":
        return None if cursor._kind_id in _INVALID else self.node(cursor)

    def type(self, type_: Type) -> "CType":
        key = type_.data[0]
        if key not in self._types:
            self._types[key] = CType(self, type_)
        return self._types[key]


class Node:
    """A declaration, statement or expression."""

    def __init__(self, tree: Tree, cursor: Cursor) -> None:
        cursor._tu = tree.unit.translation_unit
        self.tree, self.cursor = tree, cursor
        self.kind = _KINDS.get(kind := cursor._kind_id) or Kind.NOT_IMPLEMENTED
        if kind == _BIT_CAST:
            # libclang numbers this kind among the statements, and so would not tell its type.
            cursor._kind_id = kind = Kind.UNEXPOSED_EXPR.value
        self.is_expression = kind in _EXPRESSIONS

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.name} at {self.span}>"

    @_once
    def children(self) -> list["Node"]:
        return list(map(self.tree.node, libclang.children(self.cursor)))

    @_once
    def operands(self) -> list["Node"]:
        """The children that are expressions. Those inside a written type, such as an array's extent, come first."""
        return [child for child in self.children if child.is_expression]

    @_once
    def wrapped(self) -> "Node | None":
        """What an implicit cast or a temporary's bookkeeping wraps. Only they cover just their one child's text."""
        if self.kind is not Kind.UNEXPOSED_EXPR or len(self.children) != 1 or not self.children[0].is_expression:
            return None
        outer, inner = self.extent, self.children[0].extent
        same = outer.begin_int_data == inner.begin_int_data and outer.end_int_data == inner.end_int_data
        return self.children[0] if same else None

    @property
    def identity(self) -> int:
        """Tells statements and expressions apart. Cursors for one of them may differ, by how each was reached."""
        return int(self.cursor.data[1])

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def statements(self) -> Iterator["Node"]:
        """`walk` of a function, without the expressions if they hold no statement."""
        if self.has_nested_code:
            yield from self.walk()
            return
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(child for child in reversed(node.children) if not child.is_expression)

    @_once
    def type(self) -> "CType":
        """libclang reports a parameter written as an array, and expressions of its type, as arrays."""
        return self.tree.type(_api.clang_getCursorType(self.cursor))

    @_once
    def name(self) -> str:
        return str(cindex._CXString.from_result(_api.clang_getCursorSpelling(self.cursor)))

    @_once
    def referenced(self) -> "Node | None":
        return self.tree.optional(_api.clang_getCursorReferenced(self.cursor))

    @_once
    def arguments(self) -> list["Node"]:
        """A call's arguments, or a function's parameters."""
        count = _api.clang_Cursor_getNumArguments(self.cursor)
        return [self.tree.node(_api.clang_Cursor_getArgument(self.cursor, index)) for index in range(count)]

    @_once
    def operator(self) -> str:
        """The symbol of a built-in operator. A postfix one starts with `x`."""
        if self.kind is Kind.UNARY_OPERATOR:
            return _UNARY[libclang.function("clang_getCursorUnaryOperatorKind")(self.cursor)]
        return _BINARY[_api.clang_getCursorBinaryOperatorKind(self.cursor)]

    def evaluate(self) -> int | float | None:
        """The value of a constant. clang skips over side effects, so the caller must know that there are none."""
        return self._value

    @_once
    def _value(self) -> int | float | None:
        return libclang.evaluate(self.cursor)

    # Where it is.

    @_once
    def extent(self) -> Any:
        return _api.clang_getCursorExtent(self.cursor)

    @_once
    def location(self) -> Any:
        """Of a declaration's or member's name, or else of the first token."""
        return _api.clang_getCursorLocation(self.cursor)

    @_once
    def spelled(self) -> Position:
        """Where the characters of the token at `location` are, which may be in a macro's definition."""
        return self.tree.unit.spelling_position(self.location)

    @_once
    def written(self) -> Position:
        """Where that token, or the macro that produced it, stands in the code."""
        return self.tree.unit.written_position(self.location)

    @_once
    def token(self) -> Token | None:
        """The token at `location`, unless the preprocessor made it up."""
        file, offset = self.spelled
        found = file.tokens_between(offset, offset + 1)
        return found[0] if found else None

    @_once
    def span(self) -> Span:
        return self.tree.unit.token_span(self.written)

    @_once
    def is_ours(self) -> bool:
        """Whether it is in the prelude or a stand-in header."""
        return self.written.file.ours

    @_once
    def is_system(self) -> bool:
        """Whether it is in the C or C++ library."""
        return headers.is_system(self.written.file.name)

    # What a declaration says.

    @_once
    def definition(self) -> "Node | None":
        return self.tree.optional(_api.clang_getCursorDefinition(self.cursor))

    @_once
    def first_declaration(self) -> "Node":
        return self.tree.node(_api.clang_getCanonicalCursor(self.cursor))

    @_once
    def parent(self) -> "Node":
        return self.tree.node(_api.clang_getCursorSemanticParent(self.cursor))

    @_once
    def template(self) -> "Node | None":
        """What it was instantiated from, or specialises."""
        return self.tree.optional(_api.clang_getSpecializedCursorTemplate(self.cursor))

    @_once
    def initialiser(self) -> "Node | None":
        """Of a variable, or the default of a parameter."""
        return self.tree.optional(libclang.function("clang_Cursor_getVarDeclInitializer")(self.cursor))

    @_once
    def result(self) -> "CType":
        return self.tree.type(_api.clang_getCursorResultType(self.cursor))

    @_once
    def body(self) -> "Node | None":
        return next((child for child in reversed(self.children) if child.kind is Kind.COMPOUND_STMT), None)

    @_once
    def has_nested_code(self) -> bool:
        """Whether a function holds a lambda, a local method or a `({ })`. A template answers for its instances."""
        pattern = self.template and self.template.definition
        if pattern and pattern.written == self.written:
            return pattern.has_nested_code
        return bool(libclang.descendants_of_kind(self.cursor, *_NESTING))

    @_once
    def has_this(self) -> bool:
        return self.kind in FUNCTIONS and self.kind is not Kind.FUNCTION_DECL and not self.cursor.is_static_method()

    @_once
    def is_defaulted(self) -> bool:
        """Whether the compiler writes this special member."""
        return bool((self.definition or self).cursor.is_default_method())

    @_once
    def is_local(self) -> bool:
        """Whether it is declared in a function."""
        return self.parent.kind in FUNCTIONS or self.parent.kind is Kind.FUNCTION_TEMPLATE

    @_once
    def is_static(self) -> bool:
        """Whether a variable outlives its function, as `__shared__` ones do."""
        storage = self.cursor.storage_class
        return storage in (cindex.StorageClass.STATIC, cindex.StorageClass.EXTERN) or not self.is_local

    def has(self, attribute: Any) -> bool:
        return any(child.kind is attribute for child in self.children)

    def printed(self, *, whole: bool = False) -> str:
        """A declaration as clang prints it, with macros and template arguments substituted: by default, its head."""
        policy = PrintingPolicy.create(self.cursor)
        policy.set_property(PrintingPolicyProperty.TerseOutput, not whole)
        policy.set_property(PrintingPolicyProperty.SuppressInitializers, not whole)
        return str(self.cursor.pretty_printed(policy))


class CType:
    """A C++ type. `kind` and the qualifiers see through typedefs; `pointee` and `element` keep them if they can."""

    def __init__(self, tree: Tree, type_: Type) -> None:
        type_._tu = tree.unit.translation_unit
        self.tree, self.written = tree, type_
        self._canonical = type_.get_canonical()
        self.kind = _TYPE_KINDS.get(self._canonical._kind_id, TypeKind.UNEXPOSED)
        self.is_reference = self.kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
        self.is_array = self.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
        self.is_class = self.kind is TypeKind.RECORD
        self.answers: dict[object, bool] = {}
        """For `classes`, by question."""

    def __repr__(self) -> str:
        return self.spelling

    @property
    def spelling(self) -> str:
        return str(self._canonical.spelling)

    @_once
    def canonical(self) -> "CType":
        """With no typedef."""
        return self.tree.type(self._canonical)

    @_once
    def plain(self) -> "CType":
        """With no typedef or qualifier."""
        return self.tree.type(_unqualified(self._canonical))

    @_once
    def const(self) -> bool:
        return bool(self._canonical.is_const_qualified())

    @_once
    def volatile(self) -> bool:
        return bool(self._canonical.is_volatile_qualified())

    @_once
    def restrict(self) -> bool:
        return bool(self._canonical.is_restrict_qualified())

    @_once
    def pointee(self) -> "CType":
        return self.tree.type(self._structure.get_pointee())

    @_once
    def owner(self) -> "CType":
        """The class that a pointer to a member is of."""
        return self.tree.type(self._canonical.get_class_type()).plain

    @_once
    def element(self) -> "CType":
        return self.tree.type(self._structure.get_array_element_type())

    @property
    def referent(self) -> "CType":
        """What a reference refers to, or else the type itself."""
        return self.pointee if self.is_reference else self

    @property
    def innermost(self) -> "CType":
        """An array's element, through all its dimensions."""
        return self.element.innermost if self.is_array else self

    @_once
    def count(self) -> int | None:
        return int(self._canonical.get_array_size()) if self.kind is TypeKind.CONSTANTARRAY else None

    @_once
    def size(self) -> int:
        """Negative if it is incomplete."""
        return int(self._canonical.get_size())

    @_once
    def align(self) -> int:
        return int(self._canonical.get_align())

    @_once
    def declaration(self) -> Node:
        return self.tree.node(_api.clang_getTypeDeclaration(self._canonical))

    @_once
    def typedef(self) -> Node | None:
        """The typedef that the source names it by."""
        written = self.written.get_named_type() if self.written._kind_id == TypeKind.ELABORATED.value else self.written
        named = written._kind_id == TypeKind.TYPEDEF.value
        return self.tree.node(_api.clang_getTypeDeclaration(written)) if named else None

    @_once
    def underlying(self) -> "CType":
        """The integer type of an enum."""
        return self.tree.type(self.declaration.cursor.enum_type)

    @_once
    def fields(self) -> list[Node]:
        return self._members(_api.clang_Type_visitFields)

    @_once
    def bases(self) -> list[Node]:
        # These are no declarations, so a class must have only one list of them for `is` to compare them.
        return self._members(_api.clang_visitCXXBaseClasses) if self is self.plain else self.plain.bases

    @_once
    def methods(self) -> list[Node]:
        """Constructors and the destructor too, but no templates."""
        return self._members(_api.clang_visitCXXMethods)

    @property
    def _structure(self) -> Type:
        return self.written if self.written._kind_id == self._canonical._kind_id else self._canonical

    def _members(self, visit: Any) -> list[Node]:
        found: list[Cursor] = []
        if self.is_class:
            visit(self._canonical, libclang.COLLECT_MEMBER, found)
        return [self.tree.node(cursor) for cursor in found]


_unqualified = _api["clang_getUnqualifiedType"]
_unqualified.restype, _unqualified.argtypes = Type, (Type,)

_UNARY = ("", "x++", "x--", "++", "--", "&", "*", "+", "-", "~", "!", "__real", "__imag", "__extension__", "co_await")
_BINARY = (
    *("", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|"),
    *("&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
